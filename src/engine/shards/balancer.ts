// Takes and gives shards until this replica has its part of an even spread.
import type { KubeClient } from '../../kube/client.ts'
import { microTime } from '../../kube/micro-time.ts'
import type { KubeObject, Labels } from '../../manifest/object.ts'
import { jsonIn } from '../../oci/bytes.ts'
import { pause } from '../../system/async.ts'
import type { Log } from '../../system/log.ts'
import { holderOf, type Leases, putLease, SEEN, shardLease, termOf } from './leases.ts'
import { type Progress, type Seen, seenSchema } from './progress.ts'
import type { Session } from './session.ts'
import { movesFor } from './spread.ts'
import type { Tenancy, Tenure } from './tenancy.ts'

interface BalancerOptions {
  name: string
  namespace: string
  client: KubeClient
  leases: Leases
  tenancy: Tenancy
  progress: Progress
  log: Log
  /** The replica is stopping. */
  signal: AbortSignal
  complain: (error: unknown) => void
  /** A move has ended, however it went. */
  onMoved: () => void
}

export const RETRY_MS = 500
/** For its watches to bring what a shard's last holder wrote. */
const CATCH_UP_MS = 10_000
/** How long a shard that is due elsewhere is kept for work that had better not be cut short. */
const BUSY_MS = 300_000

export class Balancer {
  readonly #options: BalancerOptions
  readonly #moving = new Map<number, Promise<void>>()
  readonly #busySince = new Map<number, number>()
  #isTaking = false

  constructor(options: BalancerOptions) {
    this.#options = options
  }

  /** Begins the moves that are due. */
  balance(session: Session): void {
    const { name, tenancy, leases } = this.#options
    const { take, give } = movesFor(name, new Set(tenancy.held.keys()), leases.standing())
    const due = take.filter((shard) => !this.#moving.has(shard))
    // Taking any number lists all receipts, so those that come free meanwhile are taken together afterwards.
    if (due.length > 0 && !this.#isTaking) {
      this.#isTaking = true
      this.#move(
        due,
        this.#take(due, session).finally(() => (this.#isTaking = false)),
      )
    }
    for (const shard of this.#busySince.keys()) if (!give.includes(shard)) this.#busySince.delete(shard)
    for (const shard of give)
      if (!this.#moving.has(shard) && !this.#isKept(shard)) this.#move([shard], this.#give(shard, session))
  }

  /** Resolves when the moves under way have ended. */
  async settled(): Promise<void> {
    await Promise.all(this.#moving.values())
  }

  /** Hands each shard over as soon as its passes have ended. */
  async giveAll(session: Session): Promise<void> {
    const { tenancy, complain } = this.#options
    await this.settled()
    await Promise.all([...tenancy.held.keys()].map((shard) => this.#give(shard, session).catch(complain)))
  }

  #isKept(shard: number): boolean {
    if (!this.#options.tenancy.isBusy(shard)) return false
    const since = this.#busySince.get(shard) ?? performance.now()
    this.#busySince.set(shard, since)
    return performance.now() - since < BUSY_MS
  }

  #move(shards: number[], move: Promise<void>): void {
    const { complain, signal, onMoved } = this.#options
    const done = move
      .catch((error: unknown) => {
        complain(error)
        return pause(RETRY_MS, signal)
      })
      .then(() => {
        for (const shard of shards) this.#moving.delete(shard)
        onMoved()
      })
    for (const shard of shards) this.#moving.set(shard, done)
  }

  async #take(shards: number[], session: Session): Promise<void> {
    const { leases, tenancy, progress, signal, log } = this.#options
    const tenures = new Map<number, Tenure>()
    const left = shards.map((shard) => seenIn(leases.shard(shard)))
    const claims = await Promise.allSettled(
      shards.map(async (shard) => tenures.set(shard, await this.#claim(shard, session))),
    )
    if (tenures.size > 0) {
      const until = performance.now() + CATCH_UP_MS
      const isBehind = (): boolean => !left.every((seen) => progress.hasReached(seen))
      while (isBehind() && performance.now() < until && !signal.aborted) await pause(20)
      await tenancy.prepare([...tenures.keys()])
      if (session.ending || signal.aborted) return
      tenancy.admit(tenures)
      log.info({ taken: tenures.size, held: tenancy.held.size }, 'took shards')
    }
    for (const claim of claims) if (claim.status === 'rejected') throw claim.reason
  }

  async #claim(shard: number, { identity }: Session): Promise<Tenure> {
    const { name, leases } = this.#options
    const before = leases.shard(shard)
    const term = termOf(before) + 1
    const spec = { holderIdentity: identity, acquireTime: microTime(), leaseTransitions: term }
    const { uid = '' } = (await this.#put(shard, spec)).metadata
    // A Lease that was deleted says nothing of how its last holder left.
    return { replica: name, lease: uid, term, isSeized: !before || holderOf(before) !== '' }
  }

  async #give(shard: number, session: Session): Promise<void> {
    const { leases, tenancy, progress, log } = this.#options
    await tenancy.evict([shard], !session.ending)
    const lease = leases.shard(shard)
    if (session.ending || holderOf(lease) !== session.identity) return
    const annotations = { [SEEN]: JSON.stringify(progress.recent()) }
    await this.#put(shard, { holderIdentity: '', leaseTransitions: termOf(lease) }, annotations)
    log.debug({ shard }, 'gave a shard away')
  }

  async #put(
    shard: number,
    spec: Record<string, string | number>,
    annotations?: Labels,
  ): Promise<KubeObject> {
    const { client, namespace, leases } = this.#options
    const metadata = { namespace, name: shardLease(shard), annotations }
    const lease = await putLease(client, 'shard', metadata, spec, leases.shard(shard))
    leases.informer.absorb(lease)
    return lease
  }
}

function seenIn(lease: KubeObject | undefined): Seen {
  return seenSchema.safeParse(jsonIn(Buffer.from(lease?.metadata.annotations?.[SEEN] ?? '{}'))).data ?? {}
}
