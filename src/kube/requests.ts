// One request to an API server: credentials, deadlines, and the retries that are always safe.
import type { Readable } from 'node:stream'
import pLimit from 'p-limit'
import { Failure } from '../delivery/failure.ts'
import { backoff, pause } from '../system/async.ts'
import { kubeRequests } from '../system/measures.ts'
import type { ClusterConfig, Impersonation } from './config.ts'
import { ApiError, UnreachableError } from './errors.ts'
import { Identity, impersonationHeaders, type Proof } from './identity.ts'
import { jsonIn, parseAnswer, toRequestBody } from './json.ts'
import { type HttpResponse, Transport } from './transport.ts'

export interface ApiRequest {
  method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE'
  path: string
  query?: Record<string, string | number | boolean | undefined>
  accept?: string
  body?: unknown
  contentType?: string
  /** In place of whoever the credentials impersonate. */
  impersonate?: Impersonation
  signal?: AbortSignal
}

/** Stands before every write of a process that can lose its right to write. */
export interface Fence {
  /** Before each try, and after any wait for a turn. Rejects if it may not write. */
  confirm(): Promise<void>
  /** As the request goes to its socket. Throws if it may no longer. */
  check(): void
  written(answer: unknown): void
}

export function isWrite({ method = 'GET', query }: ApiRequest): boolean {
  return method !== 'GET' && !query?.dryRun
}

export type Channel = Pick<Requests, 'config' | 'json' | 'stream' | 'close'> &
  Partial<Pick<Requests, 'isCrowded' | 'fence'>>

const MAX_IN_FLIGHT = 32
/** A little past the API server's own limit, so that its explanation arrives first. */
const TIMEOUT_MS = 65_000
const THROTTLED_TRIES = 10
const DROPPED_TRIES = 3

export class Requests {
  readonly config: ClusterConfig
  readonly fence: Fence | undefined
  readonly #identity: Identity
  readonly #transport: Transport
  readonly #inTurn = pLimit(MAX_IN_FLIGHT)
  #closed = false

  constructor(config: ClusterConfig, fence?: Fence) {
    if (!URL.canParse(config.server)) throw new Failure("The cluster's server is not a URL.")
    this.config = config
    this.fence = fence
    this.#identity = new Identity(config)
    this.#transport = new Transport(config)
  }

  /** Throws ApiError when the server refuses, and UnreachableError when it does not answer. */
  json<T>(request: ApiRequest): Promise<T> {
    // A throttled request keeps its turn while it waits, which slows the others too.
    return this.#inTurn(() => this.#send(request, (body) => readText(body).then(parseAnswer) as Promise<T>))
  }

  /** Whether a request sent now would have to wait for its turn behind others. */
  isCrowded(): boolean {
    return this.#inTurn.pendingCount > 0
  }

  /** For watches and logs: the deadline covers only the start of the answer. */
  stream(request: ApiRequest): Promise<Readable> {
    return this.#send(request, (body) => Promise.resolve(body))
  }

  close(): void {
    this.#closed = true
    this.#transport.close()
  }

  async #send<T>(request: ApiRequest, read: (body: Readable) => Promise<T>): Promise<T> {
    const fence = this.fence && isWrite(request) ? this.fence : undefined
    let renewed = false
    for (let tries = 1; ; tries++) {
      request.signal?.throwIfAborted()
      if (this.#closed) throw new UnreachableError(this.config.server, 'Lading is stopping')
      const proof = await this.#identity.proof()

      let answer: Answer<T>
      try {
        if (fence) await fence.confirm()
        answer = await this.#exchange(request, proof, read, fence)
      } catch (error) {
        request.signal?.throwIfAborted()
        if (tries < DROPPED_TRIES && isSafeToRepeat(request, error)) continue
        throw new UnreachableError(this.config.server, error)
      }
      if ('value' in answer) {
        fence?.written(answer.value)
        return answer.value
      }

      const { refusal, retryAfterMs } = answer
      if (refusal.status === 401 && !renewed && (await this.#identity.replace(proof))) {
        renewed = true
        continue
      }
      const throttled = refusal.status === 429 || (refusal.status >= 500 && retryAfterMs > 0)
      if (!throttled || tries >= THROTTLED_TRIES) throw refusal
      await pause(Math.max(retryAfterMs, backoff(tries - 1, 100, 8000)), request.signal)
    }
  }

  async #exchange<T>(
    request: ApiRequest,
    proof: Proof,
    read: (body: Readable) => Promise<T>,
    fence: Fence | undefined,
  ): Promise<Answer<T>> {
    const body = request.body === undefined ? undefined : toRequestBody(request.body)
    const headers = {
      accept: request.accept ?? 'application/json',
      'user-agent': 'lading',
      ...(body !== undefined && { 'content-type': request.contentType ?? 'application/json' }),
      ...(proof.authorization && { authorization: proof.authorization }),
      ...impersonationHeaders(request.impersonate ?? this.config.user.impersonate),
    }

    const cancel = new AbortController()
    const abort = (): void => cancel.abort()
    const release = (): void => request.signal?.removeEventListener('abort', abort)
    request.signal?.addEventListener('abort', abort)
    const timer = setTimeout(
      () => cancel.abort(new Error(`no answer within ${TIMEOUT_MS / 1000} s`)),
      TIMEOUT_MS,
    )
    const { method = 'GET', path, query } = request
    let status: number | undefined
    try {
      const sent = { method, path: pathWithQuery(request), headers, body, fence }
      const response = await this.#transport.send({ ...sent, signal: cancel.signal }, proof)
      status = response.status
      response.body.once('close', release)
      return response.status >= 200 && response.status < 300
        ? { value: await read(response.body) }
        : await refusalIn(response, this.config.server)
    } catch (error) {
      release()
      throw cancel.signal.aborted ? cancel.signal.reason : error
    } finally {
      clearTimeout(timer)
      if (status !== undefined || !request.signal?.aborted)
        kubeRequests.note({
          server: this.config.server,
          method,
          path,
          isWatch: Boolean(query?.watch),
          status,
        })
    }
  }
}

type Answer<T> = { value: T } | { refusal: ApiError; retryAfterMs: number }

async function refusalIn({ status, headers, body }: HttpResponse, server: string): Promise<Answer<never>> {
  const text = await readText(body)
  return {
    refusal: new ApiError(status, jsonIn(text) ?? text, server),
    retryAfterMs: Math.min(Number(headers['retry-after']) || 0, 60) * 1000,
  }
}

async function readText(body: Readable): Promise<string> {
  const chunks: Buffer[] = []
  for await (const chunk of body) chunks.push(chunk as Buffer)
  return Buffer.concat(chunks).toString()
}

function pathWithQuery({ path, query = {} }: ApiRequest): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== '')
  const search = new URLSearchParams(
    given.map(([key, value]): [string, string] => [key, String(value)]),
  ).toString()
  return search ? `${path}?${search}` : path
}

/** A read may be sent twice; a write only if the server is known not to have seen it. */
function isSafeToRepeat(request: ApiRequest, error: unknown): boolean {
  const said = error instanceof Error ? `${(error as NodeJS.ErrnoException).code} ${error.message}` : ''
  if (/REFUSED_STREAM|GOAWAY_SESSION|INVALID_SESSION/.test(said)) return true
  return (
    (request.method ?? 'GET') === 'GET' &&
    /ECONNRESET|EPIPE|ERR_HTTP2|PREMATURE_CLOSE|was closed|cut short/.test(said)
  )
}
