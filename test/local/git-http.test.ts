import { execFileSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { existsSync } from 'node:fs'
import { readFile, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { inspect } from 'node:util'
import { afterEach, beforeAll, describe, expect, test, vi } from 'vitest'
import { createAuthority } from '../support/certificates.ts'
import { createRepo } from '../support/git.ts'
import { filesUnder, newFolder, openSources, serve, textOf } from '../support/sources.ts'

const auth = { username: 'deploy', password: 'p@ss w/rd:$(true)"s3cr3t' }
const withLogin = (url) => url.replace('//', `//${auth.username}:${encodeURIComponent(auth.password)}@`)

let repo
beforeAll(async () => {
  repo = await createRepo({ a: 'x' })
})
afterEach(() => vi.unstubAllEnvs())

describe('credentials', () => {
  test('a password works from the keyring, with a stray newline, and in the URL', async () => {
    const url = (await serve({ auth })).urlOf(repo)
    for (const [written, credentials] of [
      [url, auth],
      [url, { ...auth, password: `${auth.password}\n` }],
      [withLogin(url), {}],
      [url.replace('//', '//someone:else@'), auth],
    ]) {
      expect(await textOf(await openSources().get(written, { credentials }), 'a')).toBe('x')
    }
  })

  test('a bearer token works, and cannot add a header', async () => {
    const credentials = { bearerToken: 'token' }
    const url = (await serve({ auth: credentials })).urlOf(repo)
    const { get, refusal } = openSources()
    expect(await textOf(await get(url, { credentials }), 'a')).toBe('x')
    expect(await refusal(url, { credentials: { bearerToken: 'token\r\nX: y' } })).toContain(
      'control character',
    )
  })

  test('S3: a URL and a commit id grant nothing that another caller fetched', async () => {
    const url = (await serve({ auth })).urlOf(repo)
    const { get, refusal } = openSources()
    const { revision } = await get(url, { credentials: auth })
    expect(await refusal(url, { revision, since: 0 })).toContain('wants credentials, and none are set')
    const credentials = { ...auth, password: 'wrong' }
    expect(await refusal(url, { revision, since: 0, credentials })).toContain('refused the credentials')
    expect(await refusal((await createRepo({})).url, { revision })).toContain('has no commit')
  })

  test('S3: credentials that were revoked no longer open a cached commit', async () => {
    const accepted = { ...auth }
    const url = (await serve({ auth: accepted })).urlOf(repo)
    const { get, refusal } = openSources()
    const { revision } = await get(url, { credentials: auth })
    accepted.password = 'rotated'
    expect(await refusal(url, { revision, credentials: auth })).toContain('refused the credentials')
  })

  test('S6: credentials are not in arguments, on disk or in the log', async () => {
    const bin = newFolder()
    const git = execFileSync('sh', ['-c', 'command -v git']).toString().trim()
    await writeFile(join(bin, 'git'), `#!/bin/sh\necho "$@" >>"$0.arguments"\nexec '${git}' "$@"\n`, {
      mode: 0o755,
    })
    vi.stubEnv('PATH', `${bin}:${process.env.PATH}`)
    const url = (await serve({ auth })).urlOf(repo)
    const { get, cacheDir, logged } = openSources()
    await textOf(await get(withLogin(url)), 'a')

    const files = [join(bin, 'git.arguments'), ...(await filesUnder(cacheDir))]
    const seen = [
      ...logged,
      ...files,
      ...(await Promise.all(files.map((file) => readFile(file, 'latin1')))),
    ].join('\n')
    expect(seen).toContain(`ls-remote -- ${url}`)
    expect(seen).toContain('fetched a commit')
    expect(seen).not.toContain('s3cr3t')
    expect(seen).not.toContain(btoa(`${auth.username}:${auth.password}`))
  })

  test.each([403, 500])(
    'S6: credentials that a server repeats with status %i are scrubbed',
    async (status) => {
      const server = await serve({
        intercept({ headers: { authorization } }, response) {
          const said = `You sent ${authorization}\n${auth.password}\n${encodeURIComponent(auth.password)}`
          response.writeHead(status, { 'Content-Type': 'text/plain' }).end(said)
        },
      })
      const error = await openSources()
        .get(withLogin(server.urlOf(repo)))
        .catch((thrown) => thrown)
      expect(error.message).toContain('You sent Basic ***')
      expect(inspect(error)).not.toContain('s3cr3t')
    },
  )
})

describe('redirects', () => {
  const moved = (location) => (request, response) =>
    request.url.startsWith('/old/') &&
    response.writeHead(301, { Location: location() + request.url.slice(4) }).end()

  test('keep the credentials on the same host', async () => {
    const server = await serve({ auth, intercept: moved(() => new URL(server.urlOf(repo)).pathname) })
    expect(await textOf(await openSources().get(`${server.origin}/old`, { credentials: auth }), 'a')).toBe(
      'x',
    )
  })

  test('S22: are followed to another host without the credentials', async () => {
    const sent = []
    const target = await serve({ intercept: (request) => sent.push(request.headers.authorization) })
    const server = await serve({ intercept: moved(() => target.urlOf(repo)) })
    expect(await textOf(await openSources().get(`${server.origin}/old`, { credentials: auth }), 'a')).toBe(
      'x',
    )
    expect(new Set(sent)).toEqual(new Set([undefined]))
  })

  test('S22: to a host that wants the credentials say which URL to use', async () => {
    const url = (await serve({ auth })).urlOf(repo)
    const server = await serve({ intercept: moved(() => url) })
    const message = await openSources().refusal(`${server.origin}/old`, { credentials: auth })
    expect(message).toContain(`redirects to ${url}, where its credentials are not sent`)
  })

  test('S20: are not followed to a local path, from HTTPS to HTTP, or for ever', async () => {
    const plain = await serve()
    let location
    const server = await serve({ tls: true, intercept: moved(() => location) })
    const { refusal } = openSources()
    for (const [target, expected] of [
      [repo.url, 'less secure scheme'],
      [plain.urlOf(repo), 'less secure scheme'],
      ['/old', 'redirects too often'],
      ['/login?next=', 'such as a sign-in form'],
    ]) {
      location = target
      expect(await refusal(`${server.origin}/old`, { credentials: { ca: server.ca } })).toContain(expected)
    }
    expect(plain.counts.requests).toBe(0)
  })
})

describe('TLS', () => {
  test('trusts the given authority, or anyone if told to', async () => {
    const server = await serve({ tls: true })
    const url = server.urlOf(repo)
    const { get, refusal } = openSources()
    expect(await refusal(url)).toContain('is not trusted')
    expect(await refusal(url, { credentials: { ca: 'not PEM' } })).toMatch(/cannot be read|is not trusted/)
    expect(await textOf(await get(url, { credentials: { ca: server.ca } }), 'a')).toBe('x')
    expect(await textOf(await get(url, { credentials: { insecure: true } }), 'a')).toBe('x')
  })

  test('trusts SSL_CERT_FILE, unless the repository has an authority of its own', async () => {
    const server = await serve({ tls: true })
    const file = join(newFolder(), 'ca.pem')
    await writeFile(file, server.ca)
    vi.stubEnv('GIT_SSL_CAINFO', undefined).stubEnv('SSL_CERT_FILE', file)
    const { get, refusal } = openSources()
    expect(await textOf(await get(server.urlOf(repo)), 'a')).toBe('x')
    const { ca } = await createAuthority()
    expect(await refusal(server.urlOf(repo), { credentials: { ca } })).toContain('is not trusted')
  })

  test('presents a client certificate', async () => {
    const server = await serve({ tls: { clientCertificate: true } })
    const { ca, client } = server
    const url = server.urlOf(repo)
    const { get, refusal } = openSources()
    expect(await refusal(url, { credentials: { ca } })).toContain('wants a client certificate')
    const credentials = { ca, clientCert: client.cert, clientKey: client.key }
    expect(await textOf(await get(url, { credentials }), 'a')).toBe('x')
    expect(await refusal(url, { credentials: { ...credentials, clientKey: 'no key' } })).toContain(
      'cannot be read',
    )
  })
})

test("uses the repository's proxy, else Lading's own, and honours their exceptions", async () => {
  // Asked for a whole URL, the Git server acts as a proxy that has the repository at hand.
  const [proxy, direct] = await Promise.all([serve(), serve()])
  const url = direct.urlOf(repo)
  proxy.urlOf(repo)
  async function route(credentials) {
    const before = proxy.counts.requests
    await openSources().get(url, { credentials })
    return proxy.counts.requests > before ? 'proxy' : 'direct'
  }
  expect(await route({ proxy: proxy.origin })).toBe('proxy')
  expect(await route({ proxy: proxy.origin, noProxy: '127.0.0.1' })).toBe('direct')
  for (const name of ['http_proxy', 'no_proxy', 'NO_PROXY']) vi.stubEnv(name, undefined)
  vi.stubEnv('HTTP_PROXY', proxy.origin)
  expect(await route({})).toBe('proxy')
  vi.stubEnv('NO_PROXY', '127.0.0.1')
  expect(await route({})).toBe('direct')
})

test('names a missing repository, a closed port and a silent host', async () => {
  const { refusal } = openSources()
  const server = await serve()
  expect(await refusal(`${server.origin}/absent.git`)).toContain('there is no such repository')
  expect(await refusal(`${repo.url}-absent`)).toContain('there is no such repository')
  await server.close()
  expect(await refusal(`${server.origin}/absent.git`)).toContain('is unreachable')
  const silent = await serve({ intercept: () => new Promise(() => {}) })
  const impatient = openSources({ limits: { listingMs: 100 } })
  expect(await impatient.refusal(silent.urlOf(repo))).toContain('did not answer in time')
})

test('stops a download at the limit while it is still arriving', async () => {
  const big = await createRepo({ big: randomBytes(3 * 2 ** 20) })
  const server = await serve({
    intercept(request, response) {
      // The end of the pack never comes.
      const end = response.end.bind(response)
      response.end = (body) =>
        body?.length > 2 ** 21 ? response.write(body.subarray(0, 2 ** 21)) : end(body)
    },
  })
  const { refusal } = openSources({ limits: { downloadBytes: 2 ** 20 } })
  expect(await refusal(server.urlOf(big))).toContain('larger than 1 MiB')
})

test("ignores the user's Git settings and .netrc", async () => {
  const home = newFolder()
  const url = (await serve({ auth: { username: 'me', password: 'mine' } })).urlOf(repo)
  await writeFile(join(home, '.netrc'), 'machine 127.0.0.1 login me password mine\n')
  await writeFile(join(home, '.gitconfig'), `[url "${repo.url}"]\ninsteadOf = ${url}\n`)
  vi.stubEnv('HOME', home).stubEnv('GIT_CONFIG_GLOBAL', join(home, '.gitconfig'))
  expect(await openSources().refusal(url)).toContain('wants credentials')
})

test('S20: options, programs and local paths are refused before Git runs', async () => {
  const marker = join(newFolder(), 'ran')
  const server = await serve()
  const { refusal } = openSources({ allowLocalRepos: false })
  expect(await refusal(repo.url)).toContain('--allow-local-repos')
  for (const url of [repo.dir, `--upload-pack=touch ${marker}`, `ext::touch ${marker}`]) {
    expect(await refusal(url)).toMatch(/^The repository URL/)
  }
  for (const revision of [`--upload-pack=touch ${marker}`, 'main\nHEAD']) {
    expect(await refusal(server.urlOf(repo), { revision })).toContain('starts with a dash or holds a control')
  }
  expect([existsSync(marker), server.counts.requests]).toEqual([false, 0])
})
