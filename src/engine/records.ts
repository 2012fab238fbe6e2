// Each Delivery's record, read once and written by compare-and-swap.
import { z } from 'zod'
import type { Delivery, DeliveryId } from '../delivery/delivery.ts'
import { Failure } from '../delivery/failure.ts'
import type { DeliveryRecord } from '../delivery/record.ts'
import type { KubeClient } from '../kube/client.ts'
import { digestOf, sameJson } from '../manifest/json.ts'
import { idOf, type KubeObject } from '../manifest/object.ts'
import { DOUBT_MS, noteSeizure } from '../plan/strays.ts'
import type { IsMeant } from './shards/share.ts'
import { ALL_SHARDS, shardOf } from './shards/spread.ts'
import type { Tenure } from './shards/tenancy.ts'
import { Shelf, type ShelfOptions } from './shelf.ts'

const text = z.string().optional()

// Deletion rests on the entries, so they are checked in full.
const entries = z.array(
  z.object({
    ref: z.object({
      apiVersion: z.string(),
      kind: z.string(),
      namespace: z.string(),
      name: z.string().min(1),
    }),
    uid: text,
    applied: text,
    stored: text,
    fields: text,
  }),
)

const schema = z.looseObject({
  version: z.literal(1),
  /** Of the resource that declares the Delivery. */
  uid: z.string(),
  /** The replica that last wrote it, the UID of its shard's Lease, and its term as that Lease counts them. */
  holder: z.object({ replica: z.string(), lease: z.string(), term: z.number() }).optional(),
  entries,
  server: text,
  former: z.array(z.looseObject({ server: z.string(), since: z.number(), entries })),
})
type Stored = z.output<typeof schema>

export interface RecordOptions extends ShelfOptions {
  tenureOf?: (id: DeliveryId) => Tenure | undefined
}

export class Records {
  readonly #shelf: Shelf<Stored>
  readonly #open = new Map<DeliveryId, { uid: string; record: DeliveryRecord }>()
  /** From the list at start. An id that was not in it, and is not in `#unsure`, has no record. */
  #listed: Map<DeliveryId, KubeObject> | undefined
  readonly #unsure = new Set<DeliveryId>()
  readonly #tenureOf: RecordOptions['tenureOf']

  constructor(client: KubeClient, namespace: string, options?: RecordOptions) {
    this.#tenureOf = options?.tenureOf
    const ifDeleted = 'the record is then rebuilt from the marks on live objects'
    this.#shelf = new Shelf(client, namespace, { name: 'record', version: 1, schema, ifDeleted }, options)
  }

  /** Reads all in these shards at once, in place of whatever was known of them. Gives the Deliveries that have one. */
  async list(shards: number[] = ALL_SHARDS): Promise<DeliveryId[]> {
    const heads = await this.#shelf.heads(shards)
    this.forget((id) => shards.includes(shardOf(id)))
    this.#listed = new Map([...(this.#listed ?? []), ...heads])
    return [...heads.keys()]
  }

  /** Those that were listed, and that no pass has read yet. */
  unopened(): DeliveryId[] {
    return [...(this.#listed?.keys() ?? [])]
  }

  /** They are another replica's now, and must be listed before they are opened again. */
  forget(isMeant: IsMeant): void {
    for (const known of [this.#open, this.#unsure, this.#listed])
      for (const id of known?.keys() ?? []) if (isMeant(id)) known?.delete(id)
  }

  /** The one that passes work on, if they have read it. */
  opened({ id, uid }: Pick<Delivery, 'id'> & { uid?: string }): DeliveryRecord | undefined {
    const known = this.#open.get(id)
    return known && known.uid === uid ? known.record : undefined
  }

  /** Without a uid, whatever is stored. */
  async open({ id, uid: wanted }: Pick<Delivery, 'id'> & { uid?: string }): Promise<DeliveryRecord> {
    const known = this.#open.get(id)
    if (known && known.uid === (wanted ?? known.uid)) return known.record

    const head = this.#listed && !this.#unsure.has(id) ? this.#listed.get(id) : await this.#shelf.head(id)
    this.#doubt(id)
    const read = await this.#shelf.read(head)
    const { value: stored } = read
    const uid = wanted ?? stored?.uid ?? ''
    const {
      version: _version,
      uid: _uid,
      holder: last,
      entries: kept = [],
      server,
      former = [],
      ...rest
    } = stored ?? ({} as Partial<Stored>)
    const tenure = this.#tenureOf?.(id)
    const holder = tenure && { replica: tenure.replica, lease: tenure.lease, term: tenure.term }
    if (holder && last?.lease === holder.lease && last.term > holder.term)
      throw new Failure(`its record was written by the replica ${last.replica}, which has taken it over`)
    const record: DeliveryRecord = {
      entries: new Map(kept.map((entry) => [idOf(entry.ref), entry])),
      server,
      former,
      healing: {},
      holds: {},
      // A resource made again under the same name carries on with the objects, but not with the operation.
      ...(stored?.uid === uid && rest),
      save: async () => {
        const json = serialize(record, uid)
        if (digestOf(json) === saved.digest) return
        const signed = holder ? serialize(record, uid, holder) : json
        try {
          saved = { version: await this.#shelf.write(id, signed, saved.version), digest: digestOf(json) }
        } catch (error) {
          // The write may or may not have landed, so the next pass starts from what is stored.
          this.#open.delete(id)
          throw error
        }
      },
    }
    let saved = { version: read.version, digest: digestOf(serialize(record, uid)) }
    if (stored && tenure?.isSeized && !sameJson(last, holder)) {
      // Written once even if nothing changes, so that a write which its last holder still has on its way is refused.
      saved.digest = ''
      noteSeizure(record, Date.now())
      if (record.operation?.state === 'Running' || record.release?.running)
        record.doubtedUntil = Date.now() + DOUBT_MS
    }
    this.#open.set(id, { uid, record })
    return record
  }

  async delete(id: DeliveryId): Promise<void> {
    this.#open.delete(id)
    this.#doubt(id)
    await this.#shelf.delete(id)
    this.#unsure.delete(id)
  }

  #doubt(id: DeliveryId): void {
    this.#listed?.delete(id)
    this.#unsure.add(id)
  }
}

function serialize({ entries, ...rest }: DeliveryRecord, uid: string, holder?: Stored['holder']): string {
  // JSON leaves out the method.
  return JSON.stringify({ version: 1, uid, holder, entries: [...entries.values()], ...rest })
}
