import { expect, test } from 'vitest'
import { parseGitAddress, showReference, waysToFetch } from './address.ts'

test.each([
  ['https://git.test/a/b/c//d/e?ref=v1', 'https://git.test/a/b/c', 'd/e', 'v1'],
  ['https://git.test:8443/a/b/c.git/d?version=v1&timeout=90s', 'https://git.test:8443/a/b/c.git', 'd', 'v1'],
  ['HTTPS://git.test/a/b/c/d?version=v1&ref=fix%2Fit', 'https://git.test/a/b', 'c/d', 'fix/it'],
  ['https://me@git.test/a/b/_git/c/d', 'https://me@git.test/a/b/_git/c', 'd', 'HEAD'],
  ['https://me:pass@git.test/a/b', 'https://me:pass@git.test/a/b', '', 'HEAD'],
  ['git::https://git.test/a.git', 'https://git.test/a.git', '', 'HEAD'],
  ['github.com/a/b/c?ref=v1', 'https://github.com/a/b', 'c', 'v1'],
  ['GitHub.com:a/b.github.io/c', 'https://github.com/a/b.github.io', 'c', 'HEAD'],
  ['git@github.com/a/b/c', 'git@github.com:a/b', 'c', 'HEAD'],
  ['ssh://git@github.com/a/b//c', 'git@github.com:a/b', 'c', 'HEAD'],
  ['ssh://git@github.com:a/b//c', 'git@github.com:a/b', 'c', 'HEAD'],
  ['git@git.test:a/b.git//c', 'git@git.test:a/b.git', 'c', 'HEAD'],
  ['ssh://git@git.test:2222/a/b/c', 'ssh://git@git.test:2222/a/b', 'c', 'HEAD'],
  ['file:///a/b/c//d', 'file:///a/b/c', 'd', 'HEAD'],
  ['file:///a/b/c', 'file:///a/b/c', '', 'HEAD'],
])('%s is %s', (address, url, path, revision) => {
  expect(parseGitAddress(address)).toEqual({ source: { type: 'git', url, revision, submodules: true }, path })
})

test('submodules can be left out', () => {
  expect(parseGitAddress('github.com/a/b?submodules=false')?.source.submodules).toBe(false)
})

test.each(['https://git.test/a', 'https://git.test', 'oci://git.test/a/b', 'git::a/b/c'])(
  '%s names no repository',
  (address) => expect(parseGitAddress(address)).toBeUndefined(),
)

test.each([
  ['https://raw.github.test/a/b/v1/all.yaml', 'download'],
  ['https://git.test/a/b/-/raw/v1/all.yaml?ref_type=tags', 'download'],
  ['https://git.test/a/b/c', 'download git'],
  ['https://git.test/a/b/c?ref=v1', 'git download'],
  ['https://git.test/a/b.git', 'git download'],
  ['git::https://git.test/a/b/c.yaml', 'git'],
])('%s is tried by %s', (address, ways) => expect(waysToFetch(address).join(' ')).toBe(ways))

test.each([
  'git::https://me:hunter2@git.test/a/b',
  'https://hunter2@git.test/a/b',
  'https://me:hunter2/x@git.test/a/b',
  'me:hunter2@git.test/a/b',
  'github.com/a/b?token=hunter2',
])('%s is shown without its secret', (address) => {
  expect(showReference(address)).toMatch(/^(?!.*hunter2).*\/a\/b$/)
})
