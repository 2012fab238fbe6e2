// How far a Delivery that is judged as a whole has got, from present state.
import { describeCause, sufferersOf } from '../delivery/cause.ts'
import { type Compared, isOutOfSync } from '../delivery/comparison.ts'
import { DEFAULT_GRACE_MS } from '../delivery/operation.ts'
import type { Awaited, HealthCheck, Readiness, Unready } from '../delivery/readiness.ts'
import { healthy } from '../health/verdict.ts'
import { readFresh } from '../kube/view.ts'
import { scrub } from '../manifest/mask.ts'
import { describe, idOf, type KubeObject, type ObjectId, type ObjectRef } from '../manifest/object.ts'
import { checkHealth, type Waiting } from '../plan/health-check.ts'
import { isSyncing, type SyncContext } from '../sync/context.ts'
import { postponement } from '../sync/prune.ts'
import { explain } from '../sync/refusals.ts'
import { fateOf, type Next } from './decide.ts'
import type { Observation } from './observe.ts'
import { earliest, type Pass, RECHECK_MS } from './pass.ts'

/** Losing it starts the wait again. */
export interface CheckState extends Waiting {
  /** What was applied, and the token. */
  keys: [string, string]
  /** Like Flux's, a check that has passed stands until the next refresh, so a restarting pod stops no dependent. */
  passed?: boolean
  /** The objects that a confined user has been seen to be allowed to read. */
  readable: Set<ObjectId>
  /** A Job that has failed is not made good by being cleared away. */
  failed: Map<ObjectId, Unready>
}

export interface Assessment {
  readiness?: Readiness
  dueAt?: number
}

/** A watch that starts again is no failure. */
const UNSURE_MS = 5000

/** Nothing, if the source was not rendered. */
export async function assess(
  { objects, rendered }: Observation,
  next: Next,
  awaited: Awaited,
  pass: Pass,
): Promise<Assessment> {
  const unapplied = rendered && whyUnapplied(objects, next, pass)
  if (!rendered || unapplied) {
    pass.state.causes.narrowTo([])
    return unapplied ?? {}
  }

  const { record, delivery } = pass.context
  const keys: CheckState['keys'] = [`${record.operation?.id} ${rendered.target.rendered}`, awaited.token]
  const last = pass.state.check
  const isSame = (index: number): boolean => last?.keys[index] === keys[index]
  const goesOn = last && isSame(0) && isSame(1) && !(last.passed && delivery.refresh)
  const { blockedSince, failed = new Map<ObjectId, Unready>() } = (isSame(0) && last) || {}
  const check = goesOn
    ? last
    : { keys, since: Date.now(), blockedSince, failed, readable: new Set<ObjectId>() }
  pass.state.check = check
  return checkOn(objects, awaited, check, pass)
}

function whyUnapplied(objects: Compared[], next: Next, { context, state }: Pass): Assessment | undefined {
  const { record } = context
  const now = Date.now()
  if (isSyncing(context)) return { readiness: { stage: 'syncing', message: record.operation?.message } }
  if (next.action === 'sync') return { readiness: { stage: 'syncing' } }
  if (next.problem?.about === 'waiting')
    return { readiness: { stage: 'held back', message: next.problem.message } }

  const outstanding = objects.filter(
    (object) => isOutOfSync(object) && !hasExpired(object) && fateOf(object, context) !== 'stay',
  )
  const { attempt, operation } = record
  if (attempt?.failure !== undefined) {
    const steps = operation?.results.filter((result) => result.state === 'failed') ?? []
    if (outstanding.length > 0) return { readiness: { stage: 'failed', message: attempt.failure, steps } }
    // Someone has put it right by hand, so there is nothing to try again and healing can go on.
    record.attempt = { target: attempt.target }
  }
  const steps = outstanding.flatMap(({ ref, desired }) => {
    const message = record.healing[idOf(ref)]?.failure
    return message ? { ref, message, action: desired ? ('apply' as const) : ('prune' as const) } : []
  })
  if (steps[0]) return { readiness: { stage: 'failed', message: steps[0].message, steps } }

  const unknown = objects.find((object) => object.state === 'unknown')
  state.unsureSince = unknown && (state.unsureSince ?? now)
  if (!unknown || !state.unsureSince) return undefined
  const message = `cannot compare ${describe(unknown.ref)}: ${unknown.problem}`
  const dueAt = state.unsureSince + UNSURE_MS
  return now < dueAt
    ? { readiness: { stage: 'syncing' }, dueAt }
    : { readiness: { stage: 'failed', message, steps: [] } }
}

/** It has run, and Kubernetes has cleared it away. */
function hasExpired({ state, hints }: Compared): boolean {
  return state === 'missing' && hints.expires === true
}

async function checkOn(
  objects: Compared[],
  awaited: Awaited,
  check: CheckState,
  pass: Pass,
): Promise<Assessment> {
  const { context } = pass
  const { delivery, cluster } = context
  const own = objects
    .filter(({ desired, leftAlone, ref }) => desired && !leftAlone && idOf(ref) !== delivery.id)
    .filter((object) => !hasExpired(object))
    .map(({ ref, live, health }): Unready => ({
      ref,
      health: live ? (health ?? healthy()) : { status: 'Missing' },
    }))
  const expired = new Set(objects.filter(hasExpired).map(({ ref }) => idOf(ref)))
  const named =
    awaited.objects === 'applied' ? undefined : awaited.objects.map((ref) => inScope(ref, context))
  const checked = named
    ? await Promise.all(
        named
          .filter((ref) => idOf(ref) !== delivery.id && !expired.has(idOf(ref)))
          .map((ref) => lookAt(ref, check, context)),
      )
    : own
  const isAiling = ({ health }: Unready): boolean => health.status !== 'Healthy'
  const lost = [...expired].flatMap((id) => check.failed.get(id) ?? [])
  for (const one of checked) if (one.health.status === 'Degraded') check.failed.set(idOf(one.ref), one)
  const unready = check.passed ? [] : [...checked.filter(isAiling), ...lost]

  const ailing = new Map([...own, ...checked].filter(isAiling).map((one) => [idOf(one.ref), one]))
  const subjects = [...ailing.values()].flatMap(({ ref, health }): KubeObject | [] =>
    health.status === 'Unknown' ? [] : (cluster.look(ref).live ?? []),
  )
  pass.state.causes.narrowTo(subjects)
  const hasFailed = [...ailing.values()].some(({ health }) => health.status === 'Degraded')
  const all = subjects.length > 0 ? (await pass.causesOf(subjects, hasFailed)).causes : []
  const waitedFor = new Set(unready.map(({ ref }) => idOf(ref)))
  const causes = all.filter((cause) => sufferersOf(cause).some((id) => waitedFor.has(id)))

  const now = Date.now()
  const limits = { limitMs: delivery.waitLimitMs, graceMs: delivery.graceMs ?? DEFAULT_GRACE_MS }
  const { stage, blockedSince, dueAt } = checkHealth(check, { unready, causes, ...limits, now })
  Object.assign(check, { blockedSince, passed: stage === 'ready' })
  const postponed = objects.some(({ state }) => state === 'leftover') ? postponement(context) : undefined
  // A cause may quote an image or a name that came out of a Secret.
  const safe = (text: string): string =>
    scrub(
      text,
      objects.map(({ desired }) => desired?.object),
    )
  const readiness: HealthCheck = {
    stage,
    count: checked.length + lost.length,
    since: check.since,
    unready: unready.map(({ ref, health }) => ({
      ref,
      health: { ...health, message: health.message && safe(health.message) },
    })),
    causes: causes.map(describeCause).map(safe),
    remarks: [
      ...all
        .filter((cause) => cause.terminal && !causes.includes(cause))
        .map(describeCause)
        .map(safe),
      ...(postponed ? [`pruning is waiting for ${postponed}`] : []),
    ],
  }
  // No watch tells of a right that is granted, or of a peer that has been waited for long enough.
  const isBlind = postponed || unready.some(({ health }) => health.status === 'Unknown')
  return { readiness, dueAt: earliest(dueAt, isBlind ? now + RECHECK_MS : undefined) }
}

function inScope(ref: ObjectRef, { cluster }: SyncContext): ObjectRef {
  return cluster.discovery.versionsOf(ref)[0]?.namespaced === false ? { ...ref, namespace: '' } : ref
}

async function lookAt(ref: ObjectRef, { readable }: CheckState, context: SyncContext): Promise<Unready> {
  const { cluster, delivery } = context
  if (delivery.destination.confined && !readable.has(idOf(ref))) {
    try {
      await readFresh(cluster, ref)
      // A kind that the cluster lacks was not asked about.
      if (cluster.discovery.versionsOf(ref).length > 0) readable.add(idOf(ref))
    } catch (error) {
      return { ref, health: { status: 'Unknown', message: explain(error) } }
    }
  }
  await cluster.load([ref])
  const { live, problem } = cluster.look(ref)
  if (!live) return { ref, health: problem ? { status: 'Unknown', message: problem } : { status: 'Missing' } }
  return { ref, health: (await delivery.rules.healthOf(live)) ?? healthy() }
}
