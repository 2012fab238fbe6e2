// The Applications and their configuration, kept current for the engine's dialect and for the image updater.
import { messageOf } from '../../delivery/failure.ts'
import type { KubeClient, Named } from '../../kube/client.ts'
import { Informer, keyOf } from '../../kube/informer.ts'
import { withoutBookkeeping } from '../../manifest/content.ts'
import type { KubeObject } from '../../manifest/object.ts'
import type { Log } from '../../system/log.ts'
import { MultiMap } from '../../system/multimap.ts'
import { isParityHome } from '../rivals.ts'
import {
  concernedBy,
  CONFIG_MAP_NAMES,
  type Configuration,
  CONFIGURATION_KINDS,
  listsNamespace,
  projectsIn,
  toConfiguration,
} from './configuration.ts'
import { APPLICATIONS, isProject } from './kinds.ts'
import { controllerOf } from './sets/controller/ownership.ts'

export interface ArgoListener {
  /** `key` is `namespace/name`. */
  onApplication(key: string, before: KubeObject | undefined, after: KubeObject | undefined): void
  /** For a change that came with the answer to a write. The watch then brings it with nothing to tell `before` from `after`. */
  onAbsorbed?(key: string, before: KubeObject | undefined, after: KubeObject | undefined): void
  onConfiguration(isConcerned: (app: KubeObject) => boolean): void
}

export class ArgoWatch {
  readonly #client: KubeClient
  readonly #commands: string[]
  readonly #namespace: string
  readonly #log: Log
  readonly #listeners: ArgoListener[] = []
  #configuring: Informer<KubeObject | undefined>[] = []
  #configuration: Configuration
  #reconfiguring: NodeJS.Immediate | undefined
  /** The objects of the configuration that have changed since it was last worked out. */
  readonly #changed: KubeObject[] = []
  /** The keys of Applications, by the UID of their controlling owner. */
  #controlled = new MultiMap<string, string>()
  #applications: { informer: Informer<KubeObject>; everywhere: boolean } | undefined
  /** Answers for the Applications while they are being listed in other namespaces than before. */
  #former: Informer<KubeObject> | undefined

  /** `commands` may be run for a cluster's credentials. */
  constructor(client: KubeClient, namespace: string, log: Log, commands: string[] = []) {
    this.#commands = commands
    this.#client = client
    this.#namespace = namespace
    this.#log = log
    this.#configuration = toConfiguration(namespace, [])
  }

  get configuration(): Configuration {
    return this.#configuration
  }

  /** No change to an Application up to this version has been missed. */
  get reached(): number {
    return this.#applications?.informer.reached ?? 0
  }

  listen(listener: ArgoListener): void {
    this.#listeners.push(listener)
  }

  async start(): Promise<void> {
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
            const object = after ?? before
            if (!object) return
            this.#changed.push(object)
            this.#reconfiguring ??= setImmediate(() => this.#reconfigure())
          },
          onTrouble: (error) => this.#logTrouble(resource.plural, error),
        }),
    )
    await Promise.all(this.#configuring.map((informer) => informer.ready()))
    this.#reconfigure()
    await this.#applications?.informer.ready()
  }

  stop(): void {
    clearImmediate(this.#reconfiguring)
    for (const informer of [...this.#configuring, this.#applications?.informer]) informer?.stop()
  }

  /** Rejects while the cluster cannot be followed, since a stale project could permit what is now forbidden. */
  async ready(): Promise<void> {
    await Promise.all(
      [...this.#configuring, this.#applications?.informer].map(async (informer) => informer?.ready()),
    )
  }

  /** Whether Applications in this namespace are acted on. */
  reaches(namespace: string): boolean {
    return (
      namespace === this.#namespace ||
      (!isParityHome(namespace) &&
        listsNamespace(this.#configuration.settings.applicationNamespaces, namespace))
    )
  }

  application(named: Named): KubeObject | undefined {
    return this.#applications?.informer.get(named) ?? this.#former?.get(named)
  }

  /** Those out of reach too. */
  applications(): KubeObject[] {
    return (this.#former ?? this.#applications?.informer)?.values() ?? []
  }

  /** Those whose controlling owner has this UID. */
  controlledBy(uid: string): KubeObject[] {
    return [...this.#controlled.get(uid)].flatMap((key) => {
      const [namespace, name = ''] = key.split('/')
      return this.application({ namespace, name }) ?? []
    })
  }

  /** Takes in the answer to a write. */
  absorb(app: KubeObject): void {
    const key = keyOf(app.metadata)
    const before = this.application(app.metadata)
    this.#applications?.informer.absorb(app)
    const after = this.application(app.metadata)
    this.#noteOwner(key, before, after)
    for (const listener of this.#listeners) listener.onAbsorbed?.(key, before, after)
  }

  #noteOwner(key: string, before: KubeObject | undefined, after: KubeObject | undefined): void {
    const [was, is] = [before && controllerOf(before), after && controllerOf(after)]
    if (was) this.#controlled.delete(was.uid, key)
    if (is) this.#controlled.add(is.uid, key)
  }

  #reconfigure(): void {
    clearImmediate(this.#reconfiguring)
    this.#reconfiguring = undefined
    // Half a list would read as settings that were removed.
    if (!this.#applications && !this.#configuring.every((informer) => informer.isCurrent)) return
    const objects = this.#configuring
      .flatMap((informer) => informer.values())
      .filter((object) => object !== undefined)
    const changed = this.#changed.splice(0)
    // Applications that are not concerned hold on to the rest, so it is not made again.
    this.#configuration =
      this.#applications && changed.every(isProject)
        ? { ...this.#configuration, projects: projectsIn(objects) }
        : toConfiguration(this.#namespace, objects, this.#commands)

    const everywhere = this.#configuration.settings.applicationNamespaces.length > 0
    if (this.#applications?.everywhere !== everywhere) {
      this.#former ??= this.#applications?.informer
      this.#applications?.informer.stop()
      this.#controlled = new MultiMap()
      const informer = this.#watchApplications(everywhere)
      this.#applications = { everywhere, informer }
      const dropFormer = (): void => {
        if (this.#applications?.informer === informer) this.#former = undefined
      }
      informer.ready().then(dropFormer, dropFormer)
    }
    const isConcerned = concernedBy(changed, this.#configuration.settings)
    for (const listener of this.#listeners) listener.onConfiguration(isConcerned)
  }

  #watchApplications(everywhere: boolean): Informer<KubeObject> {
    return new Informer(this.#client, APPLICATIONS, {
      namespace: everywhere ? undefined : this.#namespace,
      keep: withoutBookkeeping,
      onChange: (key, before, after) => {
        this.#noteOwner(key, before, after)
        for (const listener of this.#listeners) listener.onApplication(key, before, after)
      },
      onTrouble: (error) => this.#logTrouble(APPLICATIONS.plural, error),
    })
  }

  #logTrouble(kind: string, error: unknown): void {
    if (error === undefined) this.#log.info({ kind }, 'watching again')
    else this.#log.warn({ kind, error: messageOf(error) }, 'cannot watch')
  }
}
