// What can be known to be wrong before anything is applied. A failure here applies nothing.
import type { Desired } from '../delivery/comparison.ts'
import type { Operation, StepResult, SyncOptions } from '../delivery/operation.ts'
import type { Discovery } from '../kube/discovery.ts'
import { hasStatus } from '../kube/errors.ts'
import { digestOf, isMap, type Json } from '../manifest/json.ts'
import { groupKindOf, isCrd, type KubeObject } from '../manifest/object.ts'
import { kindDefinedBy } from '../plan/desired.ts'
import type { Step } from '../plan/waves.ts'
import { applyObject } from './apply.ts'
import type { SyncContext } from './context.ts'
import { explain, isSchemaError, isTransient, resourceFor } from './refusals.ts'

/** A schema sees only field names and types, so one dry run vouches for every object of the same shape. */
const shapesTried = new WeakMap<Discovery, Map<string, Promise<unknown>>>()
const SHAPES_KEPT = 10_000

export async function preflight(
  steps: Step[],
  { request }: Operation,
  context: SyncContext,
): Promise<StepResult[]> {
  const writes = steps.filter((step) => step.action !== 'prune')
  const arriving = new Set(
    writes
      .filter((step) => isCrd(step.ref) && (step.action === 'hook' || step.compared.state !== 'same'))
      .map(({ desired }) => kindDefinedBy(desired.object)),
  )

  const problemWith = async (step: (typeof writes)[number]): Promise<string | undefined> => {
    const { desired } = step
    const compared = step.action === 'apply' ? step.compared : undefined
    const options = { ...request.options, ...desired.hints.options }
    const objection = objectionTo(desired, compared?.live, options, context)
    if (objection) return objection
    // Its schema comes with this sync, or comparing has just put it through a dry run.
    if (arriving.has(groupKindOf(desired.ref)) || (compared?.live && !compared.problem)) return undefined
    return schemaProblem(desired, options, context)
  }

  const problems = await Promise.all(writes.map(problemWith))
  return writes.flatMap(({ ref, phase, action }, index) => {
    const message = problems[index]
    return message ? [{ ref, phase, action, state: 'failed', refused: true, message }] : []
  })
}

/** Why it may not be written, whatever the cluster would say. */
export function objectionTo(
  desired: Desired,
  live: KubeObject | undefined,
  { failOnShared }: SyncOptions,
  { delivery }: SyncContext,
): string | undefined {
  const claim = live && failOnShared ? delivery.rules.claimOn(live) : undefined
  return desired.fault ?? (claim && !claim.ours ? `it is part of ${claim.by} too` : undefined)
}

async function schemaProblem(
  desired: Desired,
  options: SyncOptions,
  context: SyncContext,
): Promise<string | undefined> {
  const { discovery } = context.cluster
  try {
    if (!discovery.find(desired.ref)) {
      // Someone may have added the kind a moment ago.
      if (!options.allowMissingKind) resourceFor(desired.ref, await context.cluster.rediscover())
      return undefined
    }
  } catch (error) {
    return explain(error)
  }
  if (!options.validate) return undefined

  const tried = shapesTried.get(discovery) ?? new Map<string, Promise<unknown>>()
  shapesTried.set(discovery, tried)
  if (tried.size > SHAPES_KEPT) tried.clear()
  const shape = digestOf([desired.ref.apiVersion, desired.ref.kind, shapeOf(desired.object)])
  const earlier = tried.get(shape)
  if (earlier && vouches(await earlier)) return undefined

  // Other refusals may pass once what comes earlier in the sync is there, such as the namespace.
  const attempt = applyObject(desired, context, true, { options }).then(
    () => undefined,
    (error: unknown) => error,
  )
  tried.set(shape, attempt)
  const error = await attempt
  return isSchemaError(error) ? explain(error, desired.object) : undefined
}

/** One that was turned away at the door has not met the schema. */
function vouches(refusal: unknown): boolean {
  return !isSchemaError(refusal) && !isTransient(refusal) && !hasStatus(refusal, 403)
}

function shapeOf(value: Json | undefined): Json {
  if (Array.isArray(value)) return value.map(shapeOf)
  if (isMap(value))
    return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, shapeOf(child)]))
  return typeof value
}
