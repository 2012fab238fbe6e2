// A real `lading serve`, in a namespace of its own on the shared sandbox.
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { afterAll, beforeAll } from 'vitest'
import { CONFIG_MAPS, SECRETS } from '../../src/kube/resources.ts'
import { start } from '../../src/system/process.ts'
import { startApiProxy } from './api-proxy.ts'
import { createNamespace, uniqueName } from './cluster.ts'
import { lading, LADING } from './command.ts'
import { NO_AUTHORITIES, TEST_NODE_FLAGS } from './environment.ts'
import { createRepo } from './git.ts'
import { type Cluster, sharedCluster } from './live.ts'
import { configMap, secret } from './objects.ts'
import { TestApp } from './test-app.ts'
import { eventually } from './wait.ts'

export interface ControllerOptions {
  /** The data of argocd-cm. */
  settings?: Record<string, string>
  args?: string[]
  /** Acts on Flux's resources too, in the namespaces that `fluxNamespace` makes or that `fluxNamespaces` names. */
  flux?: boolean
  fluxNamespaces?: string
  /** Through which it reaches the cluster, such as a proxy's. */
  kubeconfig?: string
  env?: Record<string, string>
  cluster?: Cluster
  /** Keeps the optimising compiler, without which hashing a password takes seconds. */
  isOptimised?: boolean
}

const DELAY_MS = Number(process.env.LADING_TEST_API_DELAY_MS ?? 0)
const LAG_MS = Number(process.env.LADING_TEST_WATCH_LAG_MS ?? 0)

/** A busy API server, on demand: it answers late and out of order, which brings out races. */
async function startSlowProxy(kubeconfig: string) {
  const proxy = await startApiProxy({ kubeconfig, watchLagMs: LAG_MS })
  proxy.intercept({}, () => sleep(Math.random() * DELAY_MS))
  return proxy
}

export class TestController {
  namespace = ''
  cluster: Cluster
  options: ControllerOptions = {}
  /** Every line that it has logged, across restarts. */
  logs: any[] = []
  #child

  async start(options: ControllerOptions = this.options) {
    this.options = options
    this.cluster = options.cluster ?? sharedCluster()
    this.namespace ||= options.cluster ? 'argocd' : await createNamespace('lading')
    if (options.settings) await this.configure('argocd-cm', options.settings)

    const slow =
      options.kubeconfig || !(DELAY_MS || LAG_MS) ? undefined : await startSlowProxy(this.cluster.kubeconfig)
    const kubeconfig = options.kubeconfig ?? slow?.kubeconfigPath ?? this.cluster.kubeconfig
    const args = [
      'serve',
      '-n',
      this.namespace,
      '--kubeconfig',
      kubeconfig,
      '--flux-namespaces',
      options.fluxNamespaces ?? (options.flux ? `${this.namespace}*` : ''),
      ...(options.args ?? ['--allow-local-repos']),
    ]
    const child = (this.#child = start(
      process.execPath,
      [...(options.isOptimised ? [] : TEST_NODE_FLAGS), LADING, ...args],
      {
        env: { ...process.env, ...NO_AUTHORITIES, ...options.env },
      },
    ))
    child.process.once('exit', () => void slow?.close())
    const from = this.logs.length
    createInterface({ input: child.process.stderr }).on('line', (line) =>
      this.logs.push(line.startsWith('{') ? JSON.parse(line) : { msg: line }),
    )
    await eventually(() => {
      if (child.process.exitCode === null && !this.logs.slice(from).some(({ msg }) => msg === 'ready'))
        throw new Error('not ready')
    })
    if (child.process.exitCode !== null)
      throw new Error(
        `lading serve exited:\n${this.logs
          .slice(from)
          .map(({ msg, error }) => error ?? msg)
          .join('\n')}`,
      )
    return this
  }

  /** Gives its exit code. */
  async stop(signal = 'SIGTERM') {
    const { process: child } = this.#child ?? {}
    if (!child || child.exitCode !== null || child.signalCode !== null) return child?.exitCode
    child.kill(signal)
    return (await once(child, 'exit'))[0]
  }

  signal(name: 'SIGSTOP' | 'SIGCONT') {
    this.#child.process.kill(name)
  }

  /** Its disk goes with it. */
  async restart(signal = 'SIGKILL') {
    await this.stop(signal)
    await this.start({ ...this.options, settings: undefined })
  }

  configure(name, data) {
    return this.cluster.client.apply(CONFIG_MAPS, configMap(name, data, { namespace: this.namespace }), {
      fieldManager: 'test',
    })
  }

  addSecret(type, name, fields) {
    const labels = { 'argocd.argoproj.io/secret-type': type }
    return this.cluster.client.apply(SECRETS, secret(name, fields, { namespace: this.namespace, labels }), {
      fieldManager: 'test',
    })
  }

  /** A project that permits everything, but for what `spec` says. Gives its name. */
  async addProject(spec = {}, metadata = {}) {
    const name = uniqueName('project')
    const open = {
      sourceRepos: ['*'],
      destinations: [{ server: '*', namespace: '*' }],
      clusterResourceWhitelist: [{ group: '*', kind: '*' }],
    }
    await this.cluster.create(
      {
        apiVersion: 'argoproj.io/v1alpha1',
        kind: 'AppProject',
        metadata: { name, ...metadata },
        spec: { ...open, ...spec },
      },
      this.namespace,
    )
    return name
  }

  /** An Application with automatic sync, pruning and self-heal, for a new repository and a new namespace. `patch` is merged in. */
  async deliver(files, patch = {}) {
    const app = new TestApp(this, files?.commit ? files : await createRepo(files))
    return app.create(patch)
  }

  /** Its Secrets, but for its receipts, which outlive their Deliveries. */
  records() {
    return this.cluster.list('Secret', this.namespace, { labelSelector: '!lading.dev/receipts' })
  }

  cli(args, options = {}) {
    return lading([...args, '-n', this.namespace, '--kubeconfig', this.cluster.kubeconfig], options)
  }

  renders(app) {
    return this.logs.filter(({ msg, delivery }) => msg === 'rendered' && delivery.endsWith(`/${app.name}`))
      .length
  }
}

/** One controller for the tests of a file or a block. */
export function useController(options: ControllerOptions | (() => Promise<ControllerOptions>) = {}) {
  const controller = new TestController()
  beforeAll(async () => {
    await controller.start(typeof options === 'function' ? await options() : options)
  })
  afterAll(async () => {
    await controller.stop()
    const crashes = controller.logs.filter(({ level, error }) => !level || /\n\s+at /.test(error ?? ''))
    if (crashes.length > 0)
      throw new Error(`the controller hit a bug:\n${JSON.stringify(crashes.slice(0, 3), null, 2)}`)
  })
  return controller
}
