// What Lading does at each point of one run of Helm.
import type { Desired } from '../delivery/comparison.ts'
import type { Revision } from '../delivery/release.ts'
import type { DeleteOptions } from '../kube/client.ts'
import {
  groupKindOf,
  idOf,
  type KubeObject,
  type ObjectId,
  type ObjectRef,
  refOf,
} from '../manifest/object.ts'
import type { Wanted } from '../plan/desired.ts'
import { postRender, toYamlStream } from '../render/helm/post-render.ts'
import { manifestsFrom } from '../render/output.ts'
import type { SyncContext } from '../sync/context.ts'
import type { ReleaseContext } from './context.ts'
import type { Action } from './decide.ts'
import type { Overseer } from './gateway.ts'
import { consultedAbout, type Departure, refuseLoss, remove, vet } from './guard.ts'
import { objectsIn } from './storage.ts'
import type { StoredRelease } from './stored.ts'
import { untilHealthy } from './waiting.ts'

export class Oversight implements Overseer {
  readonly #step: Action
  readonly #content: string | undefined
  readonly #old: Wanted | undefined
  readonly #context: ReleaseContext
  readonly #signal: AbortSignal
  readonly #touched = new Set<ObjectId>()
  readonly #removed = new Set<ObjectId>()
  #new: Wanted | undefined
  #departure: Departure | undefined
  /** From Helm's first deletion on. */
  #consulted: Promise<SyncContext> | undefined
  #hasWaited = false
  /** When Helm began to change things. */
  startedAt = Date.now()
  /** What was taken out of the chart's output. */
  skipped: ObjectRef[] | undefined

  /** `old` are the objects that Helm starts from, and `content` the fingerprint of what it is to store. */
  constructor(
    step: Action,
    content: string | undefined,
    old: Wanted | undefined,
    context: ReleaseContext,
    signal: AbortSignal,
  ) {
    this.#step = step
    this.#content = content
    this.#old = old
    this.#context = context
    this.#signal = signal
  }

  /** Whatever a message might quote. */
  get objects(): KubeObject[] {
    return [this.#old, this.#new].flatMap(everythingIn).map(({ object }) => object)
  }

  /** Until Helm has got to an object, its troubles are those of the revision before. */
  awaited(): { refs: ObjectRef[]; hooks: KubeObject[] } {
    const { release } = this.#context
    const { action } = this.#step
    const { objects = [], hooks = [] } = this.#new ?? this.#old ?? {}
    const waits = action !== 'test' && action !== 'uninstall' && release[action].wait !== 'none'
    const reached = [...hooks, ...(waits ? objects : [])].filter(({ id }) => this.#touched.has(id))
    return {
      refs: reached.map(({ ref }) => ref),
      hooks: reached.filter(({ hints }) => hints.hook).map(({ object }) => object),
    }
  }

  /** For an action that stores no new revision. Gives the objects that are to be left running. */
  async begin(revision: Revision): Promise<Set<ObjectId>> {
    const step = this.#step
    let spared = new Set<ObjectId>()
    if (step.action === 'uninstall') {
      const objects = this.#old?.objects ?? []
      const isKept = ({ hints }: Desired): boolean => hints.options.onCascade === 'keep'
      const kept = new Set(objects.filter(isKept).map(({ id }) => id))
      const leaving = objects.filter(({ id }) => !kept.has(id)).map(({ ref }) => ref)
      this.#departure = {
        leaving,
        staying: kept,
        why: step.purpose === 'reinstall' ? 'reinstall' : 'uninstall',
      }
      spared = await vet(this.#departure, this.#context, this.#signal)
      for (const ref of this.#old?.skipped ?? []) spared.add(idOf(ref))
      for (const id of kept) this.#context.record.entries.delete(id)
    }
    await this.#record(revision.number)
    return spared
  }

  async postRender(text: string): Promise<string> {
    const { release, delivery } = this.#context
    const rendering = release.content?.postRendering
    const manifests = manifestsFrom('the chart', text)
    const edited = rendering ? await postRender(manifests, rendering, this.#signal) : manifests
    // Helm would wait for whatever is in its manifest, applied or not.
    const skipped = edited.filter(({ object }) => delivery.rules.hintsOf(object).skip)
    if (skipped.length > 0) this.skipped = skipped.map(({ object }) => refOf(object))
    const applied = edited.filter((manifest) => !skipped.includes(manifest))
    // Helm refuses an empty answer.
    return `${toYamlStream(applied)}# end\n`
  }

  async storing(stored: StoredRelease, isNew: boolean): Promise<void> {
    if (!isNew) return this.#waitIfDue(stored)
    const context = this.#context
    const wanted = (this.#new = objectsIn(stored, context))
    context.publish(wanted)
    const staying = new Set(wanted.objects.map(({ id }) => id))
    const leaving = (this.#old?.objects ?? []).filter(({ id }) => !staying.has(id)).map(({ ref }) => ref)
    this.#departure = { leaving, staying, why: 'upgrade' }
    await vet(this.#departure, context, this.#signal)
    enter(wanted, context)
    await this.#record(stored.version)
  }

  async deleting(ref: ObjectRef, propagation: DeleteOptions['propagation']): Promise<boolean> {
    const id = idOf(ref)
    const departure = this.#departure
    if (departure?.leaving.some((other) => idOf(other) === id)) {
      const consulted = (this.#consulted ??= consultedAbout(departure.leaving, this.#context, this.#signal))
      // From here on it is the hook's, if one has taken its name.
      departure.leaving = departure.leaving.filter((other) => idOf(other) !== id)
      this.#removed.add(id)
      await remove(ref, departure, await consulted, propagation)
      return true
    }
    // An object that the chart renders twice is deleted twice, and the first answer stands.
    const isHook = [this.#old, this.#new].some((wanted) => wanted?.hooks.some((hook) => hook.id === id))
    if (this.#removed.has(id) && !isHook) return true
    // Helm takes an object whose API version has changed for one that has left.
    if (departure?.staying.has(id) && this.#old?.objects.some((old) => old.id === id)) return true
    await refuseLoss(ref, departure, this.#context, this.#signal)
    return false
  }

  /** A revision that someone else made may hold objects that Lading skips, and a rollback copies it. */
  isLeftAlone(ref: ObjectRef): boolean {
    return [this.#old, this.#new].some((wanted) => wanted?.skipped.some((one) => idOf(one) === idOf(ref)))
  }

  touching(ref: ObjectRef): void {
    if (this.#context.memory.running) this.#touched.add(idOf(ref))
  }

  async #record(revision: number): Promise<void> {
    const { memory, record, release } = this.#context
    const { action } = this.#step
    if (action === 'install' || action === 'upgrade')
      memory.handled.force = release.requests.force ?? memory.handled.force
    memory.claimed = true
    memory.running = { action, revision, content: this.#content }
    await record.save()
    this.startedAt = Date.now()
  }

  /** Helm's wait comes just before it stores either a hook that runs afterwards, or its success. */
  async #waitIfDue({ info, hooks = [], version }: StoredRelease): Promise<void> {
    const { release, memory } = this.#context
    const { action } = this.#step
    if (!release.waitsByRules || !this.#new || this.#hasWaited || action === 'test' || action === 'uninstall')
      return
    const { wait, waitForJobs, timeoutMs } = release[action]
    const objects = this.#new.objects
    const isApplied = objects.every(({ id }) => this.#touched.has(id))
    const isNext =
      version === memory.running?.revision
        ? info.status === 'deployed' ||
          hooks.some(
            ({ events, last_run: run }) => run?.phase === 'Running' && events?.includes(`post-${action}`),
          )
        : info.status === 'superseded' && action === 'upgrade'
    if (wait === 'none' || !isApplied || !isNext) return
    this.#hasWaited = true
    const refs = objects
      .map(({ ref }) => ref)
      .filter((ref) => waitForJobs || groupKindOf(ref) !== 'batch/Job')
    await untilHealthy(refs, timeoutMs, this.#context, this.#signal)
  }
}

/** Puts a revision's objects in the record, and keeps out of it any that has become a hook. */
export function enter({ objects, hooks }: Wanted, { record: { entries, pruned } }: ReleaseContext): void {
  if (pruned) for (const { id } of [...objects, ...hooks]) delete pruned[id]
  for (const { id } of hooks) entries.delete(id)
  for (const { id, ref, fault } of objects) if (!fault && !entries.has(id)) entries.set(id, { ref })
}

function everythingIn(wanted: Wanted | undefined): Desired[] {
  return wanted ? [...wanted.objects, ...wanted.hooks] : []
}
