import { execFile } from 'node:child_process'
import { generateKeyPairSync, verify } from 'node:crypto'
import { readFile, writeFile } from 'node:fs/promises'
import { request as send } from 'node:http'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { list } from 'tar'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { filesIn, pathsIn, useFetching } from '../support/flux-sources.ts'
import { fluxObject } from '../support/flux.ts'
import { createRepo, GIT_ENV } from '../support/git.ts'
import { fluxPath } from '../support/judges.ts'
import { secret } from '../support/objects.ts'
import { newFolder, serve } from '../support/sources.ts'
import { createSshKey, startSshServer } from '../support/ssh-server.ts'
import { basic, folderWith, runClean, startWebServer } from '../support/web-server.ts'

const { fetch, refusal } = useFetching()
const git = (url, spec = {}, name = 'repo') =>
  fluxObject('GitRepository', name, { url, ref: { branch: 'main' }, ...spec })
const LOGIN = { username: 'reader', password: 'open-sesame-123' }
const secretRef = { name: 'access' }
const exec = async (program, args, options = {}) =>
  (await promisify(execFile)(program, args, { env: GIT_ENV, ...options })).stdout

describe('revisions', () => {
  test("are chosen in Flux's order and written in its form", async () => {
    const repo = await createRepo({ a: '1' })
    const first = await repo.head()
    for (const tag of ['v1.2.0', '9', 'same']) await repo.tag(tag, 'annotated')
    const second = await repo.commit({ a: '2' })
    await repo.tag('v1.2.5')
    for (const branch of ['same', 'team/next']) await repo.git('branch', branch)

    for (const [ref, revision] of [
      [{ branch: 'team/next' }, `team/next@sha1:${second}`],
      [{ branch: 'same' }, `same@sha1:${second}`],
      [{ tag: 'same', branch: 'main' }, `same@sha1:${first}`],
      [{ semver: '>=1.0.0', tag: 'same' }, `v1.2.5@sha1:${second}`],
      [{ semver: '1.2' }, `v1.2.5@sha1:${second}`],
      [{ semver: '1.2.0' }, `v1.2.0@sha1:${first}`],
      [{ name: 'refs/heads/main', semver: '1.2.0' }, `refs/heads/main@sha1:${second}`],
      [{ commit: first, name: 'refs/heads/main' }, `sha1:${first}`],
      [{ commit: first, branch: 'main' }, `main@sha1:${first}`],
    ])
      expect((await fetch(git(repo.url, { ref }))).source.revision).toBe(revision)
    expect(await refusal(git(repo.url, { ref: undefined }))).toMatch(/^GitOperationFailed: .*master.*"main"/)
    expect(await refusal(git(repo.url, { ref: { semver: 'newest' } }))).toContain('is not a range')
    expect(await refusal(git('git@example.test:a/b.git'))).toMatch(/^URLInvalid/)
  })

  test('the digest changes with the content, and not with an ignored file', async () => {
    const repo = await createRepo({ 'a.yaml': '1', 'logo.png': '1' })
    const digest = async () => (await fetch(git(repo.url))).source.digest
    const before = await digest()
    await repo.commit({ 'logo.png': '2' })
    expect(await digest()).toBe(before)
    await repo.commit({ 'a.yaml': '2' })
    expect(await digest()).not.toBe(before)
  })
})

describe('content', () => {
  const PATHS =
    `a.yaml logo.png README.md .sops.yaml .gitignore .github/ci.yaml deploy/a.yaml deploy/prod/a.yaml
    deploy/prod/notes.md deploy/dev/a.yaml docs/deploy/a.yaml docs/x/y/z.txt build {b}.yaml`.split(/\s+/)
  const FILES = Object.fromEntries(PATHS.map((path) => [path, 'x']))

  test.each([
    '/*\n!/deploy/prod',
    '*.md\n!deploy/prod/notes.md',
    'deploy/\nbuild/',
    '/deploy/*/a.yaml\n# a.yaml',
    '**/deploy/**\n!*.md',
    'docs/**/z.txt\n[^a]*.yaml',
    '{b}.yaml\nd?v  \n/docs/x**',
  ])('the rules %j leave what the real flux leaves', async (ignore) => {
    const output = join(newFolder(), 'built.tgz')
    const rules = ['.git/', '.gitignore', ...ignore.split('\n')].filter((line) => !line.startsWith('#'))
    const args = ['--path', await folderWith(FILES), '--output', output, '--ignore-paths', rules.join(',')]
    await runClean(await fluxPath(), ['build', 'artifact', ...args])
    const theirs: string[] = []
    await list({ file: output, onReadEntry: ({ type, path }) => type === 'File' && theirs.push(path) })

    const { tree } = await fetch(git((await createRepo(FILES)).url, { ignore }))
    expect(pathsIn(tree).sort()).toEqual(theirs.sort())
    expect(theirs.length).toBeLessThan(PATHS.length - 1)
  })

  test('one rule, even a nested one, turns the defaults off; spec.ignore has the last word; links go', async () => {
    const repo = await createRepo({
      'logo.png': '',
      'a/x.md': '',
      'a/y.md': '',
      'x.md': '',
      link: { symlink: 'x.md' },
    })
    expect(pathsIn((await fetch(git(repo.url))).tree)).toEqual(['a/x.md', 'a/y.md', 'x.md'])
    await repo.commit({ 'a/.sourceignore': '*.md\r\n' })
    const { tree } = await fetch(git(repo.url, { ignore: '!y.md' }))
    expect(pathsIn(tree)).toEqual(['a/.sourceignore', 'a/y.md', 'logo.png', 'x.md'])
  })

  test('sparseCheckout, include and submodules', async () => {
    const shared = await createRepo({ 'base/b.yaml': 'b', 'top.yaml': 't' })
    const repo = await createRepo({
      'apps/a.yaml': 'a',
      'other/o.yaml': 'o',
      'apps/sub': { submodule: await shared.head() },
      '.gitmodules': `[submodule "sub"]\npath = apps/sub\nurl = ${shared.url}\n`,
    })
    const other = git(shared.url, {}, 'shared')
    const repository = { name: 'shared' }
    const include = [{ repository }, { repository, fromPath: './base', toPath: '../apps/base' }]
    expect(
      await filesIn((await fetch(git(repo.url, { sparseCheckout: ['./apps'], include }), other)).tree),
    ).toEqual({
      'apps/a.yaml': 'a',
      'apps/base/b.yaml': 'b',
      'shared/base/b.yaml': 'b',
      'shared/top.yaml': 't',
    })
    expect(pathsIn((await fetch(git(repo.url, { recurseSubmodules: true }))).tree)).toContain(
      'apps/sub/top.yaml',
    )

    expect(await refusal(git(repo.url, { sparseCheckout: ['gone'] }))).toContain('names gone')
    expect(await refusal(git(repo.url, { include }))).toMatch(/^NotFound/)
    expect(await refusal(git(repo.url, { include: [{ repository, fromPath: 'gone' }] }), other)).toMatch(
      /^CopyFailure/,
    )
    const back = git(shared.url, { include: [{ repository: { name: 'repo' } }] }, 'shared')
    expect(await refusal(git(repo.url, { include }), back)).toContain('made from itself')
  })
})

describe('credentials', () => {
  test('a login or a token, with an authority and a client certificate', async () => {
    const repo = await createRepo({ a: 'x' })
    for (const auth of [LOGIN, { bearerToken: 'a-long-token' }]) {
      const server = await serve({ auth, tls: { clientCertificate: true } })
      const tls = {
        'ca.crt': server.ca,
        caFile: 'loses',
        'tls.crt': server.client.cert,
        'tls.key': server.client.key,
      }
      const source = git(server.urlOf(repo), { secretRef })
      expect(await refusal(source, secret('access', { ...auth, ...tls }))).toBe('it did not fail')
      const wrong = await refusal(
        source,
        secret('access', { ...tls, username: 'a', password: 'wrong-password' }),
      )
      expect(wrong).toContain('refused the credentials')
      expect(wrong).not.toContain('wrong-password')
      expect(await refusal(source)).toMatch(/^AuthenticationFailed: Secret.*access does not exist/)
    }
  })

  test("a submodule on another server is not sent the repository's login", async () => {
    const seen = new Set()
    const [home, away] = [
      await serve({ auth: LOGIN }),
      await serve({ intercept: ({ headers }) => seen.add(headers.authorization) }),
    ]
    const sub = await createRepo({ s: 'x' })
    const repo = await createRepo({
      sub: { submodule: await sub.head() },
      '.gitmodules': `[submodule "sub"]\npath = sub\nurl = ${away.urlOf(sub)}\n`,
    })
    await fetch(git(home.urlOf(repo), { secretRef, recurseSubmodules: true }), secret('access', LOGIN))
    expect([...seen]).toEqual([undefined])
  })

  test('a proxy with a login', async () => {
    let passedOn = 0
    const proxy = await startWebServer((request, response) => {
      if (request.headers['proxy-authorization'] !== basic({ username: 'me', password: 'p@ss' }))
        return response.writeHead(407, { 'Proxy-Authenticate': 'Basic realm="proxy"' }).end()
      passedOn++
      const passed = send(request.url, { method: request.method, headers: request.headers })
      return request
        .pipe(passed)
        .on('response', (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers)))
    })
    onTestFinished(() => proxy.close())
    const url = (await serve()).urlOf(await createRepo({ a: 'x' }))
    const settings = secret('proxy', { address: proxy.origin, username: 'me', password: 'p@ss' })
    await fetch(git(url, { proxySecretRef: { name: 'proxy' } }), settings)
    expect(passedOn).toBeGreaterThan(0)
  })

  test('an SSH key, whose passphrase is the password', async () => {
    const server = await startSshServer()
    onTestFinished(() => server.close())
    const file = join(newFolder(), 'key')
    await writeFile(file, server.privateKey, { mode: 0o600 })
    await exec('ssh-keygen', ['-p', '-a', '1', '-N', 'two words', '-f', file])
    const source = git(server.urlOf(await createRepo({ a: 'x' })), { secretRef })
    const keys = { identity: await readFile(file, 'utf8'), known_hosts: server.knownHosts }

    expect(await refusal(source, secret('access', { ...keys, identity: server.privateKey }))).toBe(
      'it did not fail',
    )
    expect(await refusal(source, secret('access', { ...keys, password: 'two words' }))).toBe(
      'it did not fail',
    )
    expect(await refusal(source, secret('access', { ...keys, password: 'another' }))).toContain('passphrase')
    expect(await refusal(source, secret('access', { identity: keys.identity }))).toContain('known_hosts')
  })

  test('a GitHub App, by its owner, with one token for many polls', async () => {
    const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 })
    const asked: string[] = []
    const api = await startWebServer(({ method, url, headers }, response) => {
      const [head, claims, signature] = headers.authorization.replace('Bearer ', '').split('.')
      const isSigned = verify(
        'sha256',
        Buffer.from(`${head}.${claims}`),
        publicKey,
        Buffer.from(signature, 'base64url'),
      )
      if (!isSigned || JSON.parse(Buffer.from(claims, 'base64url').toString()).iss !== '12')
        return response.writeHead(401).end()
      asked.push(`${method} ${url.replace(/\?.*/, '')}`)
      return method === 'POST'
        ? response.writeHead(201).end('{"token":"installation-token"}')
        : response.end('[{"id":1,"account":{"login":"other"}},{"id":7,"account":{"login":"Acme"}}]')
    })
    onTestFinished(() => api.close())
    const server = await serve({ auth: { username: 'x-access-token', password: 'installation-token' } })
    const url = server.urlOf(await createRepo({ a: 'x' }))
    const app = secret('access', {
      githubAppID: '12',
      githubAppInstallationOwner: 'acme',
      githubAppPrivateKey: privateKey.export({ type: 'pkcs1', format: 'pem' }),
      githubAppBaseURL: api.origin,
    })
    for (const _ of [1, 2]) await fetch(git(url, { secretRef, provider: 'github' }), app)
    expect(asked).toEqual(['GET /app/installations', 'POST /app/installations/7/access_tokens'])
    expect(await refusal(git(url, { secretRef }), app)).toMatch(/^InvalidProviderConfiguration/)
    expect(await refusal(git(url, { provider: 'azure' }))).toMatch(/^Unsupported: spec.provider/)
  })
})

describe('signatures', () => {
  const home = newFolder()
  const gpg = (...args) => exec('gpg', ['--homedir', home, '--batch', '--passphrase', '', ...args])
  const signers: Record<string, { config: string[]; keys: object }> = {}

  async function pgpSigner(name, ...options) {
    await gpg(
      ...options,
      '--quick-generate-key',
      name,
      'ed25519',
      'sign',
      options.length > 0 ? '1d' : 'never',
    )
    const program = join(home, name)
    await writeFile(program, `#!/bin/sh\nexec gpg --homedir '${home}' ${options.join(' ')} "$@"\n`, {
      mode: 0o755,
    })
    const keys = { [`${name}.asc`]: await gpg('--armor', '--export', name) }
    return { config: ['-c', `gpg.program=${program}`, '-c', `user.signingkey=${name}`], keys }
  }

  async function sshSigner(name) {
    const { privateKey, publicKey } = await createSshKey()
    await writeFile(join(home, name), privateKey, { mode: 0o600 })
    const keys = { [`${name}.sshpub`]: `# ${name}\n${publicKey} ${name}@example.test\n` }
    return { config: ['-c', 'gpg.format=ssh', '-c', `user.signingkey=${join(home, name)}`], keys }
  }

  beforeAll(async () => {
    for (const name of ['pgp-trusted', 'pgp-stranger']) signers[name] = await pgpSigner(name)
    for (const name of ['ssh-trusted', 'ssh-stranger']) signers[name] = await sshSigner(name)
  })
  afterAll(() => exec('gpgconf', ['--homedir', home, '--kill', 'gpg-agent']))

  describe.each(['pgp', 'ssh'])('by %s', (kind) => {
    const checked = (repo, mode, ref) => [
      git(repo.url, { ref, verify: { mode, secretRef } }),
      secret('access', { ...signers['pgp-trusted'].keys, ...signers['ssh-trusted'].keys }),
    ]
    const as = (who, repo, ...args) => repo.git(...signers[`${kind}-${who}`].config, ...args)
    const commit = (who, repo) => as(who, repo, 'commit', '--allow-empty', '-S', '-m', 'Signé\n\ngpgsig no')

    test('HEAD must be signed by a trusted key, and unaltered', async () => {
      const repo = await createRepo({ a: 'x' })
      const head = checked(repo, 'HEAD', { branch: 'main' })
      expect(await refusal(...head)).toMatch(/^InvalidCommitSignature: .* is not signed,/)
      await commit('stranger', repo)
      expect(await refusal(...head)).toContain('not signed by any of the trusted keys')
      await commit('trusted', repo)
      expect((await fetch(...head)).verified).toContain(`commit '${await repo.head()}' with key`)

      const file = join(newFolder(), 'commit')
      await writeFile(file, `${await repo.git('cat-file', 'commit', 'HEAD')}\nand more\n`)
      await repo.git('update-ref', 'HEAD', await repo.git('hash-object', '-w', '-t', 'commit', file))
      expect(await refusal(...head)).toContain('does not match its signature')
    })

    test('a tag must be signed under its own name, and with TagAndHEAD its commit too', async () => {
      const repo = await createRepo({ a: 'x' })
      // Its commit is then on disk already, without the tag.
      await fetch(git(repo.url))
      await repo.tag('light')
      await repo.tag('plain', 'unsigned')
      await as('trusted', repo, 'tag', '-s', '-m', 'One', 'v1.0.0')
      expect((await fetch(...checked(repo, 'Tag', { semver: '1.x' }))).verified).toContain(
        "tag 'v1.0.0' with key",
      )
      expect(await refusal(...checked(repo, 'TagAndHEAD', { tag: 'v1.0.0' }))).toMatch(
        /^InvalidCommitSignature/,
      )
      for (const tag of ['light', 'plain'])
        expect(await refusal(...checked(repo, 'Tag', { tag }))).toMatch(
          /^InvalidTagSignature: .* is not signed,/,
        )
      expect(await refusal(...checked(repo, 'Tag', { branch: 'main' }))).toMatch(/^InvalidVerificationMode/)

      await repo.git('update-ref', 'refs/tags/v1.9.0', 'refs/tags/v1.0.0')
      expect(await refusal(...checked(repo, 'Tag', { semver: '1.x' }))).toContain('under another name')
      await commit('trusted', repo)
      await as('trusted', repo, 'tag', '-s', '-m', 'Two', 'v2.0.0')
      expect((await fetch(...checked(repo, 'TagAndHEAD', { name: 'refs/tags/v2.0.0' }))).verified).toMatch(
        /tag .* commit /,
      )
    })
  })

  test('a revoked key is refused', async () => {
    const { config } = await pgpSigner('revoked')
    const repo = await createRepo({ a: 'x' })
    await repo.git(...config, 'commit', '--allow-empty', '-S', '-m', 'Before')
    const fingerprint = /^fpr:+(\w+)/m.exec(await gpg('--with-colons', '--list-keys', 'revoked'))[1]
    const file = join(home, 'openpgp-revocs.d', `${fingerprint}.rev`)
    await writeFile(file, (await readFile(file, 'utf8')).replace(':-----BEGIN', '-----BEGIN'))
    await gpg('--import', file)
    const keys = secret('access', { key: await gpg('--armor', '--export', 'revoked') })
    expect(await refusal(git(repo.url, { verify: { secretRef } }), keys)).toContain('has been revoked')
  })

  test('an expired key, no key and no Secret all fail closed', async () => {
    const { config, keys } = await pgpSigner('expired', '--faked-system-time', '20200101T000000!')
    const repo = await createRepo({ a: 'x' })
    await repo.git(...config, 'commit', '--allow-empty', '-S', '-m', 'Long ago')
    const source = git(repo.url, { verify: { secretRef } })
    expect(await refusal(source, secret('access', keys))).toContain('a key that has expired')
    expect(await refusal(source, secret('access', {}))).toContain('no armoured PGP public key')
    expect(await refusal(source)).toMatch(/^VerificationError/)
  })
})
