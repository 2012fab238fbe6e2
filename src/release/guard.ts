// The deletion guards, for the objects that Helm is about to delete.
import { Failure } from '../delivery/failure.ts'
import type { DeleteOptions } from '../kube/client.ts'
import { hasStatus } from '../kube/errors.ts'
import { readFresh } from '../kube/view.ts'
import {
  describe,
  groupKindOf,
  idOf,
  isCrd,
  isNamespace,
  type ObjectId,
  type ObjectRef,
} from '../manifest/object.ts'
import { isVitalNamespace } from '../plan/removal.ts'
import type { SyncContext, Wait } from '../sync/context.ts'
import { heirOf } from '../sync/heirs.ts'
import { waitForPeers } from '../sync/prune.ts'
import { answerTo, lossWith, type Occasion, removalOf, type Removed, removeObject } from '../sync/remove.ts'
import { pause } from '../system/async.ts'
import type { ReleaseContext } from './context.ts'

/** What one action takes out of the cluster. */
export interface Departure {
  leaving: ObjectRef[]
  staying: ReadonlySet<ObjectId>
  why: 'upgrade' | 'uninstall' | 'reinstall'
}

/** Nothing may be deleted until someone has answered the holds in the record. */
export class Held extends Failure {
  readonly departure: Departure

  constructor(departure: Departure) {
    super('it would delete objects that need confirmation')
    this.departure = departure
  }
}

const DELETE_TRIES = 5

/** Gives the objects that are to be left running, whatever Helm asks. Throws Held if any loss is unanswered. */
export async function vet(
  departure: Departure,
  context: SyncContext,
  signal: AbortSignal,
): Promise<Set<ObjectId>> {
  const { record, cluster } = context
  const spared = new Set<ObjectId>()
  if (departure.leaving.length > 0) await untilPeersRendered(departure.leaving, context, signal)
  const occasion = occasionOf(departure, context)
  const holds: typeof record.holds = {}
  let isHeld = false

  const lives = await Promise.all(departure.leaving.map((ref) => readFresh(cluster, ref)))
  for (const [index, ref] of departure.leaving.entries()) {
    const [id, live] = [idOf(ref), lives[index]]
    if (!live || live.metadata.deletionTimestamp) continue
    const { heir, doubt } = await heirOf(live, context)
    if (removalOf(live, occasion, context).action === 'keep' || heir) {
      spared.add(id)
      continue
    }
    const reason = (await lossWith(live, occasion, context)) ?? doubt ?? doubtAbout(ref, departure)
    if (!reason) continue
    // Answers are dated in whole seconds, and only one given after a hold was shown covers it.
    const since =
      record.holds[id]?.since ?? Math.max(occasion.since, (context.delivery.answer?.at ?? 0) + 1000)
    const answer = answerTo(since, context)
    holds[id] = { since, reason }
    if (answer === 'keep') spared.add(id)
    isHeld ||= answer === undefined
  }
  record.holds = holds
  if (isHeld) throw new Held(departure)
  return spared
}

function doubtAbout(ref: ObjectRef, { why, staying }: Departure): string | undefined {
  if (why === 'upgrade' && staying.size === 0) return 'the chart now renders no objects at all'
  const holdsData = isCrd(ref) || groupKindOf(ref) === '/PersistentVolumeClaim'
  return why === 'reinstall' && holdsData
    ? "a change of the release's name, namespace or chart means uninstalling it first, and its data would be lost"
    : undefined
}

/** With what the other replicas say of these now. Helm's hooks may have run for long since they were last asked. */
export async function consultedAbout(
  refs: ObjectRef[],
  context: ReleaseContext,
  signal: AbortSignal,
): Promise<SyncContext> {
  const peers = context.peersNow()
  await until(() => peers.consult?.(refs), signal)
  return { ...context, peers }
}

/** In Helm's place: on a fresh read, with preconditions, and handing over what another Delivery now wants. */
export async function remove(
  ref: ObjectRef,
  departure: Departure,
  context: SyncContext,
  propagation?: DeleteOptions['propagation'],
): Promise<Removed> {
  const { record } = context
  const id = idOf(ref)
  const isDeclined = answerTo(record.holds[id]?.since, context) === 'keep'
  const occasion = { ...occasionOf(departure, context), propagation }
  for (let tries = 1; ; tries++) {
    try {
      const removed: Removed = isDeclined
        ? { action: 'kept', reason: 'released' }
        : await removeObject(ref, occasion, context)
      if (removed.action === 'kept') delete record.pruned?.[id]
      if (removed.action !== 'held') {
        record.entries.delete(id)
        delete record.holds[id]
      }
      return removed
    } catch (error) {
      // Its controller wrote its status between the read and the delete.
      if (!hasStatus(error, 409) || tries >= DELETE_TRIES) throw error
    }
  }
}

/**
 * Helm compares a new revision only with the last deployed one, and so forgets what a failed one created.
 * The record does not. Says whether they are all gone.
 */
export async function sweep(
  departure: Omit<Departure, 'leaving'>,
  context: SyncContext,
  signal: AbortSignal,
): Promise<boolean> {
  const leaving = [...context.record.entries].flatMap(([id, { ref }]) =>
    departure.staying.has(id) ? [] : ref,
  )
  try {
    await vet({ ...departure, leaving }, context, signal)
  } catch (error) {
    if (error instanceof Held) return false
    throw error
  }
  const removed = await Promise.all(leaving.map((ref) => remove(ref, { ...departure, leaving }, context)))
  return removed.every(({ action }) => action !== 'held')
}

/** For what a hook's delete policy or a clean-up removes, which cannot wait for an answer. */
export async function refuseLoss(
  ref: ObjectRef,
  departure: Departure | undefined,
  context: ReleaseContext,
  signal: AbortSignal,
): Promise<void> {
  const isClaim = ref.kind === 'PersistentVolumeClaim'
  if (!isClaim && !isNamespace(ref) && !isCrd(ref)) return
  const live = await readFresh(context.cluster, ref)
  if (!live) return
  const { record, delivery, homeNamespace } = context
  // Of the release's own, only what is leaving anyway may go with it, and only if no other Delivery wants that.
  const own = Array.from(record.entries.values(), (entry) => entry.ref)
  const staying = departure?.staying ?? new Set(record.entries.keys())
  const occasion = { occasion: 'prune', options: delivery.options, staying } as const
  const loss = isVitalNamespace(live, homeNamespace)
    ? 'the cluster or Lading needs it'
    : await lossWith(live, occasion, isClaim ? context : await consultedAbout(own, context, signal))
  if (loss)
    throw new Failure(
      `Helm was stopped from deleting ${describe(ref)}: ${loss}. If it should go, delete it yourself`,
    )
}

function occasionOf({ why, staying }: Departure, { delivery }: SyncContext): Occasion {
  const since = Math.floor(Date.now() / 1000) * 1000
  return { occasion: why === 'upgrade' ? 'prune' : 'cascade', options: delivery.options, staying, since }
}

/** An object that leaves this release may have moved to a Delivery that has yet to be rendered. */
async function untilPeersRendered(
  leaving: ObjectRef[],
  context: SyncContext,
  signal: AbortSignal,
): Promise<void> {
  const peers = { ...context.peers, failing: () => undefined }
  await until(() => waitForPeers({ ...context, peers }, leaving), signal)
}

async function until(waitFor: () => Wait | undefined, signal: AbortSignal): Promise<void> {
  for (let wait; (wait = waitFor()); signal.throwIfAborted()) await pause(wait.pollMs ?? 0, signal)
}
