// Who owns which pods, and which of them show trouble.
import { containerImages } from '../manifest/content.ts'
import { dig, type JsonMap, mapsAt, numberAt, textAt } from '../manifest/json.ts'
import { groupKindOf, idOf, type KindRef, type KubeObject, type ObjectId } from '../manifest/object.ts'
import { MultiMap } from '../system/multimap.ts'
import { DEPLOYMENTS, PODS, type Resource, resource, STATEFUL_SETS } from './resources.ts'

/** Pods, and the kinds that stand between a pod and whatever was delivered. */
export const LINEAGE_KINDS: Resource[] = [
  PODS,
  resource('apps/v1', 'ReplicaSet', 'replicasets', true),
  DEPLOYMENTS,
  STATEFUL_SETS,
  resource('apps/v1', 'DaemonSet', 'daemonsets', true),
  resource('batch/v1', 'Job', 'jobs', true),
]
const IN_LINEAGE = new Set(LINEAGE_KINDS.map(groupKindOf))
const UNREMARKABLE = new Set(['ContainerCreating', 'PodInitializing', 'Completed'])

export interface Descendant {
  owners: ObjectId[]
  /** Empty but for a pod. */
  images: string[]
  /** A pod with a container that is running. */
  executing?: boolean
  /** A sign that it is failing, or what a warning event is about. It holds nothing that changes with each try. */
  trouble?: string
}

export function toDescendant(
  object: KubeObject,
  isNamespaced: (kind: KindRef) => boolean,
): Descendant | undefined {
  if (!IN_LINEAGE.has(groupKindOf(object))) return undefined
  const { namespace = '', ownerReferences = [] } = object.metadata
  const images = object.kind === 'Pod' ? containerImages(object.spec) : []
  const statuses = ['initContainerStatuses', 'containerStatuses'].flatMap((list) =>
    mapsAt(object, 'status', list),
  )
  const executing = statuses.some((status) => dig(status, 'state', 'running')) || undefined
  const trouble = object.kind === 'Pod' ? troubleWith(object, statuses) : undefined
  const owners = ownerReferences.map(({ apiVersion, kind, name }) =>
    idOf({ apiVersion, kind, name, namespace: isNamespaced({ apiVersion, kind }) ? namespace : '' }),
  )
  return owners.length > 0 || images.length > 0 ? { owners, images, executing, trouble } : undefined
}

/** A warning hangs below the object that it is about. */
export function warningAbout(event: KubeObject): Descendant {
  const of = (field: string): string => textAt(event, 'involvedObject', field) ?? ''
  const ref = { apiVersion: of('apiVersion'), kind: of('kind'), namespace: of('namespace'), name: of('name') }
  return { owners: [idOf(ref)], images: [], trouble: textAt(event, 'reason') ?? 'warning' }
}

function troubleWith(pod: KubeObject, statuses: JsonMap[]): string | undefined {
  const signs = [
    ...mapsAt(pod, 'status', 'conditions')
      .filter(({ reason }) => reason === 'Unschedulable')
      .map(() => 'Unschedulable'),
    ...statuses
      .filter(({ ready }) => !ready)
      .flatMap((status) => {
        const reason =
          textAt(status, 'state', 'waiting', 'reason') ?? textAt(status, 'state', 'terminated', 'reason')
        const restarts = numberAt(status, 'restartCount')
        return restarts || (reason && !UNREMARKABLE.has(reason)) ? `${reason} ${restarts}` : []
      }),
  ]
  return signs.join() || undefined
}

export class Lineage {
  readonly #descendants = new Map<ObjectId, Descendant>()
  readonly #children = new MultiMap<ObjectId, ObjectId>()

  get(id: ObjectId): Descendant | undefined {
    return this.#descendants.get(id)
  }

  set(id: ObjectId, descendant: Descendant | undefined): void {
    for (const owner of this.get(id)?.owners ?? []) this.#children.delete(owner, id)
    for (const owner of descendant?.owners ?? []) this.#children.add(owner, id)
    if (descendant) this.#descendants.set(id, descendant)
    else this.#descendants.delete(id)
  }

  /** These and all that they own. */
  below(ids: ObjectId[]): ObjectId[] {
    return reach(ids, (id) => this.#children.get(id))
  }

  /** This and all that own it. */
  above(id: ObjectId): ObjectId[] {
    return reach([id], (child) => this.get(child)?.owners ?? [])
  }
}

function reach(start: ObjectId[], next: (id: ObjectId) => Iterable<ObjectId>): ObjectId[] {
  const found = new Set(start)
  for (const id of found) for (const other of next(id)) found.add(other)
  return [...found]
}
