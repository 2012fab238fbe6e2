// What the demo is played on: a Git repository of its own, and the cluster.
import { cp, readFile, writeFile } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { LOCAL_CLUSTER } from '../../../delivery/delivery.ts'
import { Failure } from '../../../delivery/failure.ts'
import { statusOf } from '../../../dialects/argocd/app-status.ts'
import { APPLICATIONS, CASCADE_FINALIZER } from '../../../dialects/argocd/kinds.ts'
import { askingRefresh, type Depth, depthOf } from '../../../dialects/argocd/refresh.ts'
import type { Fleet } from '../../../fleet/fleet.ts'
import { groupKindOf, type KubeObject, type ObjectId } from '../../../manifest/object.ts'
import { pause } from '../../../system/async.ts'
import { scratchFolder } from '../../../system/folders.ts'
import { run } from '../../../system/process.ts'
import { shortRevision } from '../../output.ts'

export const SHOP = 'shop'
const STEP_LIMIT_MS = 120_000

export class Stage {
  readonly fleet: Fleet
  readonly repository = join(scratchFolder(), SHOP)
  /** The last commit. */
  head = ''
  readonly #signal: AbortSignal

  constructor(fleet: Fleet, signal: AbortSignal) {
    this.fleet = fleet
    this.#signal = signal
  }

  get url(): string {
    return pathToFileURL(this.repository).href
  }

  async open(): Promise<void> {
    const files = join(createRequire(import.meta.url).resolve('lading/package.json'), '..', 'demo')
    await cp(files, this.repository, { recursive: true })
    await this.#git('init', '--initial-branch=main')
    // So that the reader's own commits need no set-up either.
    await this.#git('config', 'user.name', 'Lading demo')
    await this.#git('config', 'user.email', 'demo@lading.invalid')
  }

  async edit(path: string, from: string, to: string): Promise<void> {
    const file = join(this.repository, path)
    await writeFile(file, (await readFile(file, 'utf8')).replace(from, to))
  }

  async commit(message: string): Promise<void> {
    await this.#git('add', '--all')
    await this.#git('commit', '--message', message)
    this.head = await this.#git('rev-parse', 'HEAD')
  }

  idOf(name: string): ObjectId {
    return `${groupKindOf(APPLICATIONS)}/${this.fleet.namespace}/${name}`
  }

  application(name: string): KubeObject | undefined {
    return this.fleet.resources.get(this.idOf(name))
  }

  /** An Application for the folder of that name. */
  async create(name: string): Promise<void> {
    const { client, namespace } = this.fleet
    await client.create(APPLICATIONS, {
      apiVersion: APPLICATIONS.apiVersion,
      kind: APPLICATIONS.kind,
      metadata: { name, namespace, finalizers: [CASCADE_FINALIZER] },
      spec: {
        project: 'default',
        source: { repoURL: this.url, targetRevision: 'main', path: name },
        destination: { server: LOCAL_CLUSTER, namespace: SHOP },
        syncPolicy: { automated: { prune: true, selfHeal: true }, syncOptions: ['CreateNamespace=true'] },
      },
    })
  }

  /** Resolves once the controller has answered it. */
  async refresh(name: string, depth?: Depth): Promise<void> {
    const { client, namespace } = this.fleet
    await client.patch(
      APPLICATIONS,
      { namespace, name },
      { metadata: { annotations: askingRefresh(this.application(name), depth) } },
    )
    await this.until(`${name} to be refreshed`, async () => {
      const app = await client.get(APPLICATIONS, { namespace, name })
      return !depthOf(app)
    })
  }

  async delivered(name: string): Promise<void> {
    await this.until(`commit ${shortRevision(this.head)} to arrive in ${name}`, () => {
      const app = this.application(name)
      const { sync, health } = app ? statusOf(app) : {}
      return (
        !app?.operation &&
        sync?.revision === this.head &&
        sync.status === 'Synced' &&
        health?.status === 'Healthy'
      )
    })
  }

  async until<T>(what: string, find: () => T | Promise<T>): Promise<NonNullable<T>> {
    for (const deadline = Date.now() + STEP_LIMIT_MS; Date.now() < deadline; await pause(20)) {
      this.#signal.throwIfAborted()
      const found = await find()
      if (found) return found
    }
    throw new Failure(`the demo gave up waiting for ${what}`)
  }

  async #git(...args: string[]): Promise<string> {
    // The reader's own settings might sign commits or run hooks.
    const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1', GIT_CONFIG_GLOBAL: '/dev/null' }
    const { exitCode, stdout, stderr } = await run('git', args, {
      cwd: this.repository,
      env,
      timeoutMs: 30_000,
      maxOutputBytes: 2 ** 20,
    })
    if (exitCode !== 0) throw new Failure(`git ${args[0]} failed: ${stderr.trim()}`)
    return stdout.toString().trim()
  }
}
