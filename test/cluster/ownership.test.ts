// What Lading may delete, and what it must never forget, with faults put between it and the API server.
import { mkdtempSync, readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { gunzipSync, gzipSync } from 'node:zlib'
import { afterAll, afterEach, expect, test } from 'vitest'
import { scratchFolder } from '../../src/system/folders.ts'
import { startApiProxy } from '../support/api-proxy.ts'
import { createNamespace, uniqueName } from '../support/cluster.ts'
import { useController } from '../support/controller.ts'
import { configMap, crd, deployment, secret, service, yaml } from '../support/objects.ts'
import { MANUAL, NO_RETRY } from '../support/test-app.ts'
import { eventually } from '../support/wait.ts'

const cacheDir = mkdtempSync(join(scratchFolder(), 'cache-'))
let proxy
const controller = useController(async () => {
  proxy = await startApiProxy()
  return { kubeconfig: proxy.kubeconfigPath, args: ['--allow-local-repos', '--cache-dir', cacheDir] }
})
afterAll(() => proxy.close())

const faults = []
const fault = (undo) => {
  faults.push(undo)
  return undo
}
afterEach(() => faults.splice(0).forEach((undo) => undo()))

const AB = { 'a.yaml': yaml(configMap('a')), 'b.yaml': yaml(configMap('b')) }
const TRACKING_ID = 'argocd.argoproj.io/tracking-id'
const FORBIDDEN = {
  status: 403,
  body: { kind: 'Status', code: 403, reason: 'Forbidden', message: 'denied by policy' },
}

async function recordOf(app) {
  const secrets = await controller.cluster.list('Secret', controller.namespace)
  return secrets.find(({ metadata }) => metadata.name.includes(app.name))
}

const unpack = (record) => JSON.parse(gunzipSync(Buffer.from(record, 'base64')).toString())

test('D8: a copied mark proves nothing, and a mark that names its own object does', async () => {
  const app = await controller.deliver({ 'a.yaml': yaml(configMap('a')) })
  await app.settled()
  const { annotations } = (await app.live('ConfigMap', 'a')).metadata
  await controller.cluster.create(
    configMap('copy', {}, { annotations, labels: { 'app.kubernetes.io/instance': app.name } }),
    app.namespace,
  )
  const own = { [TRACKING_ID]: `${app.name}:/ConfigMap:${app.namespace}/stray` }
  await controller.cluster.create(configMap('stray', {}, { annotations: own }), app.namespace)

  await eventually(async () => expect(await app.names('ConfigMap')).toEqual(['a', 'copy']))
  await app.delete()
  expect(await app.names('ConfigMap')).toEqual(['copy'])
})

test('D8: a status that lists an object is no proof either', async () => {
  const app = await controller.deliver({ 'a.yaml': yaml(configMap('a')) })
  await app.settled()
  await controller.cluster.create(configMap('precious'), app.namespace)
  await app.patch({
    status: { resources: [{ version: 'v1', kind: 'ConfigMap', namespace: app.namespace, name: 'precious' }] },
  })
  await app.until({ resources: [{ name: 'a' }] })
  await app.delete()
  expect(await app.names('ConfigMap')).toEqual(['precious'])
})

test('an object that has lost its mark is still deleted, and a namesake made by hand is not', async () => {
  const app = await controller.deliver(AB, MANUAL)
  await app.sync()
  await app.edit('ConfigMap', 'a', { metadata: { annotations: null } })
  await controller.cluster.delete('ConfigMap', app.namespace, 'b')
  await controller.cluster.create(configMap('b'), app.namespace)
  await app.delete()
  expect(await app.names('ConfigMap')).toEqual(['b'])
})

test('D24: objects are recorded before they are created, and a kill in between forgets none', async () => {
  const app = await controller.deliver({ ...AB, 'web.yaml': yaml(service('web')) }, MANUAL)
  await app.until({ sync: { status: 'OutOfSync' } })
  proxy.forget()
  const release = fault(proxy.hold({ write: true, path: `${app.namespace}/services` }))
  await app.patch({ operation: { sync: {} } })
  await eventually(() =>
    expect(proxy.seen({ write: true, path: `${app.namespace}/services` })).toHaveLength(1),
  )

  const [first] = proxy
    .seen({ write: true })
    .filter(({ path, body }) => !path.endsWith('/events') && !body.includes('receipts.lading.dev/'))
  expect(unpack(JSON.parse(first.body).data.record).entries.map(({ ref }) => ref.name)).toEqual([
    'a',
    'b',
    'web',
  ])
  await controller.stop('SIGKILL')
  release()
  // Nothing but the record now says that Services are of any interest.
  await app.patch({ status: null })
  await app.startDeleting()
  await controller.start()
  await app.gone()
  expect([await app.names('ConfigMap'), await app.names('Service')]).toEqual([[], []])
})

test('D24: what a sync that failed halfway did create is pruned later', async () => {
  const refused = service('web', { ports: [{ port: 99_999 }] })
  const app = await controller.deliver({ ...AB, 'web.yaml': yaml(refused) }, NO_RETRY)
  await app.condition('SyncError', /Service .*\/web: .*99999/)
  expect(await app.names('ConfigMap')).toEqual(['a', 'b'])
  await app.settled(await app.commit({ 'b.yaml': null, 'web.yaml': null }))
  expect(await app.names('ConfigMap')).toEqual(['a'])
})

test('D24: a refused delete is reported and tried again, in a prune and in a cascade', async () => {
  const app = await controller.deliver(AB, {
    spec: { syncPolicy: { retry: { limit: -1, backoff: { duration: '100ms', factor: 1 } } } },
  })
  await app.settled()
  const refuse = () => fault(proxy.fail({ method: 'DELETE', path: `${app.namespace}/configmaps` }, FORBIDDEN))
  let allow = refuse()
  await app.commit({ 'b.yaml': null })
  await app.until({
    operationState: { message: expect.stringMatching(/ConfigMap .*\/b: denied by policy.*Retrying/) },
  })
  allow()
  await app.settled()
  expect(await app.names('ConfigMap')).toEqual(['a'])

  allow = refuse()
  await app.startDeleting()
  await app.condition('DeletionError', /ConfigMap .*\/a: denied by policy/)
  allow()
  await app.gone()
  expect(await app.names('ConfigMap')).toEqual([])
})

test('D17: while a kind cannot be watched its objects are Unknown, not missing, and what was missed is caught up', async () => {
  const app = await controller.deliver({ ...AB, 'web.yaml': yaml(service('web')) })
  const { history } = await app.settled()
  const configMaps = /^\/api\/v1\/configmaps$/
  const restore = fault(proxy.fail({ path: configMaps }, 503))
  proxy.expireWatches({ path: configMaps })
  await app.until({
    sync: { status: 'Unknown' },
    health: { status: 'Unknown' },
    resources: [{ status: 'Unknown' }, { status: 'Unknown' }, { status: 'Synced' }],
  })
  await app.condition('ComparisonError', 'cannot watch configmaps')

  await app.edit('ConfigMap', 'a', { data: { key: 'edited' } })
  await controller.cluster.delete('ConfigMap', app.namespace, 'b')
  restore()
  await eventually(async () =>
    expect([(await app.live('ConfigMap', 'a')).data, await app.names('ConfigMap')]).toEqual([
      { key: 'value' },
      ['a', 'b'],
    ]),
  )
  expect((await app.settled()).history).toEqual(history)
})

test('D17: and a sync reads each of them, and writes only what differs', async () => {
  const app = await controller.deliver(AB)
  await app.settled()
  await app.patch(MANUAL)
  const configMaps = /^\/api\/v1\/configmaps$/
  const restore = fault(proxy.fail({ path: configMaps }, 503))
  proxy.expireWatches({ path: configMaps })
  await app.condition('ComparisonError', 'cannot watch configmaps')
  await app.commit({ 'a.yaml': yaml(configMap('a', { key: 'new' }), configMap('c')) })
  proxy.forget()
  const { phase, syncResult } = await app.sync()
  expect(phase).toBe('Succeeded')
  expect(syncResult.resources.map(({ message }) => message)).toEqual([
    'configmap/a configured',
    'configmap/b unchanged',
    'configmap/c created',
  ])
  const written = proxy.seen({ write: true, path: `${app.namespace}/configmaps` })
  expect(written.map(({ path }) => path.split('/').at(-1)).toSorted()).toEqual(['a', 'c'])
  restore()
  await app.settled()
})

test('a dry run that was turned away does not vouch for other objects of its shape', async () => {
  const files = { ...AB, 'web.yaml': yaml({ ...service('web'), misspelt: true }) }
  const isTrial = ({ path, query }) => path.includes('/services') && query.has('dryRun')
  const allow = fault(proxy.fail(isTrial, FORBIDDEN))
  await (await controller.deliver(files, NO_RETRY)).condition('SyncError')
  allow()
  const app = await controller.deliver(files, NO_RETRY)
  await app.condition('SyncError', 'misspelt')
  expect(await app.names('ConfigMap')).toEqual([])
})

test('D17: a prune reads from the API server, so a stale cache cannot delete what another has adopted', async () => {
  const app = await controller.deliver(AB)
  await app.settled()
  fault(proxy.freezeWatches({ path: /^\/api\/v1\/configmaps$/ }))
  await app.edit('ConfigMap', 'b', {
    metadata: { annotations: { [TRACKING_ID]: `other:/ConfigMap:${app.namespace}/b` } },
  })
  await app.commit({ 'b.yaml': null })
  await app.until({
    operationState: {
      syncResult: {
        resources: expect.arrayContaining([expect.objectContaining({ name: 'b', status: 'PruneSkipped' })]),
      },
    },
  })
  expect(await app.names('ConfigMap')).toEqual(['a', 'b'])
})

test("D17: a new CRD reaches a chart's capabilities", async () => {
  const group = `${uniqueName('caps')}.test`
  const template = yaml(
    configMap('caps', { served: `{{ .Capabilities.APIVersions.Has "${group}/v1/Widget" }}` }),
  )
  const app = await controller.deliver({
    'Chart.yaml': 'apiVersion: v2\nname: c\nversion: 1.0.0',
    'templates/t.yaml': template,
  })
  await app.settled()
  expect((await app.live('ConfigMap', 'caps')).data.served).toBe('false')
  await controller.cluster.create(crd(group, 'Widget'))
  await eventually(async () => expect((await app.live('ConfigMap', 'caps')).data.served).toBe('true'))
  await app.delete()
})

test('D29: a wiped disk is fetched again, and is never read as an empty source', async () => {
  const app = await controller.deliver(AB)
  await app.settled()
  const { uid } = (await app.live('ConfigMap', 'b')).metadata
  for (const name of readdirSync(cacheDir)) rmSync(join(cacheDir, name), { recursive: true })
  expect((await app.refresh('hard')).sync.status).toBe('Synced')
  await app.settled(await app.commit({ 'a.yaml': yaml(configMap('a', { key: 'new' })) }))
  expect((await app.live('ConfigMap', 'b')).metadata.uid).toBe(uid)
})

test('D29: a restart with an empty disk writes nothing, and asks for no dry run', async () => {
  const app = await controller.deliver({ 'all.yaml': yaml(deployment('web'), secret('s', { a: 'b' })) })
  await app.settled()
  await app.until({ summary: { images: ['registry.test/web:1'] } })
  await controller.stop()
  proxy.forget()
  await controller.start()
  await app.refresh()
  const about = proxy.seen(({ method, path }) => method !== 'GET' && path.includes(app.name))
  // The one write takes away the refresh annotation.
  expect(about.map(({ path }) => path.split('/').at(-2))).toEqual(['applications'])
})

test('a lost record is rebuilt from the marks, and one from a newer release is left untouched', async () => {
  const app = await controller.deliver({ ...AB, 'web.yaml': yaml(service('web')) })
  await app.settled()
  await controller.stop()
  const { name } = (await recordOf(app)).metadata
  const newer = gzipSync(JSON.stringify({ version: 99 })).toString('base64')
  await controller.cluster.edit('Secret', controller.namespace, name, { data: { record: newer } })
  const revision = await app.repo.commit({ 'web.yaml': null })
  await controller.start()
  await app.condition('ComparisonError', /format 99.*newer Lading/)
  expect([(await recordOf(app)).data.record, await app.names('Service')]).toEqual([newer, ['web']])

  await controller.cluster.delete('Secret', controller.namespace, name)
  await app.settled(revision)
  expect(await app.names('Service')).toEqual([])
})

test('a sync that was interrupted resumes, and appears once in the history', async () => {
  const namespace = await createNamespace('resume')
  const release = fault(proxy.hold({ write: true, path: `${namespace}/services` }))
  const app = await controller.deliver(
    { ...AB, 'web.yaml': yaml(service('web')) },
    { spec: { destination: { namespace } } },
  )
  await eventually(async () => expect(await app.names('ConfigMap')).toEqual(['a', 'b']))
  const { startedAt } = (await app.status()).operationState
  await controller.stop('SIGKILL')
  release()
  await controller.start()
  expect((await app.settled()).history).toMatchObject([{ id: 0, deployStartedAt: startedAt }])
})
