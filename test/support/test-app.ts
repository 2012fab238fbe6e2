// One Application, its repository and its namespace.
import { expect } from 'vitest'
import { askingRefresh, type Depth } from '../../src/dialects/argocd/refresh.ts'
import { mergePatch } from '../../src/manifest/json.ts'
import { uniqueName } from './cluster.ts'
import { eventually } from './wait.ts'

export const MANUAL = { spec: { syncPolicy: { automated: null } } }
export const NO_RETRY = { spec: { syncPolicy: { retry: { limit: 0 } } } }

export class TestApp {
  /** Unique, because controllers that share a cluster would take each other's marks for their own. */
  name = uniqueName('app')
  /** The destination's. */
  namespace = this.name
  readonly controller
  readonly repo

  constructor(controller, repo) {
    this.controller = controller
    this.repo = repo
  }

  manifest(patch = {}): any {
    const base = {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'Application',
      metadata: {
        name: this.name,
        namespace: this.controller.namespace,
        finalizers: ['resources-finalizer.argocd.argoproj.io'],
      },
      spec: {
        project: 'default',
        source: { repoURL: this.repo.url, path: '.' },
        destination: { server: 'https://kubernetes.default.svc', namespace: this.namespace },
        syncPolicy: { automated: { prune: true, selfHeal: true }, syncOptions: ['CreateNamespace=true'] },
      },
    }
    return mergePatch(base, typeof patch === 'function' ? patch(this) : patch)
  }

  async create(patch = {}) {
    const { metadata, spec } = await this.controller.cluster.create(this.manifest(patch))
    this.name = metadata.name
    this.namespace = spec.destination.namespace
    return this
  }

  get(): Promise<any> {
    return this.controller.cluster.get('Application', this.controller.namespace, this.name)
  }

  async status() {
    return (await this.get()).status
  }

  patch(patch) {
    return this.controller.cluster.edit('Application', this.controller.namespace, this.name, patch)
  }

  /** Waits until the status fits, and gives it. */
  until(expected) {
    return eventually(async () => {
      const status = await this.status()
      const { sync, health, conditions, operationState } = status ?? {}
      const story = JSON.stringify([
        sync?.status,
        health?.status,
        conditions,
        operationState?.phase,
        operationState?.message,
      ])
      expect(status, story).toMatchObject(expected)
      return status
    })
  }

  /** Synced and Healthy, with no sync running. */
  async settled(revision?: string) {
    await this.until({
      sync: { status: 'Synced', ...(revision && { revision }) },
      health: { status: 'Healthy' },
    })
    return eventually(async () => {
      const { operation, status } = await this.get()
      expect([operation, status.sync.status, status.health.status]).toEqual([undefined, 'Synced', 'Healthy'])
      return status
    })
  }

  /** Waits for a condition of this type whose message fits, and gives the message. */
  condition(type, pattern: string | RegExp = '') {
    return eventually(async () => {
      const { conditions = [] } = await this.status()
      const messages = conditions.filter((condition) => condition.type === type).map(({ message }) => message)
      const found = messages.find((message) =>
        typeof pattern === 'string' ? message.includes(pattern) : pattern.test(message),
      )
      if (found === undefined) throw new Error(`no ${type} fits ${pattern}: ${JSON.stringify(conditions)}`)
      return found
    })
  }

  /** Resolves once the controller has taken a whole look, so it also proves that something did not happen. */
  async refresh(depth: Depth = 'normal') {
    await this.patch({ metadata: { annotations: askingRefresh(undefined, depth) } })
    await eventually(async () =>
      expect((await this.get()).metadata.annotations?.['argocd.argoproj.io/refresh']).toBeUndefined(),
    )
    return this.status()
  }

  async commit(files) {
    const revision = await this.repo.commit(files)
    await this.refresh()
    return revision
  }

  /** Asks for a sync as kubectl would, and gives the operation's state once it has ended. */
  async sync(sync = {}, operation = {}) {
    await this.patch({ operation: { initiatedBy: { username: 'tester' }, sync, ...operation } })
    return eventually(async () => {
      const app = await this.get()
      expect(app.operation, app.status?.operationState?.message).toBeUndefined()
      return app.status.operationState
    })
  }

  startDeleting() {
    return this.controller.cluster.delete('Application', this.controller.namespace, this.name)
  }

  async delete() {
    await this.startDeleting()
    await this.gone()
  }

  gone() {
    return eventually(async () => expect(await this.get()).toBeUndefined())
  }

  live(kind, name): Promise<any> {
    return this.controller.cluster.get(kind, this.namespace, name)
  }

  /** Without what has been pruned: a sync ends, as Argo CD's does, before the garbage collector gets to it. */
  async names(kind) {
    const objects = await this.controller.cluster.list(kind, this.namespace)
    return objects
      .filter(({ metadata }) => metadata.finalizers?.join() !== 'foregroundDeletion')
      .map(({ metadata }) => metadata.name)
      .filter((name) => name !== 'kube-root-ca.crt')
  }

  edit(kind, name, patch, options = {}) {
    return this.controller.cluster.edit(kind, this.namespace, name, patch, options)
  }

  /** Ends the Job of this name that a simulated node is keeping running. */
  async finishJob(name, annotations = {}) {
    const selection = { labelSelector: `job-name=${name}` }
    const pod = await eventually(async () => {
      const pods = await this.controller.cluster.list('Pod', this.namespace, selection)
      const running = pods.find(
        ({ status, metadata }) => status.phase === 'Running' && !metadata.deletionTimestamp,
      )
      expect(running).toBeDefined()
      return running
    })
    await this.edit('Pod', pod.metadata.name, {
      metadata: { annotations: { 'sandbox.lading.dev/run-time': '0', ...annotations } },
    })
  }

  waitingFor(what) {
    return this.until({ operationState: { phase: 'Running', message: expect.stringContaining(what) } })
  }

  async events() {
    const fieldSelector = `involvedObject.name=${this.name}`
    const events = await this.controller.cluster.list('Event', this.controller.namespace, { fieldSelector })
    return events.map(({ type, reason, message }) => `${type} ${reason} ${message}`)
  }
}
