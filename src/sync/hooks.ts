// A hook runs exactly once for each try of an operation, however often Lading is restarted meanwhile.
import type { Desired } from '../delivery/comparison.ts'
import type { Health } from '../delivery/health.ts'
import type { Operation, Phase } from '../delivery/operation.ts'
import type { Hook } from '../delivery/rules.ts'
import { isAbsent } from '../kube/errors.ts'
import { type ClusterView, readFresh } from '../kube/view.ts'
import {
  describe,
  idOf,
  isCrd,
  isNamespace,
  type KubeObject,
  type ObjectRef,
  refOf,
  withAnnotations,
  withMetadata,
} from '../manifest/object.ts'
import { guardedVolume } from '../plan/guards.ts'
import { isOurs } from '../plan/removal.ts'
import { applyObject } from './apply.ts'
import type { SyncContext, Wait } from './context.ts'
import { resourceFor } from './refusals.ts'
import { deleteExactly } from './remove.ts'

/** Ties a hook to the try that started it, so that an earlier run's result is never taken for this one's. */
const RUN = 'lading.dev/hook-run'

export async function startHook(
  hook: Desired,
  phase: Phase,
  operation: Operation,
  context: SyncContext,
): Promise<KubeObject | Wait> {
  const { cluster, delivery } = context
  const run = `${operation.id}.${operation.retries}.${phase}`
  const earlier = await readFresh(cluster, hook.ref)
  if (earlier?.metadata.annotations?.[RUN] === run) {
    cluster.absorb(earlier)
    return earlier
  }

  // A Job or a Pod runs only when it is created, so it makes way whatever its delete policy says.
  const runs = delivery.rules.hasHealth(hook.ref)
  const makesWay = isTask(hook.ref.kind) || hook.hints.hook?.deleteWhen.includes('beforeCreation')
  if (earlier && (earlier.metadata.deletionTimestamp || (makesWay && isDisposable(earlier, context)))) {
    await deleteHook(earlier, context)
    if (await readFresh(cluster, hook.ref))
      return { waitingFor: `deletion of the earlier hook ${describe(hook.ref)}` }
  }

  const finalizers = [...(hook.object.metadata.finalizers ?? []), delivery.rules.hookFinalizer]
  const object = withAnnotations(runs ? withMetadata(hook.object, { finalizers }) : hook.object, {
    [RUN]: run,
  })
  return applyObject({ ...hook, object }, context, false)
}

/** Its status still counts while it is being deleted: a Job may remove itself the moment it ends. */
export function hookHealth(live: KubeObject, { delivery }: SyncContext): Promise<Health | undefined> {
  const { deletionTimestamp, ...metadata } = live.metadata
  return delivery.rules.healthOf(deletionTimestamp ? { ...live, metadata } : live)
}

function isTask(kind: string): boolean {
  return kind === 'Job' || kind === 'Pod'
}

/** Helm leaves its hooks unmarked, so being a hook is proof enough, unless it is another Delivery's. */
function isDisposable(live: KubeObject, { delivery: { rules, options }, record }: SyncContext): boolean {
  const hints = rules.hintsOf(live)
  // These take everything in them, every instance, or data that is meant to be kept with them.
  if (isNamespace(live) || isCrd(live) || guardedVolume(live, hints, options)) return false
  // A plain Job that the source has just made a hook.
  if (isTask(live.kind) && isOurs(live, record.entries.get(idOf(live)), rules)) return true
  return hints.hook !== undefined && rules.claimOn(live)?.ours !== false
}

async function deleteHook(live: KubeObject, context: SyncContext): Promise<void> {
  await deleteExactly(live, { propagation: isTask(live.kind) ? 'Foreground' : 'Background' }, context)
  await releaseHook(live, context)
}

export function isHeld(live: KubeObject, context: SyncContext): boolean {
  return live.metadata.finalizers?.includes(context.delivery.rules.hookFinalizer) ?? false
}

/** Lets go of a hook whose result is saved, or no longer wanted. */
export async function releaseHook(seen: KubeObject, context: SyncContext): Promise<void> {
  if (isHeld(seen, context))
    await removeFinalizer(refOf(seen), context.delivery.rules.hookFinalizer, context.cluster)
}

export async function removeFinalizer(
  ref: ObjectRef,
  finalizer: string,
  cluster: ClusterView,
): Promise<void> {
  const live = await readFresh(cluster, ref)
  const index = live?.metadata.finalizers?.indexOf(finalizer) ?? -1
  if (!live || index < 0) return
  const path = `/metadata/finalizers/${index}`
  const patch = [
    { op: 'test', path, value: finalizer },
    { op: 'remove', path },
  ]
  try {
    await cluster.client.patch(resourceFor(live, cluster.discovery), live.metadata, patch, { type: 'json' })
  } catch (error) {
    if (!isAbsent(error, live.metadata.name)) throw error
  }
}

/** A hook of this operation that has a container running. */
export function executingHook({ results }: Operation, { cluster }: SyncContext): string | undefined {
  const hook = results.find(
    ({ action, state, ref }) => action === 'hook' && state === 'running' && cluster.isExecuting(ref),
  )
  return hook && describe(hook.ref)
}

/** Deletes the hooks of this try whose policy says so. */
export async function cleanUpHooks(
  operation: Operation,
  outcome: Hook['deleteWhen'][number],
  context: SyncContext,
): Promise<void> {
  const ran = new Map(
    operation.results
      .filter(({ action, uid }) => action === 'hook' && uid)
      .map((result) => [idOf(result.ref), result]),
  )
  await Promise.all(
    [...ran.values()].map(async ({ ref, uid }) => {
      const live = await readFresh(context.cluster, ref)
      if (!live || live.metadata.uid !== uid) return
      const due =
        context.delivery.rules.hintsOf(live).hook?.deleteWhen.includes(outcome) && isDisposable(live, context)
      await (due ? deleteHook(live, context) : releaseHook(live, context))
    }),
  )
}

/** Lets go of every hook still held. With `stop`, deletes those that have not finished. */
export async function abandonHooks(context: SyncContext, { stop }: { stop: boolean }): Promise<void> {
  const { cluster, record } = context
  const held = [...record.entries.values()].filter(({ ref }) => {
    const { live } = cluster.look(ref)
    return live && isHeld(live, context)
  })
  await Promise.all(
    held.map(async ({ ref }) => {
      const live = await readFresh(cluster, ref)
      if (!live || context.delivery.rules.claimOn(live)?.ours === false) return
      const health = await hookHealth(live, context)
      const unfinished = !['Healthy', 'Degraded'].includes(health?.status ?? 'Healthy')
      await (stop && unfinished && isDisposable(live, context)
        ? deleteHook(live, context)
        : releaseHook(live, context))
    }),
  )
}
