import fc from 'fast-check'
import { expect, test } from 'vitest'
import { parseJson, toRequestBody } from './json.ts'

test('any 64-bit integer is written back as it was read', () => {
  fc.assert(
    fc.property(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), (value) => {
      const text = `{"a":${value},"b":[${value}],"c":"\\":${value}, \\\\"}`
      expect(toRequestBody(parseJson(text))).toBe(text)
    }),
    { seed: 1 },
  )
})

test('digits in strings and in fractions are left alone', () => {
  const text = '{"a":":12345678901234567890","b":1234567890123456.5,"c":0.12345678901234567,"d":1e+21}'
  expect(parseJson(text)).toEqual(JSON.parse(text))
})

test('an object of the largest size, full of escapes, is read', () => {
  const text = JSON.stringify({ long: 1234567890123456, text: '"'.repeat(1_500_000) })
  expect(parseJson(text)).toEqual(JSON.parse(text))
})

test('a request body says the same as plain JSON', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'binary' }), (text) => {
      expect(JSON.parse(toRequestBody({ text: `${text}\u0085` }))).toEqual({ text: `${text}\u0085` })
    }),
    { seed: 1 },
  )
})
