import fc from 'fast-check'
import { expect, test } from 'vitest'
import {
  ago,
  causesIn,
  crashing,
  event,
  object,
  ownedBy,
  pod,
  pullFailure,
  READY,
  running,
  workload,
} from '../../test/support/scenes.ts'
import { describeId } from '../manifest/object.ts'
import { withDependents } from './dependents.ts'
import { latestTimeIn } from './saved.ts'

const APART = "0/1 nodes are available: 1 node(s) didn't match pod anti-affinity rules."
const needing = (host) => ({ container: { env: [{ name: 'UPSTREAM', value: host }] } })
const shortName = (id) => describeId(id).replace('shop/', '')

/** Each cause with the workloads that are folded under it. A `?` marks a link that is only likely. */
const story = (causes) =>
  causes.map(({ code, object: id, effects }) => [
    `${code} ${shortName(id)}`,
    ...effects
      .filter((effect) => !effect.object.startsWith('/Service'))
      .map((effect) => `${shortName(effect.object)}${effect.likely ? '?' : ''}`),
  ])

const servers = () =>
  workload('StatefulSet', 'server', [running(300), APART, APART], {
    container: { readinessProbe: { exec: {} } },
  })
const mesh = () => [
  ...workload('Deployment', 'injector', [crashing()], needing('server.shop.svc.cluster.local:8502')),
  ...workload('Deployment', 'gateway', [running(20)], needing('https://injector.$(NAMESPACE).svc')),
  ...workload('Job', 'acl-init', [READY], {
    ...needing('server-0.server'),
    labels: { 'job-name': 'acl-init' },
  }),
  ...workload('Deployment', 'certs', [READY], needing('server')),
  ...servers(),
]

test('failures that follow from a lost quorum are folded under the scheduling that caused it', () => {
  expect(story(causesIn(mesh()))).toEqual([
    [
      'Unschedulable StatefulSet server',
      'Deployment gateway?',
      'Deployment injector?',
      'StatefulSet server?',
      'Job acl-init?',
    ],
  ])
})

test('the order of the objects does not matter', () => {
  const objects = mesh()
  const expected = causesIn(objects)
  fc.assert(
    fc.property(fc.shuffledSubarray(objects, { minLength: objects.length }), (shuffled) => {
      expect(causesIn(shuffled)).toEqual(expected)
    }),
    { seed: 1, numRuns: 30 },
  )
})

test('asked about one workload, it follows what that needs, and does not give up on a guess', () => {
  const objects = mesh()
  expect(causesIn(objects, { about: objects[0] })).toMatchObject([{ code: 'Unschedulable', terminal: false }])
})

test("other people's pods do not count, nor does a broken Service that a starting pod only mentions", () => {
  const ours = workload('Deployment', 'web', [running(3)], needing('tracing'))
  const theirs = workload('Deployment', 'tracing', [pullFailure()])
  const sameLabels = pod('stranger', crashing(), { metadata: { labels: { app: 'web' } } })
  expect(causesIn([...ours, ...theirs, sameLabels], { about: ours[0] })).toEqual([])
})

test('a crash stands alone while the Service that it names is still served', () => {
  const objects = [
    ...workload('Deployment', 'web', [crashing()], needing('db')),
    ...workload('Deployment', 'db', [READY, pullFailure()]),
  ]
  expect(story(causesIn(objects))).toEqual([['ImageNotFound Deployment db'], ['CrashLoop Deployment web']])
})

test('a crash may pass while what it needs is still starting', () => {
  const objects = [
    ...workload('Deployment', 'web', [crashing(9)], needing('db')),
    ...workload('StatefulSet', 'db', [running(5)]),
  ]
  expect(causesIn(objects)).toMatchObject([{ code: 'CrashLoop', terminal: false }])
})

test('a host is found in a ConfigMap and in a log, and not inside another name', () => {
  const db = workload('StatefulSet', 'db', [pullFailure()])
  const settings = object('v1', 'ConfigMap', 'settings', {
    data: { 'app.ini': 'url = postgres://db:5432/shop' },
  })
  const web = (options = {}) => workload('Deployment', 'web', [crashing()], options)
  const folded = [['ImageNotFound StatefulSet db', 'Deployment web?']]
  expect(
    story(
      causesIn([
        ...db,
        settings,
        ...web({ container: { envFrom: [{ configMapRef: { name: 'settings' } }] } }),
      ]),
    ),
  ).toEqual(folded)
  expect(
    story(causesIn([...db, ...web()], { logs: { 'shop/web-0/main': 'lookup db.shop.svc: no such host' } })),
  ).toEqual(folded)
  for (const other of ['mongo-db', 'db.example.com', 'db.elsewhere.svc', 'db_name'])
    expect(causesIn([...db, ...web(needing(other))]), other).toHaveLength(2)
})

test('what nothing else could have caused is never an effect, and a circle keeps one cause', () => {
  const pair = (state) => [
    ...workload('Deployment', 'a', [state], needing('b')),
    ...workload('Deployment', 'b', [crashing()], needing('a')),
  ]
  expect(story(causesIn(pair(APART)))).toEqual([['Unschedulable Deployment a', 'Deployment b?']])
  expect(story(causesIn(pair(crashing())))).toEqual([['CrashLoop Deployment a', 'Deployment b?']])
})

test('workloads that lack the same image have one cause, and their owners and Services are effects', () => {
  const owner = object('example.test/v1', 'Shop', 'main')
  const objects = [
    owner,
    ...workload('Deployment', 'api', [pullFailure()], { patch: { metadata: ownedBy(owner) } }),
    ...workload('Deployment', 'worker', [pullFailure(), pullFailure()]),
  ]
  const [cause, ...others] = causesIn(objects)
  expect(others).toEqual([])
  expect([cause?.object, ...(cause?.effects ?? []).map((effect) => effect.object)].map(shortName)).toEqual([
    'Deployment api',
    'Deployment worker',
    'Shop main',
    'Service api',
    'Service worker',
  ])
})

test('a Job that was killed for memory has that as its cause', () => {
  const killed = { ready: false, state: { terminated: { exitCode: 137, reason: 'OOMKilled' } } }
  const objects = workload('Job', 'task', [killed], {
    status: { phase: 'Failed' },
    patch: { status: { conditions: [{ type: 'Failed', status: 'True' }] } },
  })
  expect(causesIn(objects)).toMatchObject([
    { code: 'OutOfMemory', terminal: true, effects: [{ code: 'JobFailed', likely: false }, {}] },
  ])
})

test('a foreseen cause gets the workloads that will wait on it', () => {
  const written = mesh().filter(({ kind }) => kind !== 'Pod' && kind !== 'ReplicaSet')
  const foreseen = { code: 'Unschedulable', object: 'apps/StatefulSet/shop/server', effects: [] } as any
  expect(
    story(withDependents([foreseen], written))[0]
      ?.slice(1)
      .sort(),
  ).toEqual(['Deployment certs?', 'Deployment gateway?', 'Deployment injector?', 'Job acl-init?'])
})

test('no value of the wrong type, anywhere, makes it throw', () => {
  const claim = object('v1', 'PersistentVolumeClaim', 'data', { status: { phase: 'Pending' } })
  const leaving = object('v1', 'Namespace', 'old', {
    metadata: { deletionTimestamp: ago(99), finalizers: ['a'] },
  })
  const sound = [
    ...mesh(),
    ...workload('Deployment', 'web', [pullFailure()]),
    claim,
    event(claim, 'ProvisioningFailed', 'no'),
    leaving,
  ]
  const pathsIn = (value, path: any[] = []) =>
    typeof value === 'object' && value !== null
      ? Object.keys(value).flatMap((key) => [[...path, key], ...pathsIn(value[key], [...path, key])])
      : []
  // These are checked where a file is read.
  const paths = pathsIn(sound).filter(
    (path) => !/^\d+(?:,(?:apiVersion|kind|metadata(?:,name|,namespace)?))?$/.test(path.join()),
  )
  const oddity = fc.constantFrom<any>(null, 7, 'text', true, [], {}, [null], [7], { a: {} })
  fc.assert(
    fc.property(
      fc.array(fc.tuple(fc.constantFrom(...paths), oddity), { minLength: 1, maxLength: 12 }),
      (damage) => {
        const objects = structuredClone(sound)
        for (const [path, value] of damage as any) {
          const parent = path.slice(0, -1).reduce((at, key) => at?.[key], objects)
          if (typeof parent === 'object' && parent !== null) parent[path.at(-1)] = structuredClone(value)
        }
        expect(latestTimeIn(objects)).not.toBeNaN()
        for (const { message, fix } of causesIn(objects)) expect(message + fix).not.toContain('[object')
      },
    ),
    { seed: 1, numRuns: 600 },
  )
})

test('owners that own each other end the walk', () => {
  const [a, b] = ['a', 'b'].map((name) => object('apps/v1', 'ReplicaSet', name))
  const circle = [
    { ...a, metadata: { ...a.metadata, ...ownedBy(b) } },
    { ...b, metadata: { ...b.metadata, ...ownedBy(a) } },
  ]
  expect(causesIn([...circle, pod('web', pullFailure(), { metadata: ownedBy(a) })])).toHaveLength(1)
})
