import { expect, test } from 'vitest'
import { isValidGlob, matchesGlob } from './glob.ts'

test.each([
  ['web', 'web', true],
  ['web', 'webs', false],
  ['', '', true],
  ['*', 'a/b\nc', true],
  ['*.yaml', 'a/b.yaml', true],
  ['*.yaml', 'a.yaml.bak', false],
  ['*.yaml', 'a-yaml', false],
  ['a?c', 'a🙂c', true],
  ['a?c', 'ac', false],
  ['[a-c]x', 'bx', true],
  ['[!a-c]x', 'bx', false],
  ['[!a-c]x', 'dx', true],
  ['[a\\]^-]', '-', true],
  ['{a,b{1,2}}.y{a,}ml', 'b2.yml', true],
  ['{a,b}', 'a,b', false],
  ['a,b}*', 'a,b}', true],
  ['\\*', '*', true],
  ['\\*', 'a', false],
  ['(a|b)+*', '(a|b)+', true],
])('%j on %j is %s', (pattern, text, expected) => {
  expect(matchesGlob(pattern, text)).toBe(expected)
})

test.each([
  ['*', 'a', true],
  ['*', 'a/b', false],
  ['a/*', 'a/b/c', false],
  ['a/**', 'a/b/c', true],
  ['a?b', 'a/b', false],
])('with a separator, %j on %j is %s', (pattern, text, expected) => {
  expect(matchesGlob(pattern, text, { separator: '/' })).toBe(expected)
})

test.each(['[a', '[]', '[!]', '[z-a]', '{a,b', 'a\\'])('%j is malformed and matches nothing', (pattern) => {
  expect(isValidGlob(pattern)).toBe(false)
  expect(matchesGlob(pattern, pattern)).toBe(false)
})

test('a pattern that would stall a backtracking engine gets its answer', () => {
  expect(matchesGlob(`${'*a'.repeat(50)}b`, 'a'.repeat(5000))).toBe(false)
})
