// The sandbox, as a case uses it.
import pLimit from 'p-limit'
import type { KubeClient } from '../../src/kube/client.ts'
import { CONFIG_MAPS, NAMESPACES, pathOf, type Resource, resource } from '../../src/kube/resources.ts'
import type { KubeObject } from '../../src/manifest/object.ts'
import { pause } from '../../src/system/async.ts'
import { eventually, median, timed } from './timing.ts'

export const SERVICE_ACCOUNTS = resource('v1', 'ServiceAccount', 'serviceaccounts', true)
export const SERVICES = resource('v1', 'Service', 'services', true)
export const DEPLOYMENTS = resource('apps/v1', 'Deployment', 'deployments', true)

export type Item = [resource: Resource, object: KubeObject]

const AT_ONCE = 16
const QUIET_MS = 300

export class BenchCluster {
  readonly client: KubeClient
  readonly kubeconfigPath: string

  constructor(client: KubeClient, kubeconfigPath: string) {
    this.client = client
    this.kubeconfigPath = kubeconfigPath
  }

  async createNamespace(prefix: string): Promise<string> {
    const namespace = {
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name: '', generateName: `${prefix}-` },
    }
    return (await this.client.create(NAMESPACES, namespace)).metadata.name
  }

  /** Server-side apply, 16 at a time. */
  async apply(namespace: string, items: Item[]): Promise<void> {
    await pLimit(AT_ONCE).map(items, ([kind, object]) =>
      this.client.apply(
        kind,
        { ...object, metadata: { ...object.metadata, namespace } },
        { fieldManager: 'bench' },
      ),
    )
  }

  /** The median time, in milliseconds, to apply the objects to a new namespace of a warm, quiet cluster. */
  async timeRawApply(items: Item[], runs: number): Promise<number> {
    const times: number[] = []
    for (let run = 0; run <= runs; run++) {
      const namespace = await this.createNamespace('raw')
      await this.settle()
      times.push(await timed(() => this.apply(namespace, items)))
      await this.settle()
      // Left in place, they would weigh on later runs and on the controller's watches.
      for (const kind of new Set(items.map(([itsKind]) => itsKind)))
        await this.client.requests.json({ method: 'DELETE', path: pathOf(kind, { namespace }) })
    }
    // The first run only warms the API server.
    return median(times.slice(1))
  }

  /** Resolves once nothing in the cluster has changed for a while. */
  settle(): Promise<void> {
    return eventually('the cluster to be quiet', async () => {
      const before = await this.#version()
      await pause(QUIET_MS)
      return before === (await this.#version())
    })
  }

  /** A list of any kind carries the version of the whole store. */
  async #version(): Promise<string> {
    const path = pathOf(CONFIG_MAPS, { namespace: 'default' })
    const list = await this.client.requests.json<{ metadata: { resourceVersion: string } }>({ path })
    return list.metadata.resourceVersion
  }
}
