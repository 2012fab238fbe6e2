// When waiting for a Delivery's objects to be healthy is over.
import { type Cause, isHopeless } from '../delivery/cause.ts'
import type { HealthCheck, Unready } from '../delivery/readiness.ts'

export interface Waiting {
  since: number
  /** When a cause that waiting cannot cure was first seen. */
  blockedSince?: number
}

export interface CheckFacts {
  unready: Unready[]
  causes: Cause[]
  limitMs: number
  graceMs: number
  now: number
}

export function checkHealth(
  { since, blockedSince }: Waiting,
  { unready, causes, limitMs, graceMs, now }: CheckFacts,
): { stage: HealthCheck['stage']; blockedSince?: number; dueAt?: number } {
  if (unready.length === 0) return { stage: 'ready' }
  // The resource of another Delivery passes its cause on in its own status.
  const isBlocked =
    causes.some(({ terminal }) => terminal) || unready.some(({ health }) => isHopeless(health.message ?? ''))
  const blocked = isBlocked ? (blockedSince ?? now) : undefined
  const stopAt = (blocked ?? Infinity) + graceMs
  if (now >= stopAt || unready.some(({ health }) => health.status === 'Degraded'))
    return { stage: 'unhealthy', blockedSince: blocked }
  if (now >= since + limitMs) return { stage: 'timed out', blockedSince: blocked }
  return { stage: 'checking', blockedSince: blocked, dueAt: Math.min(stopAt, since + limitMs) }
}
