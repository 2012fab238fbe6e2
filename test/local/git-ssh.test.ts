import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest'
import { scratchFolder } from '../../src/system/folders.ts'
import { onPath } from '../../src/system/tools.ts'
import { createRepo } from '../support/git.ts'
import { filesUnder, newFolder, openSources, textOf } from '../support/sources.ts'
import { createSshKey, startSshServer } from '../support/ssh-server.ts'

let server, url, good

beforeAll(async () => {
  server = await startSshServer()
  url = server.urlOf(await createRepo({ a: 'x' }))
  good = { sshPrivateKey: server.privateKey, knownHosts: server.knownHosts }
})
afterAll(() => server.close())
afterEach(() => vi.unstubAllEnvs())

test('S6: fetches with a key, and leaves it nowhere on disk', async () => {
  expect(await textOf(await openSources().get(url, { credentials: good }), 'a')).toBe('x')
  expect(await filesUnder(scratchFolder(), 'ssh-key')).toEqual([])
})

test('takes a key with Windows line ends and no final newline', async () => {
  const sshPrivateKey = server.privateKey.trim().replaceAll('\n', '\r\n')
  expect(await textOf(await openSources().get(url, { credentials: { ...good, sshPrivateKey } }), 'a')).toBe(
    'x',
  )
})

test('takes the scp form', async () => {
  // That form cannot name a port, so the real client is told of it on the side.
  const { port, pathname } = new URL(url)
  const bin = newFolder()
  await writeFile(join(bin, 'ssh'), `#!/bin/sh\nexec '${onPath('ssh')[0]}' -p ${port} "$@"\n`, {
    mode: 0o755,
  })
  vi.stubEnv('PATH', `${bin}:${process.env.PATH}`)
  const snapshot = await openSources().get(`git@127.0.0.1:${pathname.slice(1)}`, { credentials: good })
  expect(await textOf(snapshot, 'a')).toBe('x')
})

test('tells an unknown host key from a changed one, and takes either only if insecure', async () => {
  const { get, refusal } = openSources()
  const unknown = { sshPrivateKey: server.privateKey }
  const changed = {
    ...good,
    knownHosts: `${server.knownHosts.split(' ')[0]} ${(await createSshKey()).publicKey}`,
  }
  expect(await refusal(url, { credentials: unknown })).toMatch(/host key of .* is not known.*ssh-keyscan/)
  expect(await refusal(url, { credentials: changed })).toMatch(
    /host key of .* has changed: it now presents SHA256:/,
  )
  expect(await textOf(await get(url, { credentials: { ...changed, insecure: true } }), 'a')).toBe('x')
})

test('S3: says what is wrong with a key, whatever another caller has fetched', async () => {
  const { get, refusal } = openSources()
  const { revision } = await get(url, { credentials: good })
  const withKey = (sshPrivateKey) =>
    refusal(url, { revision, since: 0, credentials: { ...good, sshPrivateKey } })
  expect(await withKey(undefined)).toContain('wants an SSH key, and none is set')
  expect(await withKey((await createSshKey()).privateKey)).toContain('refused the SSH key')
  expect(await withKey((await createSshKey('locked')).privateKey)).toContain('no passphrase')
  expect(await withKey(server.privateKey.slice(0, 100))).toContain('private key cannot be read')
})

test('names a missing repository and a closed port', async () => {
  const { refusal } = openSources()
  expect(await refusal(url.replace('repo-', 'absent-'), { credentials: good })).toContain(
    'no such repository',
  )
  const closed = await startSshServer()
  const gone = closed.urlOf(await createRepo())
  await closed.close()
  expect(await refusal(gone, { credentials: good })).toContain('is unreachable')
})
