import type { Desired } from '../delivery/comparison.ts'
import type { KubeObject } from '../manifest/object.ts'
import { appliedPart } from '../plan/fingerprint.ts'
import type { SyncContext } from './context.ts'
import { resourceFor } from './refusals.ts'

/** The only place where a delivered object is written. It must be in the saved record already. */
export async function applyObject(
  desired: Desired,
  context: SyncContext,
  dryRun: boolean,
): Promise<KubeObject> {
  const { cluster, record, fingerprint } = context
  const { id, ref, object } = desired
  if (!dryRun && !record.entries.has(id)) throw new Error(`${id} was not recorded before being applied`)

  const live = await cluster.client.apply(resourceFor(ref, cluster.discovery), object, { dryRun })
  if (dryRun) return live
  cluster.absorb(live)
  const stored = fingerprint(appliedPart(live, object))
  record.entries.set(id, { ref, uid: live.metadata.uid, applied: desired.fingerprint, stored })
  return live
}
