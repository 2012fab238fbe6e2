import { Failure } from '../delivery/failure.ts'
import type { SyncOptions } from '../delivery/operation.ts'
import type { DeleteOptions } from '../kube/client.ts'
import { homeOf, readFresh } from '../kube/view.ts'
import {
  idOf,
  isCrd,
  isNamespace,
  type KubeObject,
  type Labels,
  type ObjectId,
  type ObjectRef,
  refOf,
} from '../manifest/object.ts'
import { guardedVolume, isMarkedClaim, listed, standingAlone, volumeOf } from '../plan/guards.ts'
import { planRemoval, type Removal, type RemovalFacts } from '../plan/removal.ts'
import { notePruned } from '../plan/strays.ts'
import { pause } from '../system/async.ts'
import { contentsOf, instancesOf } from './contents.ts'
import type { SyncContext } from './context.ts'
import { heirOf } from './heirs.ts'

export interface Occasion extends Pick<DeleteOptions, 'propagation' | 'dryRun'> {
  occasion: RemovalFacts['occasion']
  options: SyncOptions
  /** When deleting began. Only a later confirmation counts. */
  since: number
  /** Objects of ours that are to stay, so that a Namespace must not take them with it. */
  staying?: ReadonlySet<ObjectId>
}

export type Removed =
  | { action: 'gone' }
  | { action: 'deleted'; uid: string; volume?: string }
  | { action: 'kept'; reason: string }
  /** `asked`: the object itself asks for confirmation, as opposed to a guard of Lading's. */
  | { action: 'held'; reason: string; asked: boolean }

export function removalOf(
  live: KubeObject,
  { occasion, options }: Pick<Occasion, 'occasion' | 'options'>,
  context: SyncContext,
): Removal {
  const { delivery, record, homeNamespace } = context
  return planRemoval(live, {
    delivery,
    entry: record.entries.get(idOf(live)),
    occasion,
    options,
    homeNamespace,
  })
}

/** What a person has said about a held deletion, if they said it after it was held. */
export function answerTo(
  since: number | undefined,
  { delivery: { answer } }: SyncContext,
): 'delete' | 'keep' | undefined {
  return answer && since !== undefined && answer.at >= since ? answer.action : undefined
}

/** Decides on a fresh read, and deletes only the object that was read. */
export async function removeObject(
  ref: ObjectRef,
  occasion: Occasion,
  context: SyncContext,
): Promise<Removed> {
  const { record, delivery, cluster } = context
  const live = await readFresh(cluster, ref)
  const noteGone = (): void => (occasion.dryRun ? undefined : notePruned(record, ref, Date.now()))
  if (!live) {
    noteGone()
    return { action: 'gone' }
  }
  const removal = removalOf(live, occasion, context)
  if (removal.action === 'keep') return { action: 'kept', reason: removal.reason }

  if (!occasion.dryRun && context.peers.knows?.(ref) === false)
    throw new Error(`the other replicas were not asked about ${idOf(ref)}`)
  const { heir, doubt } = await heirOf(live, context)
  if (heir) {
    await giveUp(live, heir.mark(delivery.rules.unmark(live)), occasion, context)
    return { action: 'kept', reason: `handed over to ${heir.name}` }
  }

  const id = idOf(ref)
  const held = record.holds[id]
  const answer = answerTo(held?.since ?? occasion.since, context)
  const isGoing = live.metadata.deletionTimestamp !== undefined
  const asked = removal.confirm && answer !== 'delete' && !isGoing
  // Only an answer to this very hold covers a loss, since no earlier one can have shown it.
  const loss =
    isGoing || (held && answer === 'delete')
      ? undefined
      : ((await lossWith(live, occasion, context)) ?? doubt)
  const reason = [asked && 'it asks for confirmation', loss].filter(Boolean).join(', and ')
  if (reason && answer === 'keep') {
    await giveUp(live, delivery.rules.unmark(live), occasion, context)
    return { action: 'kept', reason: 'released' }
  }
  if (reason) {
    if (!occasion.dryRun)
      record.holds[id] = { since: held?.since ?? (answer ? await nextSecond() : occasion.since), reason }
    return { action: 'held', reason, asked }
  }
  await deleteExactly(live, occasion, context)
  noteGone()
  return { action: 'deleted', uid: removal.ifUid, volume: volumeOf(live) }
}

/** Answers are dated in whole seconds, so a hold that follows one must begin in a later second. */
async function nextSecond(): Promise<number> {
  const next = Math.floor(Date.now() / 1000) * 1000 + 1000
  while (Date.now() < next) await pause(next - Date.now())
  return next
}

/** Why deleting it needs a person's word: what else would be lost. */
export async function lossWith(
  live: KubeObject,
  occasion: Omit<Occasion, 'since'>,
  context: SyncContext,
): Promise<string | undefined> {
  const isEmptied = occasion.staying?.size === 0 && context.delivery.automatic?.allowEmpty === 'confirm'
  const reasons = [isEmptied && 'the source is now empty', await takenAlong(live, occasion, context)]
  return reasons.filter(Boolean).join(', and ') || undefined
}

async function takenAlong(
  live: KubeObject,
  occasion: Omit<Occasion, 'since'>,
  context: SyncContext,
): Promise<string | undefined> {
  const { rules } = context.delivery
  if (!isNamespace(live) && !isCrd(live)) return guardedVolume(live, rules.hintsOf(live), occasion.options)

  const goesAnyway = (object: KubeObject): boolean => {
    const removal = removalOf(object, occasion, context)
    const id = idOf(object)
    const isGuarded =
      removal.action === 'keep' ||
      removal.confirm ||
      context.record.holds[id]?.reason !== undefined ||
      isMarkedClaim(object, rules.hintsOf(object), occasion.options)
    const { wanting, knows } = context.peers
    const mayBeWanted =
      wanting(refOf(object)).length > 0 || (!occasion.dryRun && knows?.(refOf(object)) === false)
    return !isGuarded && !occasion.staying?.has(id) && !mayBeWanted
  }
  try {
    const contents = await (isCrd(live)
      ? instancesOf(live, context.cluster)
      : contentsOf(live.metadata.name, context.cluster))
    const others = standingAlone(contents).filter((object) => !goesAnyway(object))
    const unknown = isNamespace(live) && context.cluster.discovery.problem
    const reasons = [
      others.length > 0 && `it still ${isCrd(live) ? 'defines' : 'holds'} ${listed(others)}`,
      unknown && `nobody can say all that it holds, since ${unknown}`,
    ]
    return reasons.filter(Boolean).join(', and ') || undefined
  } catch (error) {
    if (!(error instanceof Failure)) throw error
    return `nobody can say what it holds, since ${error.message}`
  }
}

/** Refused with a conflict if the object has been replaced or changed, since a change may be a new owner's mark. */
export async function deleteExactly(
  live: KubeObject,
  { propagation, dryRun }: Pick<DeleteOptions, 'propagation' | 'dryRun'>,
  { cluster }: SyncContext,
): Promise<void> {
  const { uid, resourceVersion, deletionTimestamp } = live.metadata
  const resource = homeOf(refOf(live), cluster.discovery)
  if (resource && !deletionTimestamp)
    await cluster.client.delete(resource, live.metadata, { uid, resourceVersion, propagation, dryRun })
}

/** Leaves an object running, with the marks of `marked`, and forgets it. */
async function giveUp(
  live: KubeObject,
  marked: KubeObject,
  { dryRun }: Occasion,
  { cluster, record }: SyncContext,
): Promise<void> {
  const resource = homeOf(refOf(live), cluster.discovery)
  if (dryRun || !resource) return
  const changes = (before: Labels = {}, after: Labels = {}): object => ({
    ...Object.fromEntries(Object.keys(before).map((key) => [key, null])),
    ...after,
  })
  const { labels, annotations, resourceVersion } = live.metadata
  const metadata = {
    resourceVersion,
    labels: changes(labels, marked.metadata.labels),
    annotations: changes(annotations, marked.metadata.annotations),
  }
  cluster.absorb(await cluster.client.patch(resource, live.metadata, { metadata }))
  record.entries.delete(idOf(live))
}
