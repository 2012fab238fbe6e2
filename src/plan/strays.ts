// A replica that was paused may have a write land after its successor's. For a while, what such a write could have
// done is put right even where self-heal is off.
import type { Compared } from '../delivery/comparison.ts'
import type { DeliveryRecord } from '../delivery/record.ts'
import { textAt } from '../manifest/json.ts'
import { idOf, isCrd, type KubeObject, type ObjectId, type ObjectRef } from '../manifest/object.ts'

export const DOUBT_MS = 600_000
/** The longest pause after which a late write is still known for one. */
const LONGEST_PAUSE_MS = 86_400_000
/** A write's time is taken before admission, and the object's after it. */
const ADMISSION_MS = 5000

export function isDoubted({ doubtedUntil }: Pick<DeliveryRecord, 'doubtedUntil'>, now: number): boolean {
  return doubtedUntil !== undefined && now < doubtedUntil
}

/** It is not as it should be, and no other field manager is to blame. */
export function isStray({ state, changedBy, problem }: Compared): boolean {
  return !problem && (state === 'missing' || state === 'leftover' || (state === 'differs' && !changedBy))
}

type Memory = Pick<DeliveryRecord, 'seizedAt' | 'pruned'>

export function noteSeizure(record: Memory, now: number): void {
  if (!isSeizedLately(record, now)) record.pruned = undefined
  record.seizedAt = now
}

/** Only a record that was taken from another replica needs to remember. */
export function notePruned(record: Memory, ref: ObjectRef, now: number): void {
  if (isSeizedLately(record, now)) (record.pruned ??= {})[idOf(ref)] = ref
  else record.pruned = undefined
}

/** What a late write may have brought back. Never a CRD, which a chart can also deliver outside its manifest. */
export function mayBeRevived(
  record: Memory & Pick<DeliveryRecord, 'doubtedUntil'>,
  wanted: ReadonlySet<ObjectId>,
  now: number,
): ObjectRef[] {
  if (!record.pruned || !isDoubted(record, now) || !isSeizedLately(record, now)) return []
  // Two API groups can serve one object.
  const withoutGroup = (id: ObjectId): string => id.slice(id.indexOf('/'))
  const names = new Set(Array.from(wanted, withoutGroup))
  return Object.values(record.pruned).filter((ref) => !isCrd(ref) && !names.has(withoutGroup(idOf(ref))))
}

function isSeizedLately({ seizedAt = -Infinity }: Memory, now: number): boolean {
  return now < seizedAt + LONGEST_PAUSE_MS
}

/** A backup can bring its field managers with it, but their times are then older than the object. */
export function isCreatedBy({ metadata }: KubeObject, manager: string): boolean {
  const earliest = Date.parse(metadata.creationTimestamp ?? '') - ADMISSION_MS
  return (metadata.managedFields ?? []).some(
    (entry) => entry.manager === manager && Date.parse(textAt(entry, 'time') ?? '') >= earliest,
  )
}
