import { describe, expect, test } from 'vitest'
import { ArgoWatch } from '../../src/dialects/argocd/watch.ts'
import { KubeClient } from '../../src/kube/client.ts'
import { createLog } from '../../src/system/log.ts'
import { startApiProxy } from '../support/api-proxy.ts'
import { createNamespace, uniqueName } from '../support/cluster.ts'
import { useController } from '../support/controller.ts'
import { createRepo } from '../support/git.ts'
import { argo, configMap, crd, deployment, job, secret, yaml } from '../support/objects.ts'
import { MANUAL, NO_RETRY, TestApp } from '../support/test-app.ts'
import { eventually } from '../support/wait.ts'

const controller = useController({
  settings: {
    'resource.customizations.ignoreDifferences.ConfigMap': 'jsonPointers: [/data/everywhere]',
    'resource.exclusions': '- {apiGroups: [""], kinds: [LimitRange], clusters: ["*"]}',
    globalProjects: '- {projectName: global, labelSelector: {matchLabels: {tier: strict}}}',
  },
})

const A = { 'a.yaml': yaml(configMap('a')) }
const image = async (app) => (await app.live('Deployment', 'web')).spec.template.spec.containers[0].image
const options = (...more) => ({ syncOptions: ['CreateNamespace=true', ...more] })
const dependsOn = (...apps) => ({
  metadata: { annotations: { 'lading.dev/depends-on': apps.map(({ name }) => name).join(', ') } },
})

describe.concurrent('ignoring differences', () => {
  const web = (tag, level = 'info') => ({
    'web.yaml': yaml(
      deployment('web', {
        replicas: 0,
        image: `registry.test/web:${tag}`,
        container: {
          env: [
            { name: 'A', value: 'a' },
            { name: 'LEVEL', value: level },
          ],
        },
      }),
    ),
  })
  const setLevel = (app, value) =>
    app.edit(
      'Deployment',
      'web',
      [{ op: 'replace', path: '/spec/template/spec/containers/0/env/1/value', value }],
      { fieldManager: 'tuner' },
    )
  const level = async (app) =>
    (await app.live('Deployment', 'web')).spec.template.spec.containers[0].env[1].value

  test.each([
    ['a JSON pointer', { jsonPointers: ['/spec/template/spec/containers/0/env/1/value'] }],
    [
      'jq',
      {
        jqPathExpressions: [
          '.spec.template.spec.containers[]?.env[] | select(.name == "LEVEL") | .value',
          '.spec.absent[]',
        ],
      },
    ],
    ['field manager', { managedFieldsManagers: ['tuner'] }],
  ])('by %s: no drift, and a sync writes the field unless told to respect it', async (_name, rule) => {
    const app = await controller.deliver(web(1), {
      spec: {
        ignoreDifferences: [{ group: 'apps', kind: 'Deploy*', ...rule }],
        syncPolicy: options('RespectIgnoreDifferences=true'),
      },
    })
    await app.settled()
    await setLevel(app, 'debug')
    await app.refresh()
    expect([(await app.refresh()).sync.status, await level(app)]).toEqual(['Synced', 'debug'])

    await app.settled(await app.commit(web(2)))
    expect([await image(app), await level(app)]).toEqual(['registry.test/web:2', 'debug'])
    await app.sync({ syncOptions: [] })
    expect(await level(app)).toBe('info')
  })

  test('a global rule applies to all, and other fields are still healed', async () => {
    const app = await controller.deliver({
      'a.yaml': yaml(configMap('a', { everywhere: 'git', key: 'git' })),
    })
    await app.settled()
    await app.edit('ConfigMap', 'a', { data: { everywhere: 'hand' } })
    await app.refresh()
    expect((await app.refresh()).sync.status).toBe('Synced')
    await app.edit('ConfigMap', 'a', { data: { key: 'hand' } })
    await eventually(async () => expect((await app.live('ConfigMap', 'a')).data.key).toBe('git'))
  })

  test.each([
    ['cannot be read', '.data[', 'is not valid'],
    ['never ends (S18)', '.data | until(false; .)', 'passed its limit'],
  ])(
    'a jq expression that %s is named, and nothing is healed meanwhile',
    async (_name, expression, message) => {
      const app = await controller.deliver(A, {
        spec: { ignoreDifferences: [{ kind: 'ConfigMap', jqPathExpressions: [expression] }] },
      })
      await app.settled()
      await app.edit('ConfigMap', 'a', { data: { key: 'hand' } })
      await app.condition('ComparisonError', message)
      expect((await app.live('ConfigMap', 'a')).data.key).toBe('hand')
      await app.delete()
    },
  )

  test('IgnoreExtraneous keeps it Synced, and an excluded kind is left out', async () => {
    const limits = { apiVersion: 'v1', kind: 'LimitRange', metadata: { name: 'l' } }
    const files = {
      ...A,
      'l.yaml': yaml(limits),
      'old.yaml': yaml(configMap('old', {}, argo({ 'compare-options': 'IgnoreExtraneous' }))),
    }
    const app = await controller.deliver(files, { spec: { syncPolicy: { automated: { prune: false } } } })
    await app.condition('ExcludedResourceWarning', 'LimitRange')
    await app.settled()
    await app.settled(await app.commit({ 'old.yaml': null }))
    expect([await app.names('ConfigMap'), await app.names('LimitRange')]).toEqual([['a', 'old'], []])
  })

  test('D26: a fight over a field is named and backed off, and other objects are still healed', async () => {
    const app = await controller.deliver({ ...A, 'b.yaml': yaml(configMap('b')) })
    await app.settled()
    await eventually(async () => {
      await app.edit('ConfigMap', 'a', { data: { key: 'mine' } }, { fieldManager: 'rival' })
      expect(JSON.stringify((await app.status()).conditions)).toMatch(/RootCauseWarning/)
    })
    await app.condition('RootCauseWarning', /FieldFight: ConfigMap .*\/a: "rival" keeps changing data\.key/)
    await app.edit('ConfigMap', 'b', { data: { key: 'hand' } })
    await eventually(async () => expect((await app.live('ConfigMap', 'b')).data.key).toBe('value'))
  })
})

describe.concurrent('options', () => {
  test('managedNamespaceMetadata is applied, changed and removed', async () => {
    const app = await controller.deliver(A, {
      spec: { syncPolicy: { managedNamespaceMetadata: { labels: { team: 'a', old: 'x' } } } },
    })
    const labels = async () => ({
      ...(await app.live('Namespace', app.namespace)).metadata.labels,
      'kubernetes.io/metadata.name': undefined,
    })
    await app.settled()
    expect(await labels()).toEqual({ team: 'a', old: 'x' })
    await app.patch({
      spec: { syncPolicy: { managedNamespaceMetadata: { labels: { team: 'b', old: null } } } },
    })
    await eventually(async () => expect(await labels()).toEqual({ team: 'b' }))
    expect((await app.settled()).resources).toMatchObject([{ name: 'a' }])
  })

  test("FailOnSharedResource leaves another's object alone", async () => {
    const first = await controller.deliver(A)
    await first.settled()
    const second = await controller.deliver(first.repo, {
      spec: {
        destination: { namespace: first.namespace },
        syncPolicy: { retry: { limit: 0 }, ...options('FailOnSharedResource=true') },
      },
    })
    await second.condition('SyncError', `part of application ${first.name}`)
  })

  test('PruneLast prunes after the rest is healthy, and the orphan policy leaves dependents', async () => {
    const app = await controller.deliver(
      { 'old.yaml': yaml(deployment('old')) },
      { spec: { syncPolicy: options('PruneLast=true', 'PrunePropagationPolicy=orphan') } },
    )
    await app.settled()
    await app.commit({
      'old.yaml': null,
      'task.yaml': yaml(job({ name: 'task' }, { 'run-time': 'forever' })),
    })
    await app.waitingFor('healthy state of Job')
    expect(await app.names('Deployment')).toEqual(['old'])
    await app.finishJob('task')
    await app.settled()
    expect([await app.names('Deployment'), (await app.names('ReplicaSet')).length]).toEqual([[], 1])
  })

  test('SkipDryRunOnMissingResource lets an earlier wave bring the kind', async () => {
    const group = `${uniqueName('later')}.test`
    const widget = {
      apiVersion: `${group}/v1`,
      kind: 'Widget',
      metadata: {
        name: 'w',
        ...argo({ 'sync-wave': 1, 'sync-options': 'SkipDryRunOnMissingResource=true' }),
      },
    }
    const app = await controller.deliver({
      'all.yaml': yaml(job({ name: 'operator' }, { 'run-time': 'forever' }), widget),
    })
    await app.waitingFor('healthy state of Job')
    await controller.cluster.create(crd(group, 'Widget'))
    await app.finishJob('operator')
    await app.settled()
  })
})

describe.concurrent('order and history', () => {
  test('D25: a rollback holds with automatic sync on, through a restart of the policy and unrelated commits, until the next change', async () => {
    const web = (tag) => ({
      'web.yaml': yaml(deployment('web', { replicas: 0, image: `registry.test/web:${tag}` })),
    })
    const app = await controller.deliver(web('good'))
    const good = (await app.settled()).sync.revision
    await app.settled(await app.commit(web('bad')))
    await app.sync({ revision: good })
    await app.condition('SyncWaitingWarning', 'synced by hand to another revision')

    await app.patch(MANUAL)
    await app.patch({ spec: { syncPolicy: { automated: { prune: true, selfHeal: true } } } })
    await app.commit({ 'README.md': 'notes' })
    await app.refresh('hard')
    expect(await image(app)).toBe('registry.test/web:good')
    await app.settled(await app.commit(web('fixed')))
    expect(await image(app)).toBe('registry.test/web:fixed')
  })

  test('an Application waits for those it depends on, at each revision', async () => {
    const files = (version) => ({
      'db/task.yaml': yaml(job({ name: `migrate-${version}` }, { 'run-time': 'forever' })),
      'web/a.yaml': yaml(configMap('a', { version })),
    })
    const db = new TestApp(controller, await createRepo(files('1')))
    const web = await controller.deliver(db.repo, { ...dependsOn(db), spec: { source: { path: 'web' } } })
    await web.condition('SyncWaitingWarning', 'does not exist')
    await db.create({ spec: { source: { path: 'db' } } })
    await web.condition('SyncWaitingWarning', 'Progressing')
    await db.finishJob('migrate-1')
    await web.settled()

    const revision = await web.commit(files('2'))
    await web.condition('SyncWaitingWarning', db.name)
    expect((await web.live('ConfigMap', 'a')).data.version).toBe('1')
    await db.finishJob('migrate-2')
    await web.settled(revision)
  })

  test('a cycle is reported', async () => {
    const repo = await createRepo(A)
    const [one, two] = [new TestApp(controller, repo), new TestApp(controller, repo)]
    await Promise.all([one.create(dependsOn(two)), two.create(dependsOn(one))])
    await one.condition('SyncError', `cycle: ${one.name} → ${two.name} → ${one.name}`)
    await two.patch({ metadata: { annotations: { 'lading.dev/depends-on': null } } })
    await one.settled()
  })

  test("with one annotation, an app of apps waits on its children's health", async () => {
    const repo = await createRepo({
      'first/task.yaml': yaml(job({ name: 'task' }, { 'run-time': 'forever' })),
      'second/a.yaml': yaml(configMap('a')),
    })
    const children = ['first', 'second'].map(() => new TestApp(controller, repo))
    await repo.commit({
      'apps/all.yaml': yaml(
        ...['first', 'second'].map((path, wave) =>
          children[wave].manifest({ metadata: argo({ 'sync-wave': wave }), spec: { source: { path } } }),
        ),
      ),
    })
    const parent = await controller.deliver(repo, {
      metadata: { annotations: { 'lading.dev/wait-for-children': 'true' } },
      spec: { source: { path: 'apps' } },
    })
    await children[0].until({ health: { status: 'Progressing' } })
    await parent.waitingFor(`Application ${controller.namespace}/${children[0].name}`)
    expect(await children[1].get()).toBeUndefined()
    await children[0].finishJob('task')
    await children[1].settled()
    await parent.settled()

    await parent.delete()
    expect([await children[0].names('Job'), await children[1].names('ConfigMap')]).toEqual([[], []])
  })
})

describe.concurrent('projects', () => {
  const inProject = async (spec, files = A, patch = NO_RETRY) =>
    controller.deliver(files, { spec: { ...patch.spec, project: await controller.addProject(spec) } })

  test.each([
    ['a repository', { sourceRepos: ['https://git.test/*'] }, A],
    ['a destination', { destinations: [{ server: '*', namespace: 'other' }] }, A],
    [
      'a cluster-scoped kind',
      { clusterResourceWhitelist: [{ group: '', kind: 'Namespace' }] },
      {
        ...A,
        'r.yaml': yaml({
          apiVersion: 'rbac.authorization.k8s.io/v1',
          kind: 'ClusterRole',
          metadata: { name: 'grab' },
        }),
      },
    ],
    [
      'a namespaced kind',
      { namespaceResourceBlacklist: [{ group: '', kind: 'Secret' }] },
      { ...A, 's.yaml': yaml(secret('s', {})) },
    ],
    [
      "an object's own namespace",
      { destinations: [{ server: '*', namespace: 'app-*' }] },
      { ...A, 'b.yaml': yaml(configMap('b', {}, { namespace: 'kube-system' })) },
    ],
    [
      'a hook',
      { namespaceResourceBlacklist: [{ group: 'batch', kind: 'Job' }] },
      { ...A, 'h.yaml': yaml(job({ name: 'h', ...argo({ hook: 'PostSync' }) })) },
    ],
    ['the namespace that it would create', { clusterResourceWhitelist: [] }, A],
  ])('S13: %s that is not permitted stops the whole sync', async (_name, spec, files) => {
    const app = await inProject(spec, files, MANUAL)
    expect((await app.sync()).message).toContain('not permitted in project')
    expect(await app.names('ConfigMap')).toEqual([])
  })

  test('S13: an operation cannot bring a source of its own, and what is no longer permitted is not deleted', async () => {
    const app = await controller.deliver({ ...A, 's.yaml': yaml(secret('s', {})) })
    await app.settled()
    await app.patch({
      spec: {
        project: await controller.addProject({
          sourceRepos: [app.repo.url],
          namespaceResourceBlacklist: [{ group: '', kind: 'Secret' }],
        }),
        ...MANUAL.spec,
      },
    })
    const other = await createRepo({ 'x.yaml': yaml(configMap('x')) })
    expect((await app.sync({ source: { repoURL: other.url, path: '.' } })).message).toContain(
      'not permitted in project',
    )
    await app.delete()
    expect([await app.names('ConfigMap'), await app.names('Secret')]).toEqual([[], ['s']])
  })

  test('a global project adds its limits to those that it selects', async () => {
    await controller.addProject(
      { namespaceResourceBlacklist: [{ group: '', kind: 'ConfigMap' }] },
      { name: 'global' },
    )
    const app = await controller.deliver(A, {
      spec: { project: await controller.addProject({}, { labels: { tier: 'strict' } }) },
    })
    await app.condition('InvalidSpecError', 'not permitted in project')
  })

  test('a sync window holds automatic syncs, and people unless it exempts them', async () => {
    const always = { kind: 'deny', schedule: '* * * * *', duration: '1h', applications: ['*'] }
    const app = await inProject({ syncWindows: [always] })
    await app.condition('SyncWaitingWarning', 'blocked by sync window')
    expect(await app.sync()).toMatchObject({
      phase: 'Error',
      message: expect.stringContaining('blocked by sync window'),
    })
    await controller.cluster.edit('AppProject', controller.namespace, (await app.get()).spec.project, {
      spec: { syncWindows: [{ ...always, manualSync: true }] },
    })
    await eventually(async () => expect((await app.sync()).phase).toBe('Succeeded'))
  })

  test('orphaned resources are named', async () => {
    const app = await inProject(
      { orphanedResources: { warn: true, ignore: [{ kind: 'ConfigMap', name: 'known-*' }] } },
      { 'web.yaml': yaml(deployment('web')) },
    )
    expect((await app.settled()).conditions).toBeUndefined()
    await Promise.all(
      ['stray', 'known-1'].map((name) => controller.cluster.create(configMap(name), app.namespace)),
    )
    await app.refresh()
    expect(await app.condition('OrphanedResourceWarning')).toBe(
      `Application has 1 orphaned resources: ConfigMap ${app.namespace}/stray`,
    )
  })

  test("with a service account, a sync has that account's rights and never Lading's", async () => {
    const target = await createNamespace('tenant')
    const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'deployer' } }
    await controller.cluster.create(
      { ...rbac, kind: 'Role', rules: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['*'] }] },
      target,
    )
    await controller.cluster.create(
      {
        ...rbac,
        kind: 'RoleBinding',
        roleRef: { kind: 'Role', name: 'deployer' },
        subjects: [{ kind: 'ServiceAccount', name: 'deployer' }],
      },
      target,
    )
    const project = await controller.addProject({
      destinationServiceAccounts: [{ server: '*', namespace: target, defaultServiceAccount: 'deployer' }],
    })
    const app = await controller.deliver(A, {
      spec: { project, destination: { namespace: target }, syncPolicy: { syncOptions: null } },
    })
    await app.settled()
    await app.commit({ 's.yaml': yaml(secret('s', {})) })
    await app.waitingFor(`system:serviceaccount:${target}:deployer`)
    expect(await app.names('Secret')).toEqual([])
    await app.patch(MANUAL)

    const unmatched = await controller.deliver(A, { spec: { project } })
    await unmatched.condition('InvalidSpecError', 'names no service account')
  })
})

test('an Application in another namespace needs both the setting and its project', async () => {
  const team = await createNamespace('team')
  const outsider = Object.assign(Object.create(controller), { namespace: team })
  const project = await controller.addProject()
  const app = await new TestApp(outsider, await createRepo(A)).create({ spec: { project } })
  await controller.configure('argocd-cmd-params-cm', { 'application.namespaces': team })
  await app.condition('InvalidSpecError', 'not permitted in project')
  await controller.cluster.edit('AppProject', controller.namespace, project, {
    spec: { sourceNamespaces: ['team-*'] },
  })
  await app.settled()
  expect((await app.live('ConfigMap', 'a')).metadata.annotations['argocd.argoproj.io/tracking-id']).toMatch(
    `${team}_${app.name}:`,
  )
  await app.delete()
  expect(await app.names('ConfigMap')).toEqual([])
})

test('Applications are still found while a change of application.namespaces has them listed again', async ({
  onTestFinished,
}) => {
  const proxy = await startApiProxy()
  const client = new KubeClient(proxy.config)
  const home = Object.assign(Object.create(controller), { namespace: await createNamespace('home') })
  const app = await new TestApp(home, { url: 'https://git.test/web.git' }).create({
    metadata: { finalizers: null },
  })
  const watch = new ArgoWatch(client, home.namespace, createLog('silent'))
  onTestFinished(() => {
    watch.stop()
    client.close()
    return proxy.close()
  })
  await watch.start()
  const find = () => watch.application({ namespace: home.namespace, name: app.name })

  const everywhere = { path: '/v1alpha1/applications' }
  const letThrough = proxy.hold(everywhere)
  await home.configure('argocd-cmd-params-cm', { 'application.namespaces': 'other' })
  await eventually(() => expect(proxy.seen(everywhere)).toHaveLength(1))
  expect(watch.applications()).toEqual([find()])
  await app.delete()
  letThrough()
  await watch.ready()
  expect(find()).toBeUndefined()
})
