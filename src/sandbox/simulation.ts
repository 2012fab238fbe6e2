// What every simulated part stands on: watches, and a loop that visits each changed object.
import { messageOf } from '../delivery/failure.ts'
import type { KubeClient } from '../kube/client.ts'
import { hasStatus } from '../kube/errors.ts'
import { Informer, type InformerOptions } from '../kube/informer.ts'
import type { Resource } from '../kube/resources.ts'
import type { KubeObject } from '../manifest/object.ts'
import { backoff } from '../system/async.ts'

/** Brings one object up to date, and may give the time at which to look again. */
export type Visit = (key: string) => Promise<number | undefined>

/** The object is undefined once it is gone. */
export type Reconcile<T> = (object: T | undefined, key: string) => Promise<number | undefined>

export interface Controller<T> {
  objects: Informer<T>
  wake: (key: string) => void
}

export const AS_SANDBOX = { fieldManager: 'lading-sandbox' }

const FAILURES_BEFORE_NOTICE = 5
/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1

export class Simulation {
  readonly client: KubeClient
  readonly notice: (text: string) => void
  readonly #informers: Pick<Informer<unknown>, 'ready' | 'stop'>[] = []
  readonly #timers = new Set<NodeJS.Timeout>()
  #stopped = false

  constructor(client: KubeClient, notice: (text: string) => void) {
    this.client = client
    this.notice = notice
  }

  watch<T>(resource: Resource, options: InformerOptions<T>): Informer<T> {
    const informer = new Informer(this.client, resource, options)
    this.#informers.push(informer)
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

  /** Gives the function that asks for a visit. Visits to one key never overlap, and a failed one is repeated. */
  loop(what: string, visit: Visit): (key: string) => void {
    const busy = new Map<string, { again: boolean }>()
    const planned = new Map<string, NodeJS.Timeout>()

    const wake = (key: string, failures = 0): void => {
      const underWay = busy.get(key)
      if (underWay) underWay.again = true
      else if (!this.#stopped) void run(key, failures)
    }
    const run = async (key: string, failuresBefore: number): Promise<void> => {
      const turn = { again: false }
      busy.set(key, turn)
      this.#cancel(planned.get(key))
      planned.delete(key)

      let failures = 0
      const wakeAt = await Promise.resolve(key)
        .then(visit)
        .catch((error: unknown) => {
          failures = failuresBefore + 1
          // A conflict or a vanished object only means that the watch has news.
          if (failures === FAILURES_BEFORE_NOTICE && !hasStatus(error, 404, 409) && !this.#stopped) {
            this.notice(
              `Cannot simulate ${what} ${key.replace(/^\//, '')}, still trying: ${messageOf(error)}`,
            )
          }
          return Date.now() + backoff(failuresBefore, 100, 10_000)
        })

      busy.delete(key)
      if (turn.again) wake(key, failures)
      else if (wakeAt !== undefined && !this.#stopped)
        planned.set(
          key,
          this.#at(wakeAt, () => wake(key, failures)),
        )
    }
    return (key) => wake(key)
  }

  async ready(): Promise<void> {
    await Promise.all(this.#informers.map((informer) => informer.ready()))
  }

  stop(): void {
    this.#stopped = true
    for (const informer of this.#informers) informer.stop()
    for (const timer of this.#timers) this.#cancel(timer)
    this.client.close()
  }

  #at(time: number, action: () => void): NodeJS.Timeout {
    const timer = setTimeout(action, Math.min(Math.max(time - Date.now(), 1), LONGEST_TIMER_MS))
    this.#timers.add(timer)
    return timer
  }

  #cancel(timer: NodeJS.Timeout | undefined): void {
    clearTimeout(timer)
    if (timer) this.#timers.delete(timer)
  }
}
