import { expect, test } from 'vitest'
import { mergeValues, parseKey, showKey, withValue } from './keys.ts'

test.each([
  ['a.b', ['a', 'b']],
  ['a[0][12].b', ['a', 0, 12, 'b']],
  ['a.example\\.com/b\\,c', ['a', 'example.com/b,c']],
])('%s is read and written back', (name, key) => {
  expect(parseKey(name)).toEqual(key)
  expect(showKey(key)).toBe(name)
})

test('maps merge, while lists and nulls replace', () => {
  const merged = mergeValues({ a: { b: 1 }, list: [1, 2], c: { d: 1 } }, { a: { e: 2 }, list: [3], c: null })
  expect(merged).toEqual({ a: { b: 1, e: 2 }, list: [3], c: null })
})

test('removing a key removes the maps that it leaves empty, and no others', () => {
  expect(withValue({ a: { b: { c: 1 } }, d: {} }, ['a', 'b', 'c'], undefined)).toEqual({ d: {} })
  expect(withValue({ a: { b: 1, c: 2 } }, ['a', 'b'], undefined)).toEqual({ a: { c: 2 } })
})
