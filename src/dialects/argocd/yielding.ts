// A dialect that pauses every Application for as long as Argo CD's own controller is running.
import type { DeliveryId } from '../../delivery/delivery.ts'
import { messageOf } from '../../delivery/failure.ts'
import type { Assignment, ClusterAccess, Dialect, Wake } from '../../engine/dialect.ts'
import type { KubeClient } from '../../kube/client.ts'
import { EventRecorder } from '../../kube/events.ts'
import { Informer } from '../../kube/informer.ts'
import type { KubeObject } from '../../manifest/object.ts'
import type { Log } from '../../system/log.ts'
import { APPLICATIONS } from './kinds.ts'
import { applicationNamed } from './named.ts'
import { describeRivals, isRival, RIVAL_KINDS } from './rival.ts'

export class YieldingDialect implements Dialect {
  readonly hookFinalizer: string
  readonly #inner: Dialect
  readonly #client: KubeClient
  readonly #namespace: string
  readonly #log: Log
  readonly #events: EventRecorder
  /** Those to wake when the rival comes or goes. */
  readonly #known = new Set<DeliveryId>()
  /** Those that have had their event since it came. */
  readonly #warned = new Set<DeliveryId>()
  #watches: Informer<KubeObject | undefined>[] = []
  #wake: Wake = () => {}
  #rival: string | undefined

  constructor(inner: Dialect, client: KubeClient, namespace: string, log: Log) {
    this.hookFinalizer = inner.hookFinalizer
    this.#inner = inner
    this.#client = client
    this.#namespace = namespace
    this.#log = log
    this.#events = new EventRecorder(client, log)
  }

  async start(wake: Wake): Promise<void> {
    this.#wake = wake
    this.#watches = RIVAL_KINDS.map(
      (resource) =>
        new Informer(this.#client, resource, {
          namespace: this.#namespace,
          keep: (object) => (isRival(object) ? object : undefined),
          onChange: (_key, before, after) => {
            if (before ?? after) this.#reconsider()
          },
          onTrouble: (error) => {
            if (error) this.#log.warn({ kind: resource.plural, error: messageOf(error) }, 'cannot watch')
          },
        }),
    )
    await this.#current()
    await this.#inner.start(wake)
  }

  async stop(): Promise<void> {
    for (const watch of this.#watches) watch.stop()
    await Promise.all([this.#inner.stop(), this.#events.flush()])
  }

  serves(id: DeliveryId): boolean {
    return this.#inner.serves(id)
  }

  claimant(object: KubeObject): DeliveryId | undefined {
    return this.#inner.claimant(object)
  }

  access(server: string): ClusterAccess {
    return this.#inner.access(server)
  }

  async assignment(id: DeliveryId): Promise<Assignment | 'paused' | 'gone'> {
    this.#known.add(id)
    // Not being able to look is no proof that it is away.
    await this.#current()
    const assignment = await this.#inner.assignment(id)
    if (this.#rival === undefined) {
      if (assignment === 'gone') this.#known.delete(id)
      return assignment
    }
    if (typeof assignment === 'object' && !this.#warned.has(id)) {
      this.#warned.add(id)
      const { apiVersion, kind } = APPLICATIONS
      this.#events.record(
        { apiVersion, kind, metadata: { ...applicationNamed(id), uid: assignment.delivery.uid } },
        { type: 'Warning', reason: 'ArgoCDRunning', message: `Lading has stopped acting. ${this.#rival}` },
      )
    }
    // Even for one that is gone, since clearing up after it is acting too.
    return 'paused'
  }

  async #current(): Promise<void> {
    await Promise.all(this.#watches.map((watch) => watch.ready()))
  }

  #reconsider(): void {
    const found = this.#watches.flatMap((watch) => watch.values()).filter((object) => object !== undefined)
    const before = this.#rival
    this.#rival = describeRivals(found, this.#namespace)
    if (Boolean(before) === Boolean(this.#rival)) return
    if (this.#rival)
      this.#log.error({ reason: this.#rival }, "not acting while Argo CD's controller is running")
    else this.#log.info("acting again, since Argo CD's controller has stopped")
    this.#warned.clear()
    for (const id of this.#known) this.#wake(id, true)
  }
}
