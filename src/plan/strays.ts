// A replica that was paused may have a write land after its successor's. For a while, what such a write could have
// done is put right even where self-heal is off.
import type { Compared } from '../delivery/comparison.ts'
import type { DeliveryRecord } from '../delivery/record.ts'
import { textAt } from '../manifest/json.ts'
import { idOf, type KubeObject, type ObjectRef } from '../manifest/object.ts'

export const DOUBT_MS = 600_000
/** The longest pause after which a late write is still known for one. */
const LONGEST_PAUSE_MS = 86_400_000
/** A write's time is taken before admission, and the object's after it. */
const ADMISSION_MS = 5000

export function isDoubted({ doubtedUntil }: Pick<DeliveryRecord, 'doubtedUntil'>): boolean {
  return doubtedUntil !== undefined && Date.now() < doubtedUntil
}

/** It is not as it should be, and no other field manager is to blame. */
export function isStray({ state, changedBy, problem }: Compared): boolean {
  return !problem && (state === 'missing' || state === 'leftover' || (state === 'differs' && !changedBy))
}

/** Only a record that was taken from another replica needs to remember. */
export function notePruned(
  record: Pick<DeliveryRecord, 'seizedAt' | 'pruned'>,
  ref: ObjectRef,
  now: number,
): void {
  if (now < (record.seizedAt ?? -Infinity) + LONGEST_PAUSE_MS) (record.pruned ??= {})[idOf(ref)] = ref
  else record.pruned = undefined
}

/** A backup can bring its field managers with it, but their times are then older than the object. */
export function isCreatedBy({ metadata }: KubeObject, manager: string): boolean {
  const earliest = Date.parse(metadata.creationTimestamp ?? '') - ADMISSION_MS
  return (metadata.managedFields ?? []).some(
    (entry) => entry.manager === manager && Date.parse(textAt(entry, 'time') ?? '') >= earliest,
  )
}
