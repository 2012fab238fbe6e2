// A Helm repository on loopback, packed and indexed by the real Helm.
import { createHash } from 'node:crypto'
import { copyFile, readFile, writeFile } from 'node:fs/promises'
import { basename, join } from 'node:path'
import {
  basic,
  type Content,
  emptyFolder,
  type Handler,
  type Login,
  packChart,
  runHelm,
  startWebServer,
  type Tls,
  type WebServer,
} from './web-server.ts'

export interface HelmRepositoryOptions {
  /** Read at each request, so a test can change the password. */
  auth?: Login
  tls?: Tls
  /** Sees each request first. May answer it, or hold it by not resolving yet. */
  intercept?: Handler
}

export interface HelmRepository extends WebServer {
  url: string
  /** What is served under `url`. */
  dir: string
  /** Every request; indexes sent; other files sent. */
  counts: { requests: number; indexes: number; downloads: number }
  /** Takes the files of a chart, with Chart.yaml at their top. */
  addChart(content: Content): Promise<void>
}

export async function startHelmRepository(options: HelmRepositoryOptions = {}): Promise<HelmRepository> {
  const dir = await emptyFolder()
  await writeFile(join(dir, 'index.yaml'), 'apiVersion: v1\nentries: {}\n')
  const counts = { requests: 0, indexes: 0, downloads: 0 }
  let indexing: Promise<unknown> = Promise.resolve()

  const server = await startWebServer(async (request, response) => {
    counts.requests++
    await options.intercept?.(request, response)
    if (response.headersSent) return
    if (options.auth && request.headers.authorization !== basic(options.auth)) {
      return response.writeHead(401, { 'WWW-Authenticate': 'Basic realm="charts"' }).end()
    }
    const name = /^\/charts\/([^/?]+)(?:\?|$)/.exec(request.url ?? '')?.[1]
    const content = name && (await readFile(join(dir, decodeURIComponent(name))).catch(() => undefined))
    if (!content) return response.writeHead(404).end()
    const etag = `"${createHash('sha1').update(content).digest('hex')}"`
    if (request.headers['if-none-match'] === etag) return response.writeHead(304).end()
    counts[name === 'index.yaml' ? 'indexes' : 'downloads']++
    return response.writeHead(200, { etag }).end(content)
  }, options.tls)

  return {
    ...server,
    url: `${server.origin}/charts`,
    dir,
    counts,
    async addChart(content) {
      const archive = await packChart(content)
      // In turn, so that Helm never indexes half a file.
      indexing = indexing.then(async () => {
        await copyFile(archive, join(dir, basename(archive)))
        await runHelm('repo', 'index', dir)
      })
      await indexing
    },
  }
}
