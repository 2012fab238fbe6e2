// Watches Argo CD's resources, and stands between them and the engine.
import type { DeliveryId } from '../../delivery/delivery.ts'
import { messageOf } from '../../delivery/failure.ts'
import type { Assignment, ClusterAccess, Dialect, Wake } from '../../engine/dialect.ts'
import type { KubeClient } from '../../kube/client.ts'
import { EventRecorder } from '../../kube/events.ts'
import { Informer, keyOf } from '../../kube/informer.ts'
import { withoutBookkeeping } from '../../manifest/content.ts'
import { sameJson } from '../../manifest/json.ts'
import { groupKindOf, type KubeObject } from '../../manifest/object.ts'
import type { Log } from '../../system/log.ts'
import { MultiMap } from '../../system/multimap.ts'
import { sweptAlong } from '../deletion.ts'
import { ApplicationWriter, type Written } from './application-writer.ts'
import {
  accessTo,
  CONFIG_MAP_NAMES,
  type Configuration,
  CONFIGURATION_KINDS,
  listsNamespace,
  toConfiguration,
} from './configuration.ts'
import { APPLICATIONS, HOOK_FINALIZER } from './kinds.ts'
import { dependencyNames } from './readiness.ts'
import { toFailedStatus, toStatus } from './status.ts'
import { trackedBy } from './tracking.ts'
import { translate } from './translate.ts'

const ID_PREFIX = `${groupKindOf(APPLICATIONS)}/`

export class ArgoDialect implements Dialect {
  readonly hookFinalizer = HOOK_FINALIZER
  readonly #client: KubeClient
  readonly #commands: string[]
  readonly #namespace: string
  readonly #log: Log
  readonly #events: EventRecorder
  readonly #written = new Map<DeliveryId, Written>()
  readonly #dependents = new MultiMap<DeliveryId, DeliveryId>()
  #wake: Wake = () => {}
  #configuring: Informer<KubeObject | undefined>[] = []
  #configuration: Configuration
  #reconfiguring: NodeJS.Immediate | undefined
  #applications: { informer: Informer<KubeObject>; everywhere: boolean } | undefined

  /** `commands` may be run for a cluster's credentials. */
  constructor(client: KubeClient, namespace: string, log: Log, commands: string[] = []) {
    this.#commands = commands
    this.#client = client
    this.#namespace = namespace
    this.#log = log
    this.#events = new EventRecorder(client, log)
    this.#configuration = toConfiguration(namespace, [])
  }

  async start(wake: Wake): Promise<void> {
    this.#wake = wake
    this.#configuring = CONFIGURATION_KINDS.map(
      ([resource, selection]) =>
        new Informer(this.#client, resource, {
          ...selection,
          namespace: this.#namespace,
          keep: (object) =>
            object.kind !== 'ConfigMap' || CONFIG_MAP_NAMES.includes(object.metadata.name)
              ? withoutBookkeeping(object)
              : undefined,
          onChange: (_key, before, after) => {
            if (before ?? after) this.#reconfiguring ??= setImmediate(() => this.#reconfigure())
          },
          onTrouble: (error) => this.#logTrouble(resource.plural, error),
        }),
    )
    await Promise.all(this.#configuring.map((informer) => informer.ready()))
    this.#reconfigure()
    await this.#applications?.informer.ready()
  }

  async stop(): Promise<void> {
    clearImmediate(this.#reconfiguring)
    for (const informer of [...this.#configuring, this.#applications?.informer]) informer?.stop()
    await this.#events.flush()
  }

  serves(id: DeliveryId): boolean {
    if (!id.startsWith(ID_PREFIX)) return false
    const { namespace } = nameIn(id)
    return (
      namespace === this.#namespace ||
      listsNamespace(this.#configuration.settings.applicationNamespaces, namespace)
    )
  }

  claimant(object: KubeObject): DeliveryId | undefined {
    const instance = trackedBy(object)
    return (
      instance &&
      ID_PREFIX + (instance.includes('_') ? instance.replace('_', '/') : `${this.#namespace}/${instance}`)
    )
  }

  access(server: string): ClusterAccess {
    return accessTo(server, this.#configuration)
  }

  async assignment(id: DeliveryId): Promise<Assignment | 'paused' | 'gone'> {
    // A stale project could permit what is now forbidden.
    await Promise.all(
      [...this.#configuring, this.#applications?.informer].map(async (informer) => informer?.ready()),
    )
    const app =
      this.#applications?.informer.get(nameIn(id)) ?? (await this.#client.get(APPLICATIONS, nameIn(id)))
    if (!app) {
      this.#written.delete(id)
      return 'gone'
    }

    const translation = translate(app, this.#configuration, (named) =>
      this.#applications?.informer.get(named),
    )
    const { delivery } = translation
    const leaving = app.metadata.deletionTimestamp !== undefined && !delivery.deletion
    if (leaving || app.metadata.annotations?.['argocd.argoproj.io/skip-reconcile'] === 'true') return 'paused'
    if (delivery.deletion) {
      delivery.deletion.held = await sweptAlong(app, APPLICATIONS, this.#client)
      // As in Argo CD: with no cluster to reach there is nothing to wait for.
      if (translation.unregistered && !delivery.deletion.held) delivery.deletion.abandoned = true
    }

    const writer = new ApplicationWriter(app, {
      client: this.#client,
      events: this.#events,
      lastWritten: () => this.#written.get(id),
      onWrite: (written, what) => {
        if (what) this.#written.set(id, what)
        this.#applications?.informer.absorb(written)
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

  #reconfigure(): void {
    clearImmediate(this.#reconfiguring)
    this.#reconfiguring = undefined
    // Half a list would read as settings that were removed.
    if (!this.#applications && !this.#configuring.every((informer) => informer.isCurrent)) return
    const objects = this.#configuring
      .flatMap((informer) => informer.values())
      .filter((object) => object !== undefined)
    this.#configuration = toConfiguration(this.#namespace, objects, this.#commands)
    for (const problem of this.#configuration.settings.problems)
      this.#log.error({ problem }, 'syncs are held until the settings are fixed')

    const everywhere = this.#configuration.settings.applicationNamespaces.length > 0
    if (this.#applications?.everywhere !== everywhere) {
      this.#applications?.informer.stop()
      this.#applications = { everywhere, informer: this.#watchApplications(everywhere) }
    }
    for (const { metadata } of this.#applications.informer.values())
      this.#wake(`${ID_PREFIX}${metadata.namespace}/${metadata.name}`)
  }

  #watchApplications(everywhere: boolean): Informer<KubeObject> {
    return new Informer(this.#client, APPLICATIONS, {
      namespace: everywhere ? undefined : this.#namespace,
      keep: withoutBookkeeping,
      onChange: (key, before, after) => {
        const id = ID_PREFIX + key
        const needs = (app: KubeObject | undefined): DeliveryId[] =>
          app ? dependencyNames(app).map((named) => ID_PREFIX + keyOf(named)) : []
        for (const dependency of needs(before)) this.#dependents.delete(dependency, id)
        for (const dependency of needs(after)) this.#dependents.add(dependency, id)
        for (const dependent of this.#dependents.get(id)) this.#wake(dependent)
        if (after && this.#written.get(id)?.resourceVersion === after.metadata.resourceVersion) return
        const aim = (app: KubeObject | undefined): unknown => [app?.spec, app?.metadata.deletionTimestamp]
        this.#wake(id, before !== undefined && !sameJson(aim(before), aim(after)))
      },
      onTrouble: (error) => this.#logTrouble(APPLICATIONS.plural, error),
    })
  }

  #logTrouble(kind: string, error: unknown): void {
    if (error === undefined) this.#log.info({ kind }, 'watching again')
    else this.#log.warn({ kind, error: messageOf(error) }, 'cannot watch')
  }
}

function nameIn(id: DeliveryId): { namespace: string; name: string } {
  const [namespace = '', name = ''] = id.slice(ID_PREFIX.length).split('/')
  return { namespace, name }
}
