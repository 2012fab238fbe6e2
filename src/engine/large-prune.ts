// A render that is wrong once must not be enough to delete much of an application.
import { asFailure, Failure } from '../delivery/failure.ts'
import { idOf } from '../manifest/object.ts'
import { largePrune, listed } from '../plan/guards.ts'
import { type Observation, renderTarget } from './observe.ts'
import type { Pass } from './pass.ts'

/** Renders again with no cache if a large share would be pruned. Gives the reason not to go ahead, if any. */
export async function doubtAboutPruning(
  { objects, rendered }: Observation,
  { context, state, signal }: Pass,
): Promise<Failure | undefined> {
  const leaving = largePrune(objects)
  if (!rendered || leaving.length === 0) return undefined

  const delivery = { ...context.delivery, refresh: 'hard' as const }
  const again = await state.renders
    .fork()
    .render(delivery, rendered.inputs, rendered.snapshots, renderTarget(context), signal)
    .catch(asFailure)
  const doubt = (what: string, cause?: Failure): Failure =>
    new Failure(
      `this sync would prune ${leaving.length} of ${objects.length} objects, so the source was rendered again, and ${what}. Nothing was changed. Find out why the render varies, then do a hard refresh`,
      { code: cause?.code, cause },
    )
  if (again instanceof Failure)
    return again.code === 'SourceError' ? again : doubt(`that failed: ${again.message}`, again)

  const wanted = new Set(again.wanted.objects.map(({ id }) => id))
  const back = leaving.filter((ref) => wanted.has(idOf(ref)))
  return back.length > 0 ? doubt(`this time it holds ${listed(back)}`) : undefined
}
