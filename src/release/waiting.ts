// Follows the objects that Helm is waiting for, and ends a wait that is in vain.
import { type Cause, describeCause } from '../delivery/cause.ts'
import { Failure } from '../delivery/failure.ts'
import type { Health } from '../delivery/health.ts'
import { DEFAULT_GRACE_MS } from '../delivery/operation.ts'
import { describe, idOf, type KubeObject, type ObjectRef, refOf } from '../manifest/object.ts'
import { suffers } from '../plan/obstacles.ts'
import { pause } from '../system/async.ts'
import type { ReleaseContext } from './context.ts'

/** Each look is at the watches' caches, and costs no request while nothing shows trouble. */
const LOOK_EVERY_MS = 250
/** The first look starts those watches, which a run that is soon over does without. */
const FIRST_LOOK_MS = 1500

export class Obstructed extends Failure {}
export class Interrupted extends Failure {}

export interface Ailing {
  ref: ObjectRef
  live?: KubeObject
  health?: Health
}

/** Those that are not known to be healthy. */
export async function ailingAmong(
  refs: ObjectRef[],
  { cluster, delivery }: ReleaseContext,
): Promise<Ailing[]> {
  await cluster.load(refs)
  const judged = refs.map(async (ref): Promise<Ailing[]> => {
    const { live } = cluster.look(ref)
    const health = live && (await delivery.rules.healthOf(live))
    return live && (health?.status ?? 'Healthy') === 'Healthy' ? [] : [{ ref, live, health }]
  })
  return (await Promise.all(judged)).flat()
}

export async function causesAmong(
  refs: ObjectRef[],
  insist: boolean,
  context: ReleaseContext,
): Promise<Cause[]> {
  const subjects = (await ailingAmong(refs, context)).flatMap(({ live }) => live ?? [])
  return context.causesOf(subjects, insist)
}

/** Runs beside Helm until `signal` aborts. It throws when Helm should be stopped. */
export async function watchOver(
  awaited: () => { refs: ObjectRef[]; hooks: KubeObject[] },
  context: ReleaseContext,
  signal: AbortSignal,
): Promise<void> {
  const { cluster, delivery } = context
  let blockedSince: number | undefined
  let announced = ''
  for (await pause(FIRST_LOOK_MS, signal); !signal.aborted; await pause(LOOK_EVERY_MS, signal)) {
    const { refs, hooks } = awaited()
    if (refs.length === 0) continue
    const causes = await causesAmong(refs, false, context).catch(noneIfUnknown)
    const said = causes.map(describeCause).join()
    if (said !== announced) await context.announce(causes).catch(noneIfUnknown)
    announced = said

    // A migration that is getting on with it is seen to its end.
    if (hooks.map(refOf).some((ref) => cluster.isExecuting(ref) && !suffers(ref, causes))) continue
    if (context.isOutdated()) throw new Interrupted('it was stopped in favour of a newer spec')
    const cause = causes.find(({ terminal }) => terminal)
    blockedSince = cause && (blockedSince ?? Date.now())
    if (cause && Date.now() >= (blockedSince ?? 0) + (delivery.graceMs ?? DEFAULT_GRACE_MS))
      throw new Obstructed(describeCause(cause), { code: cause.code })
  }
}

/** In place of Helm's own wait, which knows only kstatus. */
export async function untilHealthy(
  refs: ObjectRef[],
  timeoutMs: number,
  context: ReleaseContext,
  signal: AbortSignal,
): Promise<void> {
  const deadline = Date.now() + timeoutMs
  // The watches may trail Helm's writes, and show an old object that is healthy.
  await context.cluster.load(refs)
  for (const ref of refs) {
    const resource = context.cluster.discovery.locate(ref)
    const live = resource && (await context.cluster.client.get(resource, ref))
    if (live) context.cluster.absorb(live)
  }
  for (; !signal.aborted; await pause(LOOK_EVERY_MS, signal)) {
    const ailing = await ailingAmong(refs, context)
    const failed = ailing.filter(({ health }) => health?.status === 'Degraded')
    if (ailing.length === 0) return
    if (failed.length > 0) throw new Failure(describeAiling(failed))
    if (Date.now() >= deadline) throw new Failure(`timeout waiting for ${describeAiling(ailing)}`)
  }
  signal.throwIfAborted()
}

export function sufferersAmong(refs: ObjectRef[], causes: Cause[]): ObjectRef[] {
  return [...new Map(refs.filter((ref) => suffers(ref, causes)).map((ref) => [idOf(ref), ref])).values()]
}

function describeAiling(ailing: Ailing[]): string {
  return ailing
    .map(({ ref, health }) => `${describe(ref)}: ${health?.message ?? health?.status ?? 'not found'}`)
    .join('; ')
}

/** Not knowing a cause is no reason to stop Helm. */
export function noneIfUnknown(error: unknown): Cause[] {
  if (error instanceof Failure) return []
  throw error
}
