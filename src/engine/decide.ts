// Gathers the facts for the decision to sync unasked, and applies what holds a sync back.
import type { Compared } from '../delivery/comparison.ts'
import type { SyncRequest, Target } from '../delivery/operation.ts'
import type { Attempt } from '../delivery/record.ts'
import { idOf } from '../manifest/object.ts'
import {
  type AutomaticFacts,
  decideAutomatic,
  isRejected,
  sameTarget,
  unmetDependency,
} from '../plan/automatic.ts'
import { isDoubted, isStray } from '../plan/strays.ts'
import { isSyncing, type SyncContext } from '../sync/context.ts'
import { postponement } from '../sync/prune.ts'
import { answerTo, removalOf } from '../sync/remove.ts'
import type { Problem } from './dialect.ts'
import { inputsDigest, type Observation } from './observe.ts'

export type Next =
  | { action: 'sync'; request: SyncRequest }
  | { action: 'none'; problem?: Problem; until?: number }

export function decide({ rendered, objects, revisions }: Observation, context: SyncContext): Next {
  const { delivery, record } = context
  const { automatic, hold, window } = delivery
  if (rendered && !isRejected(record.rejected, rendered.target)) record.rejected = undefined
  if (!rendered || isSyncing(context)) return { action: 'none' }
  const mending = isDoubted(record, Date.now()) ? mend(objects, rendered.target, context) : undefined
  if (mending) return mending
  if (!automatic) return { action: 'none' }

  const decision = decideAutomatic({
    automatic,
    objects,
    fateOf: (leftover) => fateOf(leftover, context),
    target: rendered.target,
    attempt: record.attempt ?? inheritedAttempt(context),
    superseded: record.superseded,
    again: (automatic.againSince ?? 0) > (record.operation?.finishedAt ?? 0),
    answered: record.operation?.request.answers,
    healing: record.healing,
    now: Date.now(),
  })
  const none = (about: Problem['about'], message: string | undefined, until?: number): Next => ({
    action: 'none',
    problem: message ? { about, message } : undefined,
    until,
  })
  if (decision.action === 'none') return none('sync', decision.problem)
  if (hold) return none('sync', hold)
  if (record.rejected)
    return none(
      'waiting',
      'it was synced by hand to another revision, so automatic sync waits for a commit that changes its objects, or for a sync by hand to the latest',
    )
  if (window?.automatic) return none('waiting', window.automatic, window.recheckAt)
  if (decision.action === 'wait') return { action: 'none', until: decision.until }
  const unmet =
    decision.request.trigger === 'automatic'
      ? unmetDependency(delivery.dependencies, delivery.inputs, revisions)
      : undefined
  return unmet ? none('waiting', unmet) : decision
}

/** Only back to what the last sync left, so that one which is synced by hand gets nothing that nobody asked for. */
function mend(objects: Compared[], target: Target, context: SyncContext): Next | undefined {
  const { automatic, inputs, hold, invalid, window } = context.delivery
  const { attempt, operation, healing, rejected, superseded } = context.record
  if (!operation || hold || invalid || window?.automatic || rejected || superseded) return undefined
  const usual = automatic?.request ?? {
    ...operation.request,
    inputs,
    // What a person chose for one sync, such as force, was for that one.
    options: context.delivery.options,
    askedBy: undefined,
    prune: false,
    dryRun: false,
    mends: true,
  }
  const heal = (some: Compared[], request: SyncRequest): Next | undefined => {
    const decision = decideAutomatic({
      automatic: { request, selfHeal: true, allowEmpty: true },
      objects: some,
      fateOf: (leftover) =>
        leftover.isRevived || objects.some(({ desired }) => desired) ? fateOf(leftover, context) : 'stay',
      target,
      attempt: { target },
      healing,
      now: Date.now(),
    })
    return decision.action === 'sync' ? decision : undefined
  }

  const isDelivered = attempt && attempt.failure === undefined && sameTarget(attempt.target, target)
  const strays = isDelivered && !automatic?.selfHeal ? objects.filter(isStray) : []
  // Each of these has been pruned once already, so it goes whether pruning is on or not.
  const revived = objects.filter(({ isRevived }) => isRevived)
  return heal(revived, { ...usual, prune: true, mends: true }) ?? heal(strays, usual)
}

/** What a sync would do with an object that is out of sync. */
export function fateOf(
  { ref, live, state }: Compared,
  context: SyncContext,
): ReturnType<AutomaticFacts['fateOf']> {
  const { delivery, record } = context
  if (state !== 'leftover') return 'go'
  if (live?.metadata.deletionTimestamp || postponement(context)) return 'stay'
  if (!live || removalOf(live, { occasion: 'prune', options: delivery.options }, context).action === 'keep')
    return 'stay'
  const hold = record.holds[idOf(ref)]
  if (!hold) return 'go'
  return hold.reason === undefined || answerTo(hold.since, context) ? 'resume' : 'stay'
}

function inheritedAttempt({ delivery }: SyncContext): Attempt | undefined {
  const { lastSync, namespaceMetadata } = delivery.inherited
  return (
    lastSync && {
      target: {
        inputs: inputsDigest(lastSync.inputs, lastSync.revisions, { ...delivery, namespaceMetadata }),
      },
      failure: lastSync.failure,
    }
  )
}
