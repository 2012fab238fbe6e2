// The check that a Delivery may ask for before each sync, and how it is repeated while it stands in the way.
import { check } from '../check/check.ts'
import { describeCause, type Unchecked } from '../delivery/cause.ts'
import type { Operation } from '../delivery/operation.ts'
import { describeId } from '../manifest/object.ts'
import { sameTarget } from '../plan/automatic.ts'
import { finished } from '../plan/progress.ts'
import { planSync } from '../plan/waves.ts'
import { isSyncing } from '../sync/context.ts'
import { intentOf } from '../sync/intent.ts'
import type { Observation } from './observe.ts'
import type { Pass } from './pass.ts'

const OBJECTIONS_KEPT = 5
const SOONEST_MS = 2000
const LATEST_MS = 60_000

/** The operation, ended, if it is at the start of a try and the check objects. */
export async function refusedByGate(
  operation: Operation,
  aim: Observation,
  pass: Pass,
): Promise<Operation | undefined> {
  const { request, results, retryAt } = operation
  const isStarting = retryAt === undefined ? results.length === 0 : Date.now() >= retryAt
  // Healing only puts back what was delivered.
  if (!isStarting || request.trigger === 'self-heal') return undefined
  const objections = await objectionsTo(operation, aim, pass)
  if (objections.length === 0) return undefined
  pass.state.recheckAt = Date.now() + SOONEST_MS
  const message = `the check failed, so nothing was applied: ${objections.join(' ')}`
  return finished({ ...operation, results: [], objections }, 'Failed', message, Date.now())
}

/** Checks again, less often as time passes. Gives what stands in the way, and marks the sync as free to go once nothing does. */
export async function tendGate(
  current: Observation,
  pass: Pass,
): Promise<{ objections: string[]; dueAt?: number }> {
  const { context, state } = pass
  const { attempt, operation } = context.record
  const target = current.rendered?.target
  if (!attempt?.objections || attempt.cured || !operation || isSyncing(context)) return { objections: [] }
  if (!target || !sameTarget(attempt.target, target)) return { objections: [] }

  const { automatic, gate, refresh } = context.delivery
  if (!gate || refresh || Date.now() >= (state.recheckAt ?? 0)) {
    const request = automatic?.request ?? { ...operation.request, only: undefined }
    attempt.objections = await objectionsTo({ ...operation, request }, current, pass)
    attempt.cured = attempt.objections.length === 0 || undefined
    const waited = Date.now() - (operation.finishedAt ?? 0)
    state.recheckAt = Date.now() + Math.min(Math.max(waited / 2, SOONEST_MS), LATEST_MS)
  }
  return { objections: attempt.objections, dueAt: state.recheckAt }
}

async function objectionsTo(
  operation: Operation,
  { objects, rendered }: Observation,
  { context, log }: Pass,
): Promise<string[]> {
  const { id, gate, rules } = context.delivery
  if (!gate || !rendered) return []
  const plan = planSync(objects, rendered.wanted.hooks, operation, rules)
  const { causes, unchecked } = await check(
    [await intentOf(plan, operation.request, context)],
    gate.images ? 'all' : 'skip',
  )
  const doubts = unchecked.map(describeUnchecked)
  if (causes.length > 0) return causes.slice(0, OBJECTIONS_KEPT).map(describeCause)
  if (gate.strict) return doubts.slice(0, OBJECTIONS_KEPT)
  if (doubts.length > 0) log.warn({ delivery: id, unchecked: doubts }, 'the check was not complete')
  return []
}

function describeUnchecked({ check: what, object, reason }: Unchecked): string {
  return `Could not check ${what}${object ? ` of ${describeId(object)}` : ''}: ${reason.replace(/\.?$/, '.')}`
}
