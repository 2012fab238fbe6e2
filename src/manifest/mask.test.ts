import fc from 'fast-check'
import { expect, test } from 'vitest'
import { type JsonMap, longInteger, toJson } from './json.ts'
import { LAST_APPLIED, mask, scrub } from './mask.ts'

const secret = (fields: JsonMap) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 's' }, ...fields })
const base64 = (text: string) => Buffer.from(text).toString('base64')

test.each<JsonMap>([
  { data: { a: '4815162342' } },
  { stringData: { a: 4815162342 } },
  { stringData: { a: { nested: ['4815162342'] } } },
  { stringData: '4815162342' },
  { data: ['4815162342'] },
  { stringdata: { a: '4815162342' } },
  { stringData: null, password: '4815162342' },
  { spec: { data: { a: '4815162342' } } },
])('the value in %j is masked and scrubbed', (fields) => {
  expect(toJson(mask(secret(fields)))).not.toContain('4815162342')
  expect(scrub('refused 4815162342.', [undefined, secret(fields)])).toBe('refused (hidden).')
})

test('masking keeps the keys, and says only which values changed', () => {
  const before = secret({ data: { same: 'a', odd: ['a'], changed: 'b' } })
  const after = secret({ type: 'Opaque', data: { same: 'a', odd: ['a'], changed: 'c', added: 'd' } })
  expect(mask(after, before)).toEqual({
    ...after,
    data: { same: '(hidden)', odd: '(hidden)', changed: '(hidden, changed)', added: '(hidden)' },
  })
  expect(after).toHaveProperty('data.same', 'a')
})

test('copies of a Secret in its annotations are masked', () => {
  const annotations = { [LAST_APPLIED]: 'x', copy: '{"data": {}}', note: 'kept' }
  expect(mask(secret({ metadata: { name: 's', annotations } })).metadata.annotations).toEqual({
    [LAST_APPLIED]: '(hidden)',
    copy: '(hidden)',
    note: 'kept',
  })
})

test('other kinds are left alone', () => {
  const other = { ...secret({ data: { a: 'plain' } }), kind: 'ConfigMap' }
  expect(mask(other)).toBe(other)
  expect(scrub('plain', [other])).toBe('plain')
})

test('a value is scrubbed however it is spelt', () => {
  fc.assert(
    fc.property(fc.string({ minLength: 3, unit: 'grapheme' }), (value) => {
      for (const fields of [{ stringData: { value } }, { data: { value: base64(value) } }]) {
        for (const said of [value, base64(value), JSON.stringify(value).slice(1, -1)]) {
          expect(scrub(said, [secret(fields)])).toBe('(hidden)')
        }
      }
    }),
    { seed: 1 },
  )
})

test.each([
  [['abcdef', 'defghi'], '<abcdefghi>', '<(hidden)>'],
  [['password', 'den'], '<password>', '<(hidden)>'],
  [[longInteger(2n ** 60n)], `<${2n ** 60n}>`, '<(hidden)>'],
  [['no'], 'not found', 'not found'],
])('scrubbing %j from %s gives %s', (stringData, text, scrubbed) => {
  expect(scrub(text, [secret({ stringData })])).toBe(scrubbed)
})
