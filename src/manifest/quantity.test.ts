import { expect, test } from 'vitest'
import { parseQuantity, showQuantity } from './quantity.ts'

test.each([
  ['500m', 500],
  [1.1, 1100],
  ['.5', 500],
  ['100u', 1],
  ['2k', 2_000_000],
  ['1.5Ki', 1_536_000],
  ['129e6', 129e9],
  ['1E', 1e21],
  ['1E3', 1e6],
  ['1G', 1e12],
  ['1Gi', 2 ** 30 * 1000],
])('%s is %d thousandths', (text, amount) => {
  expect(parseQuantity(text)).toBe(amount)
})

test.each(['', '1K', '1GB', '1 Gi', 'Mi', '1e999', null, true])('%s is no quantity', (text) => {
  expect(parseQuantity(text)).toBeUndefined()
})

test.each([
  ['cpu', '0.25', '250m'],
  ['cpu', '1500m', '1.5'],
  ['requests.memory', '1536Mi', '1.5Gi'],
  ['memory', '0', '0'],
])('%s of %s is shown as %s', (resource, text, shown) => {
  expect(showQuantity(resource, parseQuantity(text) ?? NaN)).toBe(shown)
})
