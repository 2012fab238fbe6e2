// The cluster as one run of Helm sees it: on loopback, behind a path that cannot be guessed, and only while it runs.
// Helm holds no credentials. Its requests are passed on with the Delivery's rights, and its deletions are Lading's to decide.
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { buffer } from 'node:stream/consumers'
import { pipeline } from 'node:stream/promises'
import { Failure } from '../delivery/failure.ts'
import type { Place } from '../delivery/release.ts'
import type { DeleteOptions } from '../kube/client.ts'
import { AGGREGATED } from '../kube/discovery.ts'
import { ApiError, hasStatus } from '../kube/errors.ts'
import { parseJson } from '../kube/json.ts'
import type { ApiRequest } from '../kube/requests.ts'
import type { ClusterView } from '../kube/view.ts'
import { type Json, textAt, toJson } from '../manifest/json.ts'
import type { KubeObject, ObjectRef } from '../manifest/object.ts'
import { isTransient } from '../sync/refusals.ts'
import { HELMS_NAME, withManagersSwapped } from './managers.ts'
import { decodeRelease, secretFromProtobuf, secretNameOf, type StoredRelease } from './stored.ts'

/** Helm waits for each answer. A throw ends the run. */
export interface Overseer {
  postRender(manifests: string): Promise<string>
  /** Helm stores a new revision before it changes anything, and again as it goes. */
  storing(release: StoredRelease, isNew: boolean): Promise<void>
  /** True if it has been seen to, and the request is not to be passed on. */
  deleting(ref: ObjectRef, propagation: DeleteOptions['propagation']): Promise<boolean>
  /** Helm may read it. Its writes become dry runs, and its deletions are dropped. */
  isLeftAlone(ref: ObjectRef): boolean
  touching(ref: ObjectRef): void
}

export interface Route {
  cluster: ClusterView
  place: Place
  fieldManager: string | undefined
  overseer: Overseer
}

export const POST_RENDER_PATH = '/post-render'
const OBJECT_PATH =
  /^\/(?:api\/([^/]+)|apis\/([^/]+\/[^/]+))(?:\/namespaces\/([^/]+)(?=\/))?\/([^/]+)(?:\/([^/]+))?$/

export class Gateway {
  /** The cluster did not answer some request, which may be all that was wrong. */
  wasDisturbed = false
  url = ''
  readonly #route: Route
  readonly #fail: (error: unknown) => void
  readonly #prefix = `/${randomBytes(16).toString('hex')}`
  readonly #answering = new Set<Promise<void>>()
  readonly #server = createServer((request, response) => {
    const answer = this.#answer(request, response)
      .catch((error: unknown) => {
        // Helm drops its requests when it ends.
        if (!request.socket.destroyed) this.#fail(error)
      })
      .finally(() => this.#answering.delete(answer))
    this.#answering.add(answer)
  })

  constructor(route: Route, fail: (error: unknown) => void) {
    this.#route = route
    this.#fail = fail
  }

  async open(): Promise<void> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening')
    // Go's client does not repeat a write that it sent on a connection just as that was closed.
    this.#server.keepAliveTimeout = 0
    this.url = `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}${this.#prefix}`
  }

  /** Once this resolves, no write of Helm's is still on its way. */
  async close(): Promise<void> {
    this.#server.close().closeAllConnections()
    await Promise.all(this.#answering)
  }

  async #answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (!request.url?.startsWith(`${this.#prefix}/`)) return void response.writeHead(404).end()
    const url = new URL(`http://helm${request.url.slice(this.#prefix.length)}`)
    const bytes = await buffer(request)
    if (url.pathname === POST_RENDER_PATH)
      return void response.end(await this.#route.overseer.postRender(bytes.toString()))

    const passed = await this.#vet(request, url, bytes)
    if (request.socket.destroyed) return
    if (!passed) return reply(response, 200, { apiVersion: 'v1', kind: 'Status', status: 'Success' })
    try {
      await this.#relay(passed.request, response)
      // Only now is it known that whoever Helm acts as may see the object.
      if (passed.about) this.#route.overseer.touching(passed.about)
    } catch (error) {
      if (response.headersSent || request.socket.destroyed) return void response.destroy()
      if (!(error instanceof Failure)) throw error
      this.wasDisturbed ||= isTransient(error) && !hasStatus(error, 409)
      const { status: code = 502, reason, subject: name, causes } = error instanceof ApiError ? error : {}
      const { message } = error
      reply(response, code, {
        apiVersion: 'v1',
        kind: 'Status',
        status: 'Failure',
        code,
        reason,
        message,
        details: { name, causes },
      })
    }
  }

  /** The request to pass on, if any. */
  async #vet(
    { method, headers }: IncomingMessage,
    url: URL,
    bytes: Buffer,
  ): Promise<{ request: ApiRequest; about?: ObjectRef } | undefined> {
    const { cluster, place, fieldManager, overseer } = this.#route
    const [, core, grouped, namespace = '', plural, named] = OBJECT_PATH.exec(url.pathname) ?? []
    const isProtobuf = headers['content-type']?.includes('protobuf')
    let body: Json | undefined
    if (!isProtobuf) body = bytes.length > 0 ? parseJson(bytes.toString()) : undefined
    else if (method !== 'DELETE') body = secretFromProtobuf(bytes)
    const name = named ? decodeURIComponent(named) : textAt(body, 'metadata', 'name')

    const isStorage =
      core &&
      plural === 'secrets' &&
      (name
        ? name.startsWith(secretNameOf(place.name, ''))
        : url.searchParams.get('labelSelector')?.includes('owner=helm'))
    const resource = cluster.discovery.kindsIn(core ?? grouped ?? '').find((kind) => kind.plural === plural)
    let about: ObjectRef | undefined
    if (isStorage) {
      // The command has no flag for keeping a release outside its own namespace.
      url.pathname = `/api/v1/namespaces/${place.storageNamespace}/secrets${named ? `/${named}` : ''}`
      if (method === 'POST' || method === 'PUT')
        await overseer.storing(decodeRelease(body as KubeObject), method === 'POST')
    } else if (resource && name) {
      const ref = { apiVersion: resource.apiVersion, kind: resource.kind, namespace, name }
      const propagation = textAt(body, 'propagationPolicy') as DeleteOptions['propagation']
      const isLeftAlone = method !== 'GET' && overseer.isLeftAlone(ref)
      if (isLeftAlone) url.searchParams.set('dryRun', 'All')
      if (method !== 'DELETE') about = ref
      else if (isLeftAlone || (await overseer.deleting(ref, propagation))) return undefined
    }

    if (fieldManager && url.searchParams.get('fieldManager') === HELMS_NAME)
      url.searchParams.set('fieldManager', fieldManager)
    const request = {
      method: method as ApiRequest['method'],
      path: url.pathname + url.search,
      accept: isOpaque(url.pathname) || !headers.accept?.includes('protobuf') ? headers.accept : undefined,
      contentType: isProtobuf ? undefined : headers['content-type'],
      body: Array.isArray(body) ? withManagersSwapped(body, fieldManager) : body,
    }
    return { request, about }
  }

  async #relay(request: ApiRequest, response: ServerResponse): Promise<void> {
    const { cluster, fieldManager } = this.#route
    const { requests } = cluster.client
    const gone = new AbortController()
    // A write is seen to its end, so that it cannot land after the run is over.
    if (request.method === 'GET') response.once('close', () => gone.abort())
    const isWatch = /[?&]watch=/.test(request.path)
    if (isWatch || isOpaque(request.path)) {
      const stream = await requests.stream({ ...request, signal: gone.signal })
      const isJson = isWatch || !request.accept?.includes('protobuf')
      response
        .writeHead(200, { 'content-type': isJson ? 'application/json' : 'application/octet-stream' })
        .flushHeaders()
      return pipeline(stream, response)
    }
    const answer = await requests.json<Json>({ ...request, signal: gone.signal })
    const isAggregated = textAt(answer, 'kind') === 'APIGroupDiscoveryList'
    reply(response, 200, withManagersSwapped(answer, fieldManager), isAggregated ? AGGREGATED : undefined)
  }
}

/** Large, or not JSON. */
function isOpaque(path: string): boolean {
  return /^\/openapi\/|\/pods\/[^/]+\/log(?:\?|$)/.test(path)
}

function reply(response: ServerResponse, status: number, body: unknown, type = 'application/json'): void {
  response.writeHead(status, { 'content-type': type }).end(toJson(body))
}
