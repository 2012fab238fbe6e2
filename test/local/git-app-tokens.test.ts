import { rmSync } from 'node:fs'
import { expect, test, vi } from 'vitest'
import { GithubApps } from '../../src/source/git/github-app.ts'
import { createRepo } from '../support/git.ts'
import { newFolder, openSources, serve } from '../support/sources.ts'

test("a GitHub App's next token keeps the copy of a repository, and serves the trees that are still held", async () => {
  const auth = { username: 'x-access-token', password: 'first' }
  vi.spyOn(GithubApps.prototype, 'loggedIn').mockImplementation(async () => ({ ...auth }))
  const server = await serve({ auth })
  const url = server.urlOf(await createRepo({ a: 'x' }))
  const cacheDir = newFolder()
  const { get } = openSources({ cacheDir })
  const credentials = { githubApp: { id: '1', privateKey: 'key', apiUrl: server.origin } }
  const { tree } = await get(url, { credentials })

  auth.password = 'second'
  await get(url, { credentials })
  expect(server.counts.fetches).toBe(1)
  auth.password = 'third'
  rmSync(cacheDir, { recursive: true })
  expect(String(await tree.read('a'))).toBe('x')
})
