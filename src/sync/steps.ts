// Takes one step of a plan.
import type { Desired } from '../delivery/comparison.ts'
import { Failure } from '../delivery/failure.ts'
import type { Operation, StepResult } from '../delivery/operation.ts'
import { healthOf } from '../health/health.ts'
import { hasStatus } from '../kube/errors.ts'
import { containerImages } from '../manifest/content.ts'
import { mapsAt } from '../manifest/json.ts'
import { describe, groupKindOf, isCrd, isNamespace, type ObjectRef, versionOf } from '../manifest/object.ts'
import { kindDefinedBy } from '../plan/desired.ts'
import type { Step } from '../plan/waves.ts'
import { applyObject } from './apply.ts'
import { isWait, type SyncContext, type Wait } from './context.ts'
import { startHook } from './hooks.ts'
import { type Outcome, said } from './outcome.ts'
import { prune } from './prune.ts'
import { explain, isSchemaError, isTransient } from './refusals.ts'

/** The API server goes on checking against a CRD's old schema for a moment after the CRD changes. */
const SCHEMA_LAG_MS = 5000

/** `plan` is every step of this sync. */
export async function takeStep(
  step: Step,
  plan: Step[],
  operation: Operation,
  context: SyncContext,
): Promise<StepResult | Wait> {
  const { ref, phase, action } = step
  const outcome = await outcomeOf(step, plan, operation, context).catch((error: unknown): Outcome => {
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

async function outcomeOf(
  step: Step,
  plan: Step[],
  operation: Operation,
  context: SyncContext,
): Promise<Outcome> {
  if (step.action === 'prune') return prune(step.ref, operation, context)

  const { desired } = step
  const { dryRun } = operation.request
  const found = containerImages(desired.object)
  const images = found.length > 0 ? found : undefined
  const before = context.cluster.look(desired.ref).live
  if (dryRun) return { state: 'succeeded', message: await rehearse(step, plan, operation, context), images }

  const wait = await waitForKind(desired, plan, context)
  if (wait) return wait
  if (step.action === 'hook') {
    const live = await startHook(desired, step.phase, operation, context)
    return isWait(live)
      ? live
      : { state: 'running', message: said(desired.ref, 'created'), uid: live.metadata.uid, images }
  }

  // Equal values are not enough: until we have applied them, a field removed later would not be ours to remove.
  const settled =
    step.compared.state === 'same' && context.record.entries.get(desired.id)?.applied === desired.fingerprint
  const live = settled && before ? before : await applyObject(desired, context, false)
  return { state: 'running', message: said(desired.ref, changeIn(step)), uid: live.metadata.uid, images }
}

async function rehearse(
  step: Step & { desired: Desired },
  plan: Step[],
  { request }: Operation,
  context: SyncContext,
): Promise<string> {
  const { ref, desired } = step
  try {
    // An earlier run of a hook may be in the way, and a dry run cannot remove it.
    if (step.action === 'apply') await applyObject(desired, context, true)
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
