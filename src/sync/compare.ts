// Sets the source beside the cluster, and brings the record up to date with what was found.
import type { Compared, Desired } from '../delivery/comparison.ts'
import { idOf, type ObjectId, type ObjectRef } from '../manifest/object.ts'
import type { Wanted } from '../plan/desired.ts'
import { isOurs } from '../plan/removal.ts'
import { isSyncing, type SyncContext } from './context.ts'
import { ignoringFields } from './ignored.ts'
import { judge } from './judge.ts'
import { leaveAlone } from './left-alone.ts'
import { compareNamespace } from './namespace.ts'
import { enterRevived } from './revived.ts'

/** With nothing wanted, because the source could not be read, it lists what is ours and calls none of it a leftover. */
export async function compare(wanted: Wanted | undefined, context: SyncContext): Promise<Compared[]> {
  const { cluster, record, delivery, judgements } = context
  const { rules } = delivery
  const desired = wanted?.objects ?? []
  const desiredIds = new Set(desired.map(({ id }) => id))
  const others = new Map<ObjectId, ObjectRef>()
  const consider = (refs: ObjectRef[]): ObjectRef[] => {
    const fresh = refs.filter(
      (ref) =>
        !desiredIds.has(idOf(ref)) && !others.has(idOf(ref)) && !rules.refusal(ref) && !rules.excludes(ref),
    )
    for (const ref of fresh) others.set(idOf(ref), ref)
    return fresh
  }

  const revived = wanted && (await enterRevived(desiredIds, context))
  await cluster.load([
    ...desired.filter(({ fault }) => !fault).map(({ ref }) => ref),
    ...consider(Array.from(record.entries.values(), ({ ref }) => ref)),
    ...consider(delivery.inherited.objects),
  ])
  // Marks can be found only among kinds that are watched, so this comes second.
  await cluster.load(consider(cluster.claimed()))

  const inSource = await Promise.all(desired.map((object) => compareDesired(object, context)))
  const standing = standingIn(wanted, inSource, delivery.forgetsLeftovers)
  for (const id of judgements.keys()) if (!desiredIds.has(id) && !isSyncing(context)) judgements.delete(id)
  const ours = [...others].flatMap(([id, ref]) => {
    const other = compareOther(ref, standing, context)
    return other?.state === 'leftover' && revived?.has(id) ? { ...other, isRevived: true } : (other ?? [])
  })
  const standingBy = new Set(ours.map(({ ref }) => idOf(ref)))
  for (const id of Object.keys(record.holds)) if (!standingBy.has(id)) delete record.holds[id]
  const namespace =
    wanted &&
    compareNamespace(
      desired.map(({ ref }) => ref),
      context,
    )
  const judged = await Promise.all(
    [...inSource, ...ours].map(async (object) =>
      object.live ? { ...object, health: await rules.healthOf(object.live) } : object,
    ),
  )
  return namespace ? [...judged, namespace] : judged
}

export async function compareDesired(desired: Desired, context: SyncContext): Promise<Compared> {
  const { id, ref, hints, fault } = desired
  const { entries } = context.record
  if (fault) return { ref, hints, desired, state: 'invalid', problem: fault }
  const { live, problem } = context.cluster.look(ref)
  if (!live) return { ref, hints, desired, state: problem ? 'unknown' : 'missing', problem }

  // What another tool delivered is recorded now, so that it is pruned later even if no sync comes between.
  const { uid } = live.metadata
  if (entries.get(id)?.uid !== uid && context.delivery.rules.claimOn(live)?.ours)
    entries.set(id, { ref, uid })
  const verdict =
    (await leaveAlone(desired, live, context)) ??
    (await ignoringFields(await judge(desired, live, context), desired, live, context))
  return { ref, hints, desired, live, ...verdict }
}

type Standing = (id: ObjectId, uid: string | undefined) => 'leftover' | 'hook' | 'unknown' | 'released'

/** What an object of ours is, given that it is not among the desired ones. */
function standingIn(wanted: Wanted | undefined, inSource: Compared[], forgets = false): Standing {
  if (!wanted) return () => 'unknown'
  if (forgets) return () => 'released'
  const hooks = new Set(wanted.hooks.map(({ id }) => id))
  const skipped = new Set(wanted.skipped.map(idOf))
  // Two API groups can serve one object.
  const desiredUids = new Set(inSource.flatMap(({ live }) => live?.metadata.uid ?? []))
  return (id, uid) =>
    hooks.has(id) ? 'hook' : skipped.has(id) || desiredUids.has(uid ?? '') ? 'released' : 'leftover'
}

function compareOther(ref: ObjectRef, standingOf: Standing, context: SyncContext): Compared | undefined {
  const { rules } = context.delivery
  const { entries } = context.record
  const id = idOf(ref)
  const entry = entries.get(id)
  const { live, problem } = context.cluster.look(ref)
  if (problem) return { ref, hints: { wave: 0, options: {} }, state: 'unknown', problem }

  const standing = standingOf(id, live?.metadata.uid)
  if (!live || standing === 'released' || !isOurs(live, entry, rules)) {
    // A sync under way may be about to create it, and an unread source may still want it.
    if (standing !== 'unknown' && !isSyncing(context)) entries.delete(id)
    return undefined
  }
  if (entry?.uid !== live.metadata.uid) entries.set(id, { ref, uid: live.metadata.uid })
  const hints = rules.hintsOf(live)
  return { ref, hints, live, state: hints.hook || hints.skip ? 'hook' : standing }
}
