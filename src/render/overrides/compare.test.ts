import { expect, test } from 'vitest'
import type { Json } from '../../manifest/json.ts'
import { differs } from './compare.ts'

function output(...specs: Json[]) {
  return specs.map((spec, index) => ({
    object: { apiVersion: 'v1', kind: 'Thing', metadata: { name: `n${index}` }, spec },
    file: 'a.yaml',
    line: 1,
  }))
}

const pem = (body: string) => `-----BEGIN CERTIFICATE-----\n${body}\n-----END CERTIFICATE-----`

test.each<[string, Json, Json, Json, boolean]>([
  ['a random value', 'aaa', 'bbb', 'ccc', false],
  ['a field beside it', { a: 'aaa', b: 1 }, { a: 'bbb', b: 1 }, { a: 'ccc', b: 2 }, true],
  ['a word beside it', 'key=aaa tls=on', 'key=bbb tls=on', 'key=ccc tls=off', true],
  ['a word added to it', 'run aaa', 'run bbb', 'run ccc --verbose', true],
  ['a minute that ends', 'at 10:59:58', 'at 10:59:59', 'at 11:00:00', false],
  ['lines of a certificate that agreed by chance', pem('AA\nBB'), pem('AA\nCC'), pem('DD\nEE\nF'), false],
  [
    'a shuffled list',
    [{ name: 'a' }, { name: 'b' }],
    [{ name: 'b' }, { name: 'a' }],
    [{ name: 'b' }, { name: 'a' }],
    false,
  ],
])('%s', (_, first, repeat, tried, expected) => {
  expect(differs(output(first), [output(repeat)], output(tried))).toBe(expected)
})

test('an object that comes or goes is a difference', () => {
  expect([differs(output(1), [], output(1, 2)), differs(output(1, 2), [], output(1))]).toEqual([true, true])
})
