// Keeps one versioned JSON document for each Delivery in Lading's namespace: gzipped, in a Secret, and in
// further Secrets when it is large.
import { gunzipSync, gzipSync } from 'node:zlib'
import type { z } from 'zod'
import type { DeliveryId } from '../delivery/delivery.ts'
import { Failure } from '../delivery/failure.ts'
import type { KubeClient } from '../kube/client.ts'
import { hasStatus } from '../kube/errors.ts'
import { SECRETS } from '../kube/resources.ts'
import { digestOf, numberAt, textAt } from '../manifest/json.ts'
import type { KubeObject } from '../manifest/object.ts'
import { ALL_SHARDS, shardOf } from './shards/spread.ts'

export interface Format<T> {
  /** Names the Secrets, their type, their label and their key. */
  name: string
  version: number
  schema: z.ZodType<T>
  /** What happens if a damaged one is deleted. */
  ifDeleted: string
}

/** Which version of a document was last seen. */
export interface Version {
  resourceVersion?: string
  parts: string[]
}

export interface ShelfOptions {
  /** Writes and deletes are passed over. */
  readOnly?: boolean
  partBytes?: number
}

const NOT_STORED: Version = { parts: [] }

const DELIVERY = 'lading.dev/delivery'
const SHARD = 'lading.dev/shard'
/** On a head: the Secrets that hold the rest, in order. */
const PARTS = 'lading.dev/parts'
/** On a part: which head it belongs to. */
const PART_OF = 'lading.dev/part-of'
/** A Secret holds at most 1 MiB. */
const PART_BYTES = 512 * 1024

export class Shelf<T> {
  readonly #client: KubeClient
  readonly #namespace: string
  readonly #format: Format<T>
  readonly #label: string
  readonly #partBytes: number
  readonly #readOnly: boolean

  constructor(
    client: KubeClient,
    namespace: string,
    format: Format<T>,
    { readOnly = false, partBytes = PART_BYTES }: ShelfOptions = {},
  ) {
    this.#readOnly = readOnly
    this.#client = client
    this.#namespace = namespace
    this.#format = format
    this.#label = `lading.dev/${format.name}`
    this.#partBytes = partBytes
  }

  /** The head of every document in these shards, which spares a request for each. */
  async heads(shards: number[]): Promise<Map<DeliveryId, KubeObject>> {
    // Leaving the others out, in place of naming these, also finds one that has no such label.
    const others = ALL_SHARDS.filter((shard) => !shards.includes(shard))
    const heads = await this.#client.list(SECRETS, {
      namespace: this.#namespace,
      labelSelector: `${this.#label}=head${others.length > 0 ? `,${SHARD} notin (${others.join()})` : ''}`,
    })
    return new Map(
      heads.filter((head) => shards.includes(shardOf(idOn(head)))).map((head) => [idOn(head), head]),
    )
  }

  head(id: DeliveryId): Promise<KubeObject | undefined> {
    return this.#get(this.#nameOf(id))
  }

  /** For writing over one without reading it. */
  async versionOf(id: DeliveryId): Promise<Version> {
    const head = await this.head(id)
    return head ? { resourceVersion: head.metadata.resourceVersion, parts: partsOf(head) } : NOT_STORED
  }

  async read(head: KubeObject | undefined): Promise<{ value?: T; version: Version }> {
    if (!head) return { version: NOT_STORED }
    const parts = partsOf(head)
    const secrets = [head, ...(await Promise.all(parts.map((name) => this.#get(name))))]
    const bytes = Buffer.concat(
      secrets.map((secret) => Buffer.from(textAt(secret, 'data', this.#format.name) ?? '', 'base64')),
    )
    return {
      value: this.#parse(bytes, head),
      version: { resourceVersion: head.metadata.resourceVersion, parts },
    }
  }

  /**
   * Refused if anyone has written since `before`. Parts are named by their content and written first,
   * so the head goes from one whole document to the next.
   */
  async write(id: DeliveryId, json: string, before: Version): Promise<Version> {
    if (this.#readOnly) return before
    const bytes = gzipSync(json)
    const name = this.#nameOf(id)
    const chunk = (index: number): Buffer =>
      bytes.subarray(index * this.#partBytes, (index + 1) * this.#partBytes)
    const parts = Array.from(
      { length: Math.ceil(bytes.length / this.#partBytes) - 1 },
      (_, index) => `${name}-${digestOf(json).slice(0, 10)}-${index + 1}`,
    )

    await Promise.all(
      parts.map(async (part, index) => {
        const secret = this.#secret(
          { name: part, labels: { [this.#label]: 'part', [PART_OF]: hashOf(name) } },
          chunk(index + 1),
        )
        await this.#client.create(SECRETS, secret).catch((error: unknown) => {
          if (!hasStatus(error, 409)) throw error
        })
      }),
    )
    const annotations = { [DELIVERY]: id, ...(parts.length > 0 && { [PARTS]: parts.join(',') }) }
    const { resourceVersion } = before
    const labels = { [this.#label]: 'head', [SHARD]: String(shardOf(id)) }
    const head = this.#secret({ name, resourceVersion, labels, annotations }, chunk(0))
    const saved = await (resourceVersion
      ? this.#client.update(SECRETS, head)
      : this.#client.create(SECRETS, head))

    if (parts.length > 0 || before.parts.length > 0) await this.#deletePartsExcept(name, parts)
    return { resourceVersion: saved.metadata.resourceVersion, parts }
  }

  async delete(id: DeliveryId): Promise<void> {
    const head = this.#readOnly ? undefined : await this.head(id)
    if (head) await this.#client.delete(SECRETS, head.metadata)
    if (head && partsOf(head).length > 0) await this.#deletePartsExcept(head.metadata.name, [])
  }

  #parse(bytes: Buffer, head: KubeObject): T {
    const { version, schema, ifDeleted } = this.#format
    let value: unknown
    try {
      value = JSON.parse(gunzipSync(bytes).toString())
      return schema.parse(value)
    } catch {
      // The parser's own message could quote what is stored.
      const where = `Lading's Secret ${this.#namespace}/${head.metadata.name}`
      const found = numberAt(value, 'version') ?? 0
      throw new Failure(
        found > version
          ? `${where} has format ${found}, and this release reads only up to ${version}. Run a newer Lading.`
          : `${where} is damaged. Delete it: ${ifDeleted}.`,
      )
    }
  }

  #get(name: string): Promise<KubeObject | undefined> {
    return this.#client.get(SECRETS, { namespace: this.#namespace, name })
  }

  async #deletePartsExcept(head: string, keep: string[]): Promise<void> {
    const selection = {
      namespace: this.#namespace,
      labelSelector: `${PART_OF}=${hashOf(head)}`,
      metadataOnly: true,
    }
    const stale = (await this.#client.list(SECRETS, selection)).filter(
      ({ metadata }) => !keep.includes(metadata.name),
    )
    await Promise.all(stale.map(({ metadata }) => this.#client.delete(SECRETS, metadata)))
  }

  #secret(metadata: KubeObject['metadata'], bytes: Buffer): KubeObject {
    const data = { [this.#format.name]: bytes.toString('base64') }
    return {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { ...metadata, namespace: this.#namespace },
      type: this.#label,
      data,
    }
  }

  #nameOf(id: DeliveryId): string {
    const name = id
      .slice(id.lastIndexOf('/') + 1)
      .slice(0, 100)
      .replaceAll('.', '-')
    return `lading-${this.#format.name}-${name}-${hashOf(id)}`
  }
}

export function idOn(head: KubeObject): DeliveryId {
  return head.metadata.annotations?.[DELIVERY] ?? ''
}

function partsOf(head: KubeObject): string[] {
  return head.metadata.annotations?.[PARTS]?.split(',') ?? []
}

function hashOf(text: string): string {
  return digestOf(text).slice(0, 16)
}
