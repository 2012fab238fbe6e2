import { sameJson } from '../manifest/json.ts'
import type { KubeClient } from './client.ts'
import { discover, type Discovery } from './discovery.ts'
import { Informer } from './informer.ts'
import { type LiveEvents, LiveObjects } from './live-objects.ts'
import { API_SERVICES, CRDS } from './resources.ts'
import type { ClusterView } from './view.ts'

export interface ClusterEvents extends LiveEvents {
  /** The cluster has gained or lost a kind, or has been upgraded. */
  onNewKinds: () => void
}

/** Discovery trails a CRD's own status, so after a change it is asked more than once. */
const REDISCOVER_AFTER_MS = [50, 500, 3000]
/** An upgrade of the control plane changes nothing that could be watched. */
const REDISCOVER_EVERY_MS = 300_000

/** One cluster as the controller follows it, shared by every Delivery that goes there. */
export class Cluster {
  readonly #client: KubeClient
  readonly #events: ClusterEvents
  readonly #live: LiveObjects
  readonly #definitions: Informer<true>[]
  readonly #periodic: NodeJS.Timeout
  #stopped = false
  #timers: NodeJS.Timeout[] = []
  #discovery: Discovery | undefined
  #asking: Promise<Discovery> | undefined
  #askingNext: Promise<Discovery> | undefined

  constructor(client: KubeClient, events: ClusterEvents, byNamespace = false) {
    this.#client = client
    this.#events = events
    this.#live = new LiveObjects(client, events, byNamespace)
    this.#definitions = (byNamespace ? [] : [CRDS, API_SERVICES]).map(
      (resource) =>
        new Informer(client, resource, {
          metadataOnly: true,
          keep: () => true,
          onChange: () => this.#rediscoverSoon(),
        }),
    )
    this.#periodic = setInterval(() => this.#rediscoverSoon(), REDISCOVER_EVERY_MS).unref()
  }

  /** A view for one pass. `user` hears of changes to what it loads, until its next view is closed. */
  async view(user: string): Promise<ClusterView & { close(): void }> {
    const discovery = this.#discovery ?? (await (this.#asking ?? this.#rediscover()))
    return {
      client: this.#client,
      discovery,
      rediscover: () => this.#rediscover(),
      ...this.#live.open(user, discovery),
    }
  }

  forget(user: string): void {
    this.#live.forget(user)
  }

  stop(): void {
    this.#stopped = true
    clearInterval(this.#periodic)
    for (const timer of this.#timers) clearTimeout(timer)
    for (const informer of this.#definitions) informer.stop()
    this.#live.stop()
  }

  #rediscoverSoon(): void {
    if (this.#stopped) return
    for (const timer of this.#timers) clearTimeout(timer)
    this.#timers = REDISCOVER_AFTER_MS.map((delay) =>
      setTimeout(() => {
        this.#rediscover().catch(() => {
          // The last answer stands until the cluster gives a new one.
          if (delay === REDISCOVER_AFTER_MS.at(-1)) this.#rediscoverSoon()
        })
      }, delay).unref(),
    )
  }

  /** The answer is to a question asked after this call. Callers that arrive together share one. */
  #rediscover(): Promise<Discovery> {
    if (!this.#asking) {
      this.#asking = this.#ask().finally(() => (this.#asking = undefined))
      return this.#asking
    }
    const again = (): Promise<Discovery> => {
      this.#askingNext = undefined
      return this.#rediscover()
    }
    return (this.#askingNext ??= this.#asking.then(again, again))
  }

  async #ask(): Promise<Discovery> {
    const before = this.#discovery
    const after = await discover(this.#client.requests)
    const unchanged =
      before &&
      Boolean(before.problem) === Boolean(after.problem) &&
      sameJson(before.capabilities, after.capabilities)
    if (unchanged) return before
    this.#discovery = after
    if (before) this.#events.onNewKinds()
    return after
  }
}
