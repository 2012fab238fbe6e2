// Lading's own comparing and applying, in this process, with no repository and no controller.
import { randomBytes } from 'node:crypto'
import { expect } from 'vitest'
import { toConfiguration } from '../../src/dialects/argocd/configuration.ts'
import { translate } from '../../src/dialects/argocd/translate.ts'
import { KubeClient } from '../../src/kube/client.ts'
import { discover } from '../../src/kube/discovery.ts'
import { glance } from '../../src/kube/view.ts'
import { parseManifests } from '../../src/manifest/manifests.ts'
import { toWanted } from '../../src/plan/desired.ts'
import { fingerprinter } from '../../src/plan/fingerprint.ts'
import { compare } from '../../src/sync/compare.ts'
import { NO_PEERS } from '../../src/sync/context.ts'
import { takeStep } from '../../src/sync/steps.ts'
import { createNamespace, kubectl } from './cluster.ts'
import { sharedCluster } from './live.ts'
import { eventually } from './wait.ts'

export class Applier {
  /** The method of each request about an object, with ` dry` after that of a dry run. */
  requests: string[] = []
  readonly namespace: string
  readonly #client = new KubeClient(sharedCluster().client.requests.config)
  readonly #fingerprint = fingerprinter(randomBytes(32))
  readonly #entries = new Map()
  readonly #judgements = new Map()
  readonly #delivery
  #view

  static async start(syncOptions: string[] = []) {
    return new Applier(await createNamespace('applier'), syncOptions)
  }

  constructor(namespace: string, syncOptions: string[]) {
    this.namespace = namespace
    const everything = { server: '*', namespace: '*', group: '*', kind: '*' }
    const argo = (kind, name, spec) => ({
      apiVersion: 'argoproj.io/v1alpha1',
      kind,
      metadata: { name, namespace: 'argocd' },
      spec,
    })
    const project = argo('AppProject', 'default', {
      sourceRepos: ['*'],
      destinations: [everything],
      clusterResourceWhitelist: [everything],
    })
    const app = argo('Application', namespace, {
      project: 'default',
      source: { repoURL: 'https://git.test/repo', path: '.' },
      destination: { server: 'https://kubernetes.default.svc', namespace },
      syncPolicy: { syncOptions },
    })
    this.#delivery = translate(app, toConfiguration('argocd', [project])).delivery
  }

  close() {
    this.#client.close()
  }

  /** As after a restart that found no record. */
  forget() {
    this.#entries.clear()
    this.#judgements.clear()
  }

  /** Placed and marked, as Argo CD would apply them too. */
  marked(objects): any[] {
    return this.#wanted(objects).objects.map(({ object }) => object)
  }

  async compare(...objects): Promise<any[]> {
    return (await this.#compare(objects)).compared
  }

  /** Compares, then takes each object's step. Gives the results. */
  async sync(...objects): Promise<any[]> {
    const { compared, context } = await this.#compare(objects)
    const request = { trigger: 'automatic', dryRun: false, options: this.#delivery.options }
    const operation: any = { id: randomBytes(6).toString('hex'), retries: 0, request }
    const steps = compared.map((one): any => {
      if (!this.#entries.has(one.desired.id)) this.#entries.set(one.desired.id, { ref: one.ref })
      return { action: 'apply', phase: 'Sync', wave: 0, ref: one.ref, desired: one.desired, compared: one }
    })
    const take = (step) =>
      eventually(async () => {
        const result = await takeStep(step, { steps, operation } as any, context)
        expect(result).not.toHaveProperty('waitingFor')
        return { ...result, before: step.compared }
      })
    return Promise.all(steps.map(take))
  }

  /** Syncs one object, checks that it then matches even for a Lading with no memory of it, and gives it. */
  async deliver(object): Promise<any> {
    const [result] = await this.sync(object)
    expect(result, result.message).toMatchObject({ state: 'running' })
    expect(await this.judgeAfresh(object)).toMatchObject([{ state: 'same' }])
    return this.live(object)
  }

  /** Asks the API server, whatever the fingerprints say. */
  judgeAfresh(...objects) {
    this.#judgements.clear()
    for (const [id, entry] of this.#entries) this.#entries.set(id, { ...entry, stored: undefined })
    return this.compare(...objects)
  }

  live(object): Promise<any> {
    return sharedCluster().get(kindOf(object), this.namespace, object.metadata.name)
  }

  edit(object, patch, options = {}): Promise<any> {
    return sharedCluster().edit(kindOf(object), this.namespace, object.metadata.name, patch, options)
  }

  #wanted(objects) {
    return toWanted(
      objects.flatMap((object) => parseManifests(JSON.stringify(object), 'test.yaml')),
      {
        namespace: this.namespace,
        isNamespaced: (kind) => this.#view?.discovery.locate(kind)?.namespaced,
        rules: this.#delivery.rules,
        fingerprint: this.#fingerprint,
      },
    )
  }

  async #compare(objects): Promise<any> {
    const cluster = (this.#view = await glance(this.#client))
    const wanted = this.#wanted(objects)
    const ids = new Set(wanted.objects.map(({ id }) => id))
    for (const id of this.#entries.keys()) if (!ids.has(id)) this.#entries.delete(id)
    await cluster.load(wanted.objects.map(({ ref }) => ref))

    const context = {
      delivery: this.#delivery,
      cluster: { ...cluster, client: this.#counting(), rediscover: () => discover(this.#client.requests) },
      record: { entries: this.#entries, holds: {}, save: async () => {} },
      fingerprint: this.#fingerprint,
      judgements: this.#judgements,
      homeNamespace: 'argocd',
      peers: NO_PEERS,
    }
    return { compared: await compare(wanted, context), context }
  }

  #counting(): KubeClient {
    const json = (request) => {
      const isDry = request.query?.dryRun ?? request.body?.dryRun
      this.requests.push(`${request.method ?? 'GET'}${isDry ? ' dry' : ''}`)
      return this.#client.requests.json(request)
    }
    return Object.create(this.#client, { requests: { value: { json } } })
  }
}

export function kindOf({ apiVersion, kind }): string {
  return `${apiVersion.split('/')[0]}/${kind}`
}

/** Real `kubectl apply`, of all the objects in one call. Its own validation would refuse them all for one. */
export function kubectlApply(objects, namespace: string, ...flags: string[]) {
  const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects })
  return kubectl(['apply', '-n', namespace, '-f', '-', '--validate=false', ...flags], { input })
}
