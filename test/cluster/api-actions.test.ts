import { beforeAll, describe, expect, test } from 'vitest'
import { REFRESH, REFRESH_TIMESTAMP } from '../../src/dialects/argocd/kinds.ts'
import { idOf } from '../../src/manifest/object.ts'
import { Archive } from '../../src/receipt/archive.ts'
import { receiptIn } from '../../src/receipt/envelope.ts'
import { useApi } from '../support/api.ts'
import { createNamespace, uniqueName } from '../support/cluster.ts'
import { fluxObject } from '../support/flux.ts'
import { startGitServer } from '../support/git-server.ts'
import { createRepo } from '../support/git.ts'
import { argo, chart, configMap, deployment, within, yaml } from '../support/objects.ts'
import { MANUAL, TestApp } from '../support/test-app.ts'
import { kustomize } from '../support/test-kustomization.ts'
import { eventually } from '../support/wait.ts'

const api = useApi({ flux: true })
const { controller, as } = api
const TEAM = uniqueName('team')
// Not within a test: the Applications are then listed anew, and for that moment the others would read stale ones.
beforeAll(() => controller.configure('argocd-cmd-params-cm', { 'application.namespaces': `${TEAM}*` }))
const OWN = '/api/lading/v1'
const APPS = '/api/v1/applications'
const DENIED = { status: 403, body: { error: 'permission denied', code: 7, message: 'permission denied' } }

const own = (app) => `${OWN}/deliveries/application/${controller.namespace}/${app.name}`
const maps = (...names) => Object.fromEntries(names.map((name) => [`${name}.yaml`, yaml(configMap(name))]))
const said = ({ status, body }) => `${status} ${body.message}`

async function ok(answer) {
  const { status, body } = await answer
  expect(status, JSON.stringify(body)).toBe(200)
  return body
}

function ended(app) {
  return eventually(async () => {
    const { operation, status } = await app.get()
    expect(operation).toBeUndefined()
    return status.operationState
  })
}

function receiptNames(resource, who) {
  const archive = new Archive(controller.cluster.client, controller.namespace)
  return eventually(async () => {
    const numbers = (await archive.list())
      .filter(({ delivery }) => delivery === idOf(resource))
      .map(({ number }) => number)
    const { envelope } = await archive.get({ delivery: idOf(resource), number: Math.max(...numbers) })
    expect(receiptIn(envelope, '').askedBy).toEqual(
      who ? { trigger: 'manual', who } : { trigger: expect.any(String) },
    )
  })
}

describe.concurrent('a refresh that is asked for while another is under way brings the newer commit', () => {
  test.for<[string, (app) => Promise<unknown>]>([
    [
      'by the command',
      async (app) => expect((await controller.cli(['app', 'get', app.name, '--refresh'])).exitCode).toBe(0),
    ],
    ["by Lading's route", (app) => ok(as('admin').post(`${own(app)}/refresh`))],
    ["by Argo CD's route", (app) => ok(as('admin').get(`${APPS}/${app.name}?refresh=normal`))],
  ])('%s', async ([, ask], { onTestFinished }) => {
    let listed = Infinity
    let isHolding = false
    let release
    const released = new Promise((resolve) => (release = resolve))
    const git = await startGitServer({
      // What follows the listing is the fetch of the commit that it named.
      intercept: () => (isHolding ||= git.counts.listings > listed) && released,
    })
    onTestFinished(() => git.close())
    const app = await controller.deliver(maps('a'), ({ repo }) => ({
      spec: { ...MANUAL.spec, source: { repoURL: git.urlOf(repo) } },
    }))
    await app.until({ sync: { status: 'OutOfSync' } })
    const annotations = async () => (await app.get()).metadata.annotations

    await app.repo.commit(maps('b'))
    listed = git.counts.listings
    await app.patch({ metadata: { annotations: { [REFRESH]: 'normal' } } })
    await eventually(() => expect(isHolding).toBe(true))
    const revision = await app.repo.commit(maps('c'))
    const asked = ask(app)
    await eventually(async () => expect(await annotations()).toHaveProperty([REFRESH_TIMESTAMP]))
    release()

    await asked
    await eventually(async () => expect(await annotations()).toBeUndefined())
    expect((await app.status()).sync.revision).toBe(revision)
  })
})

describe.concurrent("Lading's routes", () => {
  test('a sync does what was previewed or nothing, and its receipt names the caller', async () => {
    const app = await controller.deliver(maps('a', 'b', 'c'), MANUAL)
    const dev = await api.addAccount(
      'dev',
      ['get', 'sync'].map((verb) => `p, dev, applications, ${verb}, default/${app.name}, allow`),
    )
    const first = await app.repo.head()
    await eventually(() => ok(dev.get(own(app))))
    await ok(dev.post(`${own(app)}/sync`, { revisions: [first] }))
    await app.settled(first)
    await receiptNames(await app.get(), 'dev')
    await eventually(async () =>
      expect(await app.events()).toContain(`Normal OperationStarted dev initiated sync to ${first}`),
    )

    const second = await app.commit({ 'b.yaml': null, 'c.yaml': null })
    const [b, c] = ['b', 'c'].map((name) => `/ConfigMap/${app.namespace}/${name}`)
    await ok(dev.post(`${APPS}/${app.name}/sync`, { revision: first, dryRun: true }))
    await ended(app)
    await controller.configure('argocd-cm', {
      'application.sync.requireOverridePrivilegeForRevisionSync': 'true',
    })
    // Accounts are in the same ConfigMap, so the server has read both once it knows this one.
    await api.addAccount('later')
    expect(said(await dev.post(`${own(app)}/sync`, { revisions: [first] }))).toMatch(
      /^409 Its source is now at .*"override"/,
    )
    expect(await dev.post(`${APPS}/${app.name}/sync`, { revision: first })).toMatchObject(DENIED)
    expect(said(await dev.post(`${own(app)}/sync`, { prune: true, deletes: [b] }))).toMatch(
      /^409 More would go than was shown: ConfigMap \S+\/c\./,
    )
    expect(said(await dev.post(`${own(app)}/sync`, { prune: true, only: [] }))).toMatch(/^400 only:/)

    const id = idOf(await app.get())
    expect(
      (await ok(dev.post(`${OWN}/fleet/sync`, { ids: [id, `${id}-absent`, 'nonsense'] }))).results,
    ).toEqual([
      { id, ok: true, message: 'Syncing.' },
      { id: `${id}-absent`, ok: false, message: 'permission denied' },
      { id: 'nonsense', ok: false, message: 'permission denied' },
    ])
    expect((await ok(as('reader').post(`${OWN}/fleet/sync`, { ids: [id] }))).results[0].message).toBe(
      'permission denied',
    )
    await ended(app)
    expect(await app.names('ConfigMap')).toEqual(['a', 'b', 'c'])

    await ok(dev.post(`${own(app)}/sync`, { prune: true, revisions: [second], deletes: [b, c] }))
    await app.settled(second)
    expect(await app.names('ConfigMap')).toEqual(['a'])

    await ok(dev.post(`${APPS}/${app.name}/rollback`, { id: '0' }))
    expect(await ended(app)).toMatchObject({ phase: 'Succeeded', syncResult: { revision: first } })
    expect(said(await dev.post(`${APPS}/${app.name}/rollback`, { id: 9 }))).toMatch(
      /^400 .* does not have deployment with id 9$/,
    )

    expect(await dev.post(`${own(app)}/delete`)).toMatchObject(DENIED)
    expect((await as('admin').post(`${own(app)}/delete`, { deletes: [b] })).status).toBe(409)
    await ok(as('admin').post(`${own(app)}/delete`, { keep: true }))
    await app.gone()
    expect(await app.names('ConfigMap')).toEqual(['a', 'b', 'c'])
  })

  test('roll back, resume, restart, terminate and release; a reader can do none of it', async () => {
    const admin = as('admin')
    const guarded = configMap('guarded', {}, argo({ 'sync-options': 'Prune=confirm' }))
    const app = await controller.deliver({
      'web.yaml': yaml(deployment('web', { replicas: 0 })),
      'g.yaml': yaml(guarded),
    })
    const { sync } = await app.settled()
    const web = `apps/Deployment/${app.namespace}/web`
    const bodies = {
      sync: {},
      rollback: { to: 0 },
      suspend: {},
      resume: {},
      terminate: {},
      restart: { object: web },
      release: { deletes: [] },
      delete: {},
    }
    for (const [action, body] of Object.entries(bodies))
      expect(await as('reader').post(`${own(app)}/${action}`, body), action).toMatchObject(DENIED)

    const second = await app.repo.commit(maps('extra'))
    await ok(as('reader').post(`${own(app)}/refresh`))
    await app.settled(second)
    expect(said(await admin.post(`${own(app)}/sync`, { revisions: [sync.revision] }))).toMatch(
      /^409 Its source is now at/,
    )
    expect(said(await admin.post(`${APPS}/${app.name}/rollback`, { id: 0 }))).toBe(
      '400 rollback cannot be initiated when auto-sync is enabled',
    )
    await ok(
      admin.post(`${own(app)}/rollback`, {
        to: 0,
        prune: true,
        suspend: true,
        deletes: [`/ConfigMap/${app.namespace}/extra`],
      }),
    )
    await ended(app)
    expect(await app.names('ConfigMap')).toEqual(['guarded'])
    expect(said(await admin.post(`${own(app)}/suspend`))).toBe('400 It is already suspended.')
    await ok(admin.post(`${own(app)}/resume`))
    expect((await app.get()).spec.syncPolicy.automated).toEqual({
      enabled: true,
      prune: true,
      selfHeal: true,
    })

    const where = `group=apps&version=v1&kind=Deployment&namespace=${app.namespace}&resourceName=web`
    expect(await ok(admin.get(`${APPS}/${app.name}/resource/actions?${where}`))).toMatchObject({
      actions: [{ name: 'restart' }],
    })
    expect((await admin.post(`${APPS}/${app.name}/resource/actions?${where}`, '"scale"')).status).toBe(501)
    await ok(admin.post(`${APPS}/${app.name}/resource/actions?${where}`, '"restart"'))
    expect((await app.live('Deployment', 'web')).spec.template.metadata.annotations).toHaveProperty([
      'kubectl.kubernetes.io/restartedAt',
    ])
    await controller.cluster.create(deployment('stranger', { replicas: 0 }), app.namespace)
    const stranger = {
      group: 'apps',
      kind: 'Deployment',
      namespace: app.namespace,
      resourceName: 'stranger',
      action: 'restart',
    }
    expect(said(await admin.post(`${APPS}/${app.name}/resource/actions/v2`, stranger))).toBe(
      `400 Deployment apps stranger not found as part of application ${app.name}`,
    )
    expect(
      (await admin.delete(`${APPS}/${app.name}/resource?${where.replace(/web$/, 'stranger')}`)).status,
    ).toBe(400)

    await app.commit({ 'g.yaml': null })
    await app.waitingFor('pruning confirmation of')
    expect(said(await admin.post(`${APPS}/${app.name}/sync`))).toBe(
      '400 another operation is already in progress',
    )
    await ok(admin.delete(`${APPS}/${app.name}/operation`))
    expect((await ended(app)).message).toContain('terminated')
    await app.condition('DeletionHeldWarning')
    expect((await admin.post(`${own(app)}/release`, { deletes: [] })).status).toBe(409)
    await ok(admin.post(`${own(app)}/release`, { deletes: [`/ConfigMap/${app.namespace}/guarded`] }))
    await eventually(async () => expect(await app.names('ConfigMap')).not.toContain('guarded'))

    const { uid } = (await app.live('Deployment', 'web')).metadata
    expect(await as('reader').delete(`${APPS}/${app.name}/resource?${where}`)).toMatchObject(DENIED)
    await ok(admin.delete(`${APPS}/${app.name}/resource?${where}&force=true`))
    expect((await app.live('Deployment', 'web'))?.metadata.uid).not.toBe(uid)
    await eventually(async () =>
      expect(await app.events()).toEqual(
        expect.arrayContaining([
          'Normal OperationStarted admin initiated rollback to 0',
          'Normal ResourceUpdated admin resumed automatic sync',
          'Normal ResourceActionRan admin ran action restart on resource apps/Deployment/web',
          'Normal ResourceUpdated admin terminated running operation',
          'Normal ResourceUpdated admin confirmed a held deletion',
          "Normal ResourceDeleted admin deleted resource apps/Deployment 'web'",
        ]),
      ),
    )
  })

  test('several sources in another namespace and cluster; a deletion that is held whole lists all that would go', async () => {
    const admin = as('admin')
    const team = await createNamespace(TEAM)
    const { server, ca, user } = controller.cluster.client.requests.config
    const tlsClientConfig = {
      caData: btoa(ca),
      certData: user.clientCert && btoa(user.clientCert),
      keyData: user.clientKey && btoa(user.clientKey),
    }
    const config = JSON.stringify({ bearerToken: user.token, tlsClientConfig })
    await controller.addSecret('cluster', 'far', { name: 'far', server, config })
    const project = await controller.addProject({ sourceNamespaces: [team] })
    const db = { ...deployment('db', { replicas: 0 }), kind: 'StatefulSet' }
    const repo = await createRepo({ ...within('one', maps('a')), 'two/db.yaml': yaml(db) })
    const app = new TestApp(Object.assign(Object.create(controller), { namespace: team }), repo)
    const sources = ['one', 'two'].map((path) => ({ repoURL: repo.url, path }))
    const spec = {
      ...MANUAL.spec,
      project,
      source: null,
      sources,
      destination: { server: null, name: 'far' },
    }
    await eventually(() => ok(admin.post(APPS, app.manifest({ spec }))))
    const path = `${OWN}/deliveries/application/${team}/${app.name}`
    const ids = [`/ConfigMap/${app.namespace}/a`, `apps/StatefulSet/${app.namespace}/db`]

    const { revisions } = await ok(admin.get(`${path}/preview`))
    await ok(admin.post(`${path}/sync`, { prune: true, revisions, deletes: [] }))
    expect((await app.settled()).sync.revisions).toEqual(revisions)
    await ok(admin.post(`${path}/restart`, { object: ids[1] }))
    expect(JSON.stringify(await app.live('StatefulSet', 'db'))).toContain('restartedAt')
    const { nodes } = await ok(admin.get(`${APPS}/${app.name}/resource-tree?appNamespace=${team}`))
    expect(nodes.map(({ name }) => name)).toEqual(['a', 'db'])
    expect(
      (await ok(admin.post(`${OWN}/fleet/refresh`, { ids: [idOf(await app.get())] }))).results,
    ).toMatchObject([{ ok: true }])

    await controller.cluster.delete('Namespace', '', team)
    await eventually(async () =>
      expect((await ok(admin.get(path))).held.map(({ object }) => object).sort()).toEqual(ids),
    )
    expect(said(await admin.post(`${path}/release`, { deletes: [] }))).toMatch(/^409 More would go/)
    await ok(admin.post(`${path}/release`, { deletes: ids }))
    await app.gone()
    expect(await app.names('ConfigMap')).toEqual([])
  })

  test("Flux's kinds are synced in the caller's name, and say what to do in place of a rollback", async () => {
    const admin = as('admin')
    const files = {
      ...within('plain', maps('a')),
      ...within('chart', chart('app', within('templates', maps('charted')))),
    }
    const ks = await kustomize(controller, files, { path: 'plain' })
    const from = { chart: { spec: { chart: './chart', sourceRef: { kind: 'GitRepository', name: 'repo' } } } }
    const release = await controller.cluster.create(fluxObject('HelmRelease', 'web', from), ks.namespace)
    const path = `${OWN}/deliveries/kustomization/${ks.namespace}/app`
    const releasePath = `${OWN}/deliveries/helmrelease/${ks.namespace}/web`
    await ks.applied()

    expect(said(await admin.post(`${path}/rollback`, { to: 0 }))).toMatch(/^400 .* Revert the commit/)
    expect((await admin.post(`${path}/sync`, { revisions: ['main@sha1:0'] })).status).toBe(409)
    await ok(
      admin.post(`${path}/sync`, {
        revisions: (await ok(admin.get(`${path}/preview`))).revisions,
        deletes: [],
      }),
    )
    await receiptNames(await ks.get(), 'admin')

    await ks.repo.commit(within('plain', maps('b')))
    expect((await ok(admin.post(`${path}/refresh`))).message).toBe(
      `Asked for a fetch of GitRepository ${ks.namespace}/repo.`,
    )
    await ks.applied()
    await receiptNames(await ks.get(), undefined)

    await receiptNames(release, undefined)
    await ok(admin.post(`${releasePath}/sync`))
    await receiptNames(release, 'admin')

    await ks.commit({ 'plain/kustomization.yaml': 'resources: []\n' })
    await ks.applied('.*the source is now empty')
    const held = ['a', 'b'].map((name) => `/ConfigMap/${ks.namespace}/${name}`)
    expect((await admin.post(`${path}/release`, { deletes: held.slice(1) })).status).toBe(409)
    await ok(admin.post(`${path}/release`, { deletes: held }))
    await eventually(async () => expect(await ks.configMaps()).toEqual(['charted']))
    await ks.commit({ 'plain/kustomization.yaml': null })
    await ks.applied()

    await ok(admin.post(`${path}/suspend`))
    expect(said(await admin.post(`${path}/sync`))).toBe('400 It is suspended. Resume it first.')
    await ok(admin.post(`${path}/resume`))
    await ok(admin.post(`${path}/delete`, { keep: true }))
    await ks.gone()
    expect(await ks.configMaps()).toEqual(['a', 'b', 'charted'])
  })
})

describe.concurrent("Argo CD's routes", () => {
  const grant = (name, project, ...verbs) =>
    verbs.map((verb) => `p, ${name}, applications, ${verb}, ${project}/*, allow`)

  test('a script creates, changes, syncs and deletes an Application', async () => {
    const admin = as('admin')
    const app = new TestApp(controller, await createRepo(maps('a')))
    const manifest = app.manifest({ ...MANUAL, metadata: { labels: { team: app.name } } })
    const path = `${APPS}/${app.name}`
    const lost = app.manifest({ spec: { source: { path: 'absent' } } })
    expect(said(await admin.post(APPS, lost))).toMatch(
      /^400 application spec for \S+ is invalid: .*absent: app path does not exist/,
    )
    const { metadata } = await ok(admin.post(APPS, manifest))
    expect((await ok(admin.post(APPS, manifest))).metadata.uid).toBe(metadata.uid)
    const changed = { ...manifest, spec: { ...manifest.spec, revisionHistoryLimit: 3 } }
    expect(said(await admin.post(APPS, changed))).toBe(
      '400 existing application spec is different, use upsert flag to force update',
    )
    expect((await ok(admin.post(`${APPS}?upsert=true`, changed))).spec.revisionHistoryLimit).toBe(3)

    const listed = await ok(
      admin.get(`${APPS}?selector=team%3D${app.name}&projects=default&fields=items.metadata.name`),
    )
    expect(listed.items).toEqual([{ metadata: { name: app.name } }])
    expect((await ok(admin.get(`${APPS}?repo=https://git.test/none`))).items).toBeNull()

    const patch = JSON.stringify([{ op: 'add', path: '/spec/source/targetRevision', value: 'main' }])
    expect((await ok(admin.patch(path, { patch }))).spec.source.targetRevision).toBe('main')
    expect(said(await admin.patch(path, { patch, patchType: 'strategic' }))).toBe(
      "400 Patch type 'strategic' is not supported",
    )
    const head = await app.repo.commit(maps('b'))
    expect((await ok(admin.get(`${path}?refresh=normal`))).status.sync).toMatchObject({
      status: 'OutOfSync',
      revision: head,
    })

    expect(said(await admin.post(`${path}/sync`, { manifests: ['{}'] }))).toMatch(
      /^501 a sync of local manifests/,
    )
    await ok(admin.post(`${path}/sync`, { dryRun: true, revision: null, strategy: { hook: {} } }))
    await ended(app)
    expect(await app.names('ConfigMap')).toEqual([])
    const asked = await ok(admin.post(`${path}/sync`, ''))
    expect(asked.operation).toMatchObject({ initiatedBy: { username: 'admin' }, sync: { revision: head } })
    expect(asked.status.operationState).toBeUndefined()
    await app.settled(head)
    expect(said(await admin.delete(`${path}/operation`))).toBe(
      '400 Unable to terminate operation. No operation is in progress',
    )

    expect(said(await admin.delete(`${path}?propagationPolicy=orphan`))).toBe(
      '400 invalid propagation policy: orphan',
    )
    expect(await ok(admin.delete(`${path}?propagationPolicy=background`))).toEqual({})
    await app.gone()
    expect(await app.names('ConfigMap')).toEqual([])
  })

  test('S13: a write stays within the projects of its caller, and sets no operation, status or name', async () => {
    const repo = await createRepo(maps('a'))
    const app = new TestApp(controller, repo)
    const syncWindows = [{ kind: 'deny', schedule: '* * * * *', duration: '1h', applications: ['*'] }]
    const mine = await controller.addProject({
      sourceRepos: [repo.url],
      destinations: [{ server: '*', namespace: app.namespace }],
      syncWindows,
    })
    const theirs = await controller.addProject()
    const tenant = await api.addAccount('tenant', [
      ...grant('tenant', mine, 'get', 'create', 'update', 'sync'),
      ...grant('tenant', theirs, 'get'),
    ])
    const path = `${APPS}/${app.name}`
    const inProject = (spec = {}) => app.manifest({ spec: { project: mine, syncPolicy: null, ...spec } })
    const smuggled = {
      operation: { initiatedBy: { username: 'admin' }, sync: {} },
      status: { history: [{ id: 7, revision: 'forged', deployedAt: '2020-01-01T00:00:00Z' }] },
    }
    const merge = (patch) => tenant.patch(path, { patchType: 'merge', patch: JSON.stringify(patch) })

    expect(await tenant.post(APPS, inProject({ project: theirs }))).toMatchObject(DENIED)
    const elsewhere = { ...inProject(), metadata: { name: app.name, namespace: 'kube-system' } }
    expect(said(await tenant.post(APPS, elsewhere))).toBe("403 namespace 'kube-system' is not permitted")
    for (const written of [
      await ok(tenant.post(APPS, { ...inProject(), ...smuggled })),
      await ok(tenant.put(path, { ...inProject(), ...smuggled })),
      await ok(merge(smuggled)),
    ])
      expect([written.operation, written.status?.history]).toEqual([undefined, undefined])

    expect(await tenant.put(path, inProject({ project: theirs }))).toMatchObject(DENIED)
    expect(await merge({ spec: { project: theirs } })).toMatchObject(DENIED)
    expect(await merge({ metadata: argo({ 'deletion-approved': '2099-01-01T00:00:00Z' }) })).toMatchObject(
      DENIED,
    )
    expect((await merge({ metadata: { name: 'another' } })).status).toBe(400)
    for (const spec of [
      { destination: { namespace: 'kube-system' } },
      { source: { repoURL: `${repo.url}-other` } },
    ])
      expect(said(await tenant.put(`${path}/spec?validate=false`, inProject(spec).spec))).toMatch(
        /^400 .*is not permitted in project/,
      )

    expect(await ok(tenant.get(`${path}/syncwindows`))).toMatchObject({
      canSync: false,
      activeWindows: [{ kind: 'deny' }],
    })
    expect(said(await tenant.post(`${path}/sync`))).toBe('403 cannot sync: blocked by sync window')
    expect(said(await tenant.post(`${own(app)}/sync`))).toMatch(/^400 Sync operation blocked by sync window/)

    await ok(as('admin').put(path, inProject({ project: theirs })))
    expect(await tenant.put(path, inProject())).toMatchObject(DENIED)
    expect(await tenant.post(`${APPS}?upsert=true`, inProject())).toMatchObject(DENIED)
  })

  test('S14, S9: what is forbidden is as if absent, and a stream ends with the right to it', async () => {
    const admin = as('admin')
    // The server under test stands in for a host that has no such repository.
    const repoURL = `${api.url.replace('//', '//user:hunter2@')}/api/repo.git`
    const project = await controller.addProject()
    const inert = { url: repoURL, commit: true }
    const [mine, hidden] = [
      await controller.deliver(inert, { spec: { project, syncPolicy: null } }),
      await controller.deliver(inert, MANUAL),
    ]
    const guest = await api.addAccount('guest', grant('guest', project, '*'))
    const object = 'kind=ConfigMap&namespace=default&resourceName=a'
    for (const name of [hidden.name, 'absent', 'NOT%20A%20NAME'])
      for (const [method, rest, body] of [
        ['GET', '?refresh=hard'],
        ['PUT', '', mine.manifest({ spec: { project } })],
        ['PATCH', '', { patch: '[]' }],
        ['DELETE', ''],
        ['PUT', '/spec', {}],
        ['POST', '/sync', {}],
        ['POST', '/rollback', { id: 0 }],
        ['DELETE', '/operation'],
        ['GET', '/syncwindows'],
        ['GET', `/resource/actions?${object}`],
        ['DELETE', `/resource?${object}`],
      ])
        expect(
          await guest.call(method, `${APPS}/${name}${rest}`, body),
          `${method} ${name}${rest}`,
        ).toMatchObject(DENIED)
    for (const name of [hidden.name, 'absent'])
      expect(said(await guest.get(`${APPS}/${name}?project=${project}`))).toBe(
        `404 applications.argoproj.io "${name}" not found`,
      )

    const { items } = await ok(guest.get(APPS))
    expect(items.map(({ metadata }) => metadata.name)).toEqual([mine.name])
    const [all, one] = [
      await guest.stream('/api/v1/stream/applications'),
      await guest.stream(`/api/v1/stream/applications?name=${mine.name}`),
    ]
    const relabel = (app, step) => app.patch({ metadata: { labels: { step } } })
    const heard = (stream, step) =>
      eventually(() => expect(stream.items.at(-1).result.application.metadata.labels).toEqual({ step }))
    await relabel(hidden, 'one')
    await relabel(mine, 'one')
    await Promise.all([heard(all, 'one'), heard(one, 'one')])
    expect(all.items[0].result.type).toBe('ADDED')
    expect(JSON.stringify([items, all.items])).not.toMatch(new RegExp(`hunter2|${hidden.name}`))

    await ok(admin.put(`${APPS}/${mine.name}?validate=false`, items[0]))
    expect((await mine.get()).spec.source.repoURL).toBe(repoURL)

    await api.addAccount('guest', `p, guest, applications, get, default/${hidden.name}, allow`)
    await one.ended
    await relabel(mine, 'two')
    await relabel(hidden, 'three')
    await heard(all, 'three')
    expect(JSON.stringify(all.items)).not.toContain('"two"')

    await controller.cluster.edit('ConfigMap', controller.namespace, 'argocd-cm', {
      data: { 'accounts.guest.enabled': 'false' },
    })
    await all.ended
  })
})
