import { expect, test } from 'vitest'
import { healthCases } from '../../test/support/health-cases.ts'
import { ruleFor } from './custom.ts'
import { hasHealth, healthOf } from './health.ts'
import { OPERATORS } from './operators/index.ts'

const CASES = healthCases()
const RULES = OPERATORS.flatMap(Object.entries).flatMap(([groups, kinds]) =>
  Object.entries<any>(kinds).map(([names, checks]) => ({ name: `${groups}: ${names}`, checks })),
)

test.each(CASES.map((one) => [one.name, one] as const))('%s', (_, { object, expected }) => {
  expect(healthOf(object)?.status).toBe(expected)
})

test('each rule that looks at the object has a case that is Healthy and one that is not', () => {
  const isSame = (a, b) => a?.length === b.length && a.every((check, index) => check === b[index])
  const used = CASES.map(({ object, expected }) => ({ rule: ruleFor(object), expected }))
  const lacking = RULES.filter(({ checks }) => {
    const own = used.filter(({ rule }) => checks && isSame(rule, checks))
    const isConstant = checks?.length === 1 && checks[0].length === 0
    return checks && !isConstant && new Set(own.map(({ expected }) => expected === 'Healthy')).size < 2
  })
  expect(lacking.map(({ name }) => name)).toEqual([])
})

test('no group has two entries, of which one would be lost', () => {
  const groups = OPERATORS.flatMap(Object.keys).flatMap((names) => names.split(' '))
  expect(groups).toEqual([...new Set(groups)])
})

test.each([
  ['argoproj.io/v1alpha1', 'Workflow', true],
  ['s3.aws.upbound.io/v1', 'Bucket', true],
  ['monitoring.coreos.com/v1', 'ServiceMonitor', false],
  ['argoproj.io/v1alpha1', 'Application', false],
  ['example.com/v1', 'Widget', false],
  ['constructor.io/v1', 'constructor', false],
])('whether %s %s has a health from its creation: %s', (apiVersion, kind, expected) => {
  expect(hasHealth({ apiVersion, kind })).toBe(expected)
})

test.each([
  [{ conditions: [{ type: 'Ready', status: 'False', reason: 'Failed', message: 'no\nquota' }] }, 'no quota'],
  [{ conditions: [{ type: 'Ready', status: 'False', reason: 'Creating' }] }, 'Ready is False (Creating)'],
  [{ phase: 'Failed', message: 'no quota' }, 'no quota'],
  [
    { phase: 'Failed', message: 'cannot reach mysql://app:hunter22@db' },
    'cannot reach mysql://app:(hidden)@db',
  ],
  [{ phase: 'Pending' }, 'its phase is Pending'],
  [{ phase: 'Failed', message: 'a\u001B[2Jb' }, 'a\uFFFD[2Jb'],
  [{ phase: 'Failed', message: 'x'.repeat(5000) }, `${'x'.repeat(1000)}…`],
])('message %#', (status, message) => {
  expect(healthOf({ apiVersion: 'example.com/v1', kind: 'Widget', status } as any)?.message).toBe(message)
})
