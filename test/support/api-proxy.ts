// A loopback proxy in front of the sandbox's API server, to count requests and to make chosen ones go wrong.
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { rm, writeFile } from 'node:fs/promises'
import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http'
import { createSecureServer } from 'node:http2'
import https from 'node:https'
import type { AddressInfo, Socket } from 'node:net'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { text } from 'node:stream/consumers'
import { setTimeout } from 'node:timers/promises'
import type { ClusterConfig } from '../../src/kube/config.ts'
import { loadContext } from '../../src/kube/kubeconfig.ts'
import { scratchFolder } from '../../src/system/folders.ts'
import { createAuthority } from './certificates.ts'
import { kubeconfigPath } from './cluster.ts'

export interface SeenRequest {
  method: string
  /** Without the query or the gateway's prefix. */
  path: string
  query: URLSearchParams
  headers: IncomingHttpHeaders
  body: string
  watch: boolean
  /** Changes something: neither a read nor a dry run. */
  write: boolean
  /** Set once it is answered. */
  status?: number
}

/** Every given field must fit. A string fits any path that contains it. */
export type Match =
  | { method?: string; path?: string | RegExp; watch?: boolean; write?: boolean }
  | ((request: SeenRequest) => boolean)

export interface Reply {
  status: number
  headers?: Record<string, string>
  /** Text, or a value to send as JSON. Left out, a Status as the API server would send. */
  body?: unknown
}

/** `drop` breaks the request off unsent; `lose-answer` sends it and breaks off the answer. */
export type Fault = Reply | 'drop' | 'lose-answer'

/** Ends a fault. */
export type Undo = () => void

export interface ApiProxy {
  /** An administrator's access through the proxy. */
  config: ClusterConfig
  kubeconfigPath: string
  /** The requests so far that fit, in order. */
  seen(match?: Match): SeenRequest[]
  /** Empties that record. */
  forget(): void
  /** Sees each request that fits before it is sent on. May change it, keep it waiting, or give a fault. */
  intercept(match: Match, handle: (request: SeenRequest) => Fault | void | Promise<Fault | void>): Undo
  /** A number is short for that HTTP status. */
  fail(match: Match, fault: Fault | number, times?: number): Undo
  delay(match: Match, milliseconds: number): Undo
  /** Keeps requests waiting until undone, then sends them on. */
  hold(match: Match): Undo
  openWatches(match?: Match): number
  /** Breaks off open watches. What a frozen one had not delivered is lost. */
  cutWatches(match?: Match): void
  /** Ends open watches with 410 Gone, which calls for a new list. */
  expireWatches(match?: Match): void
  /** Watches, new ones too, stay open and deliver nothing until undone. */
  freezeWatches(match?: Match): Undo
  cutConnections(): void
  close(): Promise<void>
}

export interface ApiProxyOptions {
  /** Of the cluster behind it. The default is the shared sandbox. */
  kubeconfig?: string
  http1Only?: boolean
  /** Such as `/clusters/one`. */
  pathPrefix?: string
  /** Each event of a watch is held for up to this long. They stay in order. */
  watchLagMs?: number
}

interface Watch {
  request: SeenRequest
  response: ServerResponse
  undelivered: string[]
}

const REASONS = { 403: 'Forbidden', 404: 'NotFound', 409: 'Conflict', 410: 'Expired', 429: 'TooManyRequests' }
const NOT_FORWARDED =
  /^(?::|(?:host|authorization|connection|keep-alive|transfer-encoding|accept-encoding|content-length)$)/

export async function startApiProxy(options: ApiProxyOptions = {}): Promise<ApiProxy> {
  const { http1Only, pathPrefix = '' } = options
  const upstream = loadContext({ kubeconfig: options.kubeconfig ?? kubeconfigPath() }).cluster
  const { clientCert: cert, clientKey: key } = upstream.user
  const agent = new https.Agent({ keepAlive: true, ca: upstream.ca, cert, key })
  // The proxy acts as an administrator, so it must be as closed as the sandbox is.
  const token = randomBytes(16).toString('hex')

  let record: SeenRequest[] = []
  const rules = new Set<{ match: Match; handle: Parameters<ApiProxy['intercept']>[1] }>()
  const freezes = new Set<{ match: Match }>()
  const watches = new Set<Watch>()
  const sockets = new Set<Socket>()

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<unknown> {
    if (incoming.headers.authorization !== `Bearer ${token}`) return reply(response, { status: 401 })
    if (!incoming.url?.startsWith(`${pathPrefix}/`))
      return reply(response, { status: 404, body: 'no such route' })
    const gone = new AbortController()
    response.once('close', () => gone.abort())
    const request = await read(incoming, pathPrefix)
    record.push(request)

    let fault: Fault | void = undefined
    for (const { match, handle } of rules) if (!fault && fits(match, request)) fault = await handle(request)
    if (fault === 'drop') return breakOff(response)
    if (typeof fault === 'object') {
      request.status = fault.status
      return reply(response, fault)
    }

    const answer = await forward(request, request.watch ? gone.signal : undefined)
    request.status = answer.statusCode
    if (fault === 'lose-answer') {
      answer.destroy()
      return breakOff(response)
    }
    response.writeHead(answer.statusCode ?? 502, forwardable(answer.headers))
    if (!request.watch || answer.statusCode !== 200) {
      gone.signal.addEventListener('abort', () => answer.destroy())
      return answer.on('error', () => breakOff(response)).pipe(response)
    }

    const watch: Watch = { request, response, undelivered: [] }
    if (!gone.signal.aborted) watches.add(watch)
    response.once('close', () => watches.delete(watch))
    response.flushHeaders()
    let passedOn = Promise.resolve()
    for await (const line of createInterface({ input: answer })) {
      const lag = options.watchLagMs && setTimeout(Math.random() * options.watchLagMs)
      passedOn = passedOn.then(async () => {
        await lag
        watch.undelivered.push(`${line}\n`)
        deliver()
      })
    }
    await passedOn
    return watches.delete(watch) && response.end()
  }

  async function forward(request: SeenRequest, signal?: AbortSignal): Promise<IncomingMessage> {
    const { method, path, query, body } = request
    const headers = { ...forwardable(request.headers), 'content-length': Buffer.byteLength(body) }
    const sent = https.request(`${upstream.server}${path}?${query.toString()}`, {
      agent,
      method,
      headers,
      signal,
    })
    const [answer] = await once(sent.on('error', () => {}).end(body), 'response')
    return answer
  }

  function deliver(): void {
    for (const { request, response, undelivered } of watches) {
      const frozen = [...freezes].some(({ match }) => fits(match, request))
      if (!frozen && undelivered.length > 0) response.write(undelivered.splice(0).join(''))
    }
  }

  function endWatches(match: Match, end: (response: ServerResponse) => void): void {
    for (const watch of watches) {
      if (fits(match, watch.request) && watches.delete(watch)) end(watch.response)
    }
  }

  const authority = await createAuthority()
  const identity = await authority.issue('127.0.0.1', 'localhost')
  const server = http1Only
    ? https.createServer(identity)
    : createSecureServer({ ...identity, allowHTTP1: true })
  server.on('request', (request, response) => void serve(request, response).catch(() => breakOff(response)))
  server.on('secureConnection', (socket: Socket) => {
    sockets.add(socket)
    socket.once('close', () => sockets.delete(socket))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const { port } = server.address() as AddressInfo
  const config = { server: `https://127.0.0.1:${port}${pathPrefix}`, ca: authority.ca, user: { token } }

  const proxy: ApiProxy = {
    config,
    kubeconfigPath: await writeKubeconfig(config),
    seen: (match = {}) => record.filter((request) => fits(match, request)),
    forget: () => void (record = []),
    intercept(match, handle) {
      const rule = { match, handle }
      rules.add(rule)
      return () => void rules.delete(rule)
    },
    fail: (match, fault, times = Infinity) =>
      proxy.intercept(match, () => {
        if (times-- <= 0) return undefined
        return typeof fault === 'number' ? { status: fault } : fault
      }),
    delay: (match, milliseconds) => proxy.intercept(match, () => setTimeout(milliseconds)),
    hold(match) {
      const release = new AbortController()
      const released = once(release.signal, 'abort').then(() => undefined)
      const undo = proxy.intercept(match, () => released)
      return () => {
        undo()
        release.abort()
      }
    },
    openWatches: (match = {}) => [...watches].filter(({ request }) => fits(match, request)).length,
    cutWatches: (match = {}) => endWatches(match, breakOff),
    expireWatches: (match = {}) =>
      endWatches(match, (response) =>
        response.end(`${JSON.stringify({ type: 'ERROR', object: statusOf(410) })}\n`),
      ),
    freezeWatches(match = {}) {
      const freeze = { match }
      freezes.add(freeze)
      return () => {
        freezes.delete(freeze)
        deliver()
      }
    },
    cutConnections() {
      watches.clear()
      for (const socket of sockets) socket.destroy()
    },
    async close() {
      server.close()
      server.on('secureConnection', (socket: Socket) => socket.destroy())
      proxy.cutConnections()
      agent.destroy()
      await rm(proxy.kubeconfigPath, { force: true })
    },
  }
  return proxy
}

async function read(incoming: IncomingMessage, pathPrefix: string): Promise<SeenRequest> {
  const { method = 'GET', headers, url = '' } = incoming
  const { pathname: path, searchParams: query } = new URL(url.slice(pathPrefix.length), 'https://proxy')
  const body = await text(incoming)
  const dryRun = query.has('dryRun') || (method === 'DELETE' && body.includes('"dryRun"'))
  const watch = ['true', '1'].includes(query.get('watch') ?? '')
  return { method, path, query, headers: { ...headers }, body, watch, write: method !== 'GET' && !dryRun }
}

function fits(match: Match, request: SeenRequest): boolean {
  if (typeof match === 'function') return match(request)
  const { method = request.method, path = '', watch = request.watch, write = request.write } = match
  return (
    method === request.method &&
    watch === request.watch &&
    write === request.write &&
    (typeof path === 'string' ? request.path.includes(path) : path.test(request.path))
  )
}

function forwardable(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !NOT_FORWARDED.test(name)))
}

function statusOf(code: number): object {
  const message = `the test proxy answered ${code}`
  return { apiVersion: 'v1', kind: 'Status', status: 'Failure', code, reason: REASONS[code], message }
}

function reply(response: ServerResponse, { status, headers, body = statusOf(status) }: Reply): void {
  const isText = typeof body === 'string'
  response.writeHead(status, { 'content-type': isText ? 'text/plain' : 'application/json', ...headers })
  response.end(isText ? body : JSON.stringify(body))
}

function breakOff(response: ServerResponse): void {
  response.destroy(new Error('broken off by the test proxy'))
}

async function writeKubeconfig({ server, ca = '', user }: ClusterConfig): Promise<string> {
  const path = join(scratchFolder(), `proxy-${randomBytes(4).toString('hex')}.kubeconfig`)
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'proxy',
    contexts: [{ name: 'proxy', context: { cluster: 'proxy', user: 'proxy' } }],
    clusters: [{ name: 'proxy', cluster: { server, 'certificate-authority-data': btoa(ca) } }],
    users: [{ name: 'proxy', user }],
  }
  await writeFile(path, JSON.stringify(kubeconfig), { mode: 0o600 })
  return path
}
