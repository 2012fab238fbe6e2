// From fetched sources to wanted objects, doing again only what a change calls for.
import type { Delivery, Input } from '../delivery/delivery.ts'
import { Failure } from '../delivery/failure.ts'
import type { Capabilities, Tool } from '../delivery/recipe.ts'
import type { Snapshot, Source } from '../delivery/source.ts'
import { digestOf, sameJson } from '../manifest/json.ts'
import type { KubeObject } from '../manifest/object.ts'
import { type Placement, toWanted, type Wanted } from '../plan/desired.ts'
import { differsIn, type Footprint } from '../render/footprint.ts'
import { type Lookup, stillTrue } from '../render/lookup.ts'
import { type RenderRequest, warningsOf } from '../render/render.ts'
import { type Generation, renderSteadily } from '../render/steady.ts'
import { withGeneratedPaths } from '../render/varying.ts'
import { unlessAborted } from '../system/async.ts'
import type { Log } from '../system/log.ts'
import type { GeneratedValues, Held } from './generated.ts'
import type { Move } from './polling.ts'
import { type Prepared, prepareInputs, type Workshop } from './prepare.ts'
import { hurryTurns, inTurn, walkInTurn } from './render-turns.ts'
import { Secrecy } from './secrecy.ts'

export interface Rendering {
  wanted: Wanted
  /** One for each input; undefined for one that only lends its files. */
  parts: (Part | undefined)[]
  /** When to ask again about what its charts looked up. */
  recheckAt?: number
}

export interface Part {
  tool: Tool
  versions?: Record<string, string>
  request: RenderRequest
  /** The cache key that `prepareRender` gives for the request. */
  renderKey: string
  generation: Generation
  warnings: string[]
  /** Of the stored values from which it was made. Undefined if it cannot vary. */
  epoch?: number
}

/** The cluster that is rendered for. Offline there is only the first two. */
export interface RenderTarget extends Pick<Placement, 'isNamespaced' | 'fingerprint'> {
  /** The same object for as long as the cluster's kinds are the same. */
  capabilities?: Capabilities
  lookup?: Lookup
  liveOf?: (rendered: KubeObject) => Promise<KubeObject | undefined>
}

interface Job {
  delivery: Delivery
  target: RenderTarget
  signal: AbortSignal | undefined
  startedAt: number
}

interface Last {
  key: string
  capabilities?: Capabilities
  parts: Rendering['parts']
  outcome: Rendering | Failure
  expiresAt: number
  /** What was looked at in each source. Absent if that is not known. */
  looked?: { source: Source; footprints: Footprint[] }[]
}

/** A failure is kept this long, so that every change to a live object does not start the renderer again. */
const FAILED_RENDER_KEPT_MS = 60_000
/** Remote bases and dependencies that many Deliveries share are asked about once for all of them. */
const REMOTES_FRESH_MS = 10_000
const NOTHING_HELD: Held = { generations: [], isFirst: false, rotating: false }

/** One Delivery's renders. It remembers the last, and reuses each part of it whose cache key is unchanged. */
export class Renders {
  /** Knows the secrets in what was rendered here. */
  readonly secrecy = new Secrecy()
  /** A person is waiting, so its renders go ahead of others'. */
  isUrgent = false
  /** How long its last run of a renderer took. */
  lastRunMs: number | undefined
  #queued = 0
  #begunAt = 0
  readonly #workshop: Workshop
  readonly #log: Log
  readonly #generated: GeneratedValues | undefined
  #last: Last | undefined

  constructor(workshop: Workshop, log: Log, generated?: GeneratedValues) {
    this.#workshop = workshop
    this.#log = log
    this.#generated = generated
  }

  /** Of the last rendering. */
  get parts(): Rendering['parts'] | undefined {
    return this.#last?.parts
  }

  /** Renderers that outrun the API server would leave thousands of syncs half done, with every other request behind them. */
  get isBackedUp(): boolean {
    return this.#workshop.isCrowded?.() ?? false
  }

  /** When it was last waiting for a renderer. */
  get queuedUntil(): number {
    return this.#queued > 0 ? Date.now() : this.#begunAt
  }

  /** A person has begun to wait. */
  hurry(): void {
    this.isUrgent = true
    if (this.#queued > 0) hurryTurns()
  }

  /** A guess that errs towards yes. It serves to order passes, and spares none. */
  isConcernedBy({ source, snapshot }: Move): boolean {
    const looked = this.#last?.looked?.filter((one) => isSameSource(one.source, source)) ?? []
    return (
      looked.length === 0 ||
      looked.some(
        ({ footprints }) =>
          footprints.length === 0 || footprints.some((one) => differsIn(one, snapshot.tree)),
      )
    )
  }

  /** A memory of its own that starts from this one, for a sync that keeps to an earlier revision. */
  fork(): Renders {
    const fork = new Renders(this.#workshop, this.#log, this.#generated)
    fork.#last = this.#last
    fork.isUrgent = true
    fork.lastRunMs = this.lastRunMs
    return fork
  }

  async render(
    delivery: Delivery,
    inputs: Input[],
    snapshots: Snapshot[],
    target: RenderTarget,
    signal?: AbortSignal,
  ): Promise<Rendering> {
    const { rules, destination, release, lookup } = delivery
    const specs = inputs.map(({ spec }) => spec)
    const key = digestOf([
      specs,
      snapshots.map(({ revision }) => revision),
      // An artifact's content can change under the same revision.
      inputs.map(({ source }) => source.type === 'artifact' && source.digest),
      destination,
      rules.version,
      release,
      lookup.allowed,
    ])
    let last = this.#last
    const current =
      last?.key === key &&
      last.capabilities === target.capabilities &&
      last.parts.every((part) => this.#isCurrent(part))
    if (!last || !current || isAsked(delivery) || Date.now() >= last.expiresAt) {
      last = {
        key,
        capabilities: target.capabilities,
        ...(await this.#renderAll(inputs, snapshots, { delivery, target, signal, startedAt: Date.now() })),
      }
      this.#last = last
    }
    if (last.outcome instanceof Failure) throw last.outcome
    return last.outcome
  }

  /** Stores the generated values of a rendering that is about to be applied or, with `applied`, wholly is. */
  async keep({ parts }: Rendering, delivery: Delivery, applied: boolean): Promise<void> {
    const varying = parts.filter((part) => part?.epoch !== undefined).filter((part) => part !== undefined)
    await this.#generated?.keep(
      varying.map(({ generation }) => generation),
      delivery,
      applied,
    )
    for (const part of varying) part.epoch = this.#generated?.epoch
  }

  #isCurrent(part: Part | undefined): boolean {
    return part?.epoch === undefined || part.epoch === (this.#generated?.epoch ?? 0)
  }

  async #renderAll(inputs: Input[], snapshots: Snapshot[], job: Job): Promise<Omit<Last, 'key'>> {
    const { delivery, target, signal, startedAt: now } = job
    const { rules, destination, schedule } = delivery
    let holding: Promise<Held> | undefined
    const held = (): Promise<Held> =>
      (holding ??= this.#generated?.held(delivery) ?? Promise.resolve(NOTHING_HELD))

    try {
      const since = isAsked(delivery) ? now : now - REMOTES_FRESH_MS
      const options = { capabilities: target.capabilities, since, signal }
      const walk = (): Promise<(Prepared | undefined)[]> =>
        prepareInputs(delivery, inputs, snapshots, this.#workshop, options)
      const prepared = await (this.#last ? walk() : unlessAborted(this.#queue(walkInTurn, walk, job), signal))
      const parts = await unlessAborted(
        Promise.all(prepared.map(async (one) => one && this.#renderOne(one, held, job))),
        signal,
      )
      const manifests = parts.flatMap((part) =>
        part ? withGeneratedPaths(part.generation.manifests, part.generation.generated) : [],
      )
      const wanted = toWanted(manifests, { ...target, namespace: destination.namespace, rules })
      this.secrecy.learn(wanted)
      const recheckAt =
        schedule.pollMs > 0 && parts.some((part) => part?.generation.reads.length)
          ? now + schedule.pollMs
          : undefined
      const looked = lookedAt(inputs, snapshots, prepared)
      return { parts, outcome: { wanted, parts, recheckAt }, expiresAt: recheckAt ?? Infinity, looked }
    } catch (error) {
      if (!(error instanceof Failure)) throw error
      const parts = (this.#last?.parts ?? []).filter((part) => this.#isCurrent(part))
      return {
        parts,
        outcome: error,
        expiresAt: Date.now() + (error.code === 'RenderError' ? FAILED_RENDER_KEPT_MS : REMOTES_FRESH_MS),
      }
    }
  }

  async #renderOne(
    { request, render, revision }: Prepared,
    held: () => Promise<Held>,
    job: Job,
  ): Promise<Part> {
    const { delivery, target, signal, startedAt } = job
    const { tool, versions, inputKey, mayVary } = render
    const cacheKey = digestOf([render.cacheKey, delivery.release?.token, target.lookup !== undefined])
    const epoch = mayVary ? (this.#generated?.epoch ?? 0) : undefined
    const part = (generation: Generation): Part => ({
      tool,
      versions,
      request,
      renderKey: render.cacheKey,
      generation,
      warnings: warningsOf(render, generation.manifests),
      epoch,
    })
    const serves = async (generation: Generation): Promise<boolean> =>
      delivery.refresh !== 'hard' &&
      generation.cacheKey === cacheKey &&
      stillTrue(generation.reads, target.lookup)

    const remembered = this.#last?.parts.find(
      (other) => other?.generation.cacheKey === cacheKey && this.#isCurrent(other),
    )
    if (remembered && (await serves(remembered.generation))) return part(remembered.generation)

    const { generations, isFirst, rotating } = mayVary ? await held() : NOTHING_HELD
    const applied = generations.find((generation) => generation.inputKey === inputKey)
    if (applied && !render.volatile && (await serves(applied))) return part(applied)

    const earlier = generations.filter((generation) => generation !== applied)
    const circumstances = {
      applied,
      earlier,
      signal,
      lookup: rotating ? undefined : target.lookup,
      liveOf: isFirst ? target.liveOf : undefined,
    }
    const generation = await renderSteadily({ ...render, cacheKey }, circumstances, (run) =>
      this.#queue(inTurn, () => this.#timed(run), job),
    )
    this.#log.info(
      {
        delivery: delivery.id,
        tool,
        revision,
        objects: generation.manifests.length,
        ms: Date.now() - startedAt,
      },
      'rendered',
    )
    return part(generation)
  }

  #queue<T>(turns: typeof walkInTurn, work: () => Promise<T>, { delivery, signal }: Job): Promise<T> {
    const owner = isAsked(delivery) ? { isUrgent: true, lastRunMs: this.lastRunMs } : this
    this.#queued++
    return turns(() => {
      this.#queued--
      this.#begunAt = Date.now()
      signal?.throwIfAborted()
      return work()
    }, owner)
  }

  async #timed<T>(run: () => Promise<T>): Promise<T> {
    const begunAt = Date.now()
    return run().finally(() => (this.lastRunMs = Date.now() - begunAt))
  }
}

/** An artifact names the revision that it has, and any other source the one that is asked for. */
function isSameSource(one: Source, other: Source): boolean {
  return one.type === 'artifact' ? one.url === other.url : sameJson(one, other)
}

function lookedAt(
  inputs: Input[],
  snapshots: Snapshot[],
  prepared: (Prepared | undefined)[],
): Last['looked'] {
  if (prepared.some((one) => one && !one.render.footprints)) return undefined
  const all = prepared.flatMap((one) => one?.render.footprints ?? [])
  return inputs.map(({ source }, index) => ({
    source,
    footprints: all.filter(({ tree }) => tree === snapshots[index]?.tree),
  }))
}

/** Someone wants a look at everything as it is now. */
export function isAsked({ refresh, requested, shownRunning }: Delivery): boolean {
  return refresh !== undefined || (requested !== undefined && shownRunning === undefined)
}
