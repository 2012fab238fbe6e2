// Keeps each Delivery's record in a Secret in Lading's namespace, and in further Secrets when it is large.
import type { Delivery, DeliveryId } from '../delivery/delivery.ts'
import type { DeliveryRecord } from '../delivery/record.ts'
import type { KubeClient } from '../kube/client.ts'
import { hasStatus } from '../kube/errors.ts'
import { SECRETS } from '../kube/resources.ts'
import { digestOf, textAt } from '../manifest/json.ts'
import { idOf, type KubeObject } from '../manifest/object.ts'
import { packRecord, RECORD_VERSION, type StoredRecord, unpackRecord } from './record-format.ts'

const ROLE = 'lading.dev/record'
/** On a part: the name of its head, cut to fit a label. */
const HEAD = 'lading.dev/record-of'
const DELIVERY = 'lading.dev/delivery'
/** On a head: the Secrets that hold the rest, in order. */
const PARTS = 'lading.dev/parts'
/** A Secret holds at most 1 MiB. */
const PART_BYTES = 512 * 1024

/** Which version of the head Secret was last seen, and what it said. */
interface Head {
  resourceVersion?: string
  parts: string[]
  digest: string
}

export class Records {
  readonly #client: KubeClient
  readonly #namespace: string
  readonly #partBytes: number
  readonly #open = new Map<DeliveryId, { uid: string; record: DeliveryRecord }>()
  /** From the list at start. An id that was not in it, and is not in `#unsure`, has no record. */
  #listed: Map<DeliveryId, KubeObject> | undefined
  readonly #unsure = new Set<DeliveryId>()

  constructor(client: KubeClient, namespace: string, partBytes: number = PART_BYTES) {
    this.#client = client
    this.#namespace = namespace
    this.#partBytes = partBytes
  }

  /** Reads them all at once, which spares a request for each. Gives the Deliveries that have one. */
  async list(): Promise<DeliveryId[]> {
    const heads = await this.#client.list(SECRETS, {
      namespace: this.#namespace,
      labelSelector: `${ROLE}=head`,
    })
    this.#listed = new Map(heads.map((head) => [head.metadata.annotations?.[DELIVERY] ?? '', head]))
    return [...this.#listed.keys()]
  }

  async open({ id, uid }: Pick<Delivery, 'id' | 'uid'>): Promise<DeliveryRecord> {
    const known = this.#open.get(id)
    if (known?.uid === uid) return known.record

    const secret = this.#listed && !this.#unsure.has(id) ? this.#listed.get(id) : await this.#get(nameOf(id))
    this.#listed?.delete(id)
    this.#unsure.add(id)
    const stored = secret && (await this.#read(secret))
    // A resource made again under the same name carries on with the objects, but not with the operation.
    const { operation, attempt } = stored?.uid === uid ? stored : {}
    const record: DeliveryRecord = {
      entries: new Map(stored?.entries.map((entry) => [idOf(entry.ref), entry])),
      operation,
      attempt,
      save: async () => {
        const json = serialize(record, uid)
        if (digestOf(json) === head.digest) return
        try {
          head = await this.#write(id, json, head)
        } catch (error) {
          // The write may or may not have landed, so the next pass starts from what is stored.
          this.#open.delete(id)
          throw error
        }
      },
    }
    let head: Head = {
      resourceVersion: secret?.metadata.resourceVersion,
      parts: partsOf(secret),
      digest: digestOf(serialize(record, uid)),
    }
    this.#open.set(id, { uid, record })
    return record
  }

  async delete(id: DeliveryId): Promise<void> {
    this.#open.delete(id)
    this.#listed?.delete(id)
    this.#unsure.add(id)
    const head = await this.#get(nameOf(id))
    if (head) await this.#client.delete(SECRETS, head.metadata)
    if (partsOf(head).length > 0) await this.#deletePartsExcept(id, [])
    this.#unsure.delete(id)
  }

  #get(name: string): Promise<KubeObject | undefined> {
    return this.#client.get(SECRETS, { namespace: this.#namespace, name })
  }

  async #read(head: KubeObject): Promise<StoredRecord> {
    const parts = await Promise.all(partsOf(head).map((name) => this.#get(name)))
    const chunks = [head, ...parts].map((secret) =>
      Buffer.from(textAt(secret, 'data', 'record') ?? '', 'base64'),
    )
    return unpackRecord(Buffer.concat(chunks), `Secret ${this.#namespace}/${head.metadata.name}`)
  }

  /** Parts are named by their content and written first, so the head changes from one whole record to the next. */
  async #write(id: DeliveryId, json: string, before: Head): Promise<Head> {
    const bytes = packRecord(json)
    const digest = digestOf(json)
    const chunk = (index: number): Buffer =>
      bytes.subarray(index * this.#partBytes, (index + 1) * this.#partBytes)
    const parts = Array.from(
      { length: Math.ceil(bytes.length / this.#partBytes) - 1 },
      (_, index) => `${nameOf(id)}-${digest.slice(0, 10)}-${index + 1}`,
    )

    await Promise.all(
      parts.map(async (name, index) => {
        const part = this.#secret({ name, labels: { [ROLE]: 'part', [HEAD]: hashOf(id) } }, chunk(index + 1))
        await this.#client.create(SECRETS, part).catch((error: unknown) => {
          if (!hasStatus(error, 409)) throw error
        })
      }),
    )
    const annotations = { [DELIVERY]: id, ...(parts.length > 0 && { [PARTS]: parts.join(',') }) }
    const { resourceVersion } = before
    const head = this.#secret(
      { name: nameOf(id), resourceVersion, labels: { [ROLE]: 'head' }, annotations },
      chunk(0),
    )
    const saved = await (resourceVersion
      ? this.#client.update(SECRETS, head)
      : this.#client.create(SECRETS, head))

    if (parts.length > 0 || before.parts.length > 0) await this.#deletePartsExcept(id, parts)
    return { resourceVersion: saved.metadata.resourceVersion, parts, digest }
  }

  async #deletePartsExcept(id: DeliveryId, keep: string[]): Promise<void> {
    const selection = {
      namespace: this.#namespace,
      labelSelector: `${HEAD}=${hashOf(id)}`,
      metadataOnly: true,
    }
    const stale = (await this.#client.list(SECRETS, selection)).filter(
      ({ metadata }) => !keep.includes(metadata.name),
    )
    await Promise.all(stale.map(({ metadata }) => this.#client.delete(SECRETS, metadata)))
  }

  #secret(metadata: KubeObject['metadata'], bytes: Buffer): KubeObject {
    return {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { ...metadata, namespace: this.#namespace },
      type: 'lading.dev/record',
      data: { record: bytes.toString('base64') },
    }
  }
}

function serialize({ entries, operation, attempt }: DeliveryRecord, uid: string): string {
  const stored: StoredRecord = {
    version: RECORD_VERSION,
    uid,
    entries: [...entries.values()],
    operation,
    attempt,
  }
  return JSON.stringify(stored)
}

function partsOf(head: KubeObject | undefined): string[] {
  return head?.metadata.annotations?.[PARTS]?.split(',') ?? []
}

function hashOf(id: DeliveryId): string {
  return digestOf(id).slice(0, 16)
}

function nameOf(id: DeliveryId): string {
  const name = id
    .slice(id.lastIndexOf('/') + 1)
    .slice(0, 100)
    .replaceAll('.', '-')
  return `lading-record-${name}-${hashOf(id)}`
}
