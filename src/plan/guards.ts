// Deletions that take other things with them need a person's word.
import type { Compared } from '../delivery/comparison.ts'
import type { SyncOptions } from '../delivery/operation.ts'
import type { Hints } from '../delivery/rules.ts'
import { abridged } from '../delivery/words.ts'
import { dig, textAt } from '../manifest/json.ts'
import { describe, groupKindOf, type KubeObject, type ObjectRef } from '../manifest/object.ts'

const NAMED = 10

/** What Kubernetes and OpenShift put in every namespace, and what only mirrors something else. */
const FIXTURES = [
  /^(?:events\.k8s\.io)?\/Event\//,
  /^\/ServiceAccount\/(?:default|builder|deployer)$/,
  /^\/ConfigMap\/(?:kube-root-ca|openshift-service-ca)\.crt$/,
  /^\/Secret\/(?:default|builder|deployer)-(?:token|dockercfg)-\w{5}$/,
  /^(?:rbac\.authorization\.k8s\.io|authorization\.openshift\.io)\/RoleBinding\/system:(?:deployers|image-builders|image-pullers)$/,
  /^coordination\.k8s\.io\/Lease\//,
]

/** The objects in a namespace that someone put there, and that nothing else in it would make again. */
export function standingAlone(contents: KubeObject[]): KubeObject[] {
  const services = new Set(
    contents.filter(({ kind }) => kind === 'Service').map(({ metadata }) => metadata.name),
  )
  return contents.filter((object) => {
    const { name, ownerReferences, deletionTimestamp, labels } = object.metadata
    const mirrorsService =
      object.kind === 'Endpoints' && (services.has(name) || labels?.['endpoints.kubernetes.io/managed-by'])
    return (
      !ownerReferences?.length &&
      !deletionTimestamp &&
      !mirrorsService &&
      !FIXTURES.some((fixture) => fixture.test(`${groupKindOf(object)}/${name}`))
    )
  })
}

export function listed(objects: Parameters<typeof describe>[0][]): string {
  return abridged(objects.map(describe), NAMED)
}

/** The leftovers, if they are several and a third or more of all there is. */
export function largePrune(objects: Compared[]): ObjectRef[] {
  const leaving = objects.filter(({ state }) => state === 'leftover').map(({ ref }) => ref)
  return leaving.length > 1 && leaving.length * 3 >= objects.length ? leaving : []
}

/** The volume that goes with a bound claim. */
export function volumeOf(live: KubeObject): string | undefined {
  const isBound = groupKindOf(live) === '/PersistentVolumeClaim' && dig(live, 'status', 'phase') === 'Bound'
  return isBound ? textAt(live, 'spec', 'volumeName') : undefined
}

/** Each keep marker covers only some ways of deleting, and people expect any of them to keep their data. */
export function isMarkedClaim(object: KubeObject, hints: Hints, given: SyncOptions): boolean {
  const { onPrune, onCascade } = { ...given, ...hints.options }
  const isMarked = hints.precious === true || onPrune === 'keep' || onCascade === 'keep'
  return isMarked && groupKindOf(object) === '/PersistentVolumeClaim'
}

export function guardedVolume(live: KubeObject, hints: Hints, options: SyncOptions): string | undefined {
  const volume = volumeOf(live)
  return volume && isMarkedClaim(live, hints, options)
    ? `it is marked to be kept, and its volume ${volume} may be lost with it`
    : undefined
}
