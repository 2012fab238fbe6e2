import type { SyncOptions } from '../delivery/operation.ts'
import type { DeleteOptions } from '../kube/client.ts'
import { homeOf, readFresh } from '../kube/view.ts'
import { idOf, type KubeObject, type ObjectRef } from '../manifest/object.ts'
import { planRemoval, type Removal, type RemovalFacts } from '../plan/removal.ts'
import type { SyncContext } from './context.ts'

export interface Occasion extends Pick<DeleteOptions, 'propagation' | 'dryRun'> {
  occasion: RemovalFacts['occasion']
  options: SyncOptions
}

export function removalOf(live: KubeObject, { occasion, options }: Occasion, context: SyncContext): Removal {
  const { delivery, record, homeNamespace } = context
  return planRemoval(live, {
    delivery,
    entry: record.entries.get(idOf(live)),
    occasion,
    options,
    homeNamespace,
  })
}

/** Decides on a fresh read, and deletes only the object that was read. Undefined if it is already gone. */
export async function removeObject(
  ref: ObjectRef,
  occasion: Occasion,
  context: SyncContext,
): Promise<Removal | undefined> {
  const live = await readFresh(context.cluster, ref)
  const removal = live && removalOf(live, occasion, context)
  if (live && removal?.action === 'delete') await deleteExactly(live, occasion, context)
  return removal
}

/** Refused with a conflict if the object has been replaced or changed, since a change may be a new owner's mark. */
export async function deleteExactly(
  live: KubeObject,
  { propagation, dryRun }: Pick<DeleteOptions, 'propagation' | 'dryRun'>,
  { cluster }: SyncContext,
): Promise<void> {
  const { name, namespace = '', uid, resourceVersion, deletionTimestamp } = live.metadata
  const resource = homeOf(
    { apiVersion: live.apiVersion, kind: live.kind, namespace, name },
    cluster.discovery,
  )
  if (resource && !deletionTimestamp) {
    await cluster.client.delete(resource, live.metadata, { uid, resourceVersion, propagation, dryRun })
  }
}
