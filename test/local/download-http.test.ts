import { once } from 'node:events'
import { createServer } from 'node:http'
import { type AddressInfo, connect } from 'node:net'
import { gzipSync } from 'node:zlib'
import { describe, expect, onTestFinished, test } from 'vitest'
import { DOWNLOAD } from '../../src/delivery/source.ts'
import { file, forThisTest, LOGIN, oci, openDownloads, sha256 } from '../support/downloads.ts'
import { type RegistryOptions, startRegistry } from '../support/registry.ts'
import { filesUnder, textOf } from '../support/sources.ts'
import { eventually } from '../support/wait.ts'
import { basic, type Handler, startWebServer, type Tls } from '../support/web-server.ts'

function serve(handle: Handler, tls?: Tls) {
  return forThisTest(startWebServer(handle, tls))
}

function redirectTo(location: string, tls?: Tls) {
  return serve((_, response) => response.writeHead(302, { location }).end(), tls)
}

/** A registry that holds `app:1.0.0`. Its options may be changed later. */
async function registryWithApp(options: RegistryOptions) {
  const registry = await forThisTest(startRegistry(options))
  const digest = await registry.pushArtifact('app:1.0.0', { a: 'true' })
  return { registry, digest, source: oci(registry, 'app', '1.0.0') }
}

describe('a file', () => {
  test('is named by its digest, and keeps its tree until it changes', async () => {
    let text = 'one'
    const { origin } = await serve((_, response) =>
      response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(text)),
    )
    const { get, cacheDir } = openDownloads()
    const first = await get(file(origin))
    expect([first.revision, first.tree.list('')]).toEqual([sha256('one'), [DOWNLOAD]])
    expect((await get(file(origin))).tree).toBe(first.tree)
    expect(await filesUnder(cacheDir)).toHaveLength(1)
    text = 'two'
    expect((await get(file(origin), {}, 0)).tree).toBe(first.tree)
    expect(await textOf(await get(file(origin)), DOWNLOAD)).toBe('two')
    expect(await textOf(first, DOWNLOAD)).toBe('one')
  })

  test.each(['file:///values.yaml', 'values.yaml', 'oci://registry.invalid/a', 'https://'])(
    'is not fetched from %s',
    async (url) => {
      expect(await openDownloads().refusal(file(url))).toContain('is not a valid URL')
    },
  )
})

describe('a request', () => {
  test.each([
    [429, 'limiting the rate of requests (429). It asks to wait 30 s.'],
    [503, 'has a fault of its own (503). It asks to wait 30 s.'],
    [204, 'unexpected answer (204)'],
    [304, 'unexpected answer (304)'],
  ])('that is answered %i is an error, not an empty result', async (status, message) => {
    const server = await serve((_, response) => response.writeHead(status, { 'retry-after': '30' }).end())
    const { refusal } = openDownloads()
    expect(await refusal(file(server.origin))).toContain(message)
    expect(await refusal(oci(server, 'app', '^1'))).toContain(message)
  })

  test('that is cut short, never ends or finds nobody is an error', async () => {
    const cut = await serve((_, response) => response.write('half', () => response.destroy()))
    const slow = await serve((_, response) => response.write('half'))
    const { refusal } = openDownloads()
    expect(await refusal(file(cut.origin))).toContain('closed the connection')
    expect(await openDownloads({ limits: { fetchMs: 100 } }).refusal(file(slow.origin))).toContain(
      'took more than 0.1 s',
    )
    await cut.close()
    expect(await refusal(file(cut.origin))).toContain('refused the connection')
  })

  test('ends when Lading does, and leaves nothing behind', async () => {
    const { origin } = await serve((_, response) => response.write('half'))
    const { sources, refusal, cacheDir } = openDownloads()
    const refused = refusal(file(origin))
    await eventually(async () => expect(await filesUnder(cacheDir)).toHaveLength(1))
    await sources.close()
    expect(await refused).toContain('shutting down')
    expect(await filesUnder(cacheDir)).toEqual([])
  })

  test('trusts the given authority, and lends no connection to those without the client certificate', async () => {
    const { origin, ca, client } = await serve((_, response) => response.end('ok'), {
      clientCertificate: true,
    })
    const identity = { clientCert: client?.cert, clientKey: client?.key }
    const { get, refusal } = openDownloads()
    expect((await get(file(origin), { ca, ...identity })).revision).toBe(sha256('ok'))
    expect((await get(file(origin), { insecure: true, ...identity })).revision).toBe(sha256('ok'))
    expect(await refusal(file(origin), identity)).toContain('is not trusted')
    expect(await refusal(file(origin), { ca })).toMatch(/wants a client certificate|closed the connection/)
    expect(await refusal(file(origin), { ca, ...identity, clientKey: 'junk' })).toContain('cannot be used')
  })

  test("goes through the proxy, unless it is an exception, and does not show the proxy's password", async () => {
    const secure = await serve((_, response) => response.end('secure'), true)
    const plain = await serve((_, response) => response.end('direct'))
    const tunnels: unknown[] = []
    const server = createServer((_, response) => response.end('proxied')).on(
      'connect',
      ({ url, headers }, socket) => {
        if (headers['proxy-authorization'] !== basic(LOGIN)) return void socket.end('HTTP/1.1 407 No\r\n\r\n')
        tunnels.push(url)
        const onward = connect(Number(new URL(secure.origin).port), '127.0.0.1')
        socket.write('HTTP/1.1 200 OK\r\n\r\n')
        socket
          .on('error', () => {})
          .pipe(onward)
          .on('error', () => {})
          .pipe(socket)
      },
    )
    await once(server.listen(0, '127.0.0.1'), 'listening')
    onTestFinished(() => void server.close())
    const proxy = `http://deploy:${encodeURIComponent(LOGIN.password)}@127.0.0.1:${(server.address() as AddressInfo).port}`

    const { get, refusal } = openDownloads()
    expect((await get(file(secure.origin), { proxy, ca: secure.ca })).revision).toBe(sha256('secure'))
    expect(tunnels).toEqual([secure.host])
    expect((await get(file(plain.origin), { proxy })).revision).toBe(sha256('proxied'))
    expect((await get(file(plain.origin), { proxy, noProxy: '127.0.0.0/8' })).revision).toBe(sha256('direct'))
    expect(await refusal(file(secure.origin), { proxy: proxy.replace('deploy', 'other') })).toContain(
      'the proxy refused',
    )
    expect(await refusal(file(secure.origin), { proxy: `http://deploy:${LOGIN.password}@` })).not.toContain(
      'horse',
    )
  })

  test('S22: a login follows a redirect within its origin, and not once it has left', async () => {
    const seen: unknown[] = []
    const routes: Record<string, string> = { '/start': '/moved' }
    const handle: Handler = ({ url = '', headers }, response) => {
      seen.push([url, headers.authorization])
      return routes[url] ? response.writeHead(307, { location: routes[url] }).end() : response.end()
    }
    const [home, other] = [await serve(handle), await serve(handle)]
    Object.assign(routes, { '/moved': `${other.origin}/away`, '/away': `${home.origin}/back` })
    await openDownloads().get(file(`${home.origin}/start`), LOGIN)
    expect(seen).toEqual([
      ['/start', basic(LOGIN)],
      ['/moved', basic(LOGIN)],
      ['/away', undefined],
      ['/back', undefined],
    ])
  })

  test('S22: a client certificate stays with its origin', async () => {
    const other = await serve((_, response) => response.end(), { clientCertificate: true })
    const home = await redirectTo(other.origin, true)
    const credentials = { insecure: true, clientCert: other.client?.cert, clientKey: other.client?.key }
    const { get, refusal } = openDownloads()
    expect((await get(file(other.origin), credentials)).revision).toBe(sha256(''))
    expect(await refusal(file(home.origin), credentials)).toContain(other.host)
  })

  test('S22: no redirect leads from HTTPS to HTTP, to a file, or on for ever', async () => {
    const plain = await redirectTo('/again')
    const secure = await redirectTo(plain.origin, true)
    const { refusal } = openDownloads()
    expect(await refusal(file(secure.origin), { ca: secure.ca })).toContain('less secure')
    expect(await refusal(file((await redirectTo('file:///values.yaml')).origin))).toContain('less secure')
    expect(await refusal(file(plain.origin))).toContain('redirects too often')
  })

  test('S6: what a server echoes of the credentials and the query is not shown', async () => {
    const { origin } = await serve(({ url, headers }, response) =>
      response.writeHead(403).end(`Denied: ${headers.authorization} ${LOGIN.password} ${url}`),
    )
    const message = await openDownloads().refusal(file(`${origin}/a?signature=0123456789abcdef`), LOGIN)
    expect(message).toMatch(
      /^Cannot fetch http:[/\d.:]+\/a: .* The server said: Denied: Basic \*\*\* \*\*\* \/a\*\*\*$/,
    )
  })
})

describe('a registry', () => {
  test('gives one token for many requests, and another when it no longer takes the first', async () => {
    const { registry, source, digest } = await registryWithApp({ auth: 'anonymous', tls: true })
    const { get, refusal } = openDownloads()
    await get(source, { ca: registry.ca })
    await get(source, { ca: registry.ca })
    expect(registry.counts.tokens).toBe(1)
    registry.revokeTokens()
    expect((await get(source, { ca: registry.ca })).revision).toBe(digest)
    expect(registry.counts.tokens).toBe(2)
    // An untrusted certificate is no reason to try plain HTTP.
    expect(await refusal(source)).toContain('is not trusted')
  })

  test('S6: its errors are explained, without the token', async () => {
    const { source } = await registryWithApp({
      auth: LOGIN,
      intercept: ({ headers: { authorization } }, response) =>
        authorization?.startsWith('Bearer') &&
        response
          .writeHead(403)
          .end(JSON.stringify({ errors: [{ code: 'DENIED', message: `not for ${authorization}` }] })),
    })
    expect(await openDownloads().refusal(source, LOGIN)).toContain(
      'The server said: DENIED: not for Bearer ***',
    )
  })

  test('that fails on a later page of tags gives an error, not a lower version', async () => {
    const { registry, source } = await registryWithApp({
      pageSize: 1,
      intercept: ({ url }, response) => url?.includes('cursor') && response.writeHead(502).end(),
    })
    await registry.pushArtifact('app:1.1.0', { a: 'newer' })
    expect(await openDownloads().refusal({ ...source, revision: '^1' })).toContain('(502)')
  })

  test('that cuts its tags short without a link is asked for the rest', async () => {
    const tags = Array.from({ length: 1000 }, (_, patch) => `0.0.${patch}`)
    const { source, digest } = await registryWithApp({
      intercept: ({ url }, response) => url?.endsWith('n=1000') && response.end(JSON.stringify({ tags })),
    })
    expect((await openDownloads().get({ ...source, revision: '*' })).revision).toBe(digest)
  })

  test('S22: a layer is fetched from where it is redirected to, without the token', async () => {
    const options: RegistryOptions = { auth: LOGIN }
    const { registry, source } = await registryWithApp(options)
    const seen: unknown[] = []
    const storage = await serve(({ url, headers }, response) => {
      seen.push(headers.authorization)
      response.writeHead(307, { location: `http://${registry.backend}${url}` }).end()
    })
    options.intercept = ({ url }, response) =>
      url?.includes('/blobs/') && response.writeHead(307, { location: storage.origin + url }).end()
    expect(await textOf(await openDownloads().get(source, LOGIN), 'a')).toBe('true')
    expect(seen).toEqual([undefined])
  })

  test('S22: the login goes to no token service that a stranger names, or that is reached in the clear', async () => {
    const seen: unknown[] = []
    const service = await serve(({ headers }, response) => {
      seen.push(headers.authorization)
      response.end('{}')
    })
    const challenge: Handler = (_, response) =>
      response.writeHead(401, { 'www-authenticate': `Bearer realm="${service.origin}"` }).end()
    const { refusal } = openDownloads()
    const redirecting = await redirectTo((await serve(challenge)).origin)
    expect(await refusal(oci(redirecting, 'app', '1'), LOGIN)).toContain('They are only sent to')
    const secure = await serve(challenge, true)
    expect(await refusal(oci(secure, 'app', '1'), { ...LOGIN, ca: secure.ca })).toContain('no token service')
    expect(seen).toEqual([])

    expect(await refusal(oci(await serve(challenge), 'app', '1'), LOGIN)).toContain('holds no token')
    expect(seen).toEqual([basic(LOGIN)])
  })

  test('S23: a manifest or layer that differs from its digest is refused, and not remembered', async () => {
    const options: RegistryOptions = {}
    const { source, digest } = await registryWithApp(options)
    const { get, refusal, cacheDir } = openDownloads()
    const forged = '{"schemaVersion":2}'
    const forge =
      (part: string, claimed: string): Handler =>
      ({ url }, response) =>
        url?.includes(part) && response.writeHead(200, { 'docker-content-digest': claimed }).end(forged)

    options.intercept = forge('/manifests/', sha256(forged))
    expect(await refusal({ ...source, revision: digest })).toContain('does not match its digest')
    options.intercept = forge('/manifests/', digest)
    expect(await refusal(source)).toContain('does not match its digest')
    options.intercept = forge('/blobs/', digest)
    expect(await refusal(source)).toMatch(/^A layer of .* does not match its digest/)
    expect(await filesUnder(cacheDir)).toEqual([])
    options.intercept = undefined
    expect(await textOf(await get(source), 'a')).toBe('true')
  })
})
