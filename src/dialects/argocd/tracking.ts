// Argo CD's marks of ownership.
import type { Claim } from '../../delivery/rules.ts'
import {
  groupOf,
  isCrd,
  type KubeObject,
  type Labels,
  withAnnotations,
  withLabels,
  withMetadata,
} from '../../manifest/object.ts'
import type { Tracking } from './settings.ts'

export const TRACKING_ID = 'argocd.argoproj.io/tracking-id'
export const INSTALLATION_ID = 'argocd.argoproj.io/installation-id'

/** An Application's name in marks: `<namespace>_<name>` outside Lading's own namespace. */
export function instanceName(
  { name, namespace }: { name: string; namespace?: string },
  homeNamespace: string,
): string {
  return !namespace || namespace === homeNamespace ? name : `${namespace}_${name}`
}

export function mark(
  object: KubeObject,
  instance: string,
  destinationNamespace: string,
  tracking: Tracking,
): KubeObject {
  // Deleting a CRD deletes every instance in the cluster, so no Application owns one.
  if (isCrd(object)) return object
  const { method, labelKey, installationId } = tracking
  if (method === 'label') return withLabels(object, { [labelKey]: instance })

  const { name, namespace = destinationNamespace } = object.metadata
  const annotated = withAnnotations(object, {
    [TRACKING_ID]: `${instance}:${groupOf(object)}/${object.kind}:${namespace}/${name}`,
    ...(installationId && { [INSTALLATION_ID]: installationId }),
  })
  return method === 'annotation'
    ? annotated
    : withLabels(annotated, { [labelKey]: instance.slice(0, 63).replace(/[^a-zA-Z0-9]+$/, '') })
}

export function unmark(live: KubeObject, { method, labelKey }: Tracking): KubeObject {
  const without = (labels: Labels | undefined, keys: string[]): Labels =>
    Object.fromEntries(Object.entries(labels ?? {}).filter(([key]) => !keys.includes(key)))
  const { labels, annotations } = live.metadata
  return withMetadata(live, {
    labels: without(labels, method === 'annotation' ? [] : [labelKey]),
    annotations: without(annotations, [TRACKING_ID, INSTALLATION_ID]),
  })
}

/** The Application named by a tracking id that describes the very object it sits on. A copied one names nobody. */
export function trackedBy(object: KubeObject): string | undefined {
  const id = object.metadata.annotations?.[TRACKING_ID]
  const [, instance, groupKind, namespace, name] = (id && /^([^:]+):([^:]*):([^/]*)\/(.*)$/.exec(id)) || []
  // A cluster-scoped object's id carries the destination's namespace.
  const fits =
    groupKind === `${groupOf(object)}/${object.kind}` &&
    name === object.metadata.name &&
    namespace === (object.metadata.namespace ?? namespace)
  return fits ? instance : undefined
}

export function claimOn(
  live: KubeObject,
  instance: string,
  { method, labelKey, installationId }: Tracking,
): Claim | undefined {
  const label = method === 'label' ? live.metadata.labels?.[labelKey] : undefined
  const tracked = trackedBy(live)
  const named = label ?? tracked
  if (named === undefined) return undefined

  const elsewhere =
    method !== 'label' && (live.metadata.annotations?.[INSTALLATION_ID] || undefined) !== installationId
  return {
    by: `application ${named.replace('_', '/')}${elsewhere ? ' of another installation' : ''}`,
    ours: named === instance && !elsewhere,
    proven: tracked === named,
  }
}
