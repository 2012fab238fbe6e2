// Takes one step of a plan.
import type { Desired } from '../delivery/comparison.ts'
import { Failure } from '../delivery/failure.ts'
import type { Operation, StepResult } from '../delivery/operation.ts'
import { healthOf } from '../health/health.ts'
import { hasStatus } from '../kube/errors.ts'
import { glance } from '../kube/view.ts'
import { containerImages } from '../manifest/content.ts'
import { mapsAt } from '../manifest/json.ts'
import {
  describe,
  groupKindOf,
  isCrd,
  isNamespace,
  type KubeObject,
  type ObjectRef,
  versionOf,
} from '../manifest/object.ts'
import { kindDefinedBy } from '../plan/desired.ts'
import type { Step } from '../plan/waves.ts'
import { applyObject } from './apply.ts'
import { compareDesired } from './compare.ts'
import { isWait, type SyncContext, type Wait, waitForNews } from './context.ts'
import { startHook } from './hooks.ts'
import { respectIgnored } from './ignored.ts'
import { type Outcome, said } from './outcome.ts'
import { objectionTo } from './preflight.ts'
import { prune } from './prune.ts'
import { explain, ImmutableError, isSchemaError, isTransient } from './refusals.ts'
import { replicasOf, scales } from './repairs/autoscaler.ts'
import { optionsFor } from './repairs/manner.ts'
import { isAlwaysRecreated, obstacleTo, recreate, withWayOut } from './repairs/recreate.ts'
import type { Run } from './run.ts'

/** The API server goes on checking against a CRD's old schema for a moment after the CRD changes. */
const SCHEMA_LAG_MS = 5000

export async function takeStep(step: Step, run: Run, context: SyncContext): Promise<StepResult | Wait> {
  const { steps: plan, operation } = run
  const { ref, phase, action } = step
  const outcome = await outcomeOf(step, run, context).catch((error: unknown): Outcome => {
    const message = explain(
      error,
      step.action === 'prune' ? undefined : step.desired.object,
      context.cluster.look(ref).live,
    )
    if (isTransient(error)) {
      return {
        waitingFor: `the cluster to accept ${describe(ref)}: ${message}`,
        pollMs: hasStatus(error, 409) ? 20 : 1000,
      }
    }
    const waited = Date.now() - (operation.waitingSince ?? Date.now())
    if (isSchemaError(error) && crdFor(ref, plan) && waited < SCHEMA_LAG_MS) {
      return { waitingFor: `the new schema of ${ref.kind}`, pollMs: 200 }
    }
    return { state: 'failed', refused: true, message }
  })
  return isWait(outcome) ? outcome : { ref, phase, action, ...outcome }
}

async function outcomeOf(step: Step, run: Run, context: SyncContext): Promise<Outcome> {
  if (step.action === 'prune') return prune(step.ref, run, context)

  const { steps: plan, operation } = run
  const { desired } = step
  const { dryRun } = operation.request
  const found = containerImages(desired.object)
  const images = found.length > 0 ? found : undefined
  if (dryRun) return { state: 'succeeded', message: await rehearse(step, plan, operation, context), images }

  const wait = await waitForKind(desired, plan, context)
  if (wait) return wait
  // The project can change while a sync waits for an earlier wave.
  if (desired.fault) throw new Failure(desired.fault)
  if (step.action === 'hook') {
    const live = await startHook(desired, step.phase, operation, context)
    return isWait(live)
      ? live
      : { state: 'running', message: said(desired.ref, 'created'), uid: live.metadata.uid, images }
  }

  const written = await write(step, plan, operation, context)
  if (isWait(written)) return written
  if (desired.hints.declaresDelivery) context.peers.expect(written.live)
  const { uid } = written.live.metadata
  return { state: 'running', message: said(desired.ref, written.change), uid, images }
}

type Written = { live: KubeObject; change: string } | Wait

async function write(
  step: Step & { action: 'apply' },
  plan: Step[],
  operation: Operation,
  context: SyncContext,
): Promise<Written> {
  const { ref, compared } = step
  const { request } = operation
  const { live: before, problem } = context.cluster.look(ref)
  if (problem || (compared.problem && !compared.live)) return writeUnseen(step, plan, operation, context)
  const options = optionsFor(step.desired, request.options, context)
  const anew = isAlwaysRecreated(step.desired, before, options, context)

  // Until its fields are in the record, one that leaves the source later would not be known to have been in it.
  const isSettled =
    compared.state === 'same' &&
    !compared.predicted &&
    context.record.entries.get(step.desired.id)?.applied === step.desired.fingerprint
  // Someone who asks for a sync that replaces means additions to go too.
  const isAsked = anew || (options.replace && request.trigger === 'manual')
  if (before && (compared.leftAlone || (isSettled && !isAsked))) return { live: before, change: 'unchanged' }

  const desired = await respectIgnored(step.desired, options, context)
  const again = async (): Promise<Written> => {
    const live = await recreate(desired, operation, context)
    return isWait(live) ? live : { live, change: before ? 'replaced' : 'created' }
  }
  if (anew || (options.force && before?.metadata.deletionTimestamp)) return again()
  try {
    const autoscaler = replicasOf(before) === undefined ? undefined : autoscalerOf(ref, plan)
    const live = await applyObject(desired, context, request.dryRun, { options, autoscaler })
    return { live, change: changeIn(step) }
  } catch (error) {
    if (!(error instanceof ImmutableError) || !before) throw error
    const obstacle = obstacleTo(desired, before, context)
    if (obstacle || !options.force) throw withWayOut(error, obstacle, context)
    return again()
  }
}

/** Its watch is in trouble. Taken for new, one that exists would lose what is to be left alone in it. */
async function writeUnseen(
  step: Step & { action: 'apply' },
  plan: Step[],
  operation: Operation,
  context: SyncContext,
): Promise<Written> {
  const { ref, desired } = step
  const cluster = await glance(context.cluster.client, { discovery: context.cluster.discovery })
  await cluster.load([ref])
  const { live, problem } = cluster.look(ref)
  if (problem) return waitForNews(ref, problem)
  const objection = objectionTo(
    desired,
    live,
    { ...operation.request.options, ...desired.hints.options },
    context,
  )
  if (objection) throw new Failure(objection)
  const afresh = { ...context, cluster }
  const compared = await compareDesired(desired, afresh)
  const written = await write({ ...step, compared }, plan, operation, afresh)
  // The watch may be back, and behind.
  if (!isWait(written) && !operation.request.dryRun) context.cluster.absorb(written.live)
  return written
}

function autoscalerOf(workload: ObjectRef, plan: Step[]): ObjectRef | undefined {
  return plan.find((step) => step.action === 'apply' && scales(step.desired.object, workload))?.ref
}

async function rehearse(
  step: Step & { desired: Desired },
  plan: Step[],
  operation: Operation,
  context: SyncContext,
): Promise<string> {
  const { ref } = step
  const { request } = operation
  try {
    // An earlier run of a hook may be in the way, and a dry run cannot remove it.
    const written = step.action === 'apply' ? await write(step, plan, operation, context) : undefined
    if (written && !isWait(written)) return said(ref, `${written.change} (dry run)`)
  } catch (error) {
    const namespaceComes =
      (request.options.createNamespace && ref.namespace === context.delivery.destination.namespace) ||
      plan.some((other) => isNamespace(other.ref) && other.ref.name === ref.namespace)
    if (!(hasStatus(error, 404) && namespaceComes) && !crdFor(ref, plan)) throw error
  }
  return said(ref, `${changeIn(step)} (dry run)`)
}

/** An instance waits until its CRD is established and the cluster serves the kind. */
async function waitForKind(
  { ref }: Desired,
  plan: Step[],
  { cluster }: SyncContext,
): Promise<Wait | undefined> {
  if (cluster.discovery.find(ref)) return undefined
  const crd = crdFor(ref, plan)
  const live = crd && cluster.look(crd.ref).live
  const health = live && healthOf(live)
  if (health?.status === 'Degraded') throw new Failure(`its CRD is not usable: ${health.message}`)
  const served = mapsAt(live, 'spec', 'versions').some(
    ({ name, served }) => served && name === versionOf(ref),
  )
  // The next pass starts from the new list of kinds.
  const known = (await cluster.rediscover()).versionsOf(ref)
  const coming = known.some(({ apiVersion }) => apiVersion === ref.apiVersion) || served
  return coming ? { waitingFor: `the kind ${ref.kind} to be established`, pollMs: 100 } : undefined
}

function crdFor(ref: ObjectRef, plan: Step[]): Step | undefined {
  return plan.find(
    (step) =>
      step.action !== 'prune' && isCrd(step.ref) && kindDefinedBy(step.desired.object) === groupKindOf(ref),
  )
}

function changeIn(step: Step): string {
  if (step.action === 'hook' || step.compared.state === 'missing') return 'created'
  return step.compared.state === 'same' ? 'unchanged' : 'configured'
}
