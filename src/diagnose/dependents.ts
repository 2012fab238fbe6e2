// Folds what waits on a failing workload's Service under that workload's cause. Such a link is only ever likely.
import { type Cause, type Effect, sufferersOf } from '../delivery/cause.ts'
import { describe, idOf, type KubeObject } from '../manifest/object.ts'
import { podTemplateOf } from '../manifest/pods.ts'
import { MultiMap } from '../system/multimap.ts'
import { Scene } from './scene.ts'
import { servicesIn } from './services.ts'

/** A workload that is failing, or not ready. */
export interface Patient {
  workload: KubeObject
  /** What nothing else could have brought about, the worst first. */
  own: Cause[]
  /** What may come of something else being down. */
  following: Cause[]
  /** The Services that it names and that are down, each with a workload behind it. */
  needs: { service: KubeObject; backend: KubeObject }[]
}

/** The causes that are left standing, with the others added to their effects. */
export function foldDependents(patients: Patient[]): Cause[] {
  const dependents = new MultiMap<KubeObject, { patient: Patient; service: KubeObject }>()
  for (const patient of patients) {
    for (const { service, backend } of patient.needs) dependents.add(backend, { patient, service })
  }
  const ailing = new Set(
    patients
      .filter(({ own, following }) => own.length + following.length > 0)
      .map(({ workload }) => workload),
  )
  // One that needs nothing that ails is the start of its chain. What is left after those is a circle.
  const depth = ({ own, needs }: Patient): number =>
    own.length > 0 ? 0 : needs.some(({ backend }) => ailing.has(backend)) ? 2 : 1

  const placed = new Set(patients.filter(({ own }) => own.length > 0))
  const standing = new Set<Cause>()
  for (const patient of patients.toSorted((a, b) => depth(a) - depth(b))) {
    const causes = [...patient.own, ...patient.following]
    const [root] = causes
    if (!root || (placed.has(patient) && patient.own.length === 0)) continue
    placed.add(patient)
    for (const cause of causes) standing.add(cause)

    const chain = [patient]
    for (const { workload } of chain) {
      for (const { patient: dependent, service } of dependents.get(workload)) {
        if (placed.has(dependent)) continue
        placed.add(dependent)
        chain.push(dependent)
        root.effects.push(...effectsOn(dependent, service))
      }
    }
  }
  return [...standing]
}

/** For causes that are foreseen: every workload that names the Service of one that will fail. */
export function withDependents(causes: Cause[], objects: KubeObject[]): Cause[] {
  const services = servicesIn(new Scene({ objects, now: 0 }))
  const copies = causes.map((cause) => ({ ...cause, effects: [...cause.effects] }))
  const causesOf = new MultiMap<string, Cause>()
  for (const cause of copies) for (const id of sufferersOf(cause)) causesOf.add(id, cause)
  foldDependents(
    objects.filter(podTemplateOf).map((workload) => ({
      workload,
      own: [...causesOf.get(idOf(workload))],
      following: [],
      needs: services
        .namedBy(workload, [])
        .flatMap((service) => services.behind(service).map((backend) => ({ service, backend }))),
    })),
  )
  return copies
}

function effectsOn({ workload, following }: Patient, service: KubeObject): Effect[] {
  const object = idOf(workload)
  if (following.length === 0) return [{ object, message: `it waits for ${describe(service)}`, likely: true }]
  return following.flatMap(({ code, message, effects }) => [
    { object, code, message: `${message}, and it needs ${describe(service)}`, likely: true },
    // Its Services would only repeat it.
    ...effects
      .filter((effect) => !effect.object.startsWith('/Service/'))
      .map((effect) => ({ ...effect, likely: true })),
  ])
}
