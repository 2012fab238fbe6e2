// What every simulated part stands on: watches, and a loop that visits each changed object.
import { messageOf } from '../delivery/failure.ts'
import type { KubeClient } from '../kube/client.ts'
import { hasStatus } from '../kube/errors.ts'
import { Informer, type InformerOptions } from '../kube/informer.ts'
import type { Resource } from '../kube/resources.ts'
import type { KubeObject } from '../manifest/object.ts'
import { type Work, WorkQueue } from '../system/queue.ts'

/** The object is undefined once it is gone. May answer with the time at which to look again. */
export type Reconcile<T> = (object: T | undefined, key: string) => Promise<number | undefined>

export interface Controller<T> {
  objects: Informer<T>
  wake: (key: string) => void
}

export const AS_SANDBOX = { fieldManager: 'lading-sandbox' }

const FAILURES_BEFORE_NOTICE = 5

export class Simulation {
  readonly client: KubeClient
  readonly notice: (text: string) => void
  readonly #informers: Pick<Informer<unknown>, 'ready'>[] = []
  readonly #closers: (() => void)[] = []
  #stopped = false

  constructor(client: KubeClient, notice: (text: string) => void) {
    this.client = client
    this.notice = notice
  }

  watch<T>(resource: Resource, options: InformerOptions<T>): Informer<T> {
    const informer = new Informer(this.client, resource, options)
    this.#informers.push(informer)
    this.onStop(() => informer.stop())
    return informer
  }

  /** Reconciles each object of a kind whenever it changes. */
  control<T = KubeObject>(resource: Resource, reconcile: Reconcile<T>): Controller<T> {
    const wake = this.loop(resource.kind, (key) => {
      const [namespace, name = ''] = key.split('/')
      return reconcile(objects.get({ namespace, name }), key)
    })
    const objects: Informer<T> = this.watch(resource, { keep: (object) => object as T, onChange: wake })
    return { objects, wake }
  }

  /** Gives the function that asks for a visit. A failed visit is repeated, and holds up no other. */
  loop(what: string, visit: Work): (key: string) => void {
    const failures = new Map<string, number>()
    const queue = new WorkQueue(
      (key, signal) =>
        visit(key, signal).then((wakeAt) => {
          failures.delete(key)
          return wakeAt
        }),
      (key, error) => {
        // A conflict or a vanished object only means that the watch has news.
        if (hasStatus(error, 404, 409)) return
        failures.set(key, (failures.get(key) ?? 0) + 1)
        if (failures.get(key) !== FAILURES_BEFORE_NOTICE) return
        this.notice(`Cannot simulate ${what} ${key.replace(/^\//, '')}, still trying: ${messageOf(error)}`)
      },
    )
    this.onStop(() => void queue.stop())
    return (key) => queue.add(key)
  }

  async ready(): Promise<void> {
    await Promise.all(this.#informers.map((informer) => informer.ready()))
  }

  /** A part that comes up after an interrupted start is closed at once. */
  onStop(close: () => void): void {
    if (this.#stopped) close()
    else this.#closers.push(close)
  }

  stop(): void {
    this.#stopped = true
    for (const close of this.#closers.splice(0)) close()
    this.client.close()
  }
}
