// No precondition can stop a create. So a write of a replica that has lost its Lease can bring back what the next
// holder has pruned, and it is pruned again.
import { FIELD_MANAGER } from '../kube/client.ts'
import { readFresh } from '../kube/view.ts'
import { idOf, type KubeObject, type ObjectId, type ObjectRef, refOf } from '../manifest/object.ts'
import { isCreatedBy, isDoubted } from '../plan/strays.ts'
import { isSyncing, type SyncContext, type Wait } from './context.ts'
import { waitForPeers } from './prune.ts'
import { removeObject } from './remove.ts'

/** Whether pruning is on or not, since each of these has been pruned once already. The usual guards apply. */
export async function pruneAgain(
  staying: ReadonlySet<ObjectId>,
  context: SyncContext,
): Promise<Wait | undefined> {
  const { hold, invalid, window, options } = context.delivery
  if (hold || invalid || window?.automatic) return undefined
  const refs = await enterRevived(staying, context)
  const wait = refs.length > 0 ? waitForPeers(context, refs) : undefined
  if (wait) return wait
  const since = Math.floor(Date.now() / 1000) * 1000
  for (const ref of refs) await removeObject(ref, { occasion: 'prune', options, staying, since }, context)
  return undefined
}

/** Puts in the record each pruned object that Lading has made again. One that a person has restored is left out. */
export async function enterRevived(
  staying: ReadonlySet<ObjectId>,
  context: SyncContext,
): Promise<ObjectRef[]> {
  const { record, cluster, delivery } = context
  if (!isDoubted(record) || isSyncing(context)) return []
  const pruned = Object.values(record.pruned ?? {}).filter((ref) => !staying.has(idOf(ref)))
  await cluster.load(pruned)
  const manager = delivery.destination.fieldManager ?? FIELD_MANAGER
  const isRevived = (live: KubeObject | undefined): live is KubeObject =>
    live !== undefined &&
    !live.metadata.deletionTimestamp &&
    delivery.rules.claimOn(live)?.ours === true &&
    isCreatedBy(live, manager)

  // What is watched is held without its field managers.
  const lives = await Promise.all(
    pruned.filter((ref) => cluster.look(ref).live).map((ref) => readFresh(cluster, ref)),
  )
  const revived = lives.filter(isRevived)
  for (const live of revived) record.entries.set(idOf(live), { ref: refOf(live), uid: live.metadata.uid })
  return revived.map(refOf)
}
