// Starts, continues and ends a Delivery's operation.
import { randomBytes } from 'node:crypto'
import type { Operation, SyncRequest } from '../delivery/operation.ts'
import type { Attempt } from '../delivery/record.ts'
import { type Decision, decideAutomatic } from '../plan/automatic.ts'
import { finished } from '../plan/progress.ts'
import type { SyncContext } from '../sync/context.ts'
import { abandonHooks } from '../sync/hooks.ts'
import { advance, keepWaiting, type Progress, terminate } from '../sync/operation.ts'
import { removalOf } from '../sync/remove.ts'
import { fetchOnce, inputsDigest, type Observation, observe } from './observe.ts'
import type { Pass } from './pass.ts'
import { toReport } from './report.ts'

/** Moves the operation on, if there is or should be one, and gives the time of its next step. Undefined if there is none. */
export async function operate(current: Observation, pass: Pass): Promise<Progress | undefined> {
  const { delivery, record } = pass.context
  const progress = await nextStep(current, pass)
  if (!progress) return undefined

  const { operation } = progress
  // Even one that ends at once is shown as running first, which is how its request is seen to be taken.
  if (operation.state !== 'Running' && pass.shownRunning !== operation.startedAt) {
    await record.save()
    await announce(current, pass)
  }
  record.operation = operation
  if (operation.state !== 'Running') {
    record.attempt = attemptOf(operation) ?? record.attempt
    pass.state.pinned = undefined
    const { state, revisions, message } = operation
    pass.log.info(
      { delivery: delivery.id, trigger: operation.request.trigger, revisions, state, message },
      'sync ended',
    )
  }
  return progress
}

export function decide({ rendered, objects }: Observation, context: SyncContext): Decision {
  const { delivery, record } = context
  const { automatic, hold } = delivery
  if (!automatic || !rendered || record.operation?.state === 'Running') return { action: 'none' }

  const decision = decideAutomatic({
    automatic,
    objects,
    wouldPrune: ({ live }) =>
      !!live &&
      removalOf(live, { occasion: 'prune', options: delivery.options }, context).action === 'delete',
    target: rendered.target,
    attempt: record.attempt ?? inheritedAttempt(context),
    now: Date.now(),
  })
  return hold && decision.action !== 'none' ? { action: 'none', problem: hold } : decision
}

async function nextStep(current: Observation, pass: Pass): Promise<Progress | undefined> {
  const { context } = pass
  const { delivery, record } = context
  const last = record.operation
  if (last?.state === 'Running') return resume(last, current, pass)
  // It ended just before a restart, and the request that is still showing was its own.
  if (last && last.startedAt === delivery.shownRunning) return undefined

  if (delivery.requested) {
    const refusal = delivery.invalid ?? delivery.hold
    const aim = refusal ? current : await aimOf(delivery.requested, pass)
    const operation = begin(delivery.requested, aim, 0, context)
    if (refusal)
      return { operation: finished({ ...operation, target: undefined }, 'Error', refusal, Date.now()) }
    return carryOn(operation, aim, current, pass)
  }
  const decision = decide(current, context)
  if (decision.action !== 'sync') return undefined
  return carryOn(begin(decision.request, current, decision.heals, context), current, current, pass)
}

function begin(request: SyncRequest, aim: Observation, heals: number, { record }: SyncContext): Operation {
  record.operation = {
    id: randomBytes(6).toString('hex'),
    request,
    revisions: aim.revisions,
    target: aim.rendered?.target,
    state: 'Running',
    message: 'one or more tasks are running',
    startedAt: Math.floor(Date.now() / 1000) * 1000,
    results: [],
    retries: 0,
    heals,
  }
  return record.operation
}

async function resume(operation: Operation, current: Observation, pass: Pass): Promise<Progress> {
  const { context } = pass
  const { delivery } = context
  if (delivery.terminate && delivery.shownRunning === operation.startedAt) {
    return terminate(operation, 'Operation terminated', context)
  }
  const refusal = delivery.invalid ?? delivery.hold
  if (refusal) return abandon(operation, refusal, context)

  const { request, revisions, target } = operation
  if (current.rendered && current.rendered.target.inputs === target?.inputs)
    return carryOn(operation, current, current, pass)
  // The source has moved on, and the sync keeps to the revisions with which it began.
  const inputs = request.inputs.map((input, index) => ({
    ...input,
    source: { ...input.source, revision: revisions[index] ?? input.source.revision },
  }))
  const aim = await aimOf({ ...request, inputs }, pass)
  if (!aim.rendered && aim.failure?.code === 'SourceError' && target) {
    return keepWaiting(
      operation,
      { waitingFor: `the source: ${aim.failure.message}`, pollMs: 2000 },
      false,
      context,
    )
  }
  return carryOn(operation, aim, current, pass)
}

async function aimOf({ inputs }: SyncRequest, pass: Pass): Promise<Observation> {
  const { context, state, sources, signal, startedAt } = pass
  const fetched = await fetchOnce(inputs, context.delivery, sources, { since: startedAt, signal })
  state.pinned ??= state.renders.fork()
  return observe(inputs, fetched, state.pinned, context, signal)
}

async function carryOn(
  operation: Operation,
  aim: Observation,
  current: Observation,
  pass: Pass,
): Promise<Progress> {
  if (!aim.rendered)
    return abandon(operation, aim.failure?.message ?? 'the source could not be rendered', pass.context)
  if (!operation.request.dryRun) await pass.state.renders.keep(aim.rendered, pass.context.delivery, false)
  const work = {
    objects: aim.objects,
    hooks: aim.rendered.wanted.hooks,
    announce: () => announce(current, pass),
  }
  return advance(operation, work, pass.context)
}

async function abandon(operation: Operation, why: string, context: SyncContext): Promise<Progress> {
  await abandonHooks(context, { stop: false })
  // Nothing was wrong with the objects, so this does not count as having tried them.
  return { operation: finished({ ...operation, target: undefined }, 'Error', why, Date.now()) }
}

async function announce(current: Observation, pass: Pass): Promise<void> {
  const startedAt = pass.context.record.operation?.startedAt
  if (pass.shownRunning === startedAt) return
  await pass.assignment.report(toReport(current, [], pass.context))
  pass.shownRunning = startedAt
}

/** A dry run or a hand-picked few say nothing of whether the whole would work. */
function attemptOf({
  request,
  target,
  state,
  message,
  finishedAt = 0,
  heals,
}: Operation): Attempt | undefined {
  if (!target || request.dryRun || (request.only && request.trigger === 'manual')) return undefined
  return { target, failure: state === 'Succeeded' ? undefined : message, finishedAt, heals }
}

function inheritedAttempt({ delivery }: SyncContext): Attempt | undefined {
  const { lastSync } = delivery.inherited
  if (!lastSync) return undefined
  const target = { inputs: inputsDigest(lastSync.inputs, lastSync.revisions, delivery) }
  return { target, failure: lastSync.failure, finishedAt: 0, heals: 0 }
}
