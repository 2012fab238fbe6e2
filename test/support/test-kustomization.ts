// A Kustomization with a repository and a namespace of its own, and what tests ask of it.
import { expect } from 'vitest'
import { uniqueName } from './cluster.ts'
import { flux, fluxNamespace, fluxObject, untilReady } from './flux.ts'
import { createRepo, type Repo } from './git.ts'
import { eventually } from './wait.ts'

export const GROUP = 'kustomize.toolkit.fluxcd.io'

/** Flux's annotations, without their prefix. */
export function marked(marks: Record<string, string>) {
  return {
    annotations: Object.fromEntries(Object.entries(marks).map(([key, value]) => [`${GROUP}/${key}`, value])),
  }
}

export function conditionIn(object, type = 'Ready') {
  return object?.status?.conditions?.find((condition) => condition.type === type)
}

export class TestKustomization {
  readonly controller
  readonly repo: Repo
  readonly namespace: string
  readonly name: string

  constructor(controller, repo: Repo, namespace: string, name = 'app') {
    Object.assign(this, { controller, repo, namespace, name })
  }

  /** Makes the namespace and the GitRepository. `files` may be a function of the namespace. */
  static async prepare(controller, files): Promise<TestKustomization> {
    const namespace = await fluxNamespace(controller)
    const repo = await createRepo({
      'README.md': '',
      ...(typeof files === 'function' ? files(namespace) : files),
    })
    const source = fluxObject('GitRepository', 'repo', { url: repo.url, ref: { branch: 'main' } })
    await controller.cluster.create(source, namespace)
    return new TestKustomization(controller, repo, namespace)
  }

  /** Another on the same source. */
  sibling(name: string): TestKustomization {
    return new TestKustomization(this.controller, this.repo, this.namespace, name)
  }

  manifest(spec = {}, metadata = {}) {
    const usual = {
      prune: true,
      targetNamespace: this.namespace,
      sourceRef: { kind: 'GitRepository', name: 'repo' },
    }
    return fluxObject(
      'Kustomization',
      this.name,
      { ...usual, ...spec },
      { namespace: this.namespace, ...metadata },
    )
  }

  async create(spec = {}, metadata = {}) {
    await this.controller.cluster.create(this.manifest(spec, metadata))
    return this
  }

  get(kind = 'Kustomization', name = this.name) {
    return this.controller.cluster.get(kind, this.namespace, name)
  }

  edit(patch, kind = 'Kustomization', name = this.name, options = {}) {
    return this.controller.cluster.edit(kind, this.namespace, name, patch, options)
  }

  delete(kind = 'Kustomization', name = this.name) {
    return this.controller.cluster.delete(kind, this.namespace, name)
  }

  gone(kind = 'Kustomization', name = this.name) {
    return eventually(async () => expect(await this.get(kind, name)).toBeUndefined())
  }

  /** Commits, and has the source fetched at once. */
  async commit(files) {
    await this.repo.commit(files)
    await this.request('GitRepository', 'repo')
  }

  async request(kind = 'Kustomization', name = this.name) {
    const token = uniqueName('request')
    await this.edit({ metadata: { annotations: { 'reconcile.fluxcd.io/requestedAt': token } } }, kind, name)
    return token
  }

  /** Asks for a reconciliation, and gives the object as it stands beside the echo. */
  async reconcile() {
    const token = await this.request()
    return eventually(async () => {
      const object = await this.get()
      expect(object.status.lastHandledReconcileAt).toBe(token)
      return object
    })
  }

  answer(verdict: 'approved' | 'declined') {
    return this.edit({
      metadata: { annotations: { [`lading.dev/deletion-${verdict}`]: new Date().toISOString() } },
    })
  }

  until(expected: object) {
    return untilReady(this.controller, this.manifest(), expected)
  }

  fails(reason: string, message: RegExp) {
    return this.until({ status: 'False', reason, message: expect.stringMatching(message) })
  }

  /** Waits until the latest commit is applied. `remark` is what the message goes on to say. */
  async applied(remark = '$') {
    const message = expect.stringMatching(`^Applied revision: main@sha1:${await this.repo.head()}${remark}`)
    return this.until({ status: 'True', reason: 'ReconciliationSucceeded', message })
  }

  async inventory() {
    const { entries } = (await this.get()).status.inventory
    return entries.map(({ id }) => id.replace(`${this.namespace}_`, ''))
  }

  async configMaps() {
    const all = await this.controller.cluster.list('ConfigMap', this.namespace)
    return all.map(({ metadata }) => metadata.name).filter((name) => name !== 'kube-root-ca.crt')
  }

  async events() {
    const fieldSelector = `involvedObject.kind=Kustomization,involvedObject.name=${this.name}`
    return this.controller.cluster.list('v1/Event', this.namespace, { fieldSelector })
  }

  flux(...args: string[]) {
    return flux(this.controller, [...args, '-n', this.namespace])
  }
}

export async function kustomize(controller, files, spec = {}, metadata = {}) {
  return (await TestKustomization.prepare(controller, files)).create(spec, metadata)
}
