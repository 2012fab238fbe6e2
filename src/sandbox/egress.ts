// The API server's only way out. It asks for a tunnel to an address, and is answered here instead.
import { once } from 'node:events'
import http, { type IncomingMessage, type RequestListener } from 'node:http'
import https from 'node:https'
import type { Duplex } from 'node:stream'
import { createSecureContext } from 'node:tls'
import { Failure } from '../delivery/failure.ts'
import type { KeyPair } from './control-plane/authority.ts'
import { isNodeAddress } from './network.ts'

export interface Answerers {
  nodes: RequestListener
  services: RequestListener
  certificateFor: (host: string) => Promise<KeyPair>
}

/** On macOS; Linux allows four more. Node would cut a longer path short without a word. */
const LONGEST_SOCKET_PATH = 103

/** Listens on a socket, which must be in a private folder. Call the result to stop. */
export async function answerEgress(socketPath: string, answerers: Answerers): Promise<() => void> {
  if (Buffer.byteLength(socketPath) > LONGEST_SOCKET_PATH) {
    throw new Failure(
      'The folder for temporary files has too long a path for a socket. Set TMPDIR to a shorter one.',
    )
  }
  const tls: https.ServerOptions = {
    ...(await answerers.certificateFor('127.0.0.1')),
    SNICallback(host, done) {
      answerers
        .certificateFor(host)
        .then(createSecureContext)
        .then((context) => done(null, context), done)
    },
  }
  const nodes = https.createServer(tls, answerers.nodes)
  const services = https.createServer(tls, answerers.services)

  const tunnels = new Set<Duplex>()
  const server = http.createServer().on('connect', (request: IncomingMessage, socket: Duplex) => {
    tunnels.add(socket)
    socket.on('error', () => {}).once('close', () => tunnels.delete(socket))
    socket.write('HTTP/1.1 200 OK\r\n\r\n')
    const answerer = isNodeAddress(request.url ?? '') ? nodes : services
    answerer.emit('connection', socket)
  })
  await once(server.listen(socketPath), 'listening')

  return () => {
    server.close()
    for (const socket of tunnels) socket.destroy()
  }
}
