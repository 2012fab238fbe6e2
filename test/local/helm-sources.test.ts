import { readFile, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest'
import { HelmIndex } from '../../src/source/download/helm-index.ts'
import { chartFiles, forThisTest, helm, LOGIN, openDownloads, sha256 } from '../support/downloads.ts'
import { type HelmRepository, startHelmRepository } from '../support/helm-repository.ts'
import { startRegistry } from '../support/registry.ts'
import { textOf } from '../support/sources.ts'
import { basic, runHelm, startWebServer, type Tls } from '../support/web-server.ts'

let repo: HelmRepository
let archive: Buffer

beforeAll(async () => {
  repo = await startHelmRepository()
  const versions = ['1.9.0', '1.10', 'v2.0.0', '3.0.0-rc.1']
  await Promise.all(versions.map((version) => repo.addChart(chartFiles('shop', version))))
  archive = await readFile(join(repo.dir, 'shop-1.9.0.tgz'))
})
afterAll(() => repo.close())

function indexOf(url: string, digest = sha256(archive).slice(7)): string {
  return `apiVersion: v1\nentries:\n  shop:\n  - version: 1.9.0\n    digest: "${digest}"\n    urls: ["${url}"]\n`
}

/** Serves one index to all, with no ETag. */
async function serveIndex(index: string, tls?: Tls) {
  const server = await forThisTest(startWebServer((_, response) => response.end(index), tls))
  return { ...server, source: helm(server.origin, 'shop', '1.9.0') }
}

test.each(['1.9.0', '1.10', '2.0.0', '^1', '1.9', '>=1.0.0-0', ''])(
  '%j picks the version that Helm picks',
  async (revision) => {
    const snapshot = await openDownloads().get(helm(repo.url, 'shop', revision))
    const judged = await runHelm('show', 'chart', 'shop', '--repo', repo.url, '--version', revision)
    expect(snapshot.revision).toBe(/^version: "?([^"\n]+)/m.exec(judged)?.[1])
    expect(await textOf(snapshot, 'templates/version.txt')).toBe(snapshot.revision)
  },
)

test('a missing chart, version or index says what exists', async () => {
  const { refusal } = openDownloads()
  expect(await refusal(helm(repo.url, 'shops', '1'))).toContain('has no chart "shops". It has shop.')
  expect(await refusal(helm(repo.url, 'shop', '4.x'))).toContain('It has 3.0.0-rc.1, v2.0.0, 1.10, 1.9.0.')
  expect(await refusal(helm(repo.origin, 'shop', '1'))).toContain('index.yaml: 127.0.0.1')
  expect(await refusal((await serveIndex('<html>Sign in</html>')).source)).toContain('is not the index')
})

test('an index is parsed once while it is unchanged, with or without an ETag', async () => {
  const parse = vi.spyOn(HelmIndex, 'parse')
  onTestFinished(() => parse.mockRestore())
  const { get } = openDownloads()
  const before = { ...repo.counts }
  for (const source of [
    helm(repo.url, 'shop', '^1'),
    (await serveIndex(indexOf(`${repo.url}/shop-1.9.0.tgz`))).source,
  ]) {
    const snapshots = [...(await Promise.all([get(source), get(source)])), await get(source)]
    expect(new Set(snapshots.map(({ tree }) => tree)).size).toBe(1)
  }
  expect(parse).toHaveBeenCalledTimes(2)
  expect(repo.counts).toMatchObject({ indexes: before.indexes + 1, downloads: before.downloads + 2 })
})

test('a range follows a new version, and a chart without a digest follows its file', async () => {
  const own = await forThisTest(startHelmRepository())
  const { get } = openDownloads()
  const source = helm(own.url, 'shop', '1.*')
  await own.addChart(chartFiles('shop', '1.0.0'))
  expect((await get(source)).revision).toBe('1.0.0')
  await own.addChart(chartFiles('shop', '1.1.0'))
  expect((await get(source)).revision).toBe('1.1.0')

  await writeFile(join(own.dir, 'index.yaml'), indexOf('shop-1.0.0.tgz', ''))
  expect(await textOf(await get(source), 'templates/version.txt')).toBe('1.0.0')
  await writeFile(join(own.dir, 'shop-1.0.0.tgz'), archive)
  expect(await textOf(await get(source), 'templates/version.txt')).toBe('1.9.0')
})

test("a relative URL keeps the repository's query, and only the index is decompressed on the way", async () => {
  const asked: unknown[] = []
  const server = await forThisTest(
    startWebServer(({ url }, response) => {
      asked.push(url)
      response.writeHead(200, { 'content-encoding': 'gzip' })
      response.end(url?.includes('index') ? gzipSync(indexOf('../files/shop.tgz')) : archive)
    }),
  )
  await openDownloads().get(helm(`${server.origin}/a/b/?sig=1`, 'shop', '1.9.0'))
  expect(asked).toEqual(['/a/b/index.yaml?sig=1', '/a/files/shop.tgz?sig=1'])
})

test('an index may point into a registry, but not at a file', async () => {
  const registry = await forThisTest(startRegistry())
  const digest = await registry.pushChart('charts', chartFiles('shop', '1.9.0'))
  const url = `oci://${registry.host}/charts/shop:1.9.0`
  const { get, refusal } = openDownloads()
  expect((await get((await serveIndex(indexOf(url, digest))).source)).tree.list('')).toContain('Chart.yaml')
  expect(await refusal((await serveIndex(indexOf(url, sha256('')))).source)).toContain(
    'does not match its digest',
  )
  expect(await refusal((await serveIndex(indexOf(`file://${repo.dir}/shop-1.9.0.tgz`))).source)).toContain(
    'not HTTP',
  )
})

test('S23: a chart that differs from the digest in the index is refused', async () => {
  const { source } = await serveIndex(indexOf(`${repo.url}/shop-1.10.tgz`))
  expect(await openDownloads().refusal(source)).toContain(
    `does not match its digest: expected ${sha256(archive)}`,
  )
})

test('S22: the login goes to the host that an index names only with passCredentials, and never in the clear', async () => {
  const seen: unknown[] = []
  const other = await forThisTest(
    startWebServer(({ headers }, response) => {
      seen.push(headers.authorization)
      response.end(archive)
    }),
  )
  const url = `${other.origin}/shop.tgz`
  const [plain, secure] = [await serveIndex(indexOf(url)), await serveIndex(indexOf(url), true)]
  const { get, refusal } = openDownloads()
  await get(plain.source, LOGIN)
  await get({ ...plain.source, passCredentials: true }, LOGIN)
  await get({ ...secure.source, passCredentials: true }, { ...LOGIN, ca: secure.ca })
  expect(seen).toEqual([undefined, basic(LOGIN), undefined])

  const unchecked = await serveIndex(indexOf(url, ''), true)
  expect(await refusal(unchecked.source, { ca: unchecked.ca })).toContain('a plain HTTP URL and no digest')
})

test('S3: naming the URL and digest of a cached chart grants nothing, and neither does an open index', async () => {
  let allowed = basic(LOGIN)
  const server = await forThisTest(
    startWebServer(({ url, headers }, response) => {
      if (url === '/index.yaml') return response.end(indexOf('shop.tgz'))
      return headers.authorization === allowed ? response.end(archive) : response.writeHead(401).end()
    }),
  )
  const source = helm(server.origin, 'shop', '1.9.0')
  const { get, refusal } = openDownloads()
  expect((await get(source, LOGIN)).tree).toBe((await get(source, LOGIN)).tree)

  expect(await refusal(source, {}, 0)).toContain('wants credentials')
  const claim = await serveIndex(indexOf(`${server.origin}/shop.tgz`))
  expect(await refusal(claim.source, {}, 0)).toContain('wants credentials')
  allowed = 'nobody'
  expect(await refusal(source, LOGIN)).toContain('refused the credentials')
})

test('a repository with a login takes it from the keyring or the URL', async () => {
  const own = await forThisTest(startHelmRepository({ auth: LOGIN }))
  await own.addChart(chartFiles('shop', '1.0.0'))
  const { get, refusal } = openDownloads()
  const inUrl = own.url.replace('//', `//deploy:${encodeURIComponent(LOGIN.password)}@`)
  expect((await get(helm(own.url, 'shop', ''), { ...LOGIN, password: `${LOGIN.password}\n` })).revision).toBe(
    '1.0.0',
  )
  expect((await get(helm(inUrl, 'shop', ''))).revision).toBe('1.0.0')
  expect(await refusal(helm(inUrl, 'none', ''))).toContain(`${own.url} has no chart`)
})
