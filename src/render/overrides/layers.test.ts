import { expect, test } from 'vitest'
import { showKey } from './keys.ts'
import { deadBranches, parseLayer } from './layers.ts'

/** Every key is dead but those named `live`. */
function dead(text: string) {
  const branches = deadBranches(parseLayer(text, 'values.yaml'), (key) => key.at(-1) !== 'live')
  return branches.map(({ key, line }) => `${showKey(key)}:${line}`)
}

test('a subtree folds at the highest key that holds nothing live', () => {
  expect(dead('a:\n  live: 1\n\n  b:\n    c: 1\n    d:\ne:\n  f: |\n    text\ng: {}\n')).toEqual([
    'a.b:4',
    'e.f:8',
    'g:10',
  ])
})

test('lines are right in braces, with CRLF and across documents', () => {
  expect(dead('a: {live: 1,\r\n  "b.c": 2}\r\n---\r\n# note\r\nd:\r\n- 1\r\n')).toEqual(['a.b\\.c:2', 'd:5'])
  expect(dead('{\n"live": 1,\n"a": 2\n}')).toEqual(['a:3'])
})

test('a key whose value an alias copies is not dead, and the copy has the line of the alias', () => {
  const text = 'a: &a 1\nb: &b\n  c: 1\nunused: &u 1\nlist: [&e 1]\nlive: [*a, *e]\nd:\n  <<: *b\n  live: 1\n'
  expect(dead(text)).toEqual(['unused:4', 'd.c:7'])
})
