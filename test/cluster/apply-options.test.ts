// Replace, Force and Validate, and replica counts that an autoscaler looks after.
import { describe, expect, test } from 'vitest'
import { uniqueName } from '../support/cluster.ts'
import { useController } from '../support/controller.ts'
import { argo, configMap, crd, deployment, job, secret, service, yaml } from '../support/objects.ts'
import { eventually } from '../support/wait.ts'

const controller = useController()

const files = (...objects) => ({ 'all.yaml': yaml(...objects) })
const option = (options) => argo({ 'sync-options': options })
const FORCE = { syncStrategy: { hook: { force: true } } }
const uidOf = async (app, kind, name) => (await app.live(kind, name)).metadata.uid

/** An Application that syncs only when asked, after its first sync. */
async function synced(objects, ...options) {
  const syncPolicy = { automated: null, syncOptions: ['CreateNamespace=true', ...options] }
  const app = await controller.deliver(files(...objects), { spec: { syncPolicy } })
  const state = await app.sync()
  expect(state, state.message).toMatchObject({ phase: 'Succeeded' })
  return app
}

async function change(app, objects, sync = {}) {
  await app.commit(files(...objects))
  return app.sync(sync)
}

const frozen = (value, metadata = {}) => ({
  ...configMap('frozen', { key: value }, metadata),
  immutable: true,
})
const claim = (accessMode, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { name: 'data', ...metadata },
  spec: { accessModes: [accessMode], resources: { requests: { storage: '1Gi' } } },
})

describe.concurrent('a field that cannot change', () => {
  test('fails the sync with its name and the way out', async () => {
    const set = (serviceName, image) => {
      const { metadata, spec } = deployment('db', { replicas: 0, image })
      return { apiVersion: 'apps/v1', kind: 'StatefulSet', metadata, spec: { ...spec, serviceName } }
    }
    const app = await synced([set('one', 'registry.test/db:1')])
    const { phase, message } = await change(app, [set('two', 'registry.test/db:2')])
    expect(phase).toBe('Failed')
    expect(message).toMatch(/db: spec\.serviceName cannot change.*Force=true/)
  })

  test("S5: the message holds none of a Secret's values", async () => {
    const login = (password) => ({ ...secret('login', { password }), immutable: true })
    const app = await synced([login('hunter22')])
    expect((await change(app, [login('swordfish')])).message).toContain('data.password cannot change')
    expect(JSON.stringify(await app.get())).not.toMatch(/hunter22|swordfish|aHVudGVyMjI|c3dvcmRmaXNo/)
  })

  test('is no difference if it is ignored', async () => {
    const app = await synced([frozen('1')])
    await app.patch({ spec: { ignoreDifferences: [{ kind: 'ConfigMap', jsonPointers: ['/data'] }] } })
    const revision = await app.commit(files(frozen('2')))
    expect(await app.status()).toMatchObject({ sync: { status: 'Synced', revision } })
  })

  test('a forced sync recreates its object and no other, and waits for the deletion', async () => {
    const app = await synced([frozen('1'), configMap('plain')])
    const [old, plain] = [await uidOf(app, 'ConfigMap', 'frozen'), await uidOf(app, 'ConfigMap', 'plain')]
    const next = [frozen('2'), configMap('plain', { key: 'new' })]
    expect(await change(app, next, { ...FORCE, dryRun: true })).toMatchObject({ phase: 'Succeeded' })
    expect(await uidOf(app, 'ConfigMap', 'frozen')).toBe(old)

    await app.edit('ConfigMap', 'frozen', { metadata: { finalizers: ['lading.test/hold'] } })
    const ended = app.sync(FORCE)
    await app.until({
      operationState: { message: expect.stringContaining('waiting for deletion of ConfigMap') },
    })
    await app.edit('ConfigMap', 'frozen', { metadata: { finalizers: null } })
    expect(await ended).toMatchObject({ phase: 'Succeeded' })
    await app.settled()
    expect((await app.live('ConfigMap', 'frozen')).data).toEqual({ key: '2' })
    expect(await uidOf(app, 'ConfigMap', 'plain')).toBe(plain)
  })

  test('a Service is recreated with the node port that it had', async () => {
    const balanced = (name, ports) =>
      service('web', { type: 'LoadBalancer', loadBalancerClass: `lading.test/${name}`, ports })
    const app = await synced([balanced('one', [{ port: 80 }])])
    const { ports } = (await app.live('Service', 'web')).spec
    const state = await change(app, [balanced('two', ports)], FORCE)
    expect(state, state.message).toMatchObject({ phase: 'Succeeded' })
    expect((await app.live('Service', 'web')).spec).toMatchObject(balanced('two', ports).spec)
  })

  test('D13: nothing is deleted for an ordinary error, or for a successor that is not valid', async () => {
    const app = await synced([frozen('1'), configMap('plain')])
    const uids = () => Promise.all(['frozen', 'plain'].map((name) => uidOf(app, 'ConfigMap', name)))
    const before = await uids()
    const labels = { note: 'field is immutable' }
    const state = await change(app, [frozen('2', { labels }), configMap('plain', {}, { labels })], FORCE)
    expect(state).toMatchObject({ phase: 'Failed', message: expect.stringContaining('metadata.labels') })
    expect(await uids()).toEqual(before)
  })

  test('D13: a claim is recreated only by its own annotation', async () => {
    const app = await synced([claim('ReadWriteOnce')])
    const uid = await uidOf(app, 'PersistentVolumeClaim', 'data')
    const syncOptions = ['Replace=true', 'Force=true']
    const refused = await change(app, [claim('ReadWriteMany')], { syncOptions })
    expect(refused.message).toMatch(/spec\.accessModes\[0\] cannot change.*loses its data/)
    expect(await uidOf(app, 'PersistentVolumeClaim', 'data')).toBe(uid)

    expect(await change(app, [claim('ReadWriteMany', option('Force=true'))])).toMatchObject({
      phase: 'Succeeded',
    })
    expect((await app.live('PersistentVolumeClaim', 'data')).spec.accessModes).toEqual(['ReadWriteMany'])
  })

  test("another application's object is not deleted", async () => {
    const app = await synced([configMap('plain')])
    const theirs = frozen('1', argo({ 'tracking-id': `other:/ConfigMap:${app.namespace}/frozen` }))
    const { metadata } = await controller.cluster.create(theirs, app.namespace)
    expect((await change(app, [frozen('2')], FORCE)).message).toContain('part of application other')
    expect(await uidOf(app, 'ConfigMap', 'frozen')).toBe(metadata.uid)
  })
})

describe.concurrent('Replace', () => {
  test('removes additions when it writes, and they are no difference until then', async () => {
    const app = await synced([configMap('a'), job({ name: 'task' })], 'Replace=true')
    const { metadata } = await app.edit('ConfigMap', 'a', { data: { mine: 'x' } })
    const task = await uidOf(app, 'Job', 'task')
    expect(await app.refresh()).toMatchObject({ sync: { status: 'Synced' } })
    expect(await app.sync()).toMatchObject({ phase: 'Succeeded' })
    const live = await app.live('ConfigMap', 'a')
    expect([live.metadata.uid, live.data, await uidOf(app, 'Job', 'task')]).toEqual([
      metadata.uid,
      { key: 'value' },
      task,
    ])
  })

  test('with Force runs a Job again at each sync', async () => {
    const app = await synced([job({ name: 'task', ...option('Replace=true,Force=true') })])
    await app.settled()
    const first = await uidOf(app, 'Job', 'task')
    expect(await app.sync()).toMatchObject({ phase: 'Succeeded' })
    await app.settled()
    await controller.cluster.edit('Job', app.namespace, 'task', { spec: { ttlSecondsAfterFinished: 999 } })
    expect(await app.refresh()).toMatchObject({ sync: { status: 'Synced' } })
    expect(await uidOf(app, 'Job', 'task')).not.toBe(first)
  })

  test('is read from the live object too', async () => {
    const app = await synced([configMap('a')])
    const { metadata } = await app.edit('ConfigMap', 'a', { metadata: option('Replace=true,Force=true') })
    await app.sync()
    await app.settled()
    expect(await uidOf(app, 'ConfigMap', 'a')).not.toBe(metadata.uid)
  })

  test('D12: a Namespace and a CRD are never deleted and created again', async () => {
    const name = uniqueName('kept')
    const always = option('Replace=true,Force=true')
    const objects = (labels, scope?) => {
      const definition = crd(`${name}.lading.test`, 'Widget', { scope })
      return [
        { apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels, ...always } },
        { ...definition, metadata: { ...definition.metadata, labels, ...always } },
      ]
    }
    const app = await synced(objects({ round: '1' }), 'Replace=true', 'Force=true')
    const read = () =>
      Promise.all([
        controller.cluster.get('Namespace', '', name),
        controller.cluster.get('CustomResourceDefinition', '', `widgets.${name}.lading.test`),
        controller.cluster.get('Namespace', '', app.namespace),
      ])
    const before = (await read()).map(({ metadata }) => [metadata.uid, undefined])

    expect(await change(app, objects({ round: '2' }), FORCE)).toMatchObject({ phase: 'Succeeded' })
    expect((await read()).map(({ metadata }) => metadata.labels.round)).toEqual(['2', '2', undefined])
    const { message } = await change(app, objects({ round: '2' }, 'Cluster'), FORCE)
    expect(message).toMatch(/spec\.scope cannot change.*CRD is never deleted/)
    expect((await read()).map(({ metadata }) => [metadata.uid, metadata.deletionTimestamp])).toEqual(before)
  })
})

test.concurrent('Validate=false drops a field that the kind lacks, which otherwise fails the sync', async () => {
  const odd = (key, metadata?) => ({ ...configMap('odd', { key }, metadata), colour: 'red' })
  const app = await synced([odd('1', option('Validate=false'))])
  expect(await change(app, [odd('2', option('Validate=false'))])).toMatchObject({ phase: 'Succeeded' })
  await app.settled()
  expect((await app.live('ConfigMap', 'odd')).data).toEqual({ key: '2' })
  expect(await change(app, [odd('3')])).toMatchObject({
    phase: 'Failed',
    message: expect.stringContaining('colour'),
  })
})

describe.concurrent('an autoscaler', () => {
  const web = (replicas, tag = 1) => deployment('web', { replicas, image: `registry.test/web:${tag}` })
  const autoscaler = (minReplicas) => ({
    apiVersion: 'autoscaling/v2',
    kind: 'HorizontalPodAutoscaler',
    metadata: { name: 'web' },
    spec: {
      scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' },
      minReplicas,
      maxReplicas: 9,
    },
  })
  const replicasOf = async (app) => (await app.live('Deployment', 'web')).spec.replicas

  test('D26: the count is kept when replicas leaves Git in the commit that adds the autoscaler', async () => {
    const app = await controller.deliver(files(web(3)))
    await app.settled()
    await app.settled(await app.commit(files(web(null), autoscaler(1))))
    expect(await replicasOf(app)).toBe(3)
    await app.settled(await app.commit(files(web(null, 2))))
    expect(await replicasOf(app)).toBe(3)
  })

  test('D26: the count is kept for an autoscaler that something else made, and not without one', async () => {
    const other = (replicas) => deployment('other', { replicas })
    const app = await controller.deliver(files(web(3), other(3)))
    await app.settled()
    await controller.cluster.create(autoscaler(1), app.namespace)
    await app.settled(await app.commit(files(web(null, 2), other(null))))
    expect([await replicasOf(app), (await app.live('Deployment', 'other')).spec.replicas]).toEqual([3, 1])
  })

  test("D26: its count is no difference from Git's, and outlasts a sync, until it goes", async () => {
    const app = await controller.deliver(files(web(1), autoscaler(3)))
    await eventually(async () => expect(await replicasOf(app)).toBe(3))
    await app.settled()
    // From here on it would let any count stand, so it cannot hide a wrong one.
    await app.settled(await app.commit(files(web(1), autoscaler(1))))
    await app.settled(await app.commit(files(web(2, 2), autoscaler(1))))
    const status = await app.settled(await app.commit(files(web(2, 3), autoscaler(1))))
    expect([await replicasOf(app), status.history.length]).toEqual([3, 4])

    await app.commit(files(web(2, 3)))
    await eventually(async () => expect(await replicasOf(app)).toBe(2))
  })

  test('D26: a count set by hand is still put back', async () => {
    const app = await controller.deliver(files(web(1), autoscaler(1)))
    await app.settled()
    await app.edit(
      'Deployment',
      'web',
      { spec: { replicas: 4 } },
      { subresource: 'scale', fieldManager: 'kubectl' },
    )
    await eventually(async () => expect(await replicasOf(app)).toBe(1))
  })
})
