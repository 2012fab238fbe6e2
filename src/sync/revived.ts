// No precondition can stop a create, so a write of a replica that has lost its Lease can bring back what the next
// holder has pruned.
import { FIELD_MANAGER } from '../kube/client.ts'
import { readFresh } from '../kube/view.ts'
import { idOf, type KubeObject, type ObjectId, refOf } from '../manifest/object.ts'
import { isCreatedBy, mayBeRevived } from '../plan/strays.ts'
import { isSyncing, type SyncContext } from './context.ts'

/** Puts in the record each pruned object that Lading has made again. One that a person has restored is left out. */
export async function enterRevived(
  wanted: ReadonlySet<ObjectId>,
  context: SyncContext,
): Promise<Set<ObjectId>> {
  const { record, cluster, delivery } = context
  for (const id of Object.keys(record.pruned ?? {})) if (wanted.has(id)) delete record.pruned?.[id]
  const pruned = isSyncing(context) ? [] : mayBeRevived(record, wanted, Date.now())
  if (pruned.length === 0) return new Set()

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
  return new Set(revived.map(idOf))
}
