// Who takes over an object that is leaving.
import { hasStatus } from '../kube/errors.ts'
import { homeOf } from '../kube/view.ts'
import { type KubeObject, refOf } from '../manifest/object.ts'
import type { Heir, SyncContext } from './context.ts'

/**
 * Listing an object must not let a tenant keep it from being deleted, as with the binding that gives it its rights.
 * But its rights may also be on their way, so `doubt` is a reason to ask before deleting.
 */
export async function heirOf(
  live: KubeObject,
  context: SyncContext,
): Promise<{ heir?: Heir; doubt?: string }> {
  const heirs = context.peers.wanting(refOf(live))
  for (const heir of heirs) if (await mayWrite(heir, live, context)) return { heir }
  return { doubt: heirs[0] && `${heirs[0].name} has it in its source too, but may not write it` }
}

async function mayWrite({ user }: Heir, live: KubeObject, { cluster }: SyncContext): Promise<boolean> {
  const resource = homeOf(refOf(live), cluster.discovery)
  if (!user || !resource) return true
  try {
    await cluster.client.as(user).patch(resource, live.metadata, {}, { dryRun: true })
    return true
  } catch (error) {
    if (hasStatus(error, 403)) return false
    throw error
  }
}
