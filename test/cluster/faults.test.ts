// A few rounds of the seeded fault test, and proof that each of its checks can fail. See docs/fault-test.md.
import { expect, test } from 'vitest'
import { type Evidence, violations } from '../faults/checks.ts'
import { runFaults } from '../faults/run.ts'
import { LADING } from '../support/command.ts'
import { sharedCluster } from '../support/live.ts'
import { argo, configMap, job, service } from '../support/objects.ts'

test('nothing is lost to random commits under faults', async () => {
  const tally = await runFaults({
    cluster: sharedCluster(),
    lading: LADING,
    seed: '1',
    rounds: 3,
    parallel: 1,
  })
  expect(tally.failures.join('\n')).toBe('')
  expect(tally.faults.map(({ sort }) => sort).join()).toMatch(/kill/)
  expect(tally.hookRuns).toBeGreaterThan(1)
})

function delivered(object, { uid = 'first', owner = 'shop-plain' } = {}) {
  return { ...object, metadata: { ...object.metadata, uid, ...argo({ 'tracking-id': `${owner}:id` }) } }
}

const put = (object) => ({ type: 'put' as const, object })
const hook = (run, uid, metadata = {}) =>
  job({ name: 'migrate', uid, annotations: { 'lading.dev/hook-run': run }, ...metadata })
const token = (edition, generated) => ({
  kind: 'Secret',
  metadata: { name: 'token' },
  data: { edition: btoa(edition), generated },
})

const WANTED = [configMap('a'), service('web')]
const [A, WEB] = WANTED.map((object) => delivered(object))
const SOUND: Evidence = {
  prefix: 'shop',
  wanted: WANTED.map((object) => ({ folder: 'plain', object })),
  removed: [],
  before: [A, WEB],
  live: [A, WEB, hook('op.1', 'two')],
  recent: [],
  history: [
    hook('op.0', 'one'),
    hook('op.1', 'two'),
    hook('op.1', 'two'),
    token('1', 'x'),
    token('2', 'y'),
  ].map(put),
}
const REMADE = { live: [delivered(configMap('a'), { uid: 'second' }), WEB] }

test('the checks allow a hook in each try, a value for each edition, and a new UID after a removal', () => {
  expect(violations(SOUND)).toEqual([])
  expect(violations({ ...SOUND, ...REMADE, removed: ['a'] })).toEqual([])
})

test.each<[string, Partial<Evidence>, string]>([
  ['a missing object', { before: [], live: [WEB] }, 'differs: ConfigMap/a is missing'],
  ['an old value', { live: [{ ...A, data: { key: 'old' } }, WEB] }, 'differs: ConfigMap/a has'],
  ['a key left behind', { live: [{ ...A, data: { ...A.data, old: '' } }, WEB] }, 'differs: ConfigMap/a has'],
  [
    'a port left behind',
    { live: [A, delivered(service('web', { ports: [{ port: 80 }, { port: 81 }] }))] },
    'differs: Service/web has',
  ],
  ['a move not made', { live: [delivered(A, { owner: 'shop-chart' }), WEB] }, 'belongs to shop-chart'],
  ['an orphan', { live: [A, WEB, configMap('b')] }, 'orphaned: ConfigMap/b'],
  ['a hook still held', { live: [A, WEB, hook('op.1', 'two', { finalizers: ['x'] })] }, 'keeps a finalizer'],
  ['a new UID', REMADE, 'deleted: ConfigMap/a had the UID first'],
  ['a deletion only witnessed', { before: [], recent: [{ type: 'removed', object: A }] }, 'was seen to go'],
  ['a hook run twice', { history: [...SOUND.history, put(hook('op.0', 'three'))] }, 'op.0 created 2 Jobs'],
  ['a value made again', { history: [...SOUND.history, put(token('2', 'z'))] }, 'edition 2 has had 2 values'],
])('the checks find %s', (_, planted, message) => {
  expect(violations({ ...SOUND, ...planted })).toEqual([expect.stringContaining(message)])
})
