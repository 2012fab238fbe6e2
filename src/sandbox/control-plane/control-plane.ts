// Runs the four real programs.
import { once } from 'node:events'
import { writeFile } from 'node:fs/promises'
import { type AddressInfo, createServer } from 'node:net'
import { join } from 'node:path'
import { Failure, messageOf } from '../../delivery/failure.ts'
import type { ClusterConfig } from '../../kube/config.ts'
import { Requests } from '../../kube/requests.ts'
import { pause, unlessAborted } from '../../system/async.ts'
import type { ProgramName } from '../../system/programs.ts'
import { toKubeconfig } from '../kubeconfig.ts'
import { type Authority, createSigningKey } from './authority.ts'
import { type Component, startComponent } from './component.ts'
import {
  apiServerFlags,
  CONTROLLER_MANAGER_FLAGS,
  EGRESS_CONFIG,
  ETCD_FLAGS,
  FILES,
  kubeconfigOf,
  SCHEDULER_FLAGS,
} from './flags.ts'

export const CONTROL_PLANE_PROGRAMS: ProgramName[] = [
  'etcd',
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
]

const PORT_TRIES = 5
const START_LIMIT_MS = 120_000
const POLL_MS = 40

export class ControlPlane {
  readonly #folder: string
  readonly #authority: Authority
  readonly #components = new Set<Component>()

  /** `folder` must be private: it gets the keys, and the sockets that have no other protection. */
  constructor(folder: string, authority: Authority) {
    this.#folder = folder
    this.#authority = authority
  }

  /** Starts etcd and the API server, and gives an administrator's access once they answer. */
  async startApi(signal?: AbortSignal, findPort = freePort): Promise<ClusterConfig> {
    await this.#start('etcd', ETCD_FLAGS)
    const server = await this.#authority.server('127.0.0.1', 'localhost', 'kubernetes.default.svc')
    await this.#write(FILES.ca, this.#authority.ca)
    await this.#write(FILES.serverCert, server.cert)
    await this.#write(FILES.serverKey, server.key)
    await this.#write(FILES.tokenKey, await createSigningKey())
    await this.#write(FILES.egressConfig, JSON.stringify(EGRESS_CONFIG))

    for (let tries = 1; ; tries++) {
      const port = await findPort()
      // It trusts the sandbox's authority as the system's, so that the simulator can answer for Services.
      const api = await this.#start('kube-apiserver', apiServerFlags(port), { SSL_CERT_FILE: FILES.ca })
      const config = await this.#accessFor('lading-sandbox-admin', `https://127.0.0.1:${port}`)
      try {
        await this.waitFor(config, '/readyz', signal)
        return config
      } catch (error) {
        // Another program can take the port between our finding it and the API server binding it.
        if (tries === PORT_TRIES || !messageOf(error).includes('address already in use')) throw error
        this.#components.delete(api)
      }
    }
  }

  async startControllers({ server }: ClusterConfig): Promise<void> {
    const controllers = [
      ['kube-controller-manager', CONTROLLER_MANAGER_FLAGS],
      ['kube-scheduler', SCHEDULER_FLAGS],
    ] as const
    for (const [name, flags] of controllers) {
      await this.#write(kubeconfigOf(name), toKubeconfig(await this.#accessFor(`system:${name}`, server)))
      await this.#start(name, flags)
    }
  }

  /** Resolves when one of the programs started so far dies by itself. */
  crashed(): Promise<Failure> {
    return Promise.race(Array.from(this.#components, (component) => component.crashed))
  }

  /** Stops waiting for the work if a program dies or the signal aborts. */
  unlessCrashed(work: Promise<void>, signal?: AbortSignal): Promise<void> {
    const crash = this.crashed().then((failure) => Promise.reject(failure))
    return unlessAborted(Promise.race([work, crash]), signal)
  }

  /** Waits until the path can be read. */
  async waitFor(config: ClusterConfig, path: string, signal?: AbortSignal): Promise<void> {
    const requests = new Requests(config)
    const done = new AbortController()
    try {
      await this.unlessCrashed(poll(requests, path, done.signal), signal)
    } finally {
      done.abort()
      requests.close()
    }
  }

  async stop(): Promise<void> {
    await Promise.all(Array.from(this.#components, (component) => component.stop()))
  }

  async #start(name: ProgramName, flags: string[], env?: NodeJS.ProcessEnv): Promise<Component> {
    const component = await startComponent(name, flags, this.#folder, env)
    this.#components.add(component)
    return component
  }

  async #accessFor(user: string, server: string): Promise<ClusterConfig> {
    const { cert, key } = await this.#authority.administrator(user)
    return { server, ca: this.#authority.ca, user: { clientCert: cert, clientKey: key } }
  }

  #write(name: string, content: string): Promise<void> {
    return writeFile(join(this.#folder, name), content, { mode: 0o600 })
  }
}

async function poll(requests: Requests, path: string, signal: AbortSignal): Promise<void> {
  const deadline = Date.now() + START_LIMIT_MS
  for (;;) {
    try {
      const answer = await requests.stream({ path, signal })
      answer.on('error', () => {}).resume()
      return
    } catch (cause) {
      signal.throwIfAborted()
      if (Date.now() > deadline) {
        const waited = `${START_LIMIT_MS / 1000} s`
        throw new Failure(`The sandbox was not ready after ${waited}: ${messageOf(cause)}`, { cause })
      }
      await pause(POLL_MS, signal)
    }
  }
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address() as AddressInfo
  await once(server.close(), 'close')
  return port
}
