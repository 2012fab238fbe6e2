// The engine as those who only look may use it. Nothing that is given out here can change a pass.
import type { Compared } from '../delivery/comparison.ts'
import type { Delivery, DeliveryId } from '../delivery/delivery.ts'
import type { DeliveryRecord } from '../delivery/record.ts'
import type { ClusterView } from '../kube/view.ts'
import { idOf, type KubeObject, type ObjectId } from '../manifest/object.ts'
import type { Fingerprinter } from '../plan/fingerprint.ts'
import { NO_PEERS, type SyncContext } from '../sync/context.ts'
import type { Clusters } from './clusters.ts'
import type { ClusterAccess, Peeked, PeekOptions, Report } from './dialect.ts'
import type { EngineOptions } from './engine.ts'
import { GeneratedValues } from './generated.ts'
import type { Colleagues } from './membership.ts'
import type { DeliveryState } from './pass.ts'
import { Records } from './records.ts'
import { Renders } from './renders.ts'
import type { Store } from './store.ts'
import type { Wants } from './wants.ts'

interface Inside {
  options: EngineOptions
  store: Store
  clusters: Clusters
  wants: Wants
  fingerprint: Fingerprinter
  states: ReadonlyMap<DeliveryId, DeliveryState>
  holds: (id: DeliveryId) => boolean
  colleagues: () => Colleagues
}

/** What the last report said that no status of every dialect holds. */
export interface Reported {
  images: string[]
  /** The objects that were not as the source has them. */
  amiss?: Map<ObjectId, Compared['state']>
}

/** Empty for a Delivery that gets no passes, such as one that is suspended. */
export type Memory = Pick<DeliveryState, 'wanted' | 'planned' | 'reported'> & { secrets: string[] }

/** A page asks for several things in a row, and a cluster that no pass uses is connected to for it alone. */
const LINGER_MS = 10_000
const LENT_MS = 60_000

export function toReported({ images, objects }: Pick<Report, 'images' | 'objects'>): Reported {
  const amiss = objects.filter(({ state }) => state !== 'same')
  return {
    images,
    amiss: amiss.length > 0 ? new Map(amiss.map(({ ref, state }) => [idOf(ref), state])) : undefined,
  }
}

export class Onlooker {
  readonly #inside: Inside
  readonly #lent = new Map<DeliveryId, Memory>()
  #loans = 0

  constructor(inside: Inside) {
    this.#inside = inside
  }

  async peek(id: DeliveryId, options: PeekOptions = {}): Promise<Peeked | undefined> {
    return this.#inside.options.dialects.find((dialect) => dialect.serves(id))?.peek?.(id, options)
  }

  /** The Delivery that an object's marks name. */
  claimant(object: KubeObject): DeliveryId | undefined {
    for (const dialect of this.#inside.options.dialects) {
      const id = dialect.claimant(object)
      if (id) return id
    }
    return undefined
  }

  /** Another replica gives it its passes. */
  isElsewhere(id: DeliveryId): boolean {
    return !this.#inside.holds(id)
  }

  /** The secrets in its resource that its parent has put there. */
  handedDown(id: DeliveryId): Promise<string[]> {
    return this.#inside.colleagues().handedDown.peek(id)
  }

  /** What a view has found out for itself stands in, for a while, for the memory of the replica that holds it. */
  lend(id: DeliveryId, memory: Memory): void {
    this.#lent.set(id, memory)
    setTimeout(() => this.#lent.get(id) === memory && this.#lent.delete(id), LENT_MS).unref()
  }

  memoryOf(id: DeliveryId): Memory {
    const lent = this.#lent.get(id)
    if (lent && this.isElsewhere(id)) return lent
    const { wanted, planned, reported, renders, helmSecrets = [] } = this.#inside.states.get(id) ?? {}
    return { wanted, planned, reported, secrets: [...(renders?.secrecy.values({}) ?? []), ...helmSecrets] }
  }

  /** A copy that cannot be saved. */
  async recordOf(delivery: Pick<Delivery, 'id'> & { uid?: string }): Promise<DeliveryRecord> {
    const { store, options } = this.#inside
    const record =
      store.records.opened(delivery) ??
      (await new Records(options.client, options.namespace, { readOnly: true }).open(delivery))
    return {
      ...record,
      entries: new Map(Array.from(record.entries, ([id, entry]) => [id, { ...entry }])),
      holds: { ...record.holds },
      healing: { ...record.healing },
      pruned: { ...record.pruned },
      save: () => Promise.resolve(),
    }
  }

  /** A memory of its own that starts from the engine's. */
  rendersFor(id: DeliveryId): Renders {
    const { states, options, store } = this.#inside
    return (
      states.get(id)?.renders.fork() ??
      new Renders(options, options.log, new GeneratedValues(store.generated, id))
    )
  }

  /** The engine's own connection and watches, with Lading's rights. To `load` from it would start more watches. */
  async borrow(access: ClusterAccess): Promise<{ view: Omit<ClusterView, 'load'>; giveBack: () => void }> {
    const { clusters } = this.#inside
    const user = `onlooker ${++this.#loans}`
    const forget = (): void => clusters.forget(user)
    try {
      return {
        view: await clusters.view(user, access),
        giveBack: () => void setTimeout(forget, LINGER_MS).unref(),
      }
    } catch (error) {
      forget()
      throw error
    }
  }

  /** For comparing and for dry runs. It starts from what the passes have asked the API server already. */
  async contextFor(delivery: Delivery, cluster: ClusterView): Promise<SyncContext> {
    const { wants, fingerprint, states, options } = this.#inside
    const { id, destination } = delivery
    return {
      delivery,
      cluster,
      record: await this.recordOf(delivery),
      peers: { ...NO_PEERS, wanting: wants.peersOf(id, destination.server, NO_PEERS).wanting },
      fingerprint,
      judgements: new Map(states.get(id)?.judgements),
      homeNamespace: options.namespace,
    }
  }
}
