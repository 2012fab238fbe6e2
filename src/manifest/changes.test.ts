import fc from 'fast-check'
import { expect, test } from 'vitest'
import { changeBetween, fieldChanges } from './changes.ts'
import { type Json, sameJson } from './json.ts'

const named = (...names: string[]) => names.map((name) => ({ name }))
const secret = (a: string) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name: 's' },
  data: { a, b: 'b' },
})

test.each<[Json, Json, object[]]>([
  [{ a: { b: [1, 2] } }, { a: { b: [1] } }, [{ path: 'a.b[1]', before: 2 }]],
  [{ a: {} }, { a: { 'x.io/y': null } }, [{ path: 'a["x.io/y"]', after: null }]],
  [{}, { constructor: 1 }, [{ path: 'constructor', after: 1 }]],
  [named('b', 'c'), named('a', 'b', 'c'), [{ path: '[0]', after: { name: 'a' } }]],
  [named('a', 'b'), named('b'), [{ path: '[0]', before: { name: 'a' } }]],
])('from %j to %j', (before, after, changes) => {
  expect(fieldChanges(before, after)).toEqual(changes)
})

test('there are changes exactly when two values differ', () => {
  const value = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.array(fc.constantFrom('a', 'b', 'c'), { maxLength: 3 }).map((names) => named(...names)),
  ) as fc.Arbitrary<Json>
  fc.assert(
    fc.property(value, value, (a, b) => {
      expect(fieldChanges(a, structuredClone(a))).toEqual([])
      expect(fieldChanges(a, b).length === 0).toBe(sameJson(a, b))
    }),
    { seed: 1, numRuns: 1000 },
  )
})

test('a change to a Secret names the key and hides the value', () => {
  expect(changeBetween(secret('old'), secret('old'))).toBeUndefined()
  expect(changeBetween(secret('old'), secret('new'))?.fields).toEqual([
    { path: 'data.a', before: '(hidden)', after: '(hidden, changed)' },
  ])
  expect(changeBetween(undefined, secret('new'))?.fields).toContainEqual({
    path: 'data',
    after: { a: '(hidden)', b: '(hidden)' },
  })
  expect(changeBetween(secret('old'), undefined)).toEqual({
    object: '/Secret//s',
    action: 'delete',
    fields: [],
  })
})
