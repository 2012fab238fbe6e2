// Webhooks and APIServices affect a whole cluster, so these tests have a sandbox of their own.
import { afterAll, beforeAll, expect, test } from 'vitest'
import { KubeClient } from '../../src/kube/client.ts'
import { discover } from '../../src/kube/discovery.ts'
import { type Sandbox, startSandbox } from '../../src/sandbox/sandbox.ts'
import { createAuthority } from '../support/certificates.ts'
import { kubectl } from '../support/cluster.ts'
import { eventually } from '../support/wait.ts'

const notices: string[] = []
const service = { namespace: 'default', name: 'operator' }
let sandbox: Sandbox

const run = (...args: string[]) => kubectl(args, { kubeconfig: sandbox.kubeconfigPath })
const get = async (what: string) => JSON.parse(await run('get', what, '-o=json'))

function apply(object: object) {
  return kubectl(['apply', '--server-side', '-f-'], {
    input: JSON.stringify(object),
    kubeconfig: sandbox.kubeconfigPath,
  })
}

function apiService(group: string, name: string) {
  const spec = {
    group,
    version: 'v1',
    groupPriorityMinimum: 100,
    versionPriority: 100,
    insecureSkipTLSVerify: true,
    service: { ...service, name },
  }
  return {
    apiVersion: 'apiregistration.k8s.io/v1',
    kind: 'APIService',
    metadata: { name: `v1.${group}` },
    spec,
  }
}

beforeAll(async () => {
  sandbox = await startSandbox({ onNotice: (text) => notices.push(text) })
  await run('create', 'deployment', 'operator', '--image=example.com/operator')
  await run('expose', 'deployment', 'operator', '--port=443')
})
afterAll(() => sandbox.stop())

test.each(['Validating', 'Mutating'])(
  'a %s webhook on everything blocks nothing and is stored as applied',
  async (type) => {
    const kind = `${type}WebhookConfiguration`
    const webhook = {
      name: 'all.example.com',
      clientConfig: { service },
      rules: [{ apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources: ['*/*'] }],
      failurePolicy: 'Fail',
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
    }
    await apply({
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind,
      metadata: { name: 'all' },
      webhooks: [webhook],
    })
    await eventually(() =>
      expect(notices).toContainEqual(expect.stringContaining(`${kind} all is stored but never called`)),
    )
    await run('run', type.toLowerCase(), '--image=example.com/app')
    await run('wait', `pod/${type.toLowerCase()}`, '--for=condition=Ready')
    expect(await get(`${kind}/all`)).toMatchObject({ metadata: { generation: 1 }, webhooks: [webhook] })
  },
)

test.each([
  ['no caBundle', 'plain', false],
  ["a caBundle and a chart's own certificate", 'bundled', true],
])(
  'a resource with a conversion webhook is served at every version, given %s',
  async (_name, name, bundled) => {
    const clientConfig: Record<string, unknown> = { service }
    if (bundled) {
      const authority = await createAuthority()
      const { cert, key } = await authority.issue('operator.default.svc')
      await apply({
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { name },
        stringData: { 'tls.crt': cert, 'tls.key': key },
      })
      clientConfig.caBundle = btoa(authority.ca)
    }
    const group = `${name}.example.com`
    const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } }
    const spec = {
      group,
      scope: 'Namespaced',
      names: { kind: 'Thing', plural: 'things' },
      versions: ['v1', 'v2'].map((version) => ({
        name: version,
        served: true,
        storage: version === 'v1',
        schema,
      })),
      conversion: { strategy: 'Webhook', webhook: { clientConfig, conversionReviewVersions: ['v1'] } },
    }
    await apply({
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `things.${group}` },
      spec,
    })
    await eventually(() =>
      apply({ apiVersion: `${group}/v2`, kind: 'Thing', metadata: { name }, spec: { size: 3 } }),
    )

    for (const version of ['v1', 'v2']) {
      expect(await get(`things.${version}.${group}/${name}`)).toMatchObject({
        apiVersion: `${group}/${version}`,
        spec: { size: 3 },
      })
    }
    expect(await get(`crd/things.${group}`)).toMatchObject({ metadata: { generation: 1 }, spec })
    expect(notices).toContainEqual(expect.stringContaining(`things.${group} has a conversion webhook`))
    await run('delete', `crd/things.${group}`, `secret/${name}`, '--ignore-not-found')
  },
)

test('an APIService whose pods are ready is available, and discovery is whole', async () => {
  await apply(apiService('metrics.example.com', 'operator'))
  await run('wait', 'apiservice/v1.metrics.example.com', '--for=condition=Available', '--timeout=60s')
  await eventually(async () => {
    expect(await run('api-versions')).toContain('metrics.example.com/v1')
    expect(await run('api-resources')).toContain('deployments')
  })
  expect(notices).toContainEqual(
    expect.stringContaining('APIService v1.metrics.example.com points at a Service'),
  )
})

test('an APIService with no Service is known to be down, and holds up no deletion', async () => {
  await apply(apiService('down.example.com', 'absent'))
  const client = new KubeClient(sandbox.config)
  await eventually(async () => {
    const discovery = await discover(client.requests)
    expect(() => discovery.locate({ apiVersion: 'down.example.com/v1', kind: 'Thing' })).toThrow(
      'is unavailable',
    )
  })
  client.close()

  await run('create', 'namespace', 'doomed')
  await run('create', 'deployment', 'web', '-n=doomed', '--image=example.com/app')
  await run('rollout', 'status', 'deployment/web', '-n=doomed')
  await run('delete', 'deployment/web', '-n=doomed', '--cascade=foreground')
  await run('create', 'configmap', 'left', '-n=doomed')
  await run('run', 'left', '-n=doomed', '--image=example.com/app')
  await run('wait', 'pod/left', '-n=doomed', '--for=condition=Ready')
  await run('delete', 'namespace/doomed', '--timeout=60s')
  expect(await run('get', 'configmaps,pods', '-n=doomed', '-o=name')).toBe('')
})

test("a request through the API server's proxy never leaves the sandbox", async () => {
  const proxied = run('get', '--raw', '/api/v1/namespaces/default/services/https:operator:/proxy/apis/any/v1')
  expect(JSON.parse(await proxied)).toMatchObject({ groupVersion: 'any/v1', resources: [] })
})
