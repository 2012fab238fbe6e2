// The work that runs in this process on the shards that it holds: let in when they come, and seen out before they go.
import type { ObjectId } from '../../manifest/object.ts'
import type { Work } from '../../system/queue.ts'
import type { IsMeant, Tenant } from './share.ts'

/** One replica's hold on one shard. */
export interface Tenure {
  replica: string
  /** The UID of the shard's Lease, and how often that has changed hands. */
  lease: string
  term: number
  /** Its last holder did not let go, and so may still have writes on their way. */
  isSeized: boolean
}

interface Run {
  id: ObjectId
  abort: AbortController
  done: Promise<unknown>
}

export class Tenancy {
  readonly held = new Map<number, Tenure>()
  readonly #shardOf: (id: ObjectId) => number
  readonly #onRun: (id: ObjectId) => () => void
  readonly #tenants = new Set<Tenant>()
  readonly #runs = new Set<Run>()

  /** `onRun` is told as each run begins, and gives the function to call as it ends. */
  constructor(shardOf: (id: ObjectId) => number, onRun: (id: ObjectId) => () => void) {
    this.#shardOf = shardOf
    this.#onRun = onRun
  }

  tenureOf(id: ObjectId): Tenure | undefined {
    return this.held.get(this.#shardOf(id))
  }

  enlist(tenant: Tenant): () => void {
    this.#tenants.add(tenant)
    return () => this.#tenants.delete(tenant)
  }

  only(work: Work): Work {
    return async (id, signal) => {
      if (!this.tenureOf(id)) return undefined
      signal.throwIfAborted()
      const abort = new AbortController()
      const passOn = (): void => abort.abort(signal.reason)
      signal.addEventListener('abort', passOn)
      const onEnd = this.#onRun(id)
      const run = { id, abort, done: work(id, abort.signal) }
      this.#runs.add(run)
      try {
        return await run.done
      } catch (error) {
        if (this.tenureOf(id)) throw error
        return undefined
      } finally {
        signal.removeEventListener('abort', passOn)
        this.#runs.delete(run)
        onEnd()
      }
    }
  }

  isBusy(shard: number): boolean {
    return [...this.#tenants].some((tenant) => tenant.isBusy?.(this.#among([shard])))
  }

  async prepare(shards: number[]): Promise<void> {
    await Promise.all([...this.#tenants].map(async (tenant) => tenant.prepare?.(this.#among(shards), shards)))
  }

  admit(tenures: Map<number, Tenure>): void {
    for (const [shard, tenure] of tenures) this.held.set(shard, tenure)
    for (const tenant of this.#tenants) tenant.begin?.(this.#among([...tenures.keys()]))
  }

  /** They are no longer held from this call on. Once it resolves, nothing more is written for them. */
  async evict(shards: number[], mayWrite: boolean): Promise<void> {
    const isMeant = this.#among(shards)
    for (const shard of shards) this.held.delete(shard)
    const runs = [...this.#runs].filter(({ id }) => isMeant(id))
    for (const { abort } of runs) abort.abort()
    await Promise.allSettled(runs.map(({ done }) => done))
    await Promise.all([...this.#tenants].map(async (tenant) => tenant.end?.(isMeant, mayWrite)))
  }

  #among(shards: number[]): IsMeant {
    const among = new Set(shards)
    return (id) => among.has(this.#shardOf(id))
  }
}
