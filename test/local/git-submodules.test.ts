import { basename } from 'node:path'
import { expect, test } from 'vitest'
import { createRepo } from '../support/git.ts'
import { openSources, serve, textOf } from '../support/sources.ts'

async function parentOf(child, url: string, settings = '') {
  return createRepo({
    '.gitmodules': `[submodule "a.b"]\n\tpath = vendor/lib\n\turl = "${url}"\n${settings}`,
    'vendor/lib': { submodule: await child.head() },
    own: 'parent',
  })
}

async function threeLevels() {
  const server = await serve()
  const leaf = await createRepo({ 'dir/file': 'pinned' })
  const middle = await parentOf(leaf, server.urlOf(leaf))
  const top = await parentOf(middle, `../${basename(server.urlOf(middle))}`)
  await leaf.commit({ 'dir/file': 'later' })
  return { server, top, url: server.urlOf(top) }
}

test('nested submodules appear at their pinned commits, by absolute and relative URL', async () => {
  const { top, url } = await threeLevels()
  const { get } = openSources()
  const [snapshot, again] = await Promise.all([get(url), get(url)])
  expect(snapshot.revision).toBe(await top.head())
  expect(snapshot.tree.list('vendor/lib')).toEqual(['.gitmodules', 'own', 'vendor'])
  expect(snapshot.tree.entry('vendor/lib')).toEqual({ type: 'directory' })
  expect(await textOf(snapshot, 'vendor/lib/vendor/lib/dir/file')).toBe('pinned')
  expect(await textOf(snapshot, 'own')).toBe('parent')
  expect(again.tree).toBe(snapshot.tree)
})

test('a submodule is an empty directory when turned off, or marked so', async () => {
  const child = await createRepo({ a: 'x' })
  const { get } = openSources()
  const off = await get((await parentOf(child, child.url)).url, { submodules: false })
  const marked = await get((await parentOf(child, child.url, 'update = none\n')).url)
  for (const { tree } of [off, marked]) {
    expect([tree.entry('vendor/lib'), tree.list('vendor/lib')]).toEqual([{ type: 'directory' }, []])
  }
})

test('S3: each submodule needs credentials of its own, cached or not', async () => {
  const auth = { bearerToken: 'token' }
  const child = await createRepo({ a: 'private' })
  const childUrl = (await serve({ auth })).urlOf(child)
  const { url } = await parentOf(child, childUrl)
  const { get, refusal } = openSources()
  const snapshot = await get(url, { keyring: (asked) => (asked === childUrl ? auth : {}) })
  expect(await textOf(snapshot, 'vendor/lib/a')).toBe('private')
  const message = await refusal(url, { since: 0, keyring: (asked) => (asked === url ? auth : {}) })
  expect(message).toMatch(/^Submodule vendor\/lib: .* wants credentials/)
})

test('S20: submodule URLs are held to the same rules', async () => {
  const server = await serve()
  const child = await createRepo({ a: 'x' })
  const { refusal } = openSources({ allowLocalRepos: false })
  for (const url of [child.url, child.dir, '--upload-pack=true', 'ext::true']) {
    expect(await refusal(server.urlOf(await parentOf(child, url)))).toMatch(
      /^Submodule vendor\/lib: The repository URL/,
    )
  }
})

test('a broken .gitmodules is an error, not an empty directory', async () => {
  const child = await createRepo({ a: 'x' })
  const parent = await parentOf(child, child.url, '[broken\n')
  const { refusal } = openSources()
  expect(await refusal(parent.url)).toContain('.gitmodules has a syntax error at line 4')
  await parent.commit({ '.gitmodules': '' })
  expect(await refusal(parent.url)).toContain('vendor/lib has no URL in .gitmodules')
})

test('depth, number and files are limited over all levels', async () => {
  const { url } = await threeLevels()
  expect(await openSources({ limits: { submoduleDepth: 1 } }).refusal(url)).toContain('nested 1 deep')
  expect(await openSources({ limits: { submodules: 1 } }).refusal(url)).toContain(
    'limit for submodules is 1,',
  )
  expect(await openSources({ limits: { files: 9 } }).refusal(url)).toContain('more than 9 files')
})
