import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { changeBetween } from './changes.ts'
import { type JsonMap, longInteger, toJson } from './json.ts'
import { LAST_APPLIED, mask, scrub, withSecrets } from './mask.ts'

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

describe('values that are named as secrets', () => {
  const workload = (env: object[]) => ({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'swordfish' },
    spec: { env },
  })
  const dsn = (password: string) => ({ name: 'DSN', value: `db://${password}@host` })

  test('follow copies of their object, and never its JSON', () => {
    const named = withSecrets(workload([dsn('swordfish')]), ['swordfish'])
    expect(JSON.stringify(named)).toBe(JSON.stringify(workload([dsn('swordfish')])))
    expect(mask({ ...named })).toEqual(workload([dsn('(hidden)')]))
    expect(scrub(`bad swordfish, or ${base64('swordfish')}`, [{ ...named }])).toBe(
      'bad (hidden), or (hidden)',
    )
  })

  test('are hidden on both sides of a change, though only the new one is known', () => {
    const after = withSecrets(
      workload([{ name: 'NEW', value: 'open' }, dsn('new-one'), { name: 'SAME', value: 'x-steady' }]),
      ['new-one', 'steady'],
    )
    const { fields } = changeBetween(workload([dsn('old-one'), { name: 'SAME', value: 'x-steady' }]), after)
    expect(fields).toHaveLength(2)
    expect(fields).toContainEqual({
      path: expect.any(String),
      before: '(hidden)',
      after: 'db://(hidden, changed)@host',
    })
  })
})
