import { expect, test } from 'vitest'
import { isCreatedBy, mayBeRevived, notePruned, noteSeizure } from './strays.ts'

const HOUR = 3_600_000
const ref = (name) => ({ apiVersion: 'v1', kind: 'ConfigMap', namespace: 'shop', name })

test('what is pruned is remembered for a day after a takeover, and never without one', () => {
  const [seized, never]: any[] = [{ seizedAt: 0 }, {}]
  for (const record of [seized, never])
    for (const name of ['a', 'b']) notePruned(record, ref(name), 23 * HOUR)
  expect([Object.values(seized.pruned), never.pruned]).toEqual([[ref('a'), ref('b')], undefined])
  notePruned(seized, ref('c'), 25 * HOUR)
  expect(seized.pruned).toBeUndefined()
})

test('only what was pruned since a recent takeover, and is wanted under no name, is looked for', () => {
  const crd = { ...ref('things'), apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' }
  const record: any = { doubtedUntil: Infinity }
  noteSeizure(record, 0)
  for (const one of [ref('gone'), ref('regrouped'), crd]) notePruned(record, one, HOUR)
  const wanted = new Set(['other.io/ConfigMap/shop/regrouped'])
  noteSeizure(record, 2 * HOUR)
  expect(mayBeRevived(record, wanted, 3 * HOUR)).toEqual([ref('gone')])
  expect(mayBeRevived({ ...record, doubtedUntil: 0 }, wanted, 3 * HOUR)).toEqual([])
  expect(mayBeRevived(record, wanted, 27 * HOUR)).toEqual([])
  noteSeizure(record, 27 * HOUR)
  expect(mayBeRevived(record, wanted, 27 * HOUR)).toEqual([])
})

test.each([
  ['created', 'lading', '10:00:00', true],
  ['admitted slowly', 'lading', '09:59:58', true],
  ['restored by hand', 'kubectl-create', '10:00:00', false],
  ['restored with its field managers', 'lading', '09:30:00', false],
])("an object that was %s is told from Lading's own", (_how, manager, time, isOwn) => {
  const managedFields = [{ manager, time: `2026-01-01T${time}Z` }]
  const metadata = { name: 'a', creationTimestamp: '2026-01-01T10:00:00Z', managedFields }
  expect(isCreatedBy({ apiVersion: 'v1', kind: 'ConfigMap', metadata }, 'lading')).toBe(isOwn)
})
