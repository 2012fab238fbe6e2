// A comparison as the changes that a sync would make. Secret values are masked.
import { type Compared, isOutOfSync } from '../delivery/comparison.ts'
import { changeBetween, type ObjectChange, withRotations } from '../manifest/changes.ts'
import { contentOf } from '../manifest/content.ts'
import { secretsOf, withSecrets } from '../manifest/mask.ts'
import { idOf } from '../manifest/object.ts'
import type { SyncContext } from '../sync/context.ts'
import { removalOf } from '../sync/remove.ts'

/** Given a context, it also notes the leftovers that a sync would leave in place. */
export function changesIn(objects: Compared[], context?: SyncContext): ObjectChange[] {
  return objects.filter(isOutOfSync).map((object) => changeTo(object, context))
}

function changeTo(
  { ref, state, live, desired, predicted, counted, problem }: Compared,
  context: SyncContext | undefined,
): ObjectChange {
  const removal =
    state === 'leftover' && live && context
      ? removalOf(live, { occasion: 'prune', options: context.delivery.options }, context)
      : undefined
  const note =
    removal?.action === 'keep'
      ? `a sync leaves it in place (${removal.reason})`
      : problem && `a sync would fail: ${problem}`
  const after = counted?.after ?? predicted ?? desired?.object
  // With no answer from the API server there is no telling its defaults from real changes.
  const change =
    state === 'differs' && !predicted
      ? undefined
      : changeBetween(
          counted?.before ?? (live && contentOf(live)),
          after && withSecrets(after, secretsOf(desired?.object)),
        )
  return withRotations(
    { object: idOf(ref), action: 'update', fields: [], ...change, note },
    desired?.generated,
  )
}
