import { expect, test } from 'vitest'
import { dig, digestOf, longInteger, mergePatch, toJson } from './json.ts'

test.each([
  ['{"a":1,"b":2}', '{"a":null,"c":3}', '{"b":2,"c":3}'],
  ['{"a":{"b":1}}', '{"a":{"c":2}}', '{"a":{"b":1,"c":2}}'],
  ['{"a":[1,2]}', '{"a":[null]}', '{"a":[null]}'],
  ['[1]', '{"a":{"b":null}}', '{"a":{}}'],
  ['{"a":1}', 'null', 'null'],
  ['{}', '{"__proto__":{"a":1}}', '{"__proto__":{"a":1}}'],
])('%s patched with %s is %s', (target, patch, result) => {
  const original = JSON.parse(target)
  expect(toJson(mergePatch(original, JSON.parse(patch)))).toBe(result)
  expect(toJson(original)).toBe(target)
})

test('inherited names are never found', () => {
  for (const name of ['constructor', '__proto__', 'toString']) expect(dig({}, name)).toBeUndefined()
})

test('a digest ignores the order of keys, and nothing else', () => {
  expect(digestOf({ a: 1, b: [2], c: undefined })).toBe(digestOf({ b: [2], a: 1 }))
  expect(new Set([{ a: 1 }, { a: '1' }, { a: null }, {}, [1, 2], [2, 1]].map(digestOf)).size).toBe(6)
})

test('long integers become numbers in JSON, but not inside text', () => {
  const long = longInteger(2n ** 60n)
  expect(toJson([long])).toBe('[1152921504606846976]')
  const quoted = [JSON.stringify(long)]
  expect(JSON.parse(toJson(quoted))).toEqual(quoted)
})
