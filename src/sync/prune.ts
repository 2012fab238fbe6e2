import type { Operation } from '../delivery/operation.ts'
import type { ObjectRef } from '../manifest/object.ts'
import type { SyncContext } from './context.ts'
import type { Outcome } from './outcome.ts'
import { removeObject } from './remove.ts'

export async function prune(ref: ObjectRef, { request }: Operation, context: SyncContext): Promise<Outcome> {
  const { options, dryRun } = request
  if (!request.prune) return { state: 'skipped', message: 'ignored (requires pruning)' }
  const removal = await removeObject(
    ref,
    { occasion: 'prune', options, dryRun, propagation: options.prunePropagation },
    context,
  )
  if (removal?.action === 'keep') return { state: 'skipped', message: `ignored (${removal.reason})` }
  if (dryRun) return { state: 'succeeded', message: 'pruned (dry run)' }
  return { state: removal ? 'running' : 'succeeded', message: 'pruned', uid: removal?.ifUid }
}
