// Carries out waves as far as they will go without waiting.
import type { Health } from '../delivery/health.ts'
import type { StepResult } from '../delivery/operation.ts'
import type { KubeObject } from '../manifest/object.ts'
import { awaitsCure } from '../plan/obstacles.ts'
import { describeFailures, describeWait, settle } from '../plan/progress.ts'
import { type Step, stepKey, type Wave } from '../plan/waves.ts'
import { isWait, type SyncContext, type Wait, waitForNews } from './context.ts'
import { hookHealth, isHeld, releaseHook } from './hooks.ts'
import type { Run } from './run.ts'
import { takeStep } from './steps.ts'

const REFUSED = 'one or more objects failed to apply'

/** Undefined when all went well. */
export async function runWaves(
  waves: Wave[],
  run: Run,
  context: SyncContext,
): Promise<Wait | { failure: string } | undefined> {
  for (const [index, wave] of waves.entries()) {
    const refused = await rehearse(wave, run, context)
    if (refused.length > 0) return { failure: describeFailures(REFUSED, refused) }
    const blocked = await send(wave, run, context)
    if (blocked) return blocked

    // Succeeded means applied, not healthy: the last wave is awaited only for the sake of its hooks.
    const steps = wave.flat()
    const hooks = steps.filter(({ action }) => action === 'hook')
    const awaited = index < waves.length - 1 || (waves.length > 1 && hooks.length > 0) ? steps : hooks
    const unseen = await lookAgain(awaited, run, context)
    if (unseen) return unseen

    const inState = (among: Step[], state: StepResult['state']): StepResult[] =>
      among.flatMap((step) => run.results.get(stepKey(step)) ?? []).filter((result) => result.state === state)
    const failed = inState(steps, 'failed')
    // A hook that has begun may finish, or a retry would start it again on top of itself.
    const running = inState(failed.length > 0 ? hooks : awaited, 'running')
    if (running.length > 0) return { waitingFor: describeWait(running), steps: running }
    if (failed.length > 0) {
      const heading = failed.some(({ refused }) => refused)
        ? REFUSED
        : 'one or more synchronization tasks completed unsuccessfully'
      return { failure: describeFailures(heading, failed) }
    }
  }
  return undefined
}

/** Gives the steps that a dry run refuses. Comparing has tried the objects that exist and have no problem. */
async function rehearse(wave: Wave, run: Run, context: SyncContext): Promise<StepResult[]> {
  const { operation, results } = run
  const { request } = operation
  const steps = wave.flat()
  const isBegun = steps.some((step) => results.has(stepKey(step)))
  if (!request.options.rehearse || operation.isFirst || isBegun || request.only || steps.length < 2) return []

  const dry = { ...run, operation: { ...operation, request: { ...request, dryRun: true } } }
  const untried = steps.filter(
    (step) => step.action === 'apply' && (step.compared.state === 'missing' || step.compared.problem),
  )
  const outcomes = await Promise.all(untried.map((step) => takeStep(step, dry, context)))
  const refused = outcomes.flatMap((outcome) =>
    !isWait(outcome) && outcome.state === 'failed' ? outcome : [],
  )
  for (const result of refused) results.set(stepKey(result), result)
  return refused
}

async function send(wave: Wave, run: Run, context: SyncContext): Promise<Wait | undefined> {
  const { results } = run
  const hasFailed = (step: Step): boolean => results.get(stepKey(step))?.state === 'failed'
  for (const batch of wave) {
    // The Delivery that these may have moved to may be what was refused.
    if (batch.some((step) => step.action === 'prune' && step.afterApplies) && wave.flat().some(hasFailed))
      break
    const due = batch.filter((step) => !results.has(stepKey(step)))
    const outcomes = await Promise.all(due.map((step) => takeStep(step, run, context)))
    for (const outcome of outcomes) if (!isWait(outcome)) results.set(stepKey(outcome), outcome)
    const wait = outcomes.find(isWait)
    if (wait) return wait
  }
  return undefined
}

async function lookAgain(
  steps: Step[],
  { results, checkpoint, causesOf }: Run,
  context: SyncContext,
): Promise<Wait | undefined> {
  let unseen: Wait | undefined
  const finishedHooks = []
  const degraded = new Map<KubeObject, [running: StepResult, failed: StepResult]>()
  for (const step of steps) {
    let result = results.get(stepKey(step))
    const { live, problem } = context.cluster.look(step.ref)
    if (result?.state === 'running') {
      if (problem) unseen = waitForNews(step.ref, problem)
      else {
        const settled = settle(result, live, live && (await healthFor(step, live, context)))
        if (settled.state !== 'failed' || step.action !== 'apply' || !live) result = settled
        else if (!result.heldUp) degraded.set(live, [result, settled])
      }
      results.set(stepKey(step), result)
    }
    const ended = step.action === 'hook' && result?.state !== 'running'
    if (ended && live && live.metadata.uid === result?.uid && isHeld(live, context)) finishedHooks.push(live)
  }

  const causes = degraded.size > 0 ? await causesOf([...degraded.keys()], true) : []
  for (const [running, failed] of degraded.values())
    results.set(stepKey(running), awaitsCure(running.ref, causes) ? { ...running, heldUp: true } : failed)

  // Once released a hook may vanish, so its result is saved first.
  if (finishedHooks.length > 0) await checkpoint()
  await Promise.all(finishedHooks.map((hook) => releaseHook(hook, context)))
  return unseen
}

async function healthFor(step: Step, live: KubeObject, context: SyncContext): Promise<Health | undefined> {
  if (step.action === 'hook') return hookHealth(live, context)
  return step.action === 'prune' || step.desired.hints.unawaited
    ? undefined
    : context.delivery.rules.healthOf(live)
}
