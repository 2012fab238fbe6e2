import { readFile } from 'node:fs/promises'
import { beforeAll, describe, expect, test } from 'vitest'
import { KUSTOMIZATIONS } from '../../src/dialects/flux/kinds.ts'
import { FluxObjects } from '../../src/dialects/flux/objects.ts'
import { FluxWriter } from '../../src/dialects/flux/writer.ts'
import { createLog } from '../../src/system/log.ts'
import { createNamespace, kubectl, uniqueName } from '../support/cluster.ts'
import { lading } from '../support/command.ts'
import { useController } from '../support/controller.ts'
import { flux, fluxNamespace, fluxObject, untilReady, untilSuspended } from '../support/flux.ts'
import {
  claim,
  configMap,
  crd,
  deployment,
  job,
  namespace,
  secret,
  service,
  within,
  yaml,
} from '../support/objects.ts'
import { startRegistry } from '../support/registry.ts'
import { conditionIn, GROUP, kustomize, marked, TestKustomization } from '../support/test-kustomization.ts'
import { eventually } from '../support/wait.ts'
import { folderWith } from '../support/web-server.ts'

const controller = useController({ flux: true })
const maps = (...names) => Object.fromEntries(names.map((name) => [`${name}.yaml`, yaml(configMap(name))]))
const NO_GRACE = { annotations: { 'lading.dev/grace': '0s' } }

function needing(name, configName) {
  return deployment(name, { container: { envFrom: [{ configMapRef: { name: configName } }] } })
}

/** An account that may write these resources in its own namespace. */
async function grant(ks, resources, verbs = ['*']) {
  const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'tenant' } }
  for (const object of [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'tenant' } },
    { ...rbac, kind: 'Role', rules: [{ apiGroups: ['', 'apps'], resources, verbs }] },
    {
      ...rbac,
      kind: 'RoleBinding',
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'tenant' },
      subjects: [{ kind: 'ServiceAccount', name: 'tenant', namespace: ks.namespace }],
    },
  ])
    await ks.controller.cluster.create(object, ks.namespace)
}

const SLOW_TO_GO = { 'a.yaml': yaml(configMap('a', undefined, { finalizers: ['test.lading.dev/slow'] })) }

// No timeout is under 30 s, so this one runs out beside the other tests, and the last test looks at it.
let overdue: TestKustomization
beforeAll(async () => {
  const laterStage = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole' }
  const files = (name) => ({ ...SLOW_TO_GO, 'role.yaml': yaml({ ...laterStage, metadata: { name } }) })
  overdue = await kustomize(controller, files, { deletionPolicy: 'WaitForTermination', timeout: '30s' })
  await overdue.applied()
  await overdue.delete()
})

describe.concurrent('the flux command', () => {
  test('creates, shows, reconciles, suspends, resumes and deletes a Kustomization', async () => {
    const ks = await TestKustomization.prepare(controller, {
      ...maps('a'),
      'web.yaml': yaml(deployment('web')),
    })
    const says = async (line, ...expected) => {
      const { exitCode, stdout, stderr } = await ks.flux(...line.split(' '))
      expect(exitCode, stderr).toBe(0)
      for (const text of expected) expect(stdout + stderr).toMatch(text)
    }
    const first = await ks.repo.head()
    await says(
      `create kustomization app --source GitRepository/repo --prune --wait --interval 10m --target-namespace ${ks.namespace}`,
      `applied revision main@sha1:${first}`,
    )
    await says(
      'get kustomizations',
      new RegExp(`app\\s+main@sha1:${first.slice(0, 8)}\\s+False\\s+True\\s+Applied revision`),
    )
    await says('tree kustomization app', `ConfigMap/${ks.namespace}/a`, `Deployment/${ks.namespace}/web`)
    await says('trace deployment web', /Kustomization:\s+app/, /GitRepository:\s+repo/, `main@sha1:${first}`)
    await says('export kustomization app', 'prune: true', 'wait: true')

    const second = await ks.repo.commit({ ...maps('b'), 'a.yaml': null })
    await says('reconcile kustomization app --with-source', `applied revision main@sha1:${second}`)
    expect(await ks.configMaps()).toEqual(['b'])
    await eventually(() =>
      says(
        'events --for Kustomization/app',
        /ConfigMap\/\S+\/b created/,
        /ConfigMap\/\S+\/a deleted/,
        'Health check passed',
        'Reconciliation finished',
      ),
    )

    await says('suspend kustomization app')
    await untilSuspended(controller, await ks.get())
    await ks.delete('ConfigMap', 'b')
    await ks.commit(maps('c'))
    const third = await ks.repo.head()
    await eventually(async () =>
      expect((await ks.get('GitRepository', 'repo')).status.artifact.revision).toContain(third),
    )
    expect(await ks.configMaps()).toEqual([])
    await says('resume kustomization app', `applied revision main@sha1:${third}`)
    expect(await ks.configMaps()).toEqual(['b', 'c'])

    await says('delete kustomization app --silent')
    await ks.gone()
    expect(await ks.configMaps()).toEqual([])
  })

  test('an OCI artifact with a folder for each space is delivered, and Ready names the servers that do not fit', async ({
    onTestFinished,
  }) => {
    const registry = await startRegistry({ auth: { username: 'puller', password: 'open-sesame' } })
    onTestFinished(() => registry.close())
    const home = await fluxNamespace(controller)
    const servers: any = deployment('server', {
      replicas: (await controller.cluster.list('Node', undefined)).length + 2,
    })
    const apart = { labelSelector: { matchLabels: { app: 'server' } }, topologyKey: 'kubernetes.io/hostname' }
    servers.spec.template.spec.affinity = {
      podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [apart] },
    }
    const folder = await folderWith({
      'web/a.yaml': yaml(configMap('a')),
      'vault/servers.yaml': yaml(servers),
    })
    const push = ['push', 'artifact', `oci://${registry.backend}/spaces:latest`, '--path', folder]
    const pushed = await flux(controller, [...push, '--source', 'store', '--revision', 'v7@sha1:abc'])
    expect(pushed.exitCode, pushed.stderr).toBe(0)

    const host = new URL(registry.origin).host
    const login = {
      '.dockerconfigjson': JSON.stringify({
        auths: { [host]: { username: 'puller', password: 'open-sesame' } },
      }),
    }
    await controller.cluster.create(
      { ...secret('login', login), type: 'kubernetes.io/dockerconfigjson' },
      home,
    )
    const source = { url: `oci://${host}/spaces`, insecure: true, secretRef: { name: 'login' } }
    await controller.cluster.create(fluxObject('OCIRepository', 'spaces', source), home)
    const [web, vault] = await Promise.all(
      ['web', 'vault'].map((space) => {
        const spec = {
          path: `./${space}`,
          prune: true,
          wait: true,
          targetNamespace: home,
          sourceRef: { kind: 'OCIRepository', name: 'spaces' },
        }
        return controller.cluster.create(fluxObject('Kustomization', space, spec, NO_GRACE), home)
      }),
    )

    const { status } = await untilReady(controller, web)
    expect(status).toMatchObject({
      lastAppliedRevision: expect.stringMatching(/^latest@sha256:/),
      lastAppliedOriginRevision: 'v7@sha1:abc',
    })
    const message = expect.stringMatching(/^Unschedulable: Deployment \S+\/server: .*anti-affinity/)
    await untilReady(controller, vault, { status: 'False', reason: 'HealthCheckFailed', message })
    await controller.cluster.delete('Kustomization', home, 'vault')
  })
})

describe.concurrent('applying', () => {
  test('writes the status that Flux does, and nothing more while all stays as it is', async () => {
    const role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'Role', metadata: { name: 'a:b' } }
    const ks = await kustomize(controller, { ...maps('a'), 'role.yaml': yaml(role) })
    const { status, metadata } = await ks.applied()
    const revision = `main@sha1:${await ks.repo.head()}`
    expect(metadata.finalizers).toEqual(['finalizers.fluxcd.io'])
    expect(status).toMatchObject({
      observedGeneration: 1,
      lastAttemptedRevision: revision,
      conditions: [{ type: 'Ready' }],
      history: [
        { lastReconciledStatus: 'ReconciliationSucceeded', totalReconciliations: 1, metadata: { revision } },
      ],
    })
    expect(await ks.inventory()).toEqual(['a__ConfigMap', 'a__b_rbac.authorization.k8s.io_Role'])
    const live = await ks.get('ConfigMap', 'a')
    expect(live.metadata.labels).toEqual({ [`${GROUP}/name`]: 'app', [`${GROUP}/namespace`]: ks.namespace })
    expect(live.metadata.managedFields).toMatchObject([
      { manager: 'kustomize-controller', operation: 'Apply' },
    ])

    const again = await ks.reconcile()
    expect(again.status.history).toMatchObject([{ totalReconciliations: 2 }])
    expect(again.status.conditions).toEqual(status.conditions)
    expect((await ks.get('ConfigMap', 'a')).metadata.resourceVersion).toBe(live.metadata.resourceVersion)
  })

  test('brings a namespace and a CRD before what needs them, and prunes only once all is applied', async () => {
    const group = `${uniqueName('order')}.test`
    const space = uniqueName('made')
    const thing = { apiVersion: `${group}/v1`, kind: 'Thing', metadata: { name: 'one', namespace: space } }
    const files = {
      'a.yaml': yaml(thing, configMap('old', {}, { namespace: space })),
      'z.yaml': yaml(crd(group, 'Thing'), namespace(space)),
    }
    const ks = await kustomize(controller, files, { targetNamespace: undefined })
    await ks.applied()

    const bad = { ...service('bad', { type: 'Nonsense' }), metadata: { name: 'bad', namespace: space } }
    await ks.commit({ 'a.yaml': yaml(thing, configMap('new', {}, { namespace: space }), bad) })
    const { status } = await ks.fails(
      'ReconciliationFailed',
      /^AdmissionDenied: Service \S+\/bad: .*Nonsense/,
    )
    expect(status.lastAppliedRevision).not.toBe(status.lastAttemptedRevision)
    expect(status.conditions[0]).toMatchObject({ type: 'Reconciling', reason: 'ProgressingWithRetry' })
    expect(await controller.cluster.get('ConfigMap', space, 'old')).toBeDefined()
    expect(await controller.cluster.get('ConfigMap', space, 'new')).toBeUndefined()

    await controller.cluster.create({ ...thing, metadata: { name: 'by-hand', namespace: ks.namespace } })
    await ks.commit({ 'a.yaml': null, 'z.yaml': yaml(namespace(space)) })
    await ks.applied('. CustomResourceDefinition .* is not deleted: it still defines Thing \\S+/by-hand')
    await ks.answer('approved')
    await ks.applied()
    await ks.gone('CustomResourceDefinition', `things.${group}`)
    await ks.delete()
  })

  test("undoes edits and kubectl's additions, but not those of others, nor any under Merge", async () => {
    const ks = await kustomize(controller, {
      ...maps('a'),
      'b.yaml': yaml(configMap('b', undefined, marked({ ssa: 'Merge' }))),
    })
    await ks.applied()
    await ks.edit({ data: { kept: 'yes' } }, 'ConfigMap', 'a', { fieldManager: 'flux-client-side-apply' })
    for (const name of ['a', 'b']) await ks.edit({ data: { key: 'edited', added: 'yes' } }, 'ConfigMap', name)
    await eventually(async () => {
      expect((await ks.get('ConfigMap', 'a')).data).toEqual({ key: 'value', kept: 'yes' })
      expect((await ks.get('ConfigMap', 'b')).data).toEqual({ key: 'value', added: 'yes' })
    })
    await kubectl(['label', 'configmap', 'a', 'by=hand', '-n', ks.namespace])
    await eventually(async () => expect((await ks.get('ConfigMap', 'a')).metadata.labels.by).toBeUndefined())
  })

  test('lets a restart stand until the next reconciliation, and a shield against pruning for good', async () => {
    const ks = await kustomize(controller, {
      ...maps('a', 'b'),
      'web.yaml': yaml(deployment('web', { replicas: 0 })),
    })
    await ks.applied()
    await kubectl(['rollout', 'restart', 'deployment', 'web', '-n', ks.namespace])
    await ks.edit({ metadata: marked({ prune: 'disabled' }), data: { key: 'edited' } }, 'ConfigMap', 'b')
    await eventually(async () => expect((await ks.get('ConfigMap', 'b')).data.key).toBe('value'))
    await ks.applied()
    const restart = async () => (await ks.get('Deployment', 'web')).spec.template.metadata.annotations
    expect(await restart()).toBeDefined()
    await ks.reconcile()
    expect(await restart()).toBeUndefined()
    await ks.commit({ 'b.yaml': null })
    await ks.applied()
    expect(await ks.configMaps()).toEqual(['a', 'b'])
  })

  test('leaves alone what spec.ignore names, and what is annotated so', async () => {
    const filesOf = (key) => ({
      'all.yaml': yaml(
        configMap('ignored', { key, free: 'first' }),
        configMap('once', { key }, marked({ ssa: 'IfNotPresent' })),
        configMap('never', { key }, marked({ ssa: 'Ignore' })),
        configMap('frozen', { key, free: 'first' }),
      ),
    })
    const ks = await kustomize(controller, filesOf('1'), {
      ignore: [{ paths: ['/data/free'], target: { name: 'ign.*' } }],
    })
    await ks.applied()
    await ks.edit({ data: { free: 'edited' } }, 'ConfigMap', 'ignored')
    await ks.edit({ metadata: marked({ reconcile: 'Disabled' }) }, 'ConfigMap', 'frozen')
    await ks.commit(filesOf('2'))
    await ks.applied()
    const data = await Promise.all(
      ['ignored', 'once', 'never', 'frozen'].map(async (name) => (await ks.get('ConfigMap', name))?.data),
    )
    expect(data).toEqual([{ key: '2', free: 'edited' }, { key: '1' }, undefined, { key: '1', free: 'first' }])
  })

  test('D13: force makes an object again only for a field that cannot change, and a claim only if it asks itself', async () => {
    const fixed = (key) => ({ ...configMap('fixed', { key }), immutable: true })
    const volume = (mode, metadata = {}) =>
      yaml({ ...claim('data', metadata), spec: { ...claim('data').spec, accessModes: [mode] } })
    const ks = await kustomize(controller, {
      'a.yaml': yaml(fixed('1'), service('web')),
      'b.yaml': volume('ReadWriteOnce'),
    })
    await ks.applied()
    const uids = () =>
      Promise.all(
        [
          ['ConfigMap', 'fixed'],
          ['Service', 'web'],
          ['PersistentVolumeClaim', 'data'],
        ].map(async ([kind, name]) => (await ks.get(kind, name)).metadata.uid),
      )
    const before = await uids()

    await ks.commit({ 'a.yaml': yaml(fixed('2'), service('web')) })
    await ks.fails('ReconciliationFailed', /immutable.*force: enabled/)
    await ks.edit({ spec: { force: true } })
    await ks.applied()
    const [remade] = await uids()
    await ks.commit({ 'a.yaml': yaml({ ...fixed('3'), data: { 'not a key': '3' } }, service('web')) })
    await ks.fails('ReconciliationFailed', /not a key/)
    expect((await uids())[0]).toBe(remade)
    await ks.commit({ 'a.yaml': yaml(fixed('2'), service('web', { ports: [{ port: 70_000 }] })) })
    await ks.fails('ReconciliationFailed', /70000/)
    await ks.commit({ 'a.yaml': yaml(fixed('2'), service('web')), 'b.yaml': volume('ReadWriteMany') })
    await ks.fails('ReconciliationFailed', /loses its data/)
    expect((await uids()).map((uid, index) => uid === before[index])).toEqual([false, true, true])

    await ks.commit({ 'b.yaml': volume('ReadWriteMany', marked({ force: 'enabled' })) })
    await ks.applied()
    expect((await uids())[2]).not.toBe(before[2])
  })

  test('carries on when a namespace, a kind or a ConfigMap of variables comes', async () => {
    const [space, group] = [uniqueName('late'), `${uniqueName('late')}.test`]
    const files = {
      ...maps('a'),
      'b.yaml': yaml({ apiVersion: `${group}/v1`, kind: 'Late', metadata: { name: 'one' } }),
    }
    const postBuild = { substituteFrom: [{ kind: 'ConfigMap', name: 'variables' }] }
    const ks = await kustomize(controller, files, { targetNamespace: space, postBuild })
    await ks.fails('BuildFailed', /variables does not exist/)
    await controller.cluster.create(configMap('variables'), ks.namespace)
    await ks.fails('ReconciliationFailed', /^MissingCRD: Late/)
    await controller.cluster.create(crd(group, 'Late'))
    await ks.fails('ReconciliationFailed', /^MissingNamespace: /)
    await controller.cluster.create(namespace(space))
    await ks.applied()
    await ks.delete()
    await ks.delete('CustomResourceDefinition', `lates.${group}`)
  })

  test('reads its variables again at each interval, which writes nothing unless they change what it applies', async () => {
    const ks = await TestKustomization.prepare(controller, {
      'a.yaml': yaml(configMap('a', { key: '${used}' })),
    })
    await controller.cluster.create(configMap('variables', { used: 'first' }), ks.namespace)
    await ks.create({
      interval: '1s',
      postBuild: { substituteFrom: [{ kind: 'ConfigMap', name: 'variables' }] },
    })
    const { metadata } = await ks.applied()
    await ks.edit({ data: { unused: 'new' } }, 'ConfigMap', 'variables')
    const renders = () =>
      controller.logs.filter(({ msg, delivery }) => msg === 'rendered' && delivery.includes(ks.namespace))
    await eventually(() => expect(renders()).toHaveLength(2))
    expect((await ks.get()).metadata.resourceVersion).toBe(metadata.resourceVersion)
    await ks.edit({ data: { used: 'second' } }, 'ConfigMap', 'variables')
    await eventually(async () => expect((await ks.get('ConfigMap', 'a')).data.key).toBe('second'))
    await ks.delete()
  })

  test('two that want one object do not fight over it', async () => {
    const first = await kustomize(controller, maps('a'))
    await first.applied()
    const second = await first.sibling('second').create()
    await second.applied()
    const { metadata } = await first.get('ConfigMap', 'a')
    await Promise.all([first.reconcile(), second.reconcile()])
    expect((await first.get('ConfigMap', 'a')).metadata).toEqual(metadata)

    await second.delete()
    await second.gone()
    expect((await first.get('ConfigMap', 'a')).metadata).toMatchObject({
      uid: metadata.uid,
      labels: { [`${GROUP}/name`]: 'app' },
    })
  })

  test('a Job that Kubernetes clears away runs again only at the next reconciliation', async () => {
    const task: any = job({ name: 'task' })
    task.spec.ttlSecondsAfterFinished = 0
    const ks = await kustomize(controller, { ...maps('a'), 'job.yaml': yaml(task) }, { wait: true })
    const runs = async () =>
      (await ks.events()).filter(({ message }) => /Job\/\S+ created/.test(message)).length
    await ks.applied()
    await ks.gone('Job', 'task')
    await ks.delete('ConfigMap', 'a')
    await eventually(async () =>
      expect((await ks.events()).map(({ message }) => message)).toContain(
        `ConfigMap/${ks.namespace}/a created`,
      ),
    )
    expect(await runs()).toBe(1)
    await ks.reconcile()
    await eventually(async () => expect(await runs()).toBe(2))
  })
})

describe.concurrent('deleting', () => {
  test('prunes what it applied, and not what only carries its labels or asks to stay', async () => {
    const kept = configMap('kept', undefined, { labels: { [`${GROUP}/prune`]: 'Disabled' } })
    const ks = await kustomize(controller, { ...maps('a', 'b'), 'kept.yaml': yaml(kept) })
    await ks.applied()
    const { labels } = (await ks.get('ConfigMap', 'a')).metadata
    await controller.cluster.create(configMap('copy', undefined, { labels }), ks.namespace)
    await ks.commit({ 'b.yaml': null, 'kept.yaml': null })
    await ks.applied()
    expect(await ks.inventory()).toEqual(['a__ConfigMap'])
    await ks.delete()
    await ks.gone()
    expect(await ks.configMaps()).toEqual(['copy', 'kept'])
  })

  test('without pruning, an object that leaves the source is never deleted', async () => {
    const ks = await kustomize(controller, maps('a', 'b'), { prune: false })
    await ks.applied()
    await ks.commit({ 'b.yaml': null })
    await ks.applied()
    await ks.edit({ spec: { prune: true } })
    await ks.applied()
    expect(await ks.inventory()).toEqual(['a__ConfigMap'])
    expect(await ks.configMaps()).toEqual(['a', 'b'])
  })

  test.each([
    [{ prune: false }, ['a']],
    [{ deletionPolicy: 'Orphan' }, ['a']],
    [{ suspend: true }, ['a']],
    [{ prune: false, deletionPolicy: 'Delete' }, []],
  ])('with %j, deleting it leaves %j', async (spec, left) => {
    const ks = await kustomize(controller, maps('a'))
    await ks.applied()
    await ks.edit({ spec })
    await ks.delete()
    await ks.gone()
    expect(await ks.configMaps()).toEqual(left)
  })

  test('only WaitForTermination waits for the objects to go', async () => {
    const [hasty, patient] = await Promise.all([
      kustomize(controller, SLOW_TO_GO),
      kustomize(controller, SLOW_TO_GO, { deletionPolicy: 'WaitForTermination' }),
    ])
    for (const ks of [patient, hasty]) await ks.applied().then(() => ks.delete())
    await hasty.gone()
    await eventually(async () =>
      expect((await patient.get('ConfigMap', 'a')).metadata.deletionTimestamp).toBeDefined(),
    )
    expect(await patient.get()).toBeDefined()
    for (const ks of [patient, hasty]) await ks.edit({ metadata: { finalizers: null } }, 'ConfigMap', 'a')
    await patient.gone()
  })

  test.each([
    ['approved', []],
    ['declined', ['a', 'b']],
  ] as const)('D1: an empty build prunes nothing until someone has answered: %s', async (verdict, left) => {
    const ks = await kustomize(controller, maps('a', 'b'))
    await ks.applied()
    await ks.commit({ 'a.yaml': null, 'b.yaml': null })
    const held = await ks.applied(
      '. ConfigMap \\S+ is not deleted: the source is now empty.*lading.dev/deletion-approved',
    )
    expect(conditionIn(held, 'DeletionHeld').status).toBe('True')
    expect(await ks.configMaps()).toEqual(['a', 'b'])
    expect(await ks.inventory()).toHaveLength(2)
    await ks.answer(verdict)
    await ks.applied()
    expect(await ks.configMaps()).toEqual(left)
    expect(await ks.inventory()).toEqual([])
  })

  test('D7: an object that moves from a parent to a new child, and back, is never deleted', async () => {
    const parent = await TestKustomization.prepare(controller, {})
    const child = parent.sibling('child')
    const [moving, stays] = [yaml(configMap('moving')), yaml(configMap('stays'))]
    await parent.commit({ 'parent/moving.yaml': moving, 'parent/stays.yaml': stays })
    await (await parent.create({ path: 'parent' })).applied()
    const { uid } = (await parent.get('ConfigMap', 'moving')).metadata
    const belongsTo = async (name) => {
      await Promise.all([parent.applied(), child.applied()])
      expect((await parent.get('ConfigMap', 'moving')).metadata).toMatchObject({
        uid,
        labels: { [`${GROUP}/name`]: name },
      })
    }

    // The child cannot act until the parent is Ready, so the parent comes to the object first.
    const resource = yaml(child.manifest({ path: 'child', dependsOn: [{ name: 'app' }] }))
    await parent.commit({
      'parent/moving.yaml': null,
      'parent/child.yaml': resource,
      'child/moving.yaml': moving,
      'child/own.yaml': yaml(configMap('own')),
    })
    await belongsTo('child')
    await parent.commit({ 'child/moving.yaml': null, 'parent/moving.yaml': moving })
    await belongsTo('app')
  })

  test('D7: pruning is put off, and the rest goes on, while another on the same source cannot be built', async () => {
    const ks = await TestKustomization.prepare(controller, {
      'one/a.yaml': yaml(configMap('a'), configMap('b')),
      'two/c.yaml': yaml(configMap('c')),
    })
    await Promise.all([ks.create({ path: 'one' }), ks.sibling('two').create({ path: 'two' })])
    await Promise.all([ks.applied(), ks.sibling('two').applied()])
    const { uid } = (await ks.get('ConfigMap', 'b')).metadata
    await ks.commit({ 'one/a.yaml': yaml(configMap('a')), 'two/b.yaml': 'kind: [' })
    await ks.applied('. pruning is waiting for Kustomization \\S+/two')
    await ks.commit({ 'two/b.yaml': yaml(configMap('b')) })
    await Promise.all([ks.applied(), ks.sibling('two').applied()])
    expect((await ks.get('ConfigMap', 'b')).metadata.uid).toBe(uid)
  })

  test("D15: warns of a Namespace that targetNamespace renames, and never prunes Lading's own", async () => {
    const name = uniqueName('guest')
    const files = { ...maps(name), 'namespace.yaml': yaml(namespace('team')) }
    const ks = await kustomize(controller, files, { targetNamespace: controller.namespace })
    await ks.applied(`.*renames the Namespace "team" to "${controller.namespace}"`)
    await ks.commit({ 'namespace.yaml': null })
    await ks.applied()
    await ks.delete()
    await ks.gone()
    expect((await ks.get('Namespace', controller.namespace)).metadata.deletionTimestamp).toBeUndefined()
  })
})

describe.concurrent('waiting', () => {
  test('a root cause ends the wait, and each dependent follows as soon as it clears', async () => {
    const files = {
      'base/web.yaml': yaml(needing('web', 'settings')),
      'b/b.yaml': yaml(configMap('b')),
      'none/README.md': '',
      'c/c.yaml': yaml(configMap('c')),
    }
    const base = await kustomize(controller, files, { path: 'base', wait: true }, NO_GRACE)
    const b = await base.sibling('b').create({ path: 'b', dependsOn: [{ name: 'app' }] })
    const c = await base.sibling('c').create({ path: 'c', dependsOn: [{ name: 'b' }] })
    const failed = await base.fails('HealthCheckFailed', /^MissingConfig: Deployment \S+\/web: .*settings/)
    expect(conditionIn(failed, 'Healthy').status).toBe('False')
    expect(failed.status.lastAppliedRevision).toBeUndefined()
    expect(conditionIn(await base.reconcile()).reason).toBe('HealthCheckFailed')
    await c.fails('DependencyNotReady', /^dependency '\S+\/b' is not ready$/)
    const healthChecks = [{ apiVersion: `${GROUP}/v1`, kind: 'Kustomization', name: 'app' }]
    const parent = await base.sibling('parent').create({ path: 'none', healthChecks }, NO_GRACE)
    await parent.fails('HealthCheckFailed', /Kustomization\/\S+\/app .*MissingConfig/)
    expect(await base.configMaps()).toEqual([])

    await controller.cluster.create(configMap('settings'), base.namespace)
    await Promise.all([c.applied(), parent.applied()])
    const { status } = await base.get()
    expect(status.history.map((entry) => entry.lastReconciledStatus)).toEqual([
      'ReconciliationSucceeded',
      'HealthCheckFailed',
    ])

    await base.commit({
      'base/web.yaml': yaml(needing('web', 'other')),
      'b/b.yaml': yaml(configMap('b', { key: 'new' })),
    })
    await base.fails('HealthCheckFailed', /other/)
    await b.fails('DependencyNotReady', /app/)
    expect((await b.get('ConfigMap', 'b')).data.key).toBe('value')
    await base.delete()
  })

  test('without wait it is Ready once applied, and still names the cause', async () => {
    const ks = await kustomize(controller, { 'web.yaml': yaml(needing('web', 'settings')) })
    expect(conditionIn(await ks.applied('. MissingConfig: '), 'Healthy')).toBeUndefined()
    await ks.delete()
  })

  test('healthChecks wait for objects that are not its own, and the echo comes only with the outcome', async () => {
    const ks = await TestKustomization.prepare(controller, maps('a'))
    // A source that is not there yet would be an outcome too.
    await untilReady(controller, await ks.get('GitRepository', 'repo'))
    const requested = { annotations: { 'reconcile.fluxcd.io/requestedAt': 'now' } }
    await ks.create(
      { healthChecks: [{ kind: 'Deployment', name: 'web', namespace: ks.namespace }] },
      requested,
    )
    await eventually(async () => expect(conditionIn(await ks.get(), 'Healthy')?.status).toBe('Unknown'))
    expect((await ks.get()).status).not.toHaveProperty('lastHandledReconcileAt')
    await controller.cluster.create(deployment('web'), ks.namespace)
    expect((await ks.applied()).status.lastHandledReconcileAt).toBe('now')
  })

  test('names a cycle, and lets a readyExpr stand in for the usual checks', async () => {
    const ks = await kustomize(controller, maps('a'), { dependsOn: [{ name: 'other' }] })
    await ks.fails('DependencyNotReady', /not found/)
    await ks.sibling('other').create({ dependsOn: [{ name: 'app' }] })
    await ks.fails('DependencyNotReady', /cycle: app → other → app/)
    await ks.edit({
      spec: { dependsOn: [{ name: 'other', readyExpr: 'dep.spec.prune == self.spec.prune' }] },
    })
    await ks.applied()
  })
})

describe.concurrent('tenants and bad input', () => {
  test("S15: a service account's rights are all that it has, for writing and for reading", async () => {
    const ks = await TestKustomization.prepare(controller, { ...maps('a'), 'web.yaml': yaml(service('web')) })
    await grant(ks, ['configmaps'])
    await ks.create({ serviceAccountName: 'tenant', retryInterval: '1s' })
    await ks.fails('ReconciliationFailed', /Service \S+\/web: .*system:serviceaccount:\S+:tenant" cannot/)
    expect(await ks.get('Service', 'web')).toBeUndefined()
    await ks.edit([{ op: 'add', path: '/rules/0/resources/-', value: 'services' }], 'Role', 'tenant')
    await ks.applied()

    await controller.cluster.create(secret('private', { key: 'value' }), ks.namespace)
    await ks.edit({
      spec: {
        healthChecks: [{ apiVersion: 'v1', kind: 'Secret', name: 'private', namespace: ks.namespace }],
      },
    })
    await ks.until({ status: 'Unknown', message: expect.stringMatching(/cannot get resource "secrets"/) })

    await ks.edit({ spec: { serviceAccountName: 'nobody', healthChecks: null } })
    await ks.fails('ReconciliationFailed', /nobody" cannot/)
    await ks.delete()
    await ks.gone()
    expect(await ks.configMaps()).toEqual(['a'])
  })

  test("listing another's object that it may not write does not make a tenant its heir", async () => {
    const web = yaml(service('web'))
    const owner = await kustomize(
      controller,
      { ...within('own', { ...maps('a'), 'web.yaml': web }), 'tenant/web.yaml': web },
      { path: 'own' },
    )
    await owner.applied()
    const tenant = owner.sibling('tenant')
    await grant(tenant, ['configmaps'])
    await tenant.create({ path: 'tenant', serviceAccountName: 'tenant' })
    await tenant.until({ status: 'False' })

    await owner.commit({ 'own/web.yaml': null })
    await owner.until({ message: expect.stringContaining('may not write it') })
    // This asks again why it is held. A reason that did not stand would start one sync after another.
    expect(conditionIn(await owner.reconcile()).message).toContain('may not write it')
    const syncs = controller.logs.filter(
      ({ msg, delivery }) => msg === 'sync ended' && delivery.endsWith(`/${owner.namespace}/${owner.name}`),
    )
    expect(syncs.map(({ trigger }) => trigger)).not.toContain('self-heal')
    await owner.answer('approved')
    await owner.gone('Service', 'web')
  })

  test('S21: a kubeconfig is used only if it is self-contained', async () => {
    const ks = await TestKustomization.prepare(controller, maps('a'))
    const own = await readFile(controller.cluster.kubeconfig, 'utf8')
    const { server } = controller.cluster.client.requests.config
    const withUser = (user) =>
      JSON.stringify({
        'current-context': 'it',
        contexts: [{ name: 'it', context: { cluster: 'it', user: 'it' } }],
        clusters: [{ name: 'it', cluster: { server } }],
        users: [{ name: 'it', user }],
      })
    const values = {
      command: withUser({ exec: { apiVersion: 'client.authentication.k8s.io/v1', command: 'true' } }),
      file: withUser({ tokenFile: 'token' }),
      broken: 'token: [hunter2',
      value: own,
    }
    await controller.cluster.create(secret('far', values), ks.namespace)
    const use = (key) => ks.edit({ spec: { kubeConfig: { secretRef: { name: 'far', key } } } })
    await ks.create({ kubeConfig: { secretRef: { name: 'far', key: 'command' } } })
    await ks.fails('ReconciliationFailed', /asks to run "true".*--credential-command/)
    await use('file')
    await ks.fails('ReconciliationFailed', /names a file in tokenFile/)
    await use('broken')
    await ks.fails('ReconciliationFailed', /It is not valid YAML\.$/)
    expect(await ks.configMaps()).toEqual([])

    await use(null)
    await ks.applied()
    await ks.delete('Secret', 'far')
    await ks.delete()
    await ks.fails('PruneFailed', /far does not exist.*Orphan/)
    await controller.cluster.create(secret('far', { 'value.yaml': own }), ks.namespace)
    await ks.gone()
    expect(await ks.configMaps()).toEqual([])
  })

  test('S19: a mistake gives that Kustomization a condition, prunes nothing and stops no other', async () => {
    const [ks, other] = await Promise.all([
      kustomize(controller, maps('a')),
      kustomize(controller, maps('a')),
    ])
    await ks.applied()
    await ks.edit({ spec: { timeout: '1d' } })
    const { status } = await ks.fails('InvalidSpec', /^spec.timeout is not a duration/)
    expect(status).toMatchObject({
      observedGeneration: 2,
      conditions: [{ type: 'Stalled' }, { type: 'Ready' }],
    })
    await other.commit(maps('b'))
    await other.applied()

    await ks.edit({ spec: { timeout: null, healthCheckExprs: [{ apiVersion: 'v1', current: '1 +' }] } })
    await ks.fails('InvalidCELExpression', /healthCheckExprs/)
    await ks.edit({ spec: { healthCheckExprs: null, postBuild: { substitute: { 'a-b': 'c' } } } })
    await ks.fails('BuildFailed', /"a-b" cannot be a variable's name/)
    await ks.edit({ spec: { postBuild: null, path: 'nowhere' } })
    await ks.fails('ArtifactFailed', /nowhere/)
    await ks.edit({ spec: { path: null, targetNamespace: null } })
    await ks.fails('ReconciliationFailed', /^ConfigMap a in a.yaml has no namespace.*spec.targetNamespace\.$/)
    await ks.edit({ spec: { sourceRef: { name: 'absent' } } })
    await ks.fails('ArtifactFailed', /absent not found/)
    expect(await ks.configMaps()).toEqual(['a'])
    expect(await ks.inventory()).toEqual(['a__ConfigMap'])
  })

  test('an API version that Flux has retired gets the migration message, and prunes nothing', async () => {
    const charts = fluxObject('HelmRepository', 'charts', { url: 'oci://127.0.0.1/charts', type: 'oci' })
    const ks = await kustomize(controller, { ...maps('a'), 'charts.yaml': yaml(charts) })
    await ks.applied()
    const retired = { ...charts, apiVersion: 'source.toolkit.fluxcd.io/v1beta2' }
    await ks.commit({ 'a.yaml': null, 'charts.yaml': yaml(retired) })
    await ks.fails(
      'ReconciliationFailed',
      /^MissingCRD: HelmRepository \S+\/charts: \S+v1beta2 is no longer served.*"flux migrate -f \."[^.]*\.$/,
    )
    expect(await ks.inventory()).toHaveLength(2)
    expect(await ks.configMaps()).toEqual(['a'])
    const { kubeconfig } = controller.cluster
    const why = await lading(['why', 'ks/app', '-n', ks.namespace, '--kubeconfig', kubeconfig])
    expect(why.stdout).toMatch(/^MissingCRD .*flux migrate/ms)
  })
})

describe('with --default-service-account', () => {
  const confined = useController({
    flux: true,
    args: ['--allow-local-repos', '--default-service-account', 'tenant'],
  })

  test("S15: one that names no account never has Lading's rights, to write, to prune or to delete", async () => {
    const ks = await kustomize(confined, maps('a', 'b'), { serviceAccountName: '', retryInterval: '1s' })
    await ks.fails('ReconciliationFailed', new RegExp(`serviceaccount:${ks.namespace}:tenant" cannot`))
    expect(await ks.configMaps()).toEqual([])
    await grant(ks, ['configmaps'], ['get', 'create', 'patch'])
    await ks.applied()

    await ks.commit({ 'b.yaml': null })
    await ks.fails('PruneFailed', /tenant" cannot delete/)
    await ks.delete()
    await ks.fails('PruneFailed', /\/a: .*tenant" cannot delete/)
    await ks.delete('ServiceAccount', 'tenant')
    await ks.gone()
    expect(await ks.configMaps()).toEqual(['a', 'b'])
  })
})

describe.concurrent('taking over from Flux', () => {
  test('changes no object, prunes by its inventory, leaves its controllers alone, and can be undone', async () => {
    const metadata = {
      labels: { 'app.kubernetes.io/part-of': 'flux', 'app.kubernetes.io/component': 'helm-controller' },
    }
    const controllerOf = (replicas) => deployment('helm-controller', { replicas, metadata })
    const inSource = [deployment('web'), configMap('a', { key: 'value', leaving: 'yes' })]
    const ks = await TestKustomization.prepare(controller, {
      'all.yaml': yaml(...inSource),
      'flux.yaml': yaml(controllerOf(1)),
    })
    const applyAsFlux = async (object) => {
      const labels = {
        ...object.metadata.labels,
        [`${GROUP}/name`]: 'app',
        [`${GROUP}/namespace`]: ks.namespace,
      }
      const placed = { ...object, metadata: { ...object.metadata, namespace: ks.namespace, labels } }
      return controller.cluster.client.apply(await controller.cluster.resource(object.kind), placed, {
        fieldManager: 'kustomize-controller',
      })
    }
    const [web, a] = await Promise.all(
      [...inSource, controllerOf(0), configMap('old'), configMap('unlisted')].map(applyAsFlux),
    )
    await ks.create({ suspend: true })
    const ids = ['web_apps_Deployment', 'helm-controller_apps_Deployment', 'a__ConfigMap', 'old__ConfigMap']
    const inventory = { entries: ids.map((id) => ({ id: `${ks.namespace}_${id}`, v: 'v1' })) }
    await ks.edit({ status: { inventory } }, 'Kustomization', 'app', { subresource: 'status' })
    await ks.edit({ spec: { suspend: false } })

    await ks.applied('. Neither applied nor pruned.*Deployment \\S+/helm-controller')
    expect(await ks.configMaps()).toEqual(['a', 'unlisted'])
    expect((await ks.get('ConfigMap', 'a')).metadata.resourceVersion).toBe(a.metadata.resourceVersion)
    expect((await ks.get('Deployment', 'web')).metadata).toMatchObject({
      uid: web.metadata.uid,
      generation: 1,
    })

    await ks.commit({
      'all.yaml': yaml(deployment('web'), configMap('a', { key: 'value', added: 'yes' })),
      'flux.yaml': null,
    })
    await ks.applied()
    expect((await ks.get('ConfigMap', 'a')).data).toEqual({ key: 'value', added: 'yes' })
    expect((await ks.get('Deployment', 'helm-controller')).spec.replicas).toBe(0)

    await untilSuspended(controller, await ks.edit({ spec: { suspend: true } }))
    expect((await applyAsFlux(configMap('a'))).data).toEqual({ key: 'value' })
  })
})

test('at its timeout, WaitForTermination deletes the later stages and lets go', async () => {
  await overdue.gone()
  expect((await overdue.get('ConfigMap', 'a')).metadata.deletionTimestamp).toBeDefined()
  expect(await controller.cluster.get('ClusterRole', undefined, overdue.namespace)).toBeUndefined()
  await overdue.edit({ metadata: { finalizers: null } }, 'ConfigMap', 'a')
})

test.each([
  ['an annotation', { metadata: { annotations: { 'reconcile.fluxcd.io/requestedAt': 'now' } } }],
  ['a label', { metadata: { labels: { team: 'web' } } }],
  ['the spec', { spec: { path: 'other' } }],
])(
  'a change to %s is heard even if the answer to a status brings it before the watch does',
  async (_, change) => {
    const [{ client }, log, home] = [
      controller.cluster,
      createLog('silent'),
      await createNamespace('unserved'),
    ]
    const spec = { prune: true, sourceRef: { kind: 'GitRepository', name: 'repo' } }
    await controller.cluster.create(fluxObject('Kustomization', 'web', spec, { namespace: home }))
    const objects = new FluxObjects(client, [home], log, [KUSTOMIZATIONS])
    await objects.ready()
    objects.stop()
    const heard = []
    objects.listen(KUSTOMIZATIONS, (_id, _before, after) => heard.push(after))
    const [seen] = heard.splice(0)
    const writer = new FluxWriter(client, objects, log)

    await writer.status(seen, { observedGeneration: 1 })
    expect(heard).toEqual([])
    await client.patch(KUSTOMIZATIONS, seen.metadata, change)
    await writer.status(seen, { observedGeneration: 1, lastAttemptedRevision: 'main' })
    expect(heard).toMatchObject([change])
  },
)
