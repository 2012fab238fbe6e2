import { expect, test } from 'vitest'
import { hostOf, normalizeGitUrl, redactUrl } from './url.ts'

test.each([
  [' https://Example.com/Org/Repo.git\n', 'https://example.com/org/repo'],
  ['git@example.com:Org/Repo.git', 'git@example.com/org/repo'],
  ['ssh://git@example.com/org/repo', 'git@example.com/org/repo'],
  ['ssh://git@example.com:2222/repo.git', 'git@example.com:2222/repo'],
  ['https://me@example.com:8443/*', 'https://me@example.com:8443/*'],
  ['*', '*'],
])('%j is compared as %s', (url, expected) => {
  expect(normalizeGitUrl(url)).toBe(expected)
})

test.each([
  ['https://me:p@ss@Example.com:8443/a@b', 'example.com'],
  ['git@example.com:org/repo', 'example.com'],
  ['ssh://git@[::1]:22/repo', '::1'],
  ['git@[::1]:repo', '::1'],
  ['file:///srv/repo', ''],
])('the host of %s is %j', (url, expected) => {
  expect(hostOf(url)).toBe(expected)
})

test.each([
  ['https://me:secret@example.com/a@b', 'https://example.com/a@b'],
  ['https://secret@example.com/repo', 'https://example.com/repo'],
  ['https://me:s@ecret@example.com:8443/repo', 'https://example.com:8443/repo'],
  ['https://me:sec/ret@example.com/repo', 'https://example.com/repo'],
  ['https://example.com/repo?token=secret', 'https://example.com/repo'],
  ['ssh://git:secret@example.com/repo', 'ssh://git@example.com/repo'],
  ['me:secret@example.com/repo', 'example.com/repo'],
  ['git@example.com:org/repo.git', 'git@example.com:org/repo.git'],
  ['file:///srv/a@b', 'file:///srv/a@b'],
])('S6: %s is shown as %s', (url, expected) => {
  expect(redactUrl(url)).toBe(expected)
})
