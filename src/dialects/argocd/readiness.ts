// How one Application looks to another that waits for it.
import type { Dependency } from '../../delivery/delivery.ts'
import type { Health } from '../../delivery/health.ts'
import type { Named } from '../../kube/client.ts'
import { sameJson } from '../../manifest/json.ts'
import type { KubeObject } from '../../manifest/object.ts'
import { decode } from '../decode.ts'
import { isUnderWay, revisionsIn, statusOf } from './app-status.ts'
import { listIn } from './hints.ts'
import { depthOf } from './refresh.ts'
import { toInput } from './requests.ts'
import { type AppSpec, BLANK_SPEC, sourcesOf, specSchema } from './schema.ts'

export const DEPENDS_ON = 'lading.dev/depends-on'

export type FindApplication = (named: Required<Named>) => KubeObject | undefined

export function specOf(app: KubeObject): AppSpec {
  return decode(specSchema, app.spec).value ?? BLANK_SPEC
}

/** The status is about the spec as it is now, and not about the one before. */
export function isFresh(app: KubeObject): boolean {
  const spec = specOf(app)
  const { sync } = statusOf(app)
  const compared = specOf({ ...app, spec: { ...sync?.comparedTo, project: '' } })
  const same = sameJson([sourcesOf(spec), spec.destination], [sourcesOf(compared), compared.destination])
  return sync !== undefined && same && !depthOf(app)
}

export function applicationHealth(app: KubeObject): Health {
  const { sync, health, operationState, conditions = [] } = statusOf(app)
  if (!isFresh(app)) return { status: 'Progressing', message: 'has not been compared yet' }
  if (app.operation || isUnderWay(operationState)) return { status: 'Progressing', message: 'is syncing' }
  const failure = conditions.find(({ type }) => type === 'SyncError' || type === 'InvalidSpecError')
  if (failure) return { status: 'Degraded', message: `has failed: ${failure.message}` }
  if (health?.status === 'Degraded' || health?.status === 'Suspended')
    return { status: health.status, message: `is ${health.status}` }
  const awaitsSync =
    sync?.status !== 'Synced' &&
    specOf(app).syncPolicy?.automated &&
    conditions.some(({ type }) => type === 'SyncWaitingWarning')
  if (health?.status === 'Healthy' && sync?.status !== 'Unknown' && !awaitsSync) return { status: 'Healthy' }
  return { status: 'Progressing', message: `is ${sync?.status} and ${health?.status}` }
}

export function dependencyNames(app: KubeObject): Required<Named>[] {
  return listIn(app, DEPENDS_ON).map((entry) => {
    const [name = '', namespace = app.metadata.namespace ?? ''] = entry.split('/').reverse()
    return { namespace, name }
  })
}

export function toDependencies(app: KubeObject, find: FindApplication): Dependency[] {
  return dependencyNames(app).map((named) => {
    const name = `Application ${named.namespace}/${named.name}`
    const other = find(named)
    if (!other) return { name, unready: 'does not exist', delivered: [] }
    const { sync } = statusOf(other)
    const health = applicationHealth(other)
    const delivered = sourcesOf(specOf(other)).map((source, index) => ({
      source: toInput(source).source,
      revision: revisionsIn(sync)[index],
    }))
    return {
      name,
      delivered,
      unready:
        health.status === 'Healthy'
          ? sync?.status === 'Synced'
            ? undefined
            : `is ${sync?.status}`
          : health.message,
    }
  })
}

/** The way from an Application back to itself, if its dependencies have one. */
export function cycleThrough(app: KubeObject, find: FindApplication): string[] | undefined {
  const seen = new Set<KubeObject>()
  const search = (from: KubeObject, trail: string[]): string[] | undefined => {
    for (const named of dependencyNames(from)) {
      if (named.name === app.metadata.name && named.namespace === app.metadata.namespace)
        return [...trail, named.name]
      const next = find(named)
      const cycle =
        next && !seen.has(next) && seen.add(next) ? search(next, [...trail, named.name]) : undefined
      if (cycle) return cycle
    }
    return undefined
  }
  return search(app, [app.metadata.name])
}
