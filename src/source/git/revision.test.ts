import { expect, test } from 'vitest'
import { Refs } from './refs.ts'
import { resolveRevision } from './revision.ts'

const id = (digit: string) => digit.repeat(40)
const refsOf = (digits: Record<string, string>) =>
  new Refs(
    Buffer.from(
      Object.entries(digits)
        .map(([name, digit]) => `${id(digit)}\t${name}\n`)
        .join(''),
    ),
  )

const refs = refsOf({
  HEAD: '1',
  'refs/heads/1.x': '2',
  'refs/heads/3.x': '3',
  'refs/heads/both': '4',
  'refs/heads/deadbeef': '5',
  'refs/heads/main': '1',
  'refs/pull/1/head': '6',
  'refs/tags/1.2': '7',
  'refs/tags/app/v1.0.0': '8',
  'refs/tags/both': '9',
  'refs/tags/v1.2.5': 'a',
  'refs/tags/v1.2.5^{}': 'b',
  'refs/tags/v2.0.0-rc.1': 'c',
})

test.each([
  ['', '', '1'],
  ['both', '', '4'],
  ['refs/tags/both', '', '9'],
  ['pull/1/head', '', '6'],
  ['1.2', '', '7'],
  ['1.2.*', '', 'b'],
  ['1.x', '', 'b'],
  ['3.x', '', '3'],
  ['*', 'app/', '8'],
  ['v1.0.0', 'app/', '8'],
  ['main', 'app/', '1'],
  ['deadbeef', '', '5'],
  ['BBBBBBB', '', 'b'],
])('%j with tag prefix %j is commit %s', (revision, tagPrefix, digit) => {
  expect(resolveRevision({ revision, tagPrefix }, refs, 'URL').commit).toBe(id(digit))
})

test('a commit is fetched through the tag that points at it, or else by its id', () => {
  expect(resolveRevision({ revision: id('b') }, refs, 'URL')).toEqual({
    commit: id('b'),
    advertised: id('a'),
  })
  expect(resolveRevision({ revision: id('f') }, refs, 'URL')).toEqual({ commit: id('f') })
  expect(resolveRevision({ revision: 'fffffff' }, refs, 'URL')).toEqual({ commit: 'fffffff' })
})

test.each([
  ['Main', 'URL has no branch or tag named "Main". Did you mean "main"?'],
  ['origin/main', 'Did you mean "main"?'],
  ['1.2.5', 'Did you mean "v1.2.5"'],
  ['master', 'Its branches include "main", "1.x", "3.x".'],
  [
    '>=2',
    'No tag of URL is in the range ">=2". The highest are "v2.0.0-rc.1", "v1.2.5", "1.2". A pre-release',
  ],
])('a missing %j is explained', (revision, message) => {
  expect(() => resolveRevision({ revision }, refs, 'URL')).toThrow(message)
})

test('a HEAD that points nowhere is explained', () => {
  expect(() => resolveRevision({ revision: 'HEAD' }, refsOf({ 'refs/heads/main': '1' }), 'URL')).toThrow(
    'no default branch for HEAD to follow. Name a branch instead. Its branches include "main".',
  )
})
