// `lading why` on what kubectl deployed, with no controller.
import { beforeAll, expect, test } from 'vitest'
import { readerOf } from '../support/argo-cd.ts'
import { apart, workload } from '../support/checking.ts'
import { createNamespace, kubeconfigPath, kubectl } from '../support/cluster.ts'
import { lading } from '../support/command.ts'
import { deployment, secret, service, yaml } from '../support/objects.ts'
import { eventually } from '../support/wait.ts'

let namespace: string

async function why(args, kubeconfig = kubeconfigPath()) {
  const { stdout, ...rest } = await lading(['why', ...args, '--kubeconfig', kubeconfig, '-o', 'json'])
  const { causes = [], ...answer } = JSON.parse(stdout || '{}')
  return { ...rest, ...answer, causes, codes: causes.map(({ code }) => code).sort() }
}

beforeAll(async () => {
  namespace = await createNamespace('why')
  const annotations = { 'sandbox.lading.dev/fail': 'crash', 'sandbox.lading.dev/log': 'hunter2 is wrong' }
  const input = yaml(
    deployment('sound'),
    deployment('unnamed', { image: 'registry.test/web:<no value>' }),
    service('unnamed'),
    secret('login', { password: 'hunter2' }),
    deployment('crashing', {
      pod: { annotations },
      container: { envFrom: [{ secretRef: { name: 'login' } }] },
    }),
  )
  await kubectl(['apply', '-n', namespace, '-f', '-'], { input })
  await kubectl(['rollout', 'status', '-n', namespace, 'deployment/sound'])
  await eventually(async () =>
    expect((await why(['-n', namespace])).codes).toEqual(['CrashLoop', 'InvalidImageName']),
  )
})

test.concurrent.each([
  ['deploy/unnamed', ['InvalidImageName'], 1],
  ['unnamed', ['InvalidImageName'], 1],
  ['svc/unnamed', ['InvalidImageName'], 1],
  ['deployments.apps/sound', [], 0],
])('%s', async (name, codes, exitCode) => {
  expect(await why([name, '-n', namespace])).toMatchObject({ codes, exitCode })
})

test.concurrent('a namespace gives the same causes by its name, and from what kubectl saves of it', async () => {
  const input = await kubectl(['get', 'all,pvc,ingress,events', '-n', namespace, '-o', 'yaml'])
  const saved = JSON.parse((await lading(['why', '--from', '-', '-o', 'json'], { input })).stdout)
  const told = ({ causes }) =>
    causes.map(({ code, object, message, effects }) => ({ code, object, message, effects }))
  expect(told(await why([namespace]))).toEqual(told(saved))
})

test.concurrent('a name that is nowhere says where it was looked for', async () => {
  expect(await why(['absent', '-n', namespace])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('no workload of that name'),
  })
})

test.concurrent('one who may not see pods is told so, and not that all is well', async () => {
  const answer = await why(['deploy/unnamed', '-n', namespace], await readerOf(['deployments'], namespace))
  expect(answer).toMatchObject({ codes: [], exitCode: 2 })
  expect(answer.unchecked).toContainEqual({
    check: `pods in namespace ${namespace}`,
    reason: expect.stringContaining('forbidden'),
  })
})

test.concurrent('a log whose Secrets may not be read is left out', async () => {
  const reader = await readerOf(['deployments', 'replicasets', 'pods', 'pods/log', 'events'], namespace)
  const answer = await why(['deploy/crashing', '-n', namespace], reader)
  expect(answer.codes).toEqual(['CrashLoop'])
  expect(answer.unchecked).toContainEqual(expect.objectContaining({ check: 'the log' }))
  expect(JSON.stringify(answer)).not.toContain('hunter2')
})

test.concurrent('three servers that must be apart on one node are named before and after, with their dependents', async () => {
  const name = await createNamespace('quorum')
  const server = workload('server', {
    ...apart('server'),
    nodeSelector: { 'kubernetes.io/hostname': 'node-1' },
  })
  const client = (title, annotations) =>
    deployment(title, { pod: { annotations }, container: { args: ['-join=server:8300'] } })
  const input = yaml(
    {
      ...server,
      kind: 'StatefulSet',
      spec: { ...server.spec, replicas: 3, podManagementPolicy: 'Parallel' },
    },
    service('server'),
    client('gateway', { 'sandbox.lading.dev/ready-delay': 'forever' }),
    client('injector', { 'sandbox.lading.dev/fail': 'crash' }),
  )
  const expected = [
    {
      code: 'Unschedulable',
      object: `apps/StatefulSet/${name}/server`,
      message: expect.stringContaining('anti-affinity'),
      effects: ['gateway', 'injector'].map((title) => ({
        object: `apps/Deployment/${name}/${title}`,
        likely: true,
      })),
    },
  ]
  const before = await lading(
    ['check', '-', '-n', name, '--skip-images', '-o', 'json', '--kubeconfig', kubeconfigPath()],
    { input },
  )
  expect(JSON.parse(before.stdout).causes).toMatchObject(expected)

  await kubectl(['apply', '-n', name, '-f', '-'], { input })
  await eventually(async () => {
    const { causes } = await why(['-n', name])
    expect(causes).toMatchObject(expected)
    expect(causes[0].effects[1].code).toBe('CrashLoop')
  })
})
