// Whether a sync should start without anyone asking.
import { type Compared, isOutOfSync } from '../delivery/comparison.ts'
import type { Automatic } from '../delivery/delivery.ts'
import type { SyncRequest, Target } from '../delivery/operation.ts'
import type { Attempt } from '../delivery/record.ts'
import { groupOf } from '../manifest/object.ts'

export type Decision =
  | { action: 'none'; problem?: string }
  | { action: 'wait'; until: number }
  | { action: 'sync'; request: SyncRequest; heals: number }

export interface AutomaticFacts {
  automatic: Automatic
  objects: Compared[]
  /** Whether a leftover would really be deleted. */
  wouldPrune: (leftover: Compared) => boolean
  target: Target
  attempt: Attempt | undefined
  now: number
}

/** A person may try a few edits in a row. More than this is another controller, and is backed off. */
const IMMEDIATE_HEALS = 5
const QUIET_MS = 10_000

export function decideAutomatic(facts: AutomaticFacts): Decision {
  const { automatic, objects, attempt, target, now } = facts
  const { request } = automatic
  const work = objects.filter(
    (object) =>
      isOutOfSync(object) &&
      // Applying or deleting again cannot hurry an object that is on its way out.
      !(
        object.state === 'leftover' &&
        (!request.prune || object.live?.metadata.deletionTimestamp || !facts.wouldPrune(object))
      ),
  )
  if (work.length === 0) return { action: 'none' }

  if (!automatic.allowEmpty && objects.every(({ desired }) => !desired)) {
    return {
      action: 'none',
      problem:
        'the source is empty, so an automatic sync would delete every object. Sync by hand with pruning, or allow an empty source, if that is meant',
    }
  }
  if (!attempt || !sameTarget(attempt.target, target)) return { action: 'sync', request, heals: 0 }
  if (attempt.failure !== undefined) {
    return {
      action: 'none',
      problem: `the last sync of this revision failed and is not repeated by itself: ${attempt.failure}`,
    }
  }
  if (!automatic.selfHeal) return { action: 'none' }

  const until = attempt.finishedAt + healDelay(attempt.heals)
  if (now < until) return { action: 'wait', until }
  const only = work.map(({ ref }) => ({
    group: groupOf(ref),
    kind: ref.kind,
    namespace: ref.namespace,
    name: ref.name,
  }))
  const heals = now > until + QUIET_MS ? 1 : attempt.heals + 1
  return { action: 'sync', request: { ...request, trigger: 'self-heal', only }, heals }
}

export function sameTarget(earlier: Target, target: Target): boolean {
  return earlier.inputs === target.inputs && (earlier.rendered ?? target.rendered) === target.rendered
}

function healDelay(heals: number): number {
  return heals < IMMEDIATE_HEALS ? 0 : Math.min(2000 * 3 ** (heals - IMMEDIATE_HEALS), 300_000)
}
