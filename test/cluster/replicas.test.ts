// Three real replicas with short Leases. The tests run in order, since the later ones take replicas away.
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { shardLease } from '../../src/engine/shards/leases.ts'
import { Replica } from '../../src/engine/shards/replica.ts'
import { SHARDS, shardOf } from '../../src/engine/shards/spread.ts'
import { NOTIFIED } from '../../src/notify/argocd/notified.ts'
import { type ApiProxy, startApiProxy } from '../support/api-proxy.ts'
import { TestApi } from '../support/api.ts'
import { createNamespace, uniqueName } from '../support/cluster.ts'
import { TestController } from '../support/controller.ts'
import { createRepo } from '../support/git.ts'
import { startHelmRepository } from '../support/helm-repository.ts'
import { sharedCluster } from '../support/live.ts'
import { configMap, deployment, secret, yaml } from '../support/objects.ts'
import { useReceiver } from '../support/receiver.ts'
import { startRegistry } from '../support/registry.ts'
import { GROUP, TestKustomization } from '../support/test-kustomization.ts'
import { listChart, TestRelease } from '../support/test-release.ts'
import { foldersFor, listOf, TestSet } from '../support/test-set.ts'
import { eventually } from '../support/wait.ts'

const cluster = sharedCluster()
const receiver = useReceiver()
const replicas: Record<string, TestController> = {}
const everyOne: TestController[] = []
let home: string
/** Before `c` alone. */
let proxy: ApiProxy

async function start(name: string) {
  const controller = Object.assign(new TestController(), { namespace: home })
  everyOne.push(controller)
  const listening = ['--listen', '127.0.0.1:0', '--metrics-listen', '127.0.0.1:0']
  const args = ['--allow-local-repos', '--replica', name, '--lease-duration', '4s', ...listening]
  return (replicas[name] = await controller.start({
    args,
    flux: true,
    kubeconfig: name === 'c' ? proxy.kubeconfigPath : undefined,
  }))
}

async function shards() {
  const leases = await cluster.list('Lease', home, { labelSelector: 'lading.dev/lease=shard' })
  return leases.map(({ metadata, spec }) => ({
    ...spec,
    name: metadata.name,
    by: spec.holderIdentity?.split('_')[0],
  }))
}

function spreadOver(...names: string[]) {
  return eventually(async () => {
    const all = await shards()
    expect(names.map((name) => all.filter(({ by }) => by === name).length)).toEqual(
      names.map(() => SHARDS / names.length),
    )
    return all
  })
}

/** A name for a resource that this replica will hold. */
async function nameOn(replica: string, idOf = (name) => `argoproj.io/Application/${home}/${name}`) {
  const own = (await shards()).filter(({ by }) => by === replica).map(({ name }) => name)
  for (;;) {
    const name = uniqueName('app')
    if (own.includes(shardLease(shardOf(idOf(name))))) return name
  }
}

async function deliverOn(replica: string, repo, spec = {}, metadata = {}) {
  return replicas.a.deliver(repo, { metadata: { name: await nameOn(replica), ...metadata }, spec })
}

const readyLine = (controller) => controller.logs.findLast(({ msg }) => msg === 'ready')
const hasLogged = (controller, text) =>
  controller.logs.some(({ msg, error }) => `${msg} ${error}`.includes(text))

beforeAll(async () => {
  home = await createNamespace('lading')
  proxy = await startApiProxy()
  const controller = Object.assign(new TestController(), { namespace: home, cluster })
  await Object.assign(new TestApi(), { controller }).store('admin', [])
  await controller.configure('argocd-notifications-cm', {
    'service.webhook.hook': `url: ${receiver.origin}/hook`,
    'template.synced': 'webhook: { hook: { method: POST, body: "{{.app.metadata.name}}" } }',
    'trigger.on-synced': "- { when: app.status.sync.status == 'Synced', send: [synced] }",
  })
  await Promise.all(['a', 'b', 'c'].map(start))
  await spreadOver('a', 'b', 'c')
})

afterAll(async () => {
  await Promise.all(everyOne.map((controller) => controller.stop('SIGKILL')))
  await proxy?.close()
  expect(everyOne.flatMap(({ logs }) => logs).filter(({ error }) => /\n\s+at /.test(error ?? ''))).toEqual([])
})

test('a quiet replica writes only the renewals of its own Lease', async () => {
  await eventually(() => expect(hasLogged(replicas.c, 'took shards')).toBe(true))
  proxy.forget()
  await eventually(() => expect(proxy.seen({ write: true }).length).toBeGreaterThan(1))
  expect(new Set(proxy.seen({ write: true }).map(({ path }) => path.split('/').at(-1)))).toEqual(
    new Set(['lading-replica-c']),
  )
})

describe.concurrent('across replicas', () => {
  test('D7: an object that moves is handed over, though only its old home has heard of the commit', async () => {
    const destination = { namespace: await createNamespace('shop') }
    const [moving, dropped] = [yaml(configMap('moving')), yaml(configMap('dropped'))]
    const repo = await createRepo({
      'one/a.yaml': yaml(configMap('a')),
      'one/moving.yaml': moving,
      'one/dropped.yaml': dropped,
      'two/b.yaml': yaml(configMap('b')),
    })
    const one = await deliverOn('a', repo, { source: { path: 'one' }, destination })
    const two = await deliverOn('b', repo, { source: { path: 'two' }, destination })
    await Promise.all([one.settled(), two.settled()])
    const { uid } = (await one.live('ConfigMap', 'moving')).metadata

    await one.commit({ 'one/moving.yaml': null, 'one/dropped.yaml': null, 'two/moving.yaml': 'kind: [' })
    await one.waitingFor(`${two.name} to be rendered`)
    const revision = await repo.commit({ 'two/moving.yaml': moving })
    await one.refresh()
    await two.refresh()
    await Promise.all([one.settled(revision), two.settled(revision)])
    expect((await one.live('ConfigMap', 'moving')).metadata.uid).toBe(uid)
    expect(await one.names('ConfigMap')).toEqual(['a', 'b', 'moving'])
  })

  test("Kustomizations elsewhere get a source's artifact, an object that moves, and a parent's secrets", async () => {
    const base = await TestKustomization.prepare(replicas.a, {
      'parent/moving.yaml': yaml(configMap('moving')),
    })
    const idOf = (name) => `${GROUP}/Kustomization/${base.namespace}/${name}`
    const [parent, child] = [base.sibling(await nameOn('b', idOf)), base.sibling(await nameOn('c', idOf))]
    await cluster.create(secret('values', { WORD: 'planted-and-hidden' }), base.namespace)
    const postBuild = { substituteFrom: [{ kind: 'Secret', name: 'values' }] }
    await (await parent.create({ path: 'parent', postBuild })).applied()
    const { uid } = (await base.get('ConfigMap', 'moving')).metadata

    await base.commit({
      'parent/moving.yaml': null,
      'parent/child.yaml': yaml(child.manifest({ path: 'child', dependsOn: [{ name: parent.name }] })),
      'child/moving.yaml': yaml(configMap('moving')),
    })
    await Promise.all([parent.applied(), child.applied()])
    const labels = { [`${GROUP}/name`]: child.name }
    expect((await base.get('ConfigMap', 'moving')).metadata).toMatchObject({ uid, labels })

    await base.commit({ 'parent/child.yaml': yaml(child.manifest({ path: 'lost/${WORD}' })) })
    await child.until({ status: 'False', message: expect.stringContaining('lost/') })
    expect(JSON.stringify([(await child.get()).status, await child.events()])).not.toContain(
      'planted-and-hidden',
    )
  })

  test('a deletion stays held while an heir elsewhere may not write the object', async () => {
    const moving = yaml(configMap('moving'))
    const files = {
      'own/a.yaml': yaml(configMap('a')),
      'own/moving.yaml': moving,
      'tenant/moving.yaml': moving,
    }
    const base = await TestKustomization.prepare(replicas.a, files)
    const idOf = (name) => `${GROUP}/Kustomization/${base.namespace}/${name}`
    const [owner, tenant] = [base.sibling(await nameOn('a', idOf)), base.sibling(await nameOn('b', idOf))]
    await (await owner.create({ path: 'own' })).applied()
    await tenant.create({ path: 'tenant', serviceAccountName: 'powerless' })
    await tenant.until({ status: 'False' })

    await base.commit({ 'own/moving.yaml': null })
    await owner.until({ message: expect.stringContaining('may not write it') })
    expect(JSON.stringify((await owner.reconcile()).status)).toContain('may not write it')
    const syncs = replicas.a.logs.filter(
      ({ msg, delivery }) => msg === 'sync ended' && delivery === idOf(owner.name),
    )
    expect(syncs.map(({ trigger }) => trigger)).not.toContain('self-heal')
    await owner.answer('approved')
    await owner.gone('ConfigMap', 'moving')
  })

  test('a set whose Applications are renamed keeps their objects', async () => {
    const parts = ['p', 'q', 'r']
    const set = await TestSet.prepare(replicas.a, foldersFor(parts))
    await set.create([listOf(...parts)])
    await set.delivered(parts)
    const before = await set.workloads()
    set.prefix = uniqueName('renamed')
    await set.patch({ spec: { template: { metadata: { name: `${set.prefix}-{{part}}` } } } })
    await set.delivered(parts)
    expect(await set.workloads()).toEqual(before)
  })

  test('only the lead runs the image updater, also for an Application that another holds', async ({
    onTestFinished,
  }) => {
    const registry = await startRegistry()
    onTestFinished(() => registry.close())
    for (const tag of ['1.0.0', '1.1.0']) await registry.pushTag(`web:${tag}`)
    const image = `${registry.host}/web`
    const repo = await createRepo({
      'kustomization.yaml': 'resources: [web.yaml]',
      'web.yaml': yaml(deployment('web', { image: `${image}:1.0.0` })),
    })
    const lead = (await shards()).find(({ name }) => name === shardLease(0)).by
    const annotations = { 'argocd-image-updater.argoproj.io/image-list': `${image}:1.x` }
    const app = await deliverOn(lead === 'a' ? 'b' : 'a', repo, {}, { annotations })

    await eventually(async () =>
      expect(await app.events()).toContainEqual(expect.stringContaining(`UpdateArrived ${image}:1.1.0`)),
    )
    const updaters = Object.keys(replicas).filter((name) => hasLogged(replicas[name], 'updated an image'))
    expect(updaters).toEqual([lead])
    await app.delete()
  })

  test('any replica shows a Delivery as it is now, and only one counts it', async () => {
    const app = await deliverOn('a', await createRepo({ 'a.yaml': yaml(configMap('a')) }))
    const admin = Object.assign(new TestApi(), { controller: replicas.b }).as('admin')
    const path = `/api/lading/v1/deliveries/application/${home}/${app.name}`
    await app.settled()
    expect((await admin.get(path)).status).toBe(200)

    await app.patch({ spec: { syncPolicy: { automated: null } } })
    await app.commit({ 'b.yaml': yaml(configMap('b')) })
    await eventually(async () => {
      const { body } = await admin.get(`${path}/tree`)
      expect(body.nodes.map(({ id, sync }) => `${id.split('/').at(-1)} ${sync}`)).toEqual([
        'a Synced',
        'b Missing',
      ])
    })
    const scrapes = await Promise.all(
      Object.values(replicas).map(async (replica) =>
        (await fetch(`${readyLine(replica).metrics}/metrics`)).text(),
      ),
    )
    const lines = scrapes
      .join('')
      .split('\n')
      .filter((line) => line.includes(`name="${app.name}"`))
    for (const metric of ['argocd_app_info', 'lading_delivery_info', 'argocd_app_sync_total'])
      expect(
        lines.filter((line) => line.startsWith(`${metric}{`)),
        metric,
      ).toHaveLength(1)
  })
})

test('one that is paused past its Lease deletes nothing, and its late write is undone with self-heal off', async () => {
  const files = (value) => ({ 'a.yaml': yaml(configMap('a', { value })), 'b.yaml': yaml(configMap('b')) })
  const repo = await createRepo(files('first'))
  const app = await deliverOn('c', repo, { syncPolicy: { automated: { selfHeal: false } } })
  await app.settled()
  const isApply = ({ write, path }) => write && path.endsWith(`/${app.namespace}/configmaps/a`)
  const letThrough = proxy.hold(isApply)
  proxy.forget()
  await repo.commit({ ...files('stale'), 'b.yaml': null })
  await app.patch({ metadata: { annotations: { 'argocd.argoproj.io/refresh': 'normal' } } })
  await eventually(() => expect(proxy.seen(isApply)).toHaveLength(1))
  replicas.c.signal('SIGSTOP')

  await spreadOver('a', 'b')
  await app.settled(await app.commit(files('last')))
  const { uid } = (await app.live('ConfigMap', 'b')).metadata
  letThrough()
  await eventually(() => expect(proxy.seen(isApply)[0].status).toBe(200))
  await eventually(async () => expect((await app.live('ConfigMap', 'a')).data.value).toBe('last'))

  proxy.forget()
  replicas.c.signal('SIGCONT')
  await eventually(() => expect(hasLogged(replicas.c, 'joined again')).toBe(true))
  const writes = proxy.seen({ write: true })
  const untilJoined = writes.slice(
    0,
    writes.findIndex(({ method, path }) => method === 'POST' && path.endsWith('/leases')),
  )
  expect(untilJoined.filter(({ path }) => !path.includes('/leases'))).toEqual([])
  await spreadOver('a', 'b', 'c')
  await app.refresh()
  expect((await app.live('ConfigMap', 'b')).metadata.uid).toBe(uid)
})

test('an object that a late write brings back after it was pruned is pruned again, and one that a person restores is not', async ({
  onTestFinished,
}) => {
  const charts = await startHelmRepository()
  onTestFinished(() => charts.close())
  await charts.addChart(listChart())
  const release = await new TestRelease(replicas.a).prepare(charts.url)
  release.metadata.name = await nameOn(
    'c',
    (name) => `helm.toolkit.fluxcd.io/HelmRelease/${release.namespace}/${name}`,
  )
  await release.create({ values: { objects: [configMap('a')] } })
  const repo = await createRepo({
    'a.yaml': yaml(configMap('a')),
    'restored.yaml': yaml(configMap('restored')),
  })
  const app = await deliverOn('c', repo, { syncPolicy: { automated: { prune: false, selfHeal: false } } })
  await Promise.all([app.settled(), release.until()])
  const { labels, annotations } = (await app.live('ConfigMap', 'restored')).metadata

  const isCreate = ({ write, path, body }) => write && path.includes('/configmaps') && body.includes('late')
  const letThrough = proxy.hold(isCreate)
  proxy.forget()
  await repo.commit({ 'late.yaml': yaml(configMap('late')) })
  await app.patch({ metadata: { annotations: { 'argocd.argoproj.io/refresh': 'normal' } } })
  await release.deliver(configMap('a'), configMap('late'))
  await eventually(() => expect(proxy.seen(isCreate)).toHaveLength(2))
  replicas.c.signal('SIGSTOP')

  await spreadOver('a', 'b')
  await app.settled(await repo.head())
  await app.commit({ 'late.yaml': null, 'restored.yaml': null })
  await release.deliver(configMap('a'))
  await Promise.all([app.sync({ prune: true }), release.until()])
  const left = async () => [await app.names('ConfigMap'), await release.get('ConfigMap', 'late')]
  expect(await left()).toEqual([['a'], undefined])

  for (const name of ['restored', 'late'])
    await eventually(async () => expect(await app.live('ConfigMap', name)).toBeUndefined())
  await cluster.create(configMap('restored', undefined, { labels, annotations }), app.namespace)
  letThrough()
  await eventually(() => expect(proxy.seen(isCreate).map(({ status }) => status)).toEqual([201, 201]))
  await eventually(async () => expect(await left()).toEqual([['a', 'restored'], undefined]))
  replicas.c.signal('SIGCONT')
  await spreadOver('a', 'b', 'c')
  expect(await app.refresh()).toMatchObject({
    sync: { status: 'OutOfSync' },
    operationState: { syncResult: { resources: [{ name: 'late', status: 'Pruned' }] } },
  })
  const ended = everyOne
    .flatMap(({ logs }) => logs)
    .filter(({ msg, delivery }) => msg === 'sync ended' && delivery.endsWith(app.name))
  expect(ended.filter(({ message }) => message.includes('switched off'))).toEqual([])
  expect(await left()).toEqual([['a', 'restored'], undefined])
})

test('a second process of one name takes over its shards, and the first stops', async () => {
  const [first, before] = [replicas.b, await shards()]
  await start('b')
  await eventually(() => expect(hasLogged(first, 'Another process has started as the replica b')).toBe(true))
  await eventually(() => expect(hasLogged(replicas.b, 'took shards')).toBe(true))
  expect((await shards()).map(({ by }) => by)).toEqual(before.map(({ by }) => by))
})

test('after a stop and a kill the last carries on, with no notification or receipt repeated', async () => {
  const annotations = { 'notifications.argoproj.io/subscribe.on-synced.hook': '' }
  const repo = await createRepo({ 'a.yaml': yaml(configMap('a')) })
  const app = await deliverOn('b', repo, {}, { annotations })
  await app.settled()
  await receiver.until('/hook')

  expect(await replicas.b.stop()).toBe(0)
  // It has left nothing for the others to wait out.
  expect(await cluster.get('Lease', home, 'lading-replica-b')).toBeUndefined()
  expect((await app.get()).metadata.annotations[NOTIFIED]).toBeDefined()
  await spreadOver('a', 'c')
  await app.refresh()
  await replicas.c.stop('SIGKILL')
  await spreadOver('a')
  await app.refresh()
  expect(receiver.got('/hook')).toHaveLength(1)

  await app.settled(await app.commit({ 'a.yaml': yaml(configMap('a', { key: 'other' })) }))
  const stored = () =>
    everyOne
      .flatMap(({ logs }) => logs)
      .filter(({ msg, delivery }) => msg === 'receipt stored' && delivery.endsWith(app.name))
  await eventually(() =>
    expect(
      stored()
        .map(({ number }) => number)
        .toSorted((a, b) => a - b),
    ).toEqual([1, 2]),
  )
  await app.delete()
  expect(await app.names('ConfigMap')).toEqual([])
})

test('one that stops while the API server is away says so once, not for each shard', async () => {
  const said = []
  const log: any = { info() {}, debug() {}, warn: (_, message) => said.push(message) }
  const namespace = await createNamespace('alone')
  const replica = new Replica({
    name: 'alone',
    cluster: proxy.config,
    namespace,
    leaseMs: 60_000,
    log,
    isLeads: () => false,
  })
  await replica.join({} as any)
  await eventually(() => expect(replica.tenancy.held.size).toBe(SHARDS))
  proxy.fail({ path: namespace }, 503)
  await replica.withdraw()
  await replica.close()
  expect(said).toEqual(['cannot keep the Leases'])
})
