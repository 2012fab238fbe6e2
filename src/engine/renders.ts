// From fetched sources to wanted objects, doing again only what a change calls for.
import { availableParallelism } from 'node:os'
import pLimit from 'p-limit'
import type { Delivery, Input } from '../delivery/delivery.ts'
import { Failure } from '../delivery/failure.ts'
import type { Capabilities, Tool } from '../delivery/recipe.ts'
import type { Snapshot } from '../delivery/source.ts'
import { digestOf } from '../manifest/json.ts'
import type { Manifest } from '../manifest/manifests.ts'
import { type Placement, toWanted, type Wanted } from '../plan/desired.ts'
import { type PreparedRender, prepareRender } from '../render/render.ts'
import { unlessAborted } from '../system/async.ts'
import type { Log } from '../system/log.ts'

export interface Rendering {
  wanted: Wanted
  tools: (Tool | undefined)[]
}

export interface RenderTarget extends Pick<Placement, 'isNamespaced' | 'fingerprint'> {
  /** Absent offline. The same object for as long as the cluster's kinds are the same. */
  capabilities?: Capabilities
}

interface Part {
  tool?: Tool
  cacheKey: string
  manifests: Manifest[]
}

interface Last {
  key: string
  capabilities?: Capabilities
  parts: Part[]
  outcome: Rendering | Failure
  expiresAt: number
}

/** A container sees its host's cores, and each renderer takes memory that it does not have. */
const inTurn = pLimit(Math.min(Math.max(availableParallelism(), 2), 4))
/** A failure is kept this long, so that every change to a live object does not start the renderer again. */
export const FAILED_RENDER_KEPT_MS = 60_000

/** One Delivery's renders. It remembers the last, and reuses each part of it whose cache key is unchanged. */
export class Renders {
  readonly #log: Log
  #last: Last | undefined

  constructor(log: Log) {
    this.#log = log
  }

  /** After this the next render starts its tools, whatever has changed. */
  clear(): void {
    this.#last = undefined
  }

  /** A memory of its own that starts from this one, for a sync that keeps to an earlier revision. */
  fork(): Renders {
    const fork = new Renders(this.#log)
    fork.#last = this.#last
    return fork
  }

  async render(
    delivery: Delivery,
    inputs: Input[],
    snapshots: Snapshot[],
    target: RenderTarget,
    signal?: AbortSignal,
  ): Promise<Rendering> {
    const { rules, destination, refresh } = delivery
    const key = digestOf([
      inputs.map(({ spec }) => spec),
      snapshots.map(({ revision }) => revision),
      destination,
      rules.version,
    ])
    let last = this.#last
    const stale = last?.outcome instanceof Failure && (refresh || Date.now() >= last.expiresAt)
    if (last?.key !== key || last.capabilities !== target.capabilities || stale) {
      last = {
        key,
        capabilities: target.capabilities,
        ...(await this.#renderAll(delivery, inputs, snapshots, target, signal)),
      }
      this.#last = last
    }
    if (last.outcome instanceof Failure) throw last.outcome
    return last.outcome
  }

  async #renderAll(
    delivery: Delivery,
    inputs: Input[],
    snapshots: Snapshot[],
    target: RenderTarget,
    signal: AbortSignal | undefined,
  ): Promise<Omit<Last, 'key'>> {
    const { rules, destination } = delivery
    const renderOne = async (input: Input, snapshot: Snapshot): Promise<Part> => {
      const recipe = await rules.recipeOf(input, snapshot)
      if (!recipe) return { cacheKey: '', manifests: [] }
      const prepared = await prepareRender({ tree: snapshot.tree, recipe, capabilities: target.capabilities })
      const known = this.#last?.parts.find(({ cacheKey }) => cacheKey === prepared.cacheKey)
      return (
        known ??
        unlessAborted(
          inTurn(() => this.#run(prepared, delivery, snapshot, signal)),
          signal,
        )
      )
    }

    try {
      const parts = await Promise.all(
        inputs.flatMap((input, index) => (snapshots[index] ? renderOne(input, snapshots[index]) : [])),
      )
      const wanted = toWanted(
        parts.flatMap(({ manifests }) => manifests),
        { ...target, namespace: destination.namespace, rules },
      )
      return { parts, outcome: { wanted, tools: parts.map(({ tool }) => tool) }, expiresAt: Infinity }
    } catch (error) {
      // A tree that could not be read is the source's trouble, and is not remembered against the render.
      if (!(error instanceof Failure) || error.code === 'SourceError') throw error
      return { parts: this.#last?.parts ?? [], outcome: error, expiresAt: Date.now() + FAILED_RENDER_KEPT_MS }
    }
  }

  async #run(
    prepared: PreparedRender,
    { id }: Delivery,
    { revision }: Snapshot,
    signal: AbortSignal | undefined,
  ): Promise<Part> {
    signal?.throwIfAborted()
    const { tool, cacheKey } = prepared
    const started = Date.now()
    const manifests = await prepared.run({ signal })
    this.#log.info(
      { delivery: id, tool, revision, objects: manifests.length, ms: Date.now() - started },
      'rendered',
    )
    return { tool, cacheKey, manifests }
  }
}
