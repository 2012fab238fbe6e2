import type { Operation } from '../delivery/operation.ts'
import { describe, type ObjectRef } from '../manifest/object.ts'
import type { SyncContext, Wait } from './context.ts'
import type { Outcome } from './outcome.ts'
import { removeObject } from './remove.ts'

/** A Delivery whose source cannot be reached must not stop every other from pruning. */
const PEER_WAIT_MS = 30_000

export async function prune(ref: ObjectRef, operation: Operation, context: SyncContext): Promise<Outcome> {
  const { options, dryRun } = operation.request
  if (!operation.request.prune) return { state: 'skipped', message: 'ignored (requires pruning)' }
  const wait = dryRun ? undefined : waitForPeers(context)
  if (wait) return wait

  const staying = new Set(context.judgements.keys())
  const occasion = {
    occasion: 'prune',
    options,
    dryRun,
    staying,
    since: operation.startedAt,
    propagation: options.prunePropagation,
  } as const
  const removed = await removeObject(ref, occasion, context)
  switch (removed.action) {
    case 'gone':
      return { state: 'succeeded', message: 'pruned' }
    case 'kept':
      return { state: 'skipped', message: `ignored (${removed.reason})` }
    case 'held':
      return removed.asked && !dryRun
        ? { waitingFor: `pruning confirmation of ${describe(ref)}` }
        : { state: 'skipped', message: `held (${removed.reason})` }
    case 'deleted': {
      const message = `pruned${removed.volume ? `, releasing volume ${removed.volume}` : ''}${dryRun ? ' (dry run)' : ''}`
      return { state: dryRun ? 'succeeded' : 'running', message, uid: removed.uid }
    }
  }
}

/** An object that has left this source may have moved to another's, which has yet to be rendered. */
export function waitForPeers({ peers }: SyncContext): Wait | undefined {
  const behind = peers.behind(PEER_WAIT_MS)
  return behind
    ? { waitingFor: `${behind} to be rendered, in case it takes over what would be deleted`, pollMs: 100 }
    : undefined
}
