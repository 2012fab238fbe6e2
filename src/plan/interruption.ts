// Whether a sync that is under way should go on.
import type { Delivery } from '../delivery/delivery.ts'
import type { Operation, Target } from '../delivery/operation.ts'
import { sameJson } from '../manifest/json.ts'

export interface InterruptionFacts {
  operation: Operation
  delivery: Pick<Delivery, 'automatic' | 'destination'>
  /** What the source renders now, if it can be rendered. */
  latest?: { target: Target; revisions: string[] }
}

/** Why it should end at the next safe point. */
export function reasonToStop({ operation, delivery, latest }: InterruptionFacts): string | undefined {
  const { request, target, destination } = operation
  if (!sameJson(destination, delivery.destination)) return 'the destination has changed'
  if (request.trigger === 'manual') return undefined
  if (!request.mends) {
    if (!delivery.automatic) return 'automatic sync was switched off'
    if (request.prune && !delivery.automatic.request.prune) return 'automatic pruning was switched off'
  }
  // A commit that renders the same objects would only start the same sync again.
  const isNewer =
    latest && latest.target.inputs !== target?.inputs && latest.target.rendered !== target?.rendered
  return isNewer ? `superseded by ${latest.revisions.join(', ')}` : undefined
}
