// How receipts are stored. A batch of them, with their evidence, is one gzipped key of a segment Secret, and an
// annotation lists it. So adding a batch is one patch, and listing reads no data. A segment is made empty, and each patch
// names the version that it adds to, so closing a segment refuses whatever its writer still has on its way.
import { randomBytes } from 'node:crypto'
import { promisify } from 'node:util'
import { gunzip, gzip } from 'node:zlib'
import { z } from 'zod'
import { Failure } from '../delivery/failure.ts'
import type { KubeClient, Selection } from '../kube/client.ts'
import { hasStatus, isAbsent } from '../kube/errors.ts'
import { SECRETS } from '../kube/resources.ts'
import { textAt } from '../manifest/json.ts'
import type { KubeObject, Metadata } from '../manifest/object.ts'
import { jsonIn } from '../oci/bytes.ts'
import { type Envelope, envelopeSchema } from './envelope.ts'
import { RESULTS } from './model.ts'

const VERSION = '1'
/** Its value is the format. */
const LABEL = 'lading.dev/receipts'
const BATCH = 'receipts.lading.dev/'
/** On a Secret that holds more of a large batch: the segment that it belongs to. */
const PART_OF = 'lading.dev/part-of'
/** The replica that adds to a segment, until it is closed. */
const WRITER = 'lading.dev/writer'
/** A Secret holds at most 1 MiB. */
const PART_BYTES = 512 * 1024
const MAX_UNPACKED_BYTES = 500 * 2 ** 20

/** Selects what says where each receipt is. */
export const LISTINGS: Selection = { labelSelector: LABEL, metadataOnly: true }

const summarySchema = z.object({
  delivery: z.string(),
  number: z.number(),
  digest: z.string(),
  result: z.enum(RESULTS),
  /** The code of its first cause. */
  cause: z.string().optional(),
  issuedAt: z.string(),
  /** The sync's id, and when it ended. */
  sync: z.string(),
  finishedAt: z.string().optional(),
})
/** What is known of a receipt without reading it. It is not signed. */
export type Summary = z.output<typeof summarySchema>

const listingSchema = z.object({ bytes: z.number(), parts: z.number(), receipts: z.array(summarySchema) })

// The payload is kept as text, which packs far better than its base64.
const batchSchema = z.array(z.object({ envelope: envelopeSchema, evidence: z.array(z.string()) }))

export interface Entry extends Summary {
  place: { segment: string; batch: string; parts: number; index: number }
}

export interface Segment {
  name: string
  bytes: number
  entries: Entry[]
  /** Its own Secret first. */
  secrets: Metadata[]
  /** A newer Lading wrote it, so it is left alone. */
  isForeign: boolean
  /** Empty if it is closed, or was not made by a replica. */
  writer: string
}

/** A segment as its writer last saw it. */
export type Tail = Pick<Metadata, 'name' | 'resourceVersion'>

export interface Item {
  envelope: Envelope
  evidence: Buffer[]
}

export interface Batch {
  bytes: Buffer
  receipts: Summary[]
}

export async function pack(items: (Item & { summary: Summary })[]): Promise<Batch> {
  const stored = items.map(({ envelope, evidence }) => ({
    envelope: { ...envelope, payload: Buffer.from(envelope.payload, 'base64').toString() },
    evidence: evidence.map(String),
  }))
  return {
    bytes: await promisify(gzip)(JSON.stringify(stored)),
    receipts: items.map(({ summary }) => summary),
  }
}

/** What it takes up, with its listing. */
export function sizeOf({ bytes, receipts }: Batch): number {
  return bytes.length + JSON.stringify(receipts).length
}

/** Names sort by age. The random end keeps those of two writers apart. */
export function nameAfter(newest = ''): string {
  const serial = Number(/^lading-receipts-(\d+)/.exec(newest)?.[1] ?? 0) + 1
  return `lading-receipts-${String(serial).padStart(8, '0')}-${randomBytes(3).toString('hex')}`
}

/** Oldest first. */
export function segmentsIn(secrets: Metadata[]): Segment[] {
  const segments = new Map<string, Segment>()
  for (const { annotations = {}, labels = {}, ...metadata } of secrets.toSorted((a, b) =>
    a.name < b.name ? -1 : 1,
  )) {
    const name = labels[PART_OF] ?? metadata.name
    const isForeign = labels[LABEL] !== VERSION
    const writer = annotations[WRITER] ?? ''
    const segment = segments.get(name) ?? { name, bytes: 0, entries: [], secrets: [], isForeign, writer }
    segments.set(name, segment)
    segment.secrets.push({ ...metadata, managedFields: undefined })
    for (const [key, text] of isForeign ? [] : Object.entries(annotations)) {
      const listing = key.startsWith(BATCH) && listingSchema.safeParse(jsonIn(Buffer.from(text))).data
      if (!listing) continue
      const place = { segment: name, batch: key.slice(BATCH.length), parts: listing.parts }
      segment.bytes += listing.bytes
      segment.entries.push(...listing.receipts.map((one, index) => ({ ...one, place: { ...place, index } })))
    }
  }
  return [...segments.values()]
}

export class Segments {
  readonly #client: KubeClient
  readonly #namespace: string

  constructor(client: KubeClient, namespace: string) {
    this.#client = client
    this.#namespace = namespace
  }

  /** Oldest first. */
  async list(): Promise<Segment[]> {
    const secrets = await this.#client.list(SECRETS, { ...LISTINGS, namespace: this.#namespace })
    return segmentsIn(secrets.map(({ metadata }) => metadata))
  }

  /** Undefined if the segment has gone since it was listed. */
  async read({ segment, batch, parts }: Entry['place']): Promise<Item[] | undefined> {
    const names = [segment, ...Array.from({ length: parts }, (_, index) => `${segment}-${index + 1}`)]
    const secrets = await Promise.all(
      names.map((name) => this.#client.get(SECRETS, { namespace: this.#namespace, name })),
    )
    if (!secrets[0]) return undefined
    const bytes = Buffer.concat(
      secrets.map((secret) => Buffer.from(textAt(secret, 'data', batch) ?? '', 'base64')),
    )
    const unpacked = await promisify(gunzip)(bytes, { maxOutputLength: MAX_UNPACKED_BYTES }).catch(
      () => undefined,
    )
    const stored = unpacked && batchSchema.safeParse(jsonIn(unpacked)).data
    if (!stored)
      throw new Damaged(`The Secret ${this.#namespace}/${segment} is damaged, and its receipts are lost.`)
    return stored.map(({ envelope, evidence }) => ({
      envelope: { ...envelope, payload: Buffer.from(envelope.payload).toString('base64') },
      evidence: evidence.map((text) => Buffer.from(text)),
    }))
  }

  /** The parts of a large batch are written before it is listed, so that what is listed is whole. */
  async create(name: string, batch: Batch, writer = ''): Promise<Tail> {
    const key = newKey()
    const [first, ...rest] = piecesOf(batch.bytes)
    const head = await this.#make({ name, annotations: writer ? { [WRITER]: writer } : undefined })
    const secrets = [head]
    try {
      for (const [index, bytes] of rest.entries()) {
        const { metadata, data } = fieldsFor(key, { bytes, receipts: [] }, 0)
        const part = { ...metadata, name: `${name}-${index + 1}`, labels: { [PART_OF]: name } }
        secrets.push(await this.#make(part, data))
      }
      return await this.#add(head, fieldsFor(key, { ...batch, bytes: first }, rest.length))
    } catch (error) {
      // Each try has a new name, so they would pile up. If the last answer was only lost, this is refused.
      await this.remove({ secrets }).catch(() => {})
      throw error
    }
  }

  /** Undefined if the segment is gone or full, or has changed since its writer saw it. */
  async append(tail: Tail, batch: Batch): Promise<Tail | undefined> {
    try {
      return await this.#add(tail, fieldsFor(newKey(), batch, 0))
    } catch (error) {
      if (isAbsent(error, tail.name) || hasStatus(error, 409, 413, 422)) return undefined
      throw error
    }
  }

  async close({ name }: Tail): Promise<void> {
    const patch = { metadata: { annotations: { [WRITER]: null } } }
    await this.#client.patch(SECRETS, { namespace: this.#namespace, name }, patch).catch((error: unknown) => {
      if (!isAbsent(error, name)) throw error
    })
  }

  /** Refused if anything was added to it since it was listed. */
  async remove({ secrets }: Pick<Segment, 'secrets'>): Promise<void> {
    for (const { name, uid, resourceVersion } of secrets)
      await this.#client.delete(SECRETS, { namespace: this.#namespace, name }, { uid, resourceVersion })
  }

  async #make({ labels, ...rest }: Metadata, data?: KubeObject['data']): Promise<Metadata> {
    const metadata = { ...rest, namespace: this.#namespace, labels: { [LABEL]: VERSION, ...labels } }
    const secret = { apiVersion: 'v1', kind: 'Secret', metadata, type: LABEL, data }
    return (await this.#client.create(SECRETS, secret)).metadata
  }

  async #add({ name, resourceVersion }: Tail, { metadata, data }: Fields): Promise<Tail> {
    const patch = { metadata: { ...metadata, resourceVersion }, data }
    const added = await this.#client.patch(SECRETS, { namespace: this.#namespace, name }, patch)
    return { name, resourceVersion: added.metadata.resourceVersion }
  }
}

export class Damaged extends Failure {}

function newKey(): string {
  return randomBytes(5).toString('hex')
}

function piecesOf(bytes: Buffer): [Buffer, ...Buffer[]] {
  const rest = bytes.subarray(PART_BYTES)
  return [bytes.subarray(0, PART_BYTES), ...(rest.length > 0 ? piecesOf(rest) : [])]
}

interface Fields {
  metadata: Pick<Metadata, 'annotations'>
  data: KubeObject['data']
}

function fieldsFor(key: string, batch: Batch, parts: number): Fields {
  const listing = JSON.stringify({ bytes: sizeOf(batch), parts, receipts: batch.receipts })
  return {
    metadata: { annotations: { [BATCH + key]: listing } },
    data: { [key]: batch.bytes.toString('base64') },
  }
}
