// An operation is a state in the record, not a task in memory. Each pass takes it as far as it can go
// without waiting, so a restart at any point resumes it.
import type { Compared, Desired } from '../delivery/comparison.ts'
import type { Operation, StepResult } from '../delivery/operation.ts'
import { describeHoldUp, obstructionOf, suffers } from '../plan/obstacles.ts'
import { afterFailure, describeFailures, describeWait, finished, waiting } from '../plan/progress.ts'
import { type Plan, planSync, type Step, stepKey, stepsOf } from '../plan/waves.ts'
import { isWait, type SyncContext, type Wait } from './context.ts'
import { abandonHooks, cleanUpHooks } from './hooks.ts'
import { createNamespace } from './namespace.ts'
import { preflight } from './preflight.ts'
import type { Run } from './run.ts'
import { runWaves } from './waves.ts'

export interface Progress {
  operation: Operation
  wakeAt?: number
}

export interface Work {
  objects: Compared[]
  hooks: Desired[]
  /** Puts the operation where the record keeps it. */
  note: (operation: Operation) => unknown
  /** Called once the intention is saved, before anything is changed. */
  announce: () => Promise<void>
  /** Hears of all the steps, each time that they are worked out. */
  onPlan?: (steps: Step[]) => void
  /** Left out, no cause ends a wait. */
  causesOf?: Run['causesOf']
}

export async function advance(current: Operation, work: Work, context: SyncContext): Promise<Progress> {
  const { record, cluster, delivery } = context
  if (current.retryAt !== undefined && Date.now() < current.retryAt)
    return { operation: current, wakeAt: current.retryAt }
  const operation = current.retryAt === undefined ? current : { ...current, retryAt: undefined, results: [] }

  const plan = planSync(work.objects, work.hooks, operation, delivery.rules)
  const steps = stepsOf(plan)
  work.onPlan?.(steps)
  const results = new Map(operation.results.map((result) => [stepKey(result), result]))
  const run: Run = {
    operation,
    steps,
    staying: plan.staying,
    results,
    checkpoint: () => {
      work.note(withResults(run))
      return record.save()
    },
    causesOf: work.causesOf ?? (() => Promise.resolve([])),
  }

  if (!operation.request.dryRun) intend(steps, results, context)
  await run.checkpoint()
  await work.announce()
  await cluster.load(steps.flatMap((step) => (step.action === 'hook' && !step.desired.fault ? step.ref : [])))

  if (results.size === 0) {
    const refusal = await prepare(run, work, context)
    if (refusal) return retryOrEnd(withResults(run), refusal)
  }
  const wait = await carryOut(plan, run, context)
  if (wait) return keepWaiting(withResults(run), wait, results.size > operation.results.length, context)

  const done = withResults(run)
  if (done.stoppedAt) return stop(done, context)
  await cleanUpHooks(done, done.failure === undefined ? 'succeeded' : 'failed', context)
  if (done.failure !== undefined) return retryOrEnd(done, done.failure)
  return { operation: finished(done, 'Succeeded', 'successfully synced (all tasks run)', Date.now()) }
}

/** Ends an operation early, and stops its hooks. */
export async function terminate(
  operation: Operation,
  message: string,
  context: SyncContext,
): Promise<Progress> {
  await abandonHooks(context, { stop: true })
  const results = operation.results.map((result): StepResult =>
    result.action === 'hook' && result.state === 'running'
      ? { ...result, state: 'failed', message: 'Terminated' }
      : result,
  )
  return {
    operation: finished(
      { ...operation, results, retries: 0, stoppedAt: undefined },
      'Failed',
      message,
      Date.now(),
    ),
  }
}

/** A wait that passes its limit ends the operation. Hooks are left running: stopping a migration halfway is worse. */
export async function keepWaiting(
  operation: Operation,
  wait: Wait,
  progressed: boolean,
  context: SyncContext,
): Promise<Progress> {
  const now = Date.now()
  const next = waiting(operation, wait.waitingFor, progressed, now)
  if (next.operation.state !== 'Running') await abandonHooks(context, { stop: false })
  return { operation: next.operation, wakeAt: Math.min(next.deadline, now + (wait.pollMs ?? Infinity)) }
}

/** Everything that may be created goes into the record first, so that nothing can be made and then forgotten. */
function intend(steps: Step[], results: Run['results'], { record }: SyncContext): void {
  for (const step of steps) {
    if (step.action === 'prune' || step.desired.fault || results.has(stepKey(step))) continue
    const { id, ref } = step.desired
    const absent = step.action === 'apply' && step.compared.state === 'missing'
    if (absent || !record.entries.has(id)) record.entries.set(id, { ref })
    delete record.pruned?.[id]
  }
}

async function prepare(
  { operation, steps, results }: Run,
  { objects }: Work,
  context: SyncContext,
): Promise<string | undefined> {
  const inSource = objects.filter(({ desired }) => desired).map(({ ref }) => ref)
  const invalid = await preflight(steps, operation, context)
  const namespace =
    invalid.length === 0 && !operation.request.phase
      ? await createNamespace(inSource, operation, context)
      : undefined
  for (const result of namespace ? [namespace] : invalid) results.set(stepKey(result), result)

  if (invalid.length > 0) return describeFailures('one or more synchronization tasks are not valid', invalid)
  return namespace?.state === 'failed'
    ? describeFailures('one or more objects failed to apply', [namespace])
    : undefined
}

/** Runs the waves and, if one fails, notes why in the operation and runs the failure hooks. */
async function carryOut(plan: Plan, run: Run, context: SyncContext): Promise<Wait | undefined> {
  if (run.operation.failure === undefined) {
    const reached = await runWaves(plan.waves, run, context)
    const outcome = reached && isWait(reached) ? await weigh(reached, run, context) : reached
    if (!outcome || isWait(outcome)) return outcome
    run.operation = { ...run.operation, failure: outcome.failure }
  }
  const outcome = await runWaves(plan.onFailure, run, context)
  return outcome && isWait(outcome) ? outcome : undefined
}

/** A wait goes on until a cause that waiting cannot cure has outlasted the grace. */
async function weigh(wait: Wait, run: Run, { cluster }: SyncContext): Promise<Wait | { failure: string }> {
  const { steps = [] } = wait
  const subjects = steps.flatMap(({ ref }) => cluster.look(ref).live ?? [])
  const causes = subjects.length > 0 ? await run.causesOf(subjects, false) : []
  const busy = steps.filter(({ action, ref }) => action === 'hook' && cluster.isExecuting(ref))
  const now = Date.now()
  const { cause, blockedSince, stopAt = Infinity } = obstructionOf(run.operation, causes, busy, now)
  run.operation = { ...run.operation, blockedSince }
  if (!cause) return wait
  if (now < stopAt) {
    const waitingFor = cause.terminal ? describeHoldUp(wait.waitingFor, cause) : wait.waitingFor
    return { waitingFor, pollMs: stopAt - now }
  }

  const blocked = steps.filter(({ ref }) => suffers(ref, causes))
  for (const result of blocked) run.results.set(stepKey(result), { ...result, heldUp: true })
  run.operation = { ...run.operation, stoppedAt: blocked.map(({ ref }) => ref) }
  return { failure: `stopped waiting for ${describeWait(blocked)}: ${cause.code}: ${cause.message}` }
}

/** Trying again would meet the same cause. The hooks stay as they are, for the sync that takes up from here. */
async function stop(operation: Operation, context: SyncContext): Promise<Progress> {
  const results = operation.results.filter(({ phase }) => phase === 'SyncFail')
  await cleanUpHooks({ ...operation, results }, 'failed', context)
  // Still held, a Job that removes itself when it ends cannot vanish before that sync has read its result.
  if (!context.delivery.automatic) await abandonHooks(context, { stop: false })
  return { operation: finished(operation, 'Failed', operation.failure ?? '', Date.now()) }
}

function retryOrEnd(operation: Operation, failure: string): Progress {
  const next = afterFailure(operation, failure, Date.now())
  return { operation: next, wakeAt: next.retryAt }
}

function withResults({ operation, results }: Run): Operation {
  return { ...operation, results: [...results.values()] }
}
