// The two sorts of Lease. A replica's own is renewed. A shard's is written only when it changes hands, and holds for
// as long as the replica that it names has its own.
import type { KubeClient } from '../../kube/client.ts'
import { Informer } from '../../kube/informer.ts'
import { LEASES } from '../../kube/resources.ts'
import { withoutBookkeeping } from '../../manifest/content.ts'
import { type JsonMap, numberAt, textAt } from '../../manifest/json.ts'
import type { KubeObject, Labels } from '../../manifest/object.ts'
import { ALL_SHARDS, type Standing } from './spread.ts'

const LABEL = 'lading.dev/lease'
/** On a replica's: it is stopping, and wants no shards. */
export const LEAVING = 'lading.dev/leaving'
/** On a shard's that was let go: how far its last holder's watches had got. */
export const SEEN = 'lading.dev/seen'

export const replicaLease = (name: string): string => `lading-replica-${name}`
export const shardLease = (shard: number): string => `lading-shard-${String(shard).padStart(2, '0')}`

/** `NAME_SESSION`, or empty. */
export function holderOf(lease: KubeObject | undefined): string {
  return textAt(lease, 'spec', 'holderIdentity') ?? ''
}

export function nameIn(identity: string): string {
  return identity.split('_')[0] ?? ''
}

export function termOf(lease: KubeObject | undefined): number {
  return numberAt(lease, 'spec', 'leaseTransitions') ?? 0
}

/** Refused with 409 unless `before` is how it stands. */
export function putLease(
  client: KubeClient,
  sort: 'replica' | 'shard',
  metadata: { namespace: string; name: string; annotations?: Labels },
  spec: JsonMap,
  before: KubeObject | undefined,
): Promise<KubeObject> {
  const { apiVersion, kind } = LEASES
  const { resourceVersion, uid } = before?.metadata ?? {}
  const labels = { [LABEL]: sort }
  const lease = { apiVersion, kind, metadata: { ...metadata, labels, resourceVersion, uid }, spec }
  return before ? client.update(LEASES, lease) : client.create(LEASES, lease)
}

/** Both sorts come by one watch, so a replica is always heard of before the shards that name it. */
export class Leases {
  readonly informer: Informer<KubeObject>
  readonly #namespace: string
  /** When each was last seen to change, by this process's own steady clock. */
  readonly #changedAt = new Map<string, number>()

  constructor(client: KubeClient, namespace: string, onChange: () => void) {
    this.#namespace = namespace
    this.informer = new Informer(client, LEASES, {
      namespace,
      labelSelector: LABEL,
      keep: withoutBookkeeping,
      onChange: (key, _before, after) => {
        if (after) this.#changedAt.set(key, performance.now())
        else this.#changedAt.delete(key)
        onChange()
      },
    })
  }

  replica(name: string): KubeObject | undefined {
    return this.informer.get({ namespace: this.#namespace, name: replicaLease(name) })
  }

  shard(shard: number): KubeObject | undefined {
    return this.informer.get({ namespace: this.#namespace, name: shardLease(shard) })
  }

  replicas(): KubeObject[] {
    return this.informer.values().filter(({ metadata }) => metadata.labels?.[LABEL] === 'replica')
  }

  standing(): Standing {
    const staying = this.replicas().filter(({ metadata }) => !metadata.annotations?.[LEAVING])
    return {
      members: staying.map((lease) => nameIn(holderOf(lease))).filter((name) => this.replica(name)),
      holders: ALL_SHARDS.map((shard) => {
        const name = nameIn(holderOf(this.shard(shard)))
        return this.replica(name) && name
      }),
    }
  }

  /** By the steady clock. Time before `since` does not count. */
  expiryOf(lease: KubeObject, since: number): number {
    const changedAt = this.#changedAt.get(`${this.#namespace}/${lease.metadata.name}`) ?? performance.now()
    return Math.max(changedAt, since) + (numberAt(lease, 'spec', 'leaseDurationSeconds') ?? 0) * 1000
  }
}
