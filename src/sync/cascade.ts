// Deletes what a Delivery made. It works from the record and the marks, so it needs no source.
import type { Compared } from '../delivery/comparison.ts'
import type { Cascade } from '../delivery/delivery.ts'
import { hasStatus } from '../kube/errors.ts'
import { describe } from '../manifest/object.ts'
import type { SyncContext } from './context.ts'
import { abandonHooks } from './hooks.ts'
import { explain } from './refusals.ts'
import { type Occasion, removalOf, removeObject } from './remove.ts'

export interface CascadeProgress {
  done: boolean
  problems: string[]
}

/** One step: the highest wave that is left. The next goes once this one is gone. */
export async function cascade(
  objects: Compared[],
  { propagation }: Cascade,
  context: SyncContext,
): Promise<CascadeProgress> {
  const occasion: Occasion = { occasion: 'cascade', options: context.delivery.options, propagation }
  await abandonHooks(context, { stop: true })

  // Until it is known to be gone, it may be there.
  const unseen = objects.filter(({ live }) => !live).map(({ ref, problem }) => `${describe(ref)}: ${problem}`)
  const doomed = objects.filter(({ live }) => live && removalOf(live, occasion, context).action === 'delete')
  const highest = doomed.reduce((wave, { hints }) => Math.max(wave, hints.wave), -Infinity)
  const due = doomed.filter(({ hints, live }) => hints.wave === highest && !live?.metadata.deletionTimestamp)

  const refusals = await Promise.all(
    due.map(({ ref, live }) =>
      removeObject(ref, occasion, context).then(
        () => [],
        // After a conflict the watch brings the change, and with it the next try.
        (error: unknown) =>
          hasStatus(error, 409) && error.reason === 'Conflict'
            ? []
            : [`${describe(ref)}: ${explain(error, live)}`],
      ),
    ),
  )
  return { done: doomed.length === 0 && unseen.length === 0, problems: [...unseen, ...refusals.flat()] }
}
