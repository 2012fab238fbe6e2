import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { Failure, messageOf } from '../delivery/failure.ts'

export interface Listening {
  url: string
  close: () => void
}

/** Answers `/healthz` while the process lives, and `/readyz` once the controller is at work. */
export async function serveProbes(
  address: { host: string; port: number },
  isReady: () => boolean,
): Promise<Listening> {
  const server = createServer(({ url = '' }, response) => {
    const [path] = url.split('?')
    const [status, text] =
      path === '/healthz' || (path === '/readyz' && isReady())
        ? [200, 'ok']
        : path === '/readyz'
          ? [503, 'starting']
          : [404, 'not found']
    response.writeHead(status, { 'content-type': 'text/plain' }).end(`${text}\n`)
  })
  await once(server.listen(address), 'listening').catch((cause: unknown) => {
    throw new Failure(`${messageOf(cause)}. Choose another address with --listen.`, { cause })
  })
  const { address: host, port } = server.address() as AddressInfo
  return {
    url: `http://${host.includes(':') ? `[${host}]` : host}:${port}`,
    close: () => server.close().closeAllConnections(),
  }
}
