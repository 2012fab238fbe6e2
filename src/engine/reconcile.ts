import type { Cascade } from '../delivery/delivery.ts'
import { finished } from '../plan/progress.ts'
import { cascade } from '../sync/cascade.ts'
import { isSyncing } from '../sync/context.ts'
import { type Observation, observe, observeAgain, observeLive } from './observe.ts'
import { decide, operate } from './operate.ts'
import type { Pass } from './pass.ts'
import { isAsked } from './renders.ts'
import { problems, toReport } from './report.ts'

/** For trouble whose end no watch would announce. */
const RECHECK_MS = 5000

/** Compares, syncs if it should, and reports. Gives the time of the next pass, if one is needed without a change. */
export async function reconcile(pass: Pass): Promise<number | undefined> {
  const { context, assignment } = pass
  const before = await observeCurrent(pass)
  const progress = await operate(before, pass)
  const after = progress ? await observeAgain(before, context) : before
  const next = decide(after, context)

  const { rendered } = after
  if (
    rendered &&
    !isSyncing(context) &&
    after.objects.every(({ desired, state }) => !desired || state === 'same')
  ) {
    await pass.state.renders.keep(rendered, context.delivery, true)
  }
  const overrides = rendered ? pass.state.overrides.messages(rendered, context) : []
  await context.record.save()
  const held = next.action === 'none' && next.problem ? [next.problem] : []
  await assignment.report(
    toReport(after, [...problems('sync', held), ...problems('override', overrides)], context),
  )

  const now = Date.now()
  return earliest(
    progress?.wakeAt,
    rendered?.recheckAt,
    next.action === 'sync' ? now : undefined,
    next.action === 'wait' ? next.until : undefined,
    after.objects.some(({ state, problem }) => problem && state !== 'invalid') ? now + RECHECK_MS : undefined,
    after.revisions.length > 0 && !rendered ? now + RECHECK_MS : undefined,
  )
}

/** Deletes what the Delivery made. `done` when the resource itself may go. */
export async function dismantle(request: Cascade, pass: Pass): Promise<'done' | number | undefined> {
  const { context, assignment } = pass
  const { record } = context
  const observation = await observeLive(context)
  if (record.operation?.state === 'Running') {
    record.operation = finished(
      record.operation,
      'Failed',
      'Operation terminated: it is being deleted',
      Date.now(),
    )
  }
  await record.save()

  const progress = request.hold
    ? { done: false, problems: [request.hold] }
    : await cascade(observation.objects, request, context)
  if (progress.done) return 'done'
  await assignment.report(toReport(observation, problems('deletion', progress.problems), context))
  return progress.problems.length > 0 ? Date.now() + RECHECK_MS : undefined
}

async function observeCurrent({ context, state, polling, startedAt, signal }: Pass): Promise<Observation> {
  const { delivery } = context
  if (delivery.invalid) {
    polling.forget(delivery.id)
    return observeLive(context)
  }
  if (delivery.refresh === 'hard') state.judgements.clear()
  const fetched = await polling.follow(delivery, isAsked(delivery) ? startedAt : undefined, signal)
  return observe(delivery.inputs, fetched, state.renders, context, signal)
}

function earliest(...times: (number | undefined)[]): number | undefined {
  const due = times.filter((time) => time !== undefined)
  return due.length > 0 ? Math.min(...due) : undefined
}
