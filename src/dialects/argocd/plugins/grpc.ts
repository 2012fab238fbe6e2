// gRPC over a Unix socket, for calls that send any number of messages and get one back.
import { once } from 'node:events'
import {
  connect,
  createServer,
  type IncomingHttpHeaders,
  type ServerHttp2Session,
  type ServerHttp2Stream,
} from 'node:http2'
import { createConnection } from 'node:net'
import { unescape } from 'node:querystring'
import { Readable } from 'node:stream'
import { Failure, messageOf, renderError } from '../../../delivery/failure.ts'
import { MIB, pastLimit } from '../../../render/limits.ts'
import { malformed } from './wire.ts'

export interface CallOptions {
  timeoutMs: number
  maxBytes: number
  signal?: AbortSignal
}

/** The signal aborts when the caller has gone. A Failure's message is sent to it. */
export type Method = (messages: Buffer[], signal: AbortSignal) => Promise<Buffer>

/** The other side was reached, and answered with an error. */
export class Refusal extends Error {}

const GRPC = { 'content-type': 'application/grpc' }
const STATUS = { ok: '0', unknown: '2', unimplemented: '12' }
const PREFIX_BYTES = 5

/** Rejects with a Refusal, a RenderError or the signal's reason. */
export async function call(
  socket: string,
  method: string,
  messages: Iterable<Buffer>,
  { timeoutMs, maxBytes, signal }: CallOptions,
): Promise<Buffer> {
  signal?.throwIfAborted()
  // A connection costs little here, and one for each call needs no care when the sidecar restarts.
  const session = connect('http://localhost', { createConnection: () => createConnection(socket) })
  const stream = session.request({
    ':method': 'POST',
    ':path': method,
    ...GRPC,
    te: 'trailers',
    'grpc-timeout': `${Math.ceil(timeoutMs / 1000) + 1}S`,
  })
  const body = Readable.from(messages).map(frame)
  let timer: NodeJS.Timeout | undefined
  let abort = (): void => {}

  try {
    return await new Promise<Buffer>((resolve, reject) => {
      const lost = (error: Error): void => {
        const { code } = (error.cause ?? error) as NodeJS.ErrnoException
        reject(renderError(`its sidecar does not answer (${code ?? 'closed'}). Check that container`, error))
      }
      abort = () => reject(signal?.reason)
      signal?.addEventListener('abort', abort)
      timer = setTimeout(
        () => reject(pastLimit(`its sidecar took more than ${timeoutMs / 1000} s`)),
        timeoutMs,
      )

      const chunks: Buffer[] = []
      let size = 0
      let succeeded = false
      // An error may come in the first headers, and before the upload has ended.
      const readStatus = ({ 'grpc-status': status, 'grpc-message': message }: IncomingHttpHeaders): void => {
        succeeded = status === STATUS.ok
        if (status && !succeeded) reject(new Refusal(unescape(String(message ?? `status ${String(status)}`))))
      }
      session.on('error', lost)
      stream.on('error', lost).on('response', readStatus).on('trailers', readStatus)
      stream.on('data', (chunk: Buffer) => {
        if ((size += chunk.length) <= maxBytes) chunks.push(chunk)
        else reject(pastLimit(`it printed more than ${maxBytes / MIB} MiB`))
      })
      // Without the status, what arrived may be only a part.
      stream.on('close', () => (succeeded ? resolve(Buffer.concat(chunks)) : lost(new Error('closed'))))
      body.pipe(stream)
    }).then((bytes) => {
      const [answer, ...more] = unframe(bytes)
      if (!answer || more.length > 0) throw malformed()
      return answer
    })
  } finally {
    clearTimeout(timer)
    signal?.removeEventListener('abort', abort)
    body.destroy()
    session.destroy()
  }
}

/** Gives a function that stops listening and ends the calls under way. */
export async function listen(
  socket: string,
  methods: ReadonlyMap<string, Method>,
  maxBytes: number,
): Promise<() => Promise<void>> {
  const sessions = new Set<ServerHttp2Session>()
  const server = createServer()
  server.on('session', (session) => {
    sessions.add(session.on('close', () => sessions.delete(session)))
  })
  server.on('stream', (stream, headers) => {
    void answer(stream as ServerHttp2Stream, methods.get(headers[':path'] ?? ''), maxBytes)
  })
  await once(server.listen(socket), 'listening').catch((cause: unknown) => {
    throw new Failure(`cannot listen on ${socket}: ${messageOf(cause)}`, { cause })
  })
  return async () => {
    const closed = once(server, 'close')
    server.close()
    for (const session of sessions) session.destroy()
    await closed
  }
}

async function answer(
  stream: ServerHttp2Stream,
  method: Method | undefined,
  maxBytes: number,
): Promise<void> {
  const gone = new AbortController()
  stream.on('error', () => gone.abort()).on('close', () => gone.abort())
  const isOpen = (): boolean => !stream.destroyed && !stream.closed
  const refuse = (status: string, message: string): void => {
    const headers = {
      'grpc-status': status,
      'grpc-message': encodeURIComponent(Buffer.from(message).toString()),
    }
    if (isOpen()) stream.resume().respond({ ':status': 200, ...GRPC, ...headers }, { endStream: true })
  }
  if (!method) return refuse(STATUS.unimplemented, 'this call is not supported')

  try {
    const chunks: Buffer[] = []
    let size = 0
    for await (const chunk of stream.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
      if ((size += chunk.length) > maxBytes) throw pastLimit(`the request is over ${maxBytes / MIB} MiB`)
      chunks.push(chunk)
    }
    const reply = await method(unframe(Buffer.concat(chunks.splice(0))), gone.signal)
    if (!isOpen()) return
    stream.respond({ ':status': 200, ...GRPC }, { waitForTrailers: true })
    stream.once('wantTrailers', () => stream.sendTrailers({ 'grpc-status': STATUS.ok }))
    stream.end(frame(reply))
  } catch (error) {
    refuse(
      STATUS.unknown,
      error instanceof Failure ? error.message : "an internal error: see the sidecar's log",
    )
  }
}

function frame(message: Buffer): Buffer {
  const prefix = Buffer.alloc(PREFIX_BYTES)
  prefix.writeUInt32BE(message.length, 1)
  return Buffer.concat([prefix, message])
}

function unframe(bytes: Buffer): Buffer[] {
  const messages: Buffer[] = []
  for (let at = 0; at < bytes.length;) {
    // A first byte of 1 marks a compressed message, which neither side has offered to read.
    if (at + PREFIX_BYTES > bytes.length || bytes[at] !== 0) throw malformed()
    const end = at + PREFIX_BYTES + bytes.readUInt32BE(at + 1)
    if (end > bytes.length) throw malformed()
    messages.push(bytes.subarray(at + PREFIX_BYTES, end))
    at = end
  }
  return messages
}
