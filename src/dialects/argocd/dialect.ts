// Stands between Argo CD's resources and the engine.
import type { Deletion, DeliveryId } from '../../delivery/delivery.ts'
import type { Assignment, ClusterAccess, Dialect, Peeked, PeekOptions, Wake } from '../../engine/dialect.ts'
import type { KubeClient } from '../../kube/client.ts'
import { EventRecorder } from '../../kube/events.ts'
import { keyOf } from '../../kube/informer.ts'
import { sameJson } from '../../manifest/json.ts'
import { groupKindOf, type KubeObject, refFromId } from '../../manifest/object.ts'
import type { Log } from '../../system/log.ts'
import { MultiMap } from '../../system/multimap.ts'
import { sweptAlong } from '../deletion.ts'
import { ApplicationWriter, type Written } from './application-writer.ts'
import { accessTo } from './configuration.ts'
import { APPLICATIONS, HOOK_FINALIZER, isSkipped } from './kinds.ts'
import { dependencyNames } from './readiness.ts'
import { refreshIn } from './refresh.ts'
import { sweptWithSet } from './sets/controller/ownership.ts'
import { toFailedStatus, toStatus } from './status.ts'
import { trackedBy } from './tracking.ts'
import { translate } from './translate.ts'
import { ArgoWatch } from './watch.ts'

const ID_PREFIX = `${groupKindOf(APPLICATIONS)}/`
const ABANDONED: Deletion = { since: 0, stages: ['objects'], propagation: 'Foreground', abandoned: true }

export class ArgoDialect implements Dialect {
  readonly hookFinalizer = HOOK_FINALIZER
  readonly watch: ArgoWatch
  readonly #client: KubeClient
  readonly #namespace: string
  readonly #log: Log
  readonly #events: EventRecorder
  readonly #written = new Map<DeliveryId, Written>()
  readonly #dependents = new MultiMap<DeliveryId, DeliveryId>()
  #wake: Wake = () => {}

  /** `commands` may be run for a cluster's credentials. */
  constructor(client: KubeClient, namespace: string, log: Log, commands: string[] = []) {
    this.#client = client
    this.#namespace = namespace
    this.#log = log
    this.#events = new EventRecorder(client, log)
    this.watch = new ArgoWatch(client, namespace, log, commands)
  }

  async start(wake: Wake): Promise<void> {
    this.#wake = wake
    this.watch.listen({
      onApplication: (key, before, after) => this.#changed(ID_PREFIX + key, before, after),
      onConfiguration: (isConcerned) => this.#reconfigured(isConcerned),
    })
    await this.watch.start()
  }

  async stop(): Promise<void> {
    this.watch.stop()
    await this.#events.flush()
  }

  serves(id: DeliveryId): boolean {
    return id.startsWith(ID_PREFIX) && this.watch.reaches(refFromId(id).namespace)
  }

  claimant(object: KubeObject): DeliveryId | undefined {
    const instance = trackedBy(object)
    return (
      instance &&
      ID_PREFIX + (instance.includes('_') ? instance.replace('_', '/') : `${this.#namespace}/${instance}`)
    )
  }

  access(server: string): ClusterAccess {
    return accessTo(server, this.watch.configuration)
  }

  async peek(id: DeliveryId, { asIfDeleted }: PeekOptions): Promise<Peeked | undefined> {
    const app = this.watch.application(refFromId(id))
    if (!app) return undefined
    const { delivery, unregistered } = translate(app, this.watch.configuration)
    const { server } = delivery.destination
    const deletion = asIfDeleted && unregistered ? ABANDONED : undefined
    return { delivery: { ...delivery, deletion }, access: server ? this.access(server) : {} }
  }

  async assignment(id: DeliveryId): Promise<Assignment | 'paused' | 'gone'> {
    await this.watch.ready()
    const app = this.watch.application(refFromId(id)) ?? (await this.#client.get(APPLICATIONS, refFromId(id)))
    if (!app) {
      this.#written.delete(id)
      return 'gone'
    }

    const translation = translate(app, this.watch.configuration, (named) => this.watch.application(named))
    const { delivery } = translation
    const leaving = app.metadata.deletionTimestamp !== undefined && !delivery.deletion
    if (leaving || isSkipped(app)) return 'paused'
    if (delivery.deletion) {
      delivery.deletion.held =
        (await sweptAlong(app, APPLICATIONS, this.#client)) ?? (await sweptWithSet(app, this.#client))
      // As in Argo CD: with no cluster to reach there is nothing to wait for.
      if (translation.unregistered && !delivery.deletion.held) delivery.deletion.abandoned = true
    }

    const writer = new ApplicationWriter(app, {
      client: this.#client,
      events: this.#events,
      lastWritten: () => this.#written.get(id),
      onWrite: (written, what) => {
        if (what) this.#written.set(id, what)
        this.watch.absorb(written)
      },
      // Someone else changed it during the pass, and the write will overtake that change's own event.
      onOvertaken: () => this.#wake(id),
    })
    return {
      delivery,
      report: async (report) => {
        if (report.hooks)
          await writer.holdForHooks(report.hooks.flatMap(({ hints }) => hints.hook?.phases ?? []))
        await writer.writeStatus((before, now) => toStatus(before, report, translation, this.#namespace, now))
      },
      reportFailure: (message) => writer.writeStatus((before, now) => toFailedStatus(before, message, now)),
      release: (stage) => writer.release(stage),
    }
  }

  #reconfigured(isConcerned: (app: KubeObject) => boolean): void {
    for (const problem of this.watch.configuration.settings.problems)
      this.#log.error({ problem }, 'syncs are held until the settings are fixed')
    for (const { metadata } of this.watch.applications().filter(isConcerned))
      this.#wake(ID_PREFIX + keyOf(metadata))
  }

  #changed(id: DeliveryId, before: KubeObject | undefined, after: KubeObject | undefined): void {
    const needs = (app: KubeObject | undefined): DeliveryId[] =>
      app ? dependencyNames(app).map((named) => ID_PREFIX + keyOf(named)) : []
    for (const dependency of needs(before)) this.#dependents.delete(dependency, id)
    for (const dependency of needs(after)) this.#dependents.add(dependency, id)
    for (const dependent of this.#dependents.get(id)) this.#wake(dependent)
    if (after && this.#written.get(id)?.resourceVersion === after.metadata.resourceVersion) return
    const aim = (app: KubeObject | undefined): unknown => [app?.spec, app?.metadata.deletionTimestamp]
    this.#wake(id, before !== undefined && !sameJson(aim(before), aim(after)), isNewlyAsked(before, after))
  }
}

function isNewlyAsked(before: KubeObject | undefined, after: KubeObject | undefined): boolean {
  const refresh = refreshIn(after?.metadata.annotations)
  return (
    (after?.operation !== undefined && before?.operation === undefined) ||
    (refresh !== undefined && refresh !== refreshIn(before?.metadata.annotations))
  )
}
