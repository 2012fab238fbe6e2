// Watches the API server directly, for what a final state cannot tell.
import { follow } from '../../src/kube/watch.ts'
import type { Cluster } from '../support/live.ts'
import type { Sighting } from './checks.ts'

export class Witness {
  readonly history: Sighting[] = []
  readonly #present = new Map<string, any>()
  readonly #stop = new AbortController()
  #hasGap = false

  /** Resolves once every kind is being followed. */
  async watch(cluster: Cluster, namespace: string, kinds: string[]): Promise<void> {
    for (const kind of kinds) {
      const resource = await cluster.resource(kind)
      let lists = 0
      await new Promise((listed, failed) => {
        const watcher = {
          listing: () => (this.#hasGap ||= ++lists > 1),
          listed,
          failed,
          reached: () => {},
          put: (object) => this.#see('put', object),
          removed: (object) => this.#see('removed', object),
        }
        void follow(cluster.client, resource, { namespace }, watcher, this.#stop.signal)
      })
    }
  }

  objects(): any[] {
    return [...this.#present.values()]
  }

  /** Whether it has heard of everything that led to this listing. */
  agreesWith(listed: any[]): boolean {
    if (this.#hasGap) throw new Error('the witness lost its watch, so it may have missed something')
    return listed.length === this.#present.size && listed.every((object) => this.hasReached(object))
  }

  hasReached({ metadata }): boolean {
    return (
      Number(this.#present.get(metadata.uid)?.metadata.resourceVersion) >= Number(metadata.resourceVersion)
    )
  }

  stop(): void {
    this.#stop.abort()
  }

  #see(type: Sighting['type'], object): void {
    this.history.push({ type, object })
    if (type === 'put') this.#present.set(object.metadata.uid, object)
    else this.#present.delete(object.metadata.uid)
  }
}
