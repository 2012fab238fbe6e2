import { describe, expect, test } from 'vitest'
import { parseYaml } from '../../manifest/yaml.ts'
import { evaluate, InvalidExpression } from './expressions.ts'
import { fluxHealth, healthExprsProblem } from './health.ts'

function object(type: string, fields = '', metadata = {}): any {
  const at = type.lastIndexOf('/')
  const body: any = parseYaml(`{${fields}}`, 'test')[0].value
  return {
    apiVersion: type.slice(0, at),
    kind: type.slice(at + 1),
    metadata: { name: 'a', generation: 2, ...metadata },
    ...body,
  }
}
const condition = (type, status, reason = 'Why') => `{type: ${type}, status: "${status}", reason: ${reason}}`
const having = (...conditions) => `status: {conditions: [${conditions.join(', ')}]}`
const THING = 'example.com/v1/Thing'

describe('kstatus', () => {
  const rolled = 'replicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2'
  const deployment = (counts, progress = 'NewReplicaSetAvailable') =>
    `spec: {replicas: 2, progressDeadlineSeconds: 600}, status: {${counts}, conditions: [${condition('Available', 'True')}, ${condition('Progressing', 'True', progress)}]}`
  const set = (strategy, counts) =>
    `spec: {replicas: 2, updateStrategy: {${strategy}}}, status: {replicas: 2, readyReplicas: 2, ${counts}}`
  const daemons =
    'desiredNumberScheduled: 1, currentNumberScheduled: 1, updatedNumberScheduled: 1, numberAvailable: 1, numberReady: 1'
  const unschedulable = `status: {phase: Pending, conditions: [${condition('PodScheduled', 'False', 'Unschedulable')}]}`

  test.each([
    ['Healthy', THING, ''],
    ['Healthy', THING, having(condition('Ready', 'True'), condition('Stalled', 'False'))],
    ['Progressing', THING, having(condition('Ready', 'False'))],
    ['Progressing', THING, having(condition('Ready', 'True'), condition('Reconciling', 'True'))],
    ['Degraded', THING, having(condition('Stalled', 'True'))],
    ['Progressing', THING, `status: {observedGeneration: 1, conditions: [${condition('Stalled', 'True')}]}`],
    ['Unknown', THING, 'status: {observedGeneration: abc}'],
    ['Unknown', THING, 'status: {conditions: ready}'],
    ['Progressing', 'v1/ConfigMap', '', { deletionTimestamp: '2024-01-01T00:00:00Z' }],
    ['Healthy', 'apps/v1/Deployment', deployment(rolled)],
    ['Progressing', 'apps/v1/Deployment', deployment(rolled.replace('replicas: 2', 'replicas: 3'))],
    ['Progressing', 'apps/v1/Deployment', deployment(rolled.replace('readyReplicas: 2', 'readyReplicas: 1'))],
    ['Progressing', 'apps/v1/Deployment', deployment(rolled, 'ReplicaSetUpdated')],
    ['Degraded', 'apps/v1/Deployment', deployment(rolled, 'ProgressDeadlineExceeded')],
    ['Healthy', 'apps/v1/StatefulSet', 'spec: {updateStrategy: {type: OnDelete}}'],
    ['Healthy', 'apps/v1/StatefulSet', set('rollingUpdate: {partition: 1}', 'updatedReplicas: 1')],
    ['Progressing', 'apps/v1/StatefulSet', set('rollingUpdate: {partition: 0}', 'updatedReplicas: 1')],
    [
      'Progressing',
      'apps/v1/StatefulSet',
      set('', 'currentReplicas: 2, currentRevision: a, updateRevision: b'),
    ],
    ['Healthy', 'apps/v1/DaemonSet', `status: {observedGeneration: 2, ${daemons}}`],
    ['Progressing', 'apps/v1/DaemonSet', `status: {${daemons}}`],
    ['Progressing', 'apps/v1/ReplicaSet', 'status: {replicas: 1}'],
    ['Progressing', 'batch/v1/Job', 'status: {startTime: now, active: 1}'],
    ['Healthy', 'batch/v1/Job', 'spec: {suspend: true}'],
    ['Healthy', 'batch/v1/Job', having(condition('Complete', 'True'))],
    ['Degraded', 'batch/v1/Job', having(condition('Failed', 'True'))],
    ['Healthy', 'v1/Pod', 'status: {phase: Failed}'],
    [
      'Degraded',
      'v1/Pod',
      'status: {phase: Running, containerStatuses: [{name: a, state: {waiting: {reason: CrashLoopBackOff}}}]}',
    ],
    ['Degraded', 'v1/Pod', unschedulable, { creationTimestamp: '2020-01-01T00:00:00Z' }],
    ['Progressing', 'v1/Pod', unschedulable, { creationTimestamp: '2999-01-01T00:00:00Z' }],
    ['Healthy', 'v1/Service', 'spec: {type: LoadBalancer, clusterIP: 10.0.0.1}'],
    ['Progressing', 'v1/PersistentVolumeClaim', 'status: {phase: Pending}'],
    [
      'Progressing',
      'apiextensions.k8s.io/v1/CustomResourceDefinition',
      having(condition('Established', 'False', 'Installing')),
    ],
    [
      'Degraded',
      'apiextensions.k8s.io/v1/CustomResourceDefinition',
      having(condition('NamesAccepted', 'False')),
    ],
  ])('%s: %s {%s}', async (status, type, fields, metadata = {}) => {
    expect(await fluxHealth().healthOf(object(type, fields, metadata))).toMatchObject({ status })
  })
})

describe('health expressions', () => {
  const phases = {
    apiVersion: 'example.com/v9',
    kind: 'Thing',
    inProgress: 'status.busy',
    failed: 'status.errors > 0',
    current: 'true',
  }
  const judge = (exprs, fields, type = THING) => fluxHealth(exprs).healthOf(object(type, fields))

  test.each([
    ['Progressing', 'status: {busy: true, errors: 1}'],
    ['Degraded', 'status: {busy: false, errors: 1}'],
    [
      'Healthy',
      `status: {busy: false, errors: 0, observedGeneration: abc, conditions: [${condition('Ready', 'False')}]}`,
    ],
    ['Progressing', 'status: {busy: false, errors: 0, observedGeneration: 1}'],
    ['Progressing', 'status: {busy: 7}'],
    ['Progressing', ''],
  ])('%s: {%s}', async (status, fields) => {
    expect(await judge([phases], fields)).toMatchObject({ status })
  })

  test('a named kind beats its group, and other groups follow kstatus', async () => {
    const exprs = [
      { apiVersion: 'example.com/v1', current: 'false' },
      { apiVersion: 'example.com/v1', kind: 'Thing', current: 'true' },
    ]
    const types = [THING, 'example.com/v1/Other', 'example.org/v1/Other']
    const verdicts = await Promise.all(types.map((type) => judge(exprs, '', type)))
    expect(verdicts.map(({ status }) => status)).toEqual(['Healthy', 'Progressing', 'Healthy'])
  })

  test.each([
    "status.conditions.filter(e, e.type == 'Ready').all(e, e.status == 'True')",
    "status.conditions.exists(e, e.type == 'Absent') == false && has(status.conditions) && !has(status.other)",
    "status.?other.?deep.orValue('x') == 'x' && metadata.?labels['a'].orValue('') == ''",
    'spec.replicas + 1 == 4 && spec.replicas > spec.ratio && spec.big == 9007199254740993',
    'status.other == 1 || metadata.generation == 2',
    "kind.matches('(?i)^thing$') && matches(kind, '[[:upper:]]') && 'a.matches(b)'.size() == 12",
    "'a-b-c'.replace('-', '$&') == 'a$&b$&c' && 'a-b-c'.replace('-', '', 1) == 'ab-c' && 'abc'.charAt(1) == 'b'",
    "'%s/%d'.format([kind, spec.replicas]) == 'Thing/3' && '%s/%d'.format(['a', 1]) == 'a/1'",
    "sets.contains(status.conditions.map(e, e.type), ['Ready']) && !sets.intersects([1], [2])",
    "string(base64.decode('aGk=')) == 'hi' && timestamp('2024-01-02T00:00:00Z') - timestamp('2024-01-01T00:00:00Z') == duration('24h')",
  ])('%s', async (current) => {
    const exprs = [{ apiVersion: 'example.com/v1', current }]
    expect(await healthExprsProblem(exprs)).toBeUndefined()
    const fields = `spec: {replicas: 3, ratio: 0.5, big: 9007199254740993}, ${having(condition('Ready', 'True'))}`
    expect(await judge(exprs, fields)).toEqual({ status: 'Healthy' })
  })

  test('says which one can never work', async () => {
    expect(await healthExprsProblem([{ ...phases, failed: 'status.(' }])).toMatch(
      /^spec.healthCheckExprs\[0\].failed is not valid CEL: /,
    )
    expect(await healthExprsProblem([{ ...phases, current: '' }])).toMatch(/current is empty/)
    expect(await healthExprsProblem([phases, { ...phases, apiVersion: 'example.com/v1' }])).toMatch(
      /same kind as entry 0/,
    )
  })

  test('one that never ends is stopped, and the next runs', async () => {
    const endless = `${'spec.all(a, '.repeat(8)}true${')'.repeat(8)}`
    const fields = `spec: [${Array.from({ length: 100 }, (_, index) => index).join(', ')}]`
    expect((await judge([{ apiVersion: 'example.com/v1', current: endless }], fields)).message).toMatch(
      /passed its limit/,
    )
    expect(await judge([phases], 'status: {busy: false, errors: 0}')).toEqual({ status: 'Healthy' })
  })

  test("does not quote a Secret's value", async () => {
    const health = await judge(
      [{ apiVersion: 'v1', current: 'data[data.key] == ""' }],
      'data: {key: aHVudGVyMg==}',
      'v1/Secret',
    )
    expect(health.message).toMatch(/has no answer: .*\(hidden\)/)
  })
})

describe('readyExpr', () => {
  const pair = { self: object(THING, 'spec: {version: 1}'), dep: object(THING, 'spec: {version: 2}') }

  test('sees itself and its dependency', async () => {
    expect(await evaluate('dep.spec.version > self.spec.version', pair)).toBe(true)
    expect(await evaluate('dep.spec.version == self.spec.version', pair)).toBe(false)
  })

  test.each(['dep.spec.version ==', 'other.spec.version == 1', '"text"', 'dep.metadata.name.shout()'])(
    '%s is invalid',
    async (expression) => {
      await expect(evaluate(expression, pair)).rejects.toThrow(InvalidExpression)
    },
  )

  test('that needs a field which is not there yet fails, and may work later', async () => {
    const error = await evaluate('dep.status.ready', pair).catch((thrown) => thrown)
    expect(error.message).toMatch(/failed: .*status/)
    expect(error).not.toBeInstanceOf(InvalidExpression)
  })
})
