// Numbers, signs and stores receipts, in batches and away from any sync. It holds only each Delivery's latest summary.
import type { KeyObject } from 'node:crypto'
import type { DeliveryId } from '../delivery/delivery.ts'
import { messageOf } from '../delivery/failure.ts'
import type { KubeClient } from '../kube/client.ts'
import { backoff, pause, waitAtMost } from '../system/async.ts'
import type { Log } from '../system/log.ts'
import type { Draft } from './draft.ts'
import { receiptDigest, seal } from './envelope.ts'
import { ClusterKeys } from './keys.ts'
import {
  type Batch,
  nameAfter,
  pack,
  type Segment,
  Segments,
  sizeOf,
  type Summary,
  type Tail,
} from './segments.ts'
import { bytesIn, headsAmong, planTrim, salvage } from './trim.ts'

export interface KeeperOptions {
  client: KubeClient
  namespace: string
  log: Log
  /** The space for all receipts and evidence, as stored. */
  mostBytes: number
  /** In place of the cluster's own. */
  key?: KeyObject
  isLiving: (id: DeliveryId) => boolean
  writers?: Writers
  /** Called once for each receipt whose storing has failed. */
  onTrouble: (draft: Draft, problem: string) => void
}

/** The replicas that add receipts, each at about the rate of this one. */
export interface Writers {
  readonly count: number
  /** This one's. Empty if it is alone. */
  readonly identity: string
  /** False once that one has lost its right to write. */
  isPresent(identity: string): boolean
}

/** A Delivery's latest receipt, stored or not, and how many its sync has had. */
export type Latest = Pick<Summary, 'sync' | 'finishedAt' | 'result' | 'cause'> & { count: number }

const GATHER_MS = 1000
const LAST_TRY_MS = 5000
const SEGMENT_BYTES = 256 * 1024
/** Before packing. A receipt that is larger is a batch by itself. */
const BATCH_BYTES = 2 ** 21
/** While nothing can be stored, evidence beyond the first and receipts beyond the second are not held. */
const MOST_WAITING = { bytes: 2 ** 25, receipts: 5000 }

export class Keeper {
  readonly #options: KeeperOptions
  readonly #segments: Segments
  readonly #keys: ClusterKeys
  readonly #latest = new Map<DeliveryId, Latest>()
  readonly #chains = new Map<DeliveryId, Pick<Summary, 'number' | 'digest'>>()
  #waiting: Draft[] = []
  readonly #told = new WeakSet<Draft>()
  readonly #stopping = new AbortController()
  #newest: (Tail & Pick<Segment, 'bytes'>) | undefined
  #bytes = 0
  /** Trimming is tried once this is passed. */
  #trimAt: number
  #working: Promise<void> | undefined
  #gathering = new AbortController()
  #storing: Promise<number> | undefined

  static async open(options: KeeperOptions): Promise<Keeper> {
    const keeper = new Keeper(options)
    await Promise.all([
      keeper.take(() => true),
      keeper.#keys
        .signing(options.key)
        .catch((error: unknown) =>
          options.log.warn({ error: messageOf(error) }, 'there is no key for receipts yet'),
        ),
    ])
    return keeper
  }

  private constructor(options: KeeperOptions) {
    this.#options = options
    this.#segments = new Segments(options.client, options.namespace)
    this.#keys = new ClusterKeys(options.client, options.namespace)
    this.#trimAt = options.mostBytes
  }

  /** Reads where the chains of these end. */
  async take(isMeant: (id: DeliveryId) => boolean): Promise<void> {
    const segments = await this.#listSettled()
    this.#measure(segments)
    for (const id of this.#latest.keys())
      if (isMeant(id)) for (const map of [this.#chains, this.#latest]) map.delete(id)
    for (const [id, { number, digest, sync, finishedAt, result, cause }] of headsAmong(segments)) {
      if (!isMeant(id)) continue
      this.#chains.set(id, { number, digest })
      this.#latest.set(id, { sync, finishedAt, result, cause, count: 0 })
    }
    for (const { delivery, sync, finishedAt } of segments.flatMap(({ entries }) => entries)) {
      const latest = isMeant(delivery) ? this.#latest.get(delivery) : undefined
      if (latest?.sync === sync && latest.finishedAt === finishedAt) latest.count++
    }
  }

  /** Another replica carries these chains on, and issues any receipt that is not stored by the time this resolves. */
  async give(isMeant: (id: DeliveryId) => boolean, mayStore: boolean): Promise<void> {
    const isLeaving = ({ receipt }: Draft): boolean => isMeant(receipt.delivery.id)
    const until = Date.now() + (mayStore ? LAST_TRY_MS : 0)
    while (this.#waiting.some(isLeaving) && Date.now() < until) {
      this.#gathering.abort()
      await pause(50)
    }
    this.#waiting = this.#waiting.filter((draft) => !isLeaving(draft))
    await this.#storing?.catch(() => {})
  }

  latest(id: DeliveryId): Latest | undefined {
    return this.#latest.get(id)
  }

  /** Returns at once. */
  add(draft: Draft): void {
    const { delivery, ...about } = summaryOf(draft)
    if (this.#waiting.length >= MOST_WAITING.receipts)
      return this.#options.log.warn({ delivery }, 'a receipt is put off, as too many wait to be stored')
    const before = this.#latest.get(delivery)
    const isSame = before?.sync === about.sync && before.finishedAt === about.finishedAt
    this.#latest.set(delivery, { ...about, count: isSame ? before.count + 1 : 1 })
    this.#waiting.push(draft)
    this.#working ??= this.#work()
  }

  /** Stores what is waiting, if that can be done soon. A sync whose receipt is not stored gets one after the restart. */
  async stop(): Promise<void> {
    this.#stopping.abort()
    this.#gathering.abort()
    if (this.#working) await waitAtMost(LAST_TRY_MS, this.#working)
  }

  /** A receipt of a replica that has lost its Lease is either in this list, or will never be stored. */
  async #listSettled(): Promise<Segment[]> {
    const segments = await this.#segments.list()
    const abandoned = segments.filter(
      ({ writer, isForeign }) => writer && !isForeign && !this.#options.writers?.isPresent(writer),
    )
    await Promise.all(abandoned.map((segment) => this.#segments.close(segment)))
    return abandoned.length > 0 ? this.#segments.list() : segments
  }

  async #work(): Promise<void> {
    const { signal } = this.#stopping
    for (let failures = 0; this.#waiting.length > 0;) {
      if (!signal.aborted) this.#gathering = new AbortController()
      await pause(failures > 0 ? backoff(failures, GATHER_MS, 30_000) : GATHER_MS, this.#gathering.signal)
      try {
        const key = await this.#keys.signing(this.#options.key)
        for (let due = this.#waiting.length; due > 0 && this.#waiting.length > 0;)
          due -= await (this.#storing = this.#storeSome(key))
        failures = 0
      } catch (error) {
        failures++
        this.#report(messageOf(error))
        if (signal.aborted) break
      }
      // After a failure too, since a quota may be what is in the way.
      if (this.#bytes > this.#trimAt && !signal.aborted)
        await this.#trim().catch((error: unknown) =>
          this.#options.log.warn({ error: messageOf(error) }, 'old receipts were not removed'),
        )
    }
    this.#working = undefined
  }

  /** A write whose answer was lost is repeated with the same payloads, so the chain does not fork. */
  async #storeSome(key: KeyObject): Promise<number> {
    const ends = new Map<DeliveryId, Summary>()
    const items = []
    let bytes = 0
    for (const draft of this.#waiting) {
      if (items.length > 0 && bytes + weightOf(draft) > BATCH_BYTES) break
      bytes += weightOf(draft)
      const { id } = draft.receipt.delivery
      const before = ends.get(id) ?? this.#chains.get(id)
      const number = (before?.number ?? 0) + 1
      const envelope = seal({ ...draft.receipt, number, previous: before?.digest ?? null }, key)
      const summary = { ...summaryOf(draft), number, digest: receiptDigest(envelope) }
      ends.set(id, summary)
      items.push({ envelope, evidence: draft.evidence, summary })
    }
    const stored = new Set(this.#waiting.slice(0, items.length))
    await this.#put(await pack(items))
    this.#waiting = this.#waiting.filter((draft) => !stored.has(draft))
    for (const [id, { number, digest }] of ends) this.#chains.set(id, { number, digest })
    for (const { delivery, number, digest, result } of items.map(({ summary }) => summary))
      this.#options.log.info({ delivery, number, result, digest }, 'receipt stored')
    return items.length
  }

  async #put(batch: Batch): Promise<void> {
    const { mostBytes, writers } = this.#options
    const size = sizeOf(batch)
    const newest = this.#newest
    const fits = newest && newest.bytes + size <= Math.min(SEGMENT_BYTES, mostBytes / 8)
    const added = fits && (await this.#segments.append(newest, batch))
    if (added) this.#newest = { ...added, bytes: newest.bytes + size }
    else {
      // This spares whoever takes over from this replica a write for each that it has filled.
      if (writers?.identity && newest && newest.bytes < Infinity) await this.#segments.close(newest)
      const name = nameAfter(this.#newest?.name)
      // If the answer is lost, the next must still sort after this one, or trimming would leave a gap in a chain.
      this.#newest = { name, bytes: Infinity }
      this.#newest = { ...(await this.#segments.create(name, batch, writers?.identity)), bytes: size }
    }
    this.#bytes += size * (writers?.count ?? 1)
  }

  async #trim(): Promise<void> {
    const { mostBytes, isLiving, log } = this.#options
    const before = await this.#segments.list()
    this.#measure(before)
    // Going well below the limit keeps the next trim some way off.
    for (const { segment, kept } of planTrim(before, mostBytes * 0.85, isLiving)) {
      if (before.at(-1) === segment && this.#newest?.name === segment.name) this.#newest.bytes = Infinity
      const items = await salvage(kept, this.#segments)
      if (items.length > 0) await this.#put(await pack(items))
      await this.#segments.remove(segment)
    }

    const after = await this.#segments.list()
    this.#measure(after)
    const heads = headsAmong(after)
    for (const id of this.#chains.keys())
      if (!heads.has(id) && !isLiving(id)) for (const map of [this.#chains, this.#latest]) map.delete(id)
    const isCramped = this.#bytes > mostBytes && planTrim(after, mostBytes, isLiving).length === 0
    this.#trimAt = isCramped ? this.#bytes * 1.15 : mostBytes
    if (isCramped)
      log.warn(
        { bytes: this.#bytes },
        'the latest receipts alone pass --receipt-limit, and are kept all the same',
      )
  }

  #measure(segments: Segment[]): void {
    const newest = segments.at(-1)
    if (newest) {
      const { name, bytes, entries, secrets, isForeign, writer } = newest
      const isOpen = entries.length > 0 && !isForeign && writer === (this.#options.writers?.identity ?? '')
      this.#newest = { name, resourceVersion: secrets[0]?.resourceVersion, bytes: isOpen ? bytes : Infinity }
    }
    this.#bytes = bytesIn(segments)
  }

  #report(problem: string): void {
    const { log, onTrouble } = this.#options
    log.warn(
      { waiting: this.#waiting.length, error: problem },
      'receipts were not stored, and will be retried',
    )
    let bytes = 0
    for (const draft of this.#waiting.toReversed()) {
      if (bytes > MOST_WAITING.bytes) draft.evidence = []
      bytes += weightOf(draft)
      if (!this.#told.has(draft)) onTrouble(draft, problem)
      this.#told.add(draft)
    }
  }
}

function summaryOf({ receipt }: Draft): Omit<Summary, 'number' | 'digest'> {
  const { delivery, sync, result, causes, issuedAt } = receipt
  return {
    delivery: delivery.id,
    result,
    cause: causes[0]?.code,
    issuedAt,
    sync: sync.id,
    finishedAt: sync.finishedAt,
  }
}

/** At most 256 make a batch, so that its listing fits in an annotation however long their names are. */
function weightOf({ evidence }: Draft): number {
  return evidence.reduce((sum, { length }) => sum + length, BATCH_BYTES / 256)
}
