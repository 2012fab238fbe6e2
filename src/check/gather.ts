// Reads what a check needs from the cluster, each thing once. A read that fails is noted, and never taken for nothing.
import { Failure } from '../delivery/failure.ts'
import type { KubeClient } from '../kube/client.ts'
import { hasStatus } from '../kube/errors.ts'
import {
  CLAIMS,
  CONFIG_MAPS,
  NAMESPACES,
  NODES,
  PODS,
  type Resource,
  SECRETS,
  SERVICE_ACCOUNTS,
  STORAGE_CLASSES,
  VOLUMES,
} from '../kube/resources.ts'
import { withoutBookkeeping } from '../manifest/content.ts'
import type { KubeObject } from '../manifest/object.ts'
import { configNeedsOf, podSpecOf } from '../manifest/pods.ts'
import { STAND_IN } from './admission/attempts.ts'
import { type Listing, namespaceOf, type Outlook, readKey } from './outlook.ts'
import { accountOf, pullSecretsOf } from './pod.ts'
import { BINDINGS, LIMIT_RANGES, POLICIES, QUOTAS, WEBHOOKS } from './resources.ts'
import { usesStorage } from './storage.ts'
import type { Workload } from './workloads.ts'

const UNFINISHED = 'status.phase!=Succeeded,status.phase!=Failed'

export class Gatherer {
  readonly #client: KubeClient
  readonly #outlook: Outlook
  readonly #asked = new Map<string, Promise<unknown>>()

  constructor(client: KubeClient, outlook: Outlook) {
    this.#client = client
    this.#outlook = outlook
  }

  /** What the planned objects alone lead to. */
  async surroundings(): Promise<void> {
    const objects = this.#outlook.planned.filter(({ fault }) => !fault).map(({ object }) => object)
    const namespaces = [STAND_IN, ...objects.map(namespaceOf).filter(Boolean)]
    await Promise.all([
      ...namespaces.flatMap((name) => [
        this.#read(NAMESPACES, '', name),
        this.#read(QUOTAS, name),
        this.#read(LIMIT_RANGES, name),
      ]),
      ...[...WEBHOOKS, POLICIES, BINDINGS].map((kind) => this.#read(kind)),
      ...objects.flatMap((object) => this.#forPods(object)),
      ...objects
        .filter(usesStorage)
        .flatMap((object) => [
          this.#read(CLAIMS, namespaceOf(object)),
          this.#read(STORAGE_CLASSES),
          this.#read(VOLUMES),
        ]),
    ])
  }

  /** What can be named only once the pods are known. */
  async forWorkloads(workloads: Workload[]): Promise<void> {
    // Every pod in the cluster is the one large read, so it is made only if there is something to place.
    const places = workloads.some(({ missing }) => missing > 0)
    await Promise.all([
      ...(places ? [this.#read(PODS), this.#read(NAMESPACES)] : []),
      ...workloads.flatMap(({ pod }) =>
        pullSecretsOf(pod.spec).map((name) => this.#read(SECRETS, namespaceOf(pod), name)),
      ),
    ])
  }

  #forPods(object: KubeObject): Promise<unknown>[] {
    const spec = podSpecOf(object)
    if (!spec) return []
    const namespace = namespaceOf(object)
    return [
      this.#read(NODES),
      this.#read(PODS, namespace),
      this.#read(SERVICE_ACCOUNTS, namespace, accountOf(spec)),
      ...configNeedsOf(spec).map(({ kind, name }) =>
        this.#read(kind === 'Secret' ? SECRETS : CONFIG_MAPS, namespace, name),
      ),
    ]
  }

  #read(resource: Resource, namespace = '', name = ''): Promise<unknown> {
    const key = readKey(resource, namespace, name)
    const asking =
      this.#asked.get(key) ??
      this.#ask(resource, namespace, name).then((listing) => this.#outlook.reads.set(key, listing))
    this.#asked.set(key, asking)
    return asking
  }

  async #ask(resource: Resource, namespace: string, name: string): Promise<Listing> {
    // An old cluster has no admission policies, and no object has a name that cannot be in a path.
    if (
      !this.#outlook.discovery.find(resource) ||
      [namespace, name].some((part) => /[/%]|^\.\.?$/.test(part))
    )
      return { objects: [] }
    try {
      const found = name
        ? [await this.#client.get(resource, { namespace, name })]
        : await this.#client.list(resource, {
            namespace,
            fieldSelector: resource === PODS ? UNFINISHED : undefined,
          })
      return { objects: found.flatMap((object) => (object ? withoutBookkeeping(object) : [])) }
    } catch (error) {
      if (!(error instanceof Failure)) throw error
      const where = namespace ? ` in namespace ${namespace}` : resource.namespaced ? ' in all namespaces' : ''
      const what = `${name ? 'get' : 'list'} ${resource.plural}${where}`
      return {
        objects: [],
        problem: hasStatus(error, 403) ? `no permission to ${what}` : `cannot ${what}: ${error.message}`,
      }
    }
  }
}
