import type { Case } from '../case.ts'
import { measureFleet } from '../fleet/measure.ts'

export const fleet1000: Case = {
  name: 'fleet-1000',
  summary: '1,000 Kustomize applications in one repository',
  long: true,
  run: (rig) => measureFleet(rig, { size: 1000, bounds: {} }),
}
