import fc from 'fast-check'
import { expect, test } from 'vitest'
import { healthCases } from '../../test/support/health-cases.ts'
import { HEALTH_STATUSES } from '../delivery/health.ts'
import { hasHealth, healthOf } from './health.ts'

const SEEDED = { seed: 1, numRuns: 3000 }
const of = (apiVersion, kind, fields) => ({ apiVersion, kind, metadata: { generation: 2 }, ...fields })
const seen = (status, spec = { replicas: 2 }) => ({ spec, status: { observedGeneration: 2, ...status } })
const conditions = (...list) => ({
  conditions: list.map(([type, status, reason]) => ({ type, status, reason })),
})
const ROLLED_OUT = { replicas: 2, updatedReplicas: 2, availableReplicas: 2 }

/** Each is one field short of Healthy. */
const BUILT_IN = [
  of('apps/v1', 'Deployment', seen({ ...ROLLED_OUT, replicas: 3 })),
  of(
    'apps/v1',
    'Deployment',
    seen({ ...ROLLED_OUT, ...conditions(['Progressing', 'False', 'ProgressDeadlineExceeded']) }),
  ),
  of('apps/v1', 'StatefulSet', seen({ readyReplicas: 2, updateRevision: 'b' })),
  of(
    'apps/v1',
    'ReplicaSet',
    seen({ availableReplicas: 2, ...conditions(['ReplicaFailure', 'True', 'FailedCreate']) }),
  ),
  of('apps/v1', 'DaemonSet', seen({ desiredNumberScheduled: 1 })),
  of('batch/v1', 'CronJob', { status: { lastScheduleTime: '2021', lastSuccessfulTime: '2020' } }),
  of('policy/v1', 'PodDisruptionBudget', {
    status: conditions(['DisruptionAllowed', 'False', 'SyncFailed']),
  }),
  of('v1', 'Service', { spec: { type: 'LoadBalancer' }, status: { loadBalancer: { ingress: [] } } }),
  of('v1', 'Pod', {
    spec: { restartPolicy: 'Always' },
    status: {
      phase: 'Running',
      ...conditions(['Ready', 'True', '']),
      containerStatuses: [{ state: { waiting: { reason: 'CrashLoopBackOff' } } }],
    },
  }),
]
const OBJECTS = [...BUILT_IN, ...healthCases().map(({ object }) => object)]

function pathsIn(value, path: string[] = []): string[][] {
  const inner = typeof value === 'object' && value ? Object.keys(value) : []
  return [path, ...inner.flatMap((key) => pathsIn(value[key], [...path, key]))]
}

function replaced(value, [key, ...rest]: string[], replacement) {
  if (key === undefined) return replacement
  const copy = Array.isArray(value) ? [...value] : { ...value }
  return Object.assign(copy, { [key]: replaced(value[key], rest, replacement) })
}

const fieldsOf = (objects) =>
  objects.flatMap((object) =>
    pathsIn(object)
      .filter(([first]) => ['metadata', 'spec', 'status'].includes(first))
      .map((path) => ({ object, path })),
  )

test('any value in any field gives a status and plain text, or no health', () => {
  const value = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.string({ unit: 'binary-ascii' }))
  fc.assert(
    fc.property(fc.constantFrom(...fieldsOf(OBJECTS)), value, ({ object, path }, junk) => {
      const health = healthOf(replaced(object, path, junk))
      expect(hasHealth(object) ? HEALTH_STATUSES : [...HEALTH_STATUSES, undefined]).toContain(health?.status)
      expect(health?.message ?? '').not.toMatch(/\p{Cc}|Cannot read|is not a function|\[object /u)
    }),
    SEEDED,
  )
})

test('a field of the wrong type never makes an object Healthy', () => {
  const typeOf = (value) => (Array.isArray(value) ? 'list' : typeof value)
  const unwell = OBJECTS.filter((object) => hasHealth(object) && healthOf(object).status !== 'Healthy')
  const fooled = fieldsOf(unwell).flatMap(({ object, path }) =>
    ['junk', -7, ['junk'], { junk: 'junk' }]
      .filter((junk) => typeOf(junk) !== typeOf(path.reduce((value, key) => value[key], object)))
      .filter((junk) => healthOf(replaced(object, path, junk)).status === 'Healthy')
      .map((junk) => `${object.apiVersion} ${object.kind}: ${path.join('.')} = ${JSON.stringify(junk)}`),
  )
  expect(unwell.length).toBeGreaterThan(BUILT_IN.length)
  expect(fooled).toEqual([])
})

test('with no status, only kinds that need none are Healthy', () => {
  const bare = OBJECTS.map(({ apiVersion, kind }) => ({ apiVersion, kind }) as any)
  const healthy = bare.filter((object) => healthOf(object)?.status === 'Healthy')
  expect(new Set(healthy.map(({ kind }) => kind))).toEqual(
    new Set([
      'Service',
      'CronWorkflow',
      'Schedule',
      'ProviderConfig',
      'DeploymentRuntimeConfig',
      'Composition',
    ]),
  )
})

test.each([
  [of('apps/v1', 'Deployment', { status: 'ready' }), 'status is not a map'],
  [of('apps/v1', 'Deployment', seen({ replicas: '2' })), 'status.replicas is not a count'],
  [
    of('cert-manager.io/v1', 'Issuer', { status: { conditions: 'Ready' } }),
    'status.conditions is not a list',
  ],
])('Unknown names the field: %#', (object, problem) => {
  expect(healthOf(object)).toEqual({ status: 'Unknown', message: expect.stringContaining(problem) })
})
