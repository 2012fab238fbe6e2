// Argo CD is stopped and Lading started. The objects are made by real kubectl, as Argo CD makes them.
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { groupOf } from '../../src/manifest/object.ts'
import { startApiProxy } from '../support/api-proxy.ts'
import { kubectlApply } from '../support/applier.ts'
import { createNamespace } from '../support/cluster.ts'
import { TestController } from '../support/controller.ts'
import { createRepo } from '../support/git.ts'
import { configMap, deployment, secret, service, yaml } from '../support/objects.ts'
import { TestApp } from '../support/test-app.ts'
import { eventually } from '../support/wait.ts'

const variables = (...names) => names.map((name) => ({ name, value: 'on' }))
const web = (container) =>
  deployment('web', {
    pod: { creationTimestamp: null, annotations: null },
    container: { ports: [{ containerPort: 80 }], resources: { limits: { cpu: '1000m' } }, ...container },
  })
const FIRST = [
  web({ env: variables('KEEP', 'OLD'), readinessProbe: { httpGet: { port: 80 } } }),
  service('web'),
  secret('login', { user: 'admin', old: 'hunter22' }),
  configMap('old'),
]
const later = (...names) => [
  web({ env: variables(...names) }),
  service('web'),
  secret('login', { user: 'admin' }),
]

describe.concurrent.each([
  { way: 'applied client-side', method: 'annotation', flags: [] },
  { way: 'applied server-side', method: 'annotation', flags: ['--server-side'] },
  { way: 'tracked by label', method: 'label', flags: [] },
])('objects $way', ({ method, flags }) => {
  const controller = new TestController()
  let proxy, app, before

  const marked = (object) => {
    const id = `${app.name}:${groupOf(object)}/${object.kind}:${app.namespace}/${object.metadata.name}`
    const marks =
      method === 'label'
        ? { labels: { 'app.kubernetes.io/instance': app.name } }
        : { annotations: { 'argocd.argoproj.io/tracking-id': id } }
    return { ...object, metadata: { ...object.metadata, ...marks } }
  }
  const argoApplies = (objects) =>
    kubectlApply(objects.map(marked), app.namespace, '--field-manager=argocd-controller', ...flags)
  const identities = () =>
    Promise.all(
      FIRST.map(async ({ kind, metadata }) => {
        const live = await app.live(kind, metadata.name)
        return [live.metadata.uid, live.metadata.generation, live.spec?.template, live.data]
      }),
    )
  const writes = () => proxy.seen({ write: true, path: `/namespaces/${app.namespace}/` })
  const main = async () => (await app.live('Deployment', 'web')).spec.template.spec.containers[0]

  beforeAll(async () => {
    proxy = await startApiProxy()
    // This installs the CRDs, and gives Argo CD's namespace its settings.
    await controller.start({
      kubeconfig: proxy.kubeconfigPath,
      settings: { 'application.resourceTrackingMethod': method },
    })
    await controller.stop()

    app = new TestApp(controller, await createRepo({ 'all.yaml': yaml(...FIRST) }))
    const revision = await app.repo.commit({ 'README.md': 'web' })
    app.namespace = await createNamespace('taken')
    await argoApplies(FIRST)
    await app.edit('Deployment', 'web', {
      spec: { template: { metadata: { annotations: { restartedAt: 'noon' } } } },
    })
    await app.create()
    await app.patch({ status: argoStatus(app.manifest().spec, revision, app.namespace) })
    before = await eventually(async () => {
      const { metadata, status } = await app.live('Deployment', 'web')
      expect(status).toMatchObject({
        observedGeneration: metadata.generation,
        replicas: 1,
        updatedReplicas: 1,
      })
      return identities()
    })
    await controller.restart()
  })
  afterAll(async () => {
    await controller.stop()
    await proxy.close()
  })

  test.sequential('starting Lading writes nothing to them, and nor does a sync', async () => {
    await app.refresh()
    expect((await app.settled()).history).toHaveLength(1)
    expect(await app.sync()).toMatchObject({ phase: 'Succeeded' })
    expect(writes()).toEqual([])
    expect(await identities()).toEqual(before)
  })

  test.sequential('a field or an object that leaves Git then leaves the cluster, in one write each', async () => {
    await app.settled(await app.commit({ 'all.yaml': yaml(...later('KEEP')) }))
    expect((await main()).env).toEqual(variables('KEEP'))
    expect(await main()).not.toHaveProperty('readinessProbe')
    expect(Object.keys((await app.live('Secret', 'login')).data)).toEqual(['user'])
    expect(await app.names('ConfigMap')).toEqual([])
    const { metadata, spec } = await app.live('Deployment', 'web')
    expect([metadata.uid, spec.template.metadata.annotations]).toEqual([
      before[0][0],
      { restartedAt: 'noon' },
    ])
    expect(writes().filter(({ status }) => status === 200)).toHaveLength(3)
  })

  test
    .skipIf(flags.length > 0)
    .sequential('on the way back, Argo CD removes and keeps the right fields', async () => {
      await app.settled(await app.commit({ 'all.yaml': yaml(...later('KEEP', 'SECOND')) }))
      await app.settled(await app.commit({ 'all.yaml': yaml(...later('KEEP', 'SECOND', 'THIRD')) }))
      await controller.stop()
      const byHand = { op: 'add', path: '/spec/template/spec/containers/0/env/-', value: variables('OLD')[0] }
      await app.edit('Deployment', 'web', [byHand])
      await argoApplies(later('KEEP'))
      expect((await main()).env).toEqual(variables('KEEP', 'OLD'))
    })
})

function argoStatus({ source, destination }, revision, namespace) {
  const at = '2024-01-01T00:00:00Z'
  const resources = FIRST.map((object) => ({
    group: groupOf(object) || undefined,
    version: 'v1',
    kind: object.kind,
    namespace,
    name: object.metadata.name,
    status: 'Synced',
  }))
  return {
    sync: { status: 'Synced', revision, comparedTo: { source, destination } },
    health: { status: 'Healthy' },
    resources,
    history: [{ id: 0, revision, source, deployStartedAt: at, deployedAt: at }],
    operationState: {
      operation: { initiatedBy: { automated: true }, sync: { revision, prune: true } },
      phase: 'Succeeded',
      message: 'successfully synced (all tasks run)',
      startedAt: at,
      finishedAt: at,
      syncResult: { revision, source, resources },
    },
    reconciledAt: at,
    sourceType: 'Directory',
  }
}
