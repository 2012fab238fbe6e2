import type { Case } from '../case.ts'
import { measureFleet } from '../fleet/measure.ts'

export const fleet: Case = {
  name: 'fleet',
  summary: '100 Kustomize applications in one repository',
  run: (rig) =>
    measureFleet(rig, {
      size: 100,
      bounds: {
        ratio: { atMost: 10 },
        writes: { atMost: 6 },
        memory: { atMost: 200 },
        handEdit: { atMost: 300 },
        renders: { exactly: 1 },
        fetches: { exactly: 1 },
        quietWrites: { exactly: 0 },
      },
    }),
}
