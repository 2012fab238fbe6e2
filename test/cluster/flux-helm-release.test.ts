import { readFile } from 'node:fs/promises'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { uniqueName } from '../support/cluster.ts'
import { useController } from '../support/controller.ts'
import { fluxNamespace, fluxObject, untilSuspended } from '../support/flux.ts'
import { createRepo } from '../support/git.ts'
import { startHelmRepository } from '../support/helm-repository.ts'
import { claim, configMap, crd, deployment, job, secret, within, yaml } from '../support/objects.ts'
import { startRegistry } from '../support/registry.ts'
import { TestKustomization } from '../support/test-kustomization.ts'
import { helmHook, listChart, TestRelease } from '../support/test-release.ts'
import { eventually } from '../support/wait.ts'
import { packChart, runHelm } from '../support/web-server.ts'

const controller = useController({ flux: true })
let charts
beforeAll(async () => {
  charts = await startHelmRepository()
  await Promise.all([listChart(), listChart('other')].map((files) => charts.addChart(files)))
})
afterAll(() => charts.close())

const NO_GRACE = { metadata: { annotations: { 'lading.dev/grace': '0s' } } }
const KEEP = { annotations: { 'helm.sh/resource-policy': 'keep' } }
const containing = (text) => expect.stringContaining(text)
const prepare = (...others) => new TestRelease(controller).prepare(charts.url, ...others)
const failing = (name, events) => job(helmHook(name, events), { fail: 'exit' })

async function installed(objects, spec = {}, options = {}) {
  const release = await (await prepare()).create({ values: { objects }, ...spec }, options)
  await release.until()
  return release
}

describe.concurrent('a HelmRelease', () => {
  test('is a real release, for the real flux and helm', async () => {
    const objects = [
      deployment('web'),
      job(helmHook('setup', 'post-install')),
      job(helmHook('migrate', 'pre-upgrade')),
    ]
    const release = await prepare(configMap('values', { 'values.yaml': yaml({ objects }) }))
    const { namespace } = release
    await release.flux(
      'create',
      'helmrelease',
      'web',
      '--source=HelmRepository/charts',
      '--chart=app',
      '--values-from=ConfigMap/values',
    )

    expect(JSON.parse(await release.helm('list', '-o', 'json'))).toMatchObject([
      { name: 'web', status: 'deployed', chart: 'app-1.0.0' },
    ])
    expect([await release.get('Job', 'setup'), await release.get('Job', 'migrate')]).toMatchObject([
      {},
      undefined,
    ])
    expect(await release.flux('get', 'helmreleases')).toMatch(
      /web\s+1\.0\.0\s+False\s+True\s+Helm install succeeded/,
    )
    // It descends into a release only from a Kustomization.
    await release.add(
      fluxObject('Kustomization', 'all', {
        suspend: true,
        prune: false,
        sourceRef: { kind: 'GitRepository', name: 'none' },
      }),
    )
    const inventory = { entries: [{ id: `${namespace}_web_helm.toolkit.fluxcd.io_HelmRelease`, v: 'v2' }] }
    await release.edit({ status: { inventory } }, 'kustomize.toolkit.fluxcd.io/Kustomization', 'all', {
      subresource: 'status',
    })
    expect(await release.flux('tree', 'kustomization', 'all')).toContain(`Deployment/${namespace}/web`)
    expect(await release.flux('trace', 'deployment/web')).toMatch(
      /HelmRelease:\s+web[^]*HelmChart:[^]*HelmRepository:\s+charts/,
    )
    expect(await release.flux('export', 'helmrelease', 'web')).toContain('chart: app')
    expect((await release.get()).status.inventory.entries).toEqual([
      { id: `${namespace}_web_apps_Deployment`, v: 'v1' },
    ])

    await release.flux('reconcile', 'helmrelease', 'web', '--with-source')
    await release.flux('suspend', 'helmrelease', 'web')
    await release.flux('resume', 'helmrelease', 'web')
    expect(release.actions()).toEqual(['install'])
    await release.flux('reconcile', 'helmrelease', 'web', '--force')
    expect(JSON.parse(await release.helm('history', 'web', '-o', 'json'))).toMatchObject([
      { status: 'superseded' },
      { status: 'deployed' },
    ])
    expect(await release.get('Job', 'migrate')).toBeDefined()
    await eventually(async () =>
      expect(await release.flux('events', '--for', 'HelmRelease/web')).toMatch(
        /InstallSucceeded[^]*UpgradeSucceeded/,
      ),
    )

    await release.flux('delete', 'helmrelease', 'web', '--silent')
    await eventually(async () => expect(await release.get()).toBeUndefined())
    expect(await release.get('Deployment', 'web')).toBeUndefined()
    await eventually(async () => expect(await release.get('HelmChart', `${namespace}-web`)).toBeUndefined())
    expect(await release.helm('list', '-q')).toBe('')
  })

  test('takes a chart from a registry, post-renders it, and keeps it outside its target namespace', async () => {
    const registry = await startRegistry()
    try {
      const url = `oci://${new URL(registry.origin).host}/charts`
      await runHelm('push', await packChart(listChart()), url, '--plain-http')
      const layerSelector = {
        mediaType: 'application/vnd.cncf.helm.chart.content.v1.tar+gzip',
        operation: 'copy',
      }
      const release = await prepare(
        fluxObject('OCIRepository', 'app', {
          url: `${url}/app`,
          ref: { tag: '1.0.0' },
          insecure: true,
          layerSelector,
        }),
      )
      const target = uniqueName('target')
      const patch = yaml([{ op: 'replace', path: '/spec/replicas', value: 0 }])
      await release.create({
        chartRef: { kind: 'OCIRepository', name: 'app' },
        targetNamespace: target,
        install: { createNamespace: true },
        values: { objects: [deployment('web'), configMap('about', { version: '{{ .Chart.Version }}' })] },
        commonMetadata: { labels: { team: 'a' }, annotations: { note: 'b' } },
        postRenderers: [
          {
            kustomize: {
              patches: [{ patch, target: { kind: 'Deployment' } }],
              images: [{ name: 'registry.test/web', newTag: '2' }],
            },
          },
        ],
      })
      const { status } = await release.until()

      expect(await controller.cluster.get('Deployment', target, 'web')).toMatchObject({
        metadata: { labels: { team: 'a', 'helm.toolkit.fluxcd.io/name': 'web' }, annotations: { note: 'b' } },
        spec: { replicas: 0, template: { spec: { containers: [{ image: 'registry.test/web:2' }] } } },
      })
      const { data } = await controller.cluster.get('ConfigMap', target, 'about')
      expect(data.version).toBe(`1.0.0+${status.history[0].ociDigest.slice(7, 19)}`)
      expect(await release.history(`${target}-web`)).toEqual(['deployed'])
      expect(await controller.cluster.list('Secret', target)).toEqual([])
    } finally {
      await registry.close()
    }
  })

  test('takes a chart from a HelmChart or an ExternalArtifact, and preserves values if asked', async () => {
    const repo = await createRepo(within('charts/app', listChart('app', {}, '2.0.0')))
    const git = { kind: 'GitRepository', name: 'repo' }
    const release = await prepare(
      fluxObject('HelmChart', 'own', { chart: 'app', sourceRef: { kind: 'HelmRepository', name: 'charts' } }),
      fluxObject('GitRepository', 'repo', { url: repo.url, ref: { branch: 'main' } }),
      fluxObject('ArtifactGenerator', 'split', {
        interval: undefined,
        sources: [{ alias: 'git', ...git }],
        artifacts: [{ name: 'cut', copy: [{ from: '@git/charts/app/**', to: '@artifact/app/' }] }],
      }),
    )
    const objects = [configMap('web', { says: '{{ .Values.word }} {{ .Chart.Version }}' })]
    const says = async () => (await release.get('ConfigMap', 'web')).data.says
    await release.create({ chartRef: { kind: 'HelmChart', name: 'own' }, values: { objects, word: 'old' } })
    await release.until()
    expect(await says()).toBe('old 1.0.0')

    const chartRef = { kind: 'ExternalArtifact', name: 'cut' }
    await release.edit({ spec: { chartRef, upgrade: { preserveValues: true }, values: { word: null } } })
    await release.until()
    expect(await says()).toMatch(/^old 2\.0\.0\+[\da-f]{12}$/)
    await release.reconcile()
    expect(release.actions()).toEqual(['install', 'upgrade'])
    // Nothing says any more whether it came from a Secret.
    await release.deliver(configMap('web', { says: '{{ fail .Values.word }}' }))
    await release.until({ status: 'False', message: expect.stringMatching(/error.*: \(hidden\)$/) })
    await release.remove()
    expect(await release.get('HelmChart', 'own')).toBeDefined()
  })

  test('replaces objects under force, and removes what a failed upgrade made under cleanupOnFail', async () => {
    const release = await installed([configMap('web', { v: '1' })], {
      install: { serverSideApply: false },
      upgrade: { force: true, cleanupOnFail: true },
    })
    await release.edit({ data: { added: 'by hand' } }, 'ConfigMap', 'web')
    await release.deliver(configMap('web', { v: '2' }), configMap('new'), failing('check', 'post-upgrade'))
    await release.untilCondition('Stalled', { reason: 'RetriesExceeded' })
    expect((await release.get('ConfigMap', 'web')).data).toEqual({ v: '2' })
    expect(await release.get('ConfigMap', 'new')).toBeUndefined()
  })

  test.for(['upgrade', 'uninstall'])(
    "neither starts nor deletes Flux's controllers, in a rollback or an %s",
    async (next) => {
      // Without Flux's labels, so that no other test's controller stands by for them.
      const [stopped, absent] = ['helm', 'source'].map((name) =>
        deployment(name, { image: `registry.test/fluxcd/${name}-controller:1` }),
      )
      const release = await prepare()
      const values = `--set-json=objects=${JSON.stringify([stopped, configMap('web')])}`
      await release.helm('install', 'web', await packChart(listChart()), values)
      const { metadata, spec } = await release.edit({ spec: { replicas: 0 } }, 'Deployment', 'helm')
      const expectUntouched = async () =>
        expect(await controller.cluster.list('Deployment', release.namespace)).toMatchObject([
          { metadata: { uid: metadata.uid }, spec },
        ])

      await release.create({
        upgrade: { remediation: { remediateLastFailure: true } },
        values: { objects: [stopped, absent, configMap('web'), failing('check', 'post-upgrade')] },
      })
      await release.untilCondition('Stalled', { reason: 'RetriesExceeded' })
      await release.untilCondition('Remediated', { reason: 'RollbackSucceeded' })
      await expectUntouched()

      // The rollback has made a revision that holds one of them, for the next action to start from.
      if (next === 'uninstall') await release.remove()
      else {
        await release.deliver(stopped, absent, configMap('web'))
        await release.until({
          status: 'True',
          message: expect.stringMatching(/Left out.*helm, Deployment source$/),
        })
      }
      await expectUntouched()
    },
  )

  test('creates the CRDs of its enabled charts, replaces them only if asked, and never deletes them', async () => {
    const group = `${uniqueName('crds')}.test`
    const name = uniqueName('crds')
    const define = (kind, edition) => {
      const definition = crd(group, kind)
      return { ...definition, metadata: { ...definition.metadata, annotations: { edition } } }
    }
    const files = (edition) => ({
      'Chart.yaml': 'dependencies: [{name: extra, version: 1.0.0, condition: extra.enabled}]\n',
      'crds/widget.yaml': yaml(define('Widget', edition)),
      ...within('charts/extra', listChart('extra', { 'crds/gadget.yaml': yaml(define('Gadget', edition)) })),
    })
    for (const edition of ['1', '2']) await charts.addChart(listChart(name, files(edition), `${edition}.0.0`))
    const widget = { apiVersion: `${group}/v1`, kind: 'Widget', metadata: { name: 'one' } }
    const editionOf = async (plural) =>
      (await controller.cluster.get('CustomResourceDefinition', undefined, `${plural}.${group}`))?.metadata
        .annotations.edition

    const release = await installed(
      [],
      { values: { objects: [widget], extra: { enabled: false } } },
      { chart: name },
    )
    expect([await editionOf('widgets'), await editionOf('gadgets')]).toEqual(['1', undefined])
    await release.edit({ spec: { chart: { spec: { version: '2.0.0' } } } })
    await release.until({ reason: 'UpgradeSucceeded' })
    expect(await editionOf('widgets')).toBe('1')

    const healthCheckExprs = [{ apiVersion: `${group}/v1`, kind: 'Widget', current: 'has(spec.works)' }]
    const objects = [{ ...widget, spec: { size: 2 } }]
    await release.edit({
      spec: { upgrade: { crds: 'CreateReplace' }, healthCheckExprs, values: { objects } },
    })
    await eventually(async () =>
      expect((await release.get(`${group}/Widget`, 'one')).spec).toEqual({ size: 2 }),
    )
    expect([await editionOf('widgets'), (await release.history()).at(-1)]).toEqual(['2', 'pending-upgrade'])
    await release.edit({ spec: { works: true } }, `${group}/Widget`, 'one')
    await release.until()

    await release.remove()
    expect(await editionOf('widgets')).toBe('2')
    await controller.cluster.delete('CustomResourceDefinition', undefined, `widgets.${group}`)
  })

  test('goes through a kubeconfig, and is installed afresh under a new name', async () => {
    const release = await prepare(
      secret('remote', { value: await readFile(controller.cluster.kubeconfig, 'utf8') }),
    )
    await release.create({
      kubeConfig: { secretRef: { name: 'remote' } },
      waitStrategy: { name: 'legacy' },
      uninstall: { keepHistory: true },
      values: { objects: [configMap('of-{{ .Release.Name }}'), configMap('kept', {}, KEEP)] },
    })
    await release.until()
    const { uid } = (await release.get('ConfigMap', 'kept')).metadata
    await release.edit({ spec: { releaseName: 'next' } })
    await release.until({ status: 'True', message: containing('/next.v1') })
    expect([await release.history(), await release.history('next')]).toEqual([['uninstalled'], ['deployed']])
    expect(await release.get('ConfigMap', 'of-web')).toBeUndefined()
    expect((await release.get('ConfigMap', 'kept')).metadata.uid).toBe(uid)
  })

  test('waits for its dependency, and corrects drift with no new revision', async () => {
    const release = await prepare()
    const ignore = [{ paths: ['/data/free'], target: { kind: 'ConfigMap' } }]
    const values = { objects: [configMap('web', { key: 'a', free: 'a' }), configMap('gone')] }
    await release.create({ dependsOn: [{ name: 'db' }], driftDetection: { mode: 'warn', ignore }, values })
    await release.until({ reason: 'DependencyNotReady' })
    await release.add(fluxObject('HelmRelease', 'db', { chart: (await release.get()).spec.chart }))
    await release.untilCondition('Drifted', { status: 'False' })

    await release.edit({ data: { key: 'b', free: 'b' } }, 'ConfigMap', 'web')
    await controller.cluster.delete('ConfigMap', release.namespace, 'gone')
    await release.untilCondition('Drifted', {
      status: 'True',
      message: expect.stringMatching(/^(?=[^]*gone removed)[^]*web changed/),
    })
    await release.edit({ spec: { driftDetection: { mode: 'enabled' } } })
    await release.untilCondition('Drifted', { status: 'False' })
    expect([
      (await release.get('ConfigMap', 'web')).data,
      await release.get('ConfigMap', 'gone'),
    ]).toMatchObject([{ key: 'a', free: 'b' }, {}])
    expect(await release.history()).toEqual(['deployed'])

    // The correction must not have left a second owner on the field.
    await release.deliver(configMap('web', { other: 'c' }))
    await release.until()
    expect((await release.get('ConfigMap', 'web')).data).not.toHaveProperty('key')
  })
})

describe.concurrent('a failure', () => {
  test('is rolled back and retried, and a reset gives it new tries', async () => {
    const release = await installed([configMap('web', { v: '1' })], {
      upgrade: { remediation: { retries: 1 } },
    })
    await release.deliver(configMap('web', { v: '2' }), configMap('new'), failing('check', 'post-upgrade'))
    const status = await release.untilCondition('Stalled', { reason: 'RetriesExceeded' })
    expect(release.actions()).toEqual(['install', 'upgrade', 'rollback', 'upgrade', 'rollback'])
    expect(status).toMatchObject({ upgradeFailures: 2, lastAttemptedReleaseAction: 'upgrade' })
    await release.until({ status: 'False', reason: 'RollbackSucceeded', message: containing('JobFailed') })
    expect([(await release.get('ConfigMap', 'web')).data, await release.get('ConfigMap', 'new')]).toEqual([
      { v: '1' },
      undefined,
    ])

    await release.reconcile('resetAt')
    await eventually(() => expect(release.actions()[5]).toBe('upgrade'))
  })

  test('of a test uninstalls it if asked, and filters choose the tests', async () => {
    const values = { objects: [configMap('web'), job(helmHook('good', 'test')), failing('bad', 'test')] }
    const release = await (
      await prepare()
    ).create({ values, test: { enable: true }, install: { remediation: { remediateLastFailure: true } } })
    await release.untilCondition('Stalled', { reason: 'RetriesExceeded' })
    expect(release.actions()).toEqual(['install', 'test', 'uninstall'])
    expect(await release.get('ConfigMap', 'web')).toBeUndefined()

    await release.edit({ spec: { test: { filters: [{ name: 'bad', exclude: true }] } } })
    const { status } = await release.until({ status: 'True', reason: 'TestSucceeded' })
    expect(status.history[0].testHooks).toEqual({ good: expect.objectContaining({ phase: 'Succeeded' }) })
  })

  test('is only repeated under RetryOnFailure, and what it left behind goes once one succeeds', async () => {
    const strategy = { name: 'RetryOnFailure', retryInterval: '200ms' }
    const release = await installed([configMap('web')], {
      upgrade: { strategy, remediation: { retries: 3 } },
    })
    await release.deliver(configMap('web'), configMap('stray'), configMap('Not_A_Name'))
    await eventually(() => expect(release.actions().slice(0, 3)).toEqual(['install', 'upgrade', 'upgrade']))
    await release.deliver(configMap('web', { v: '2' }))
    await release.until()
    expect(await release.get('ConfigMap', 'stray')).toBeUndefined()
  })

  test('with a root cause ends the wait, and the install carries on when that clears', async () => {
    const container = { envFrom: [{ secretRef: { name: 'login' } }] }
    const values = { objects: [deployment('web', { container }), job(helmHook('setup', 'post-install'))] }
    const release = await (
      await prepare()
    ).create({ values, timeout: '1h', install: { remediation: { retries: 1 } } }, NO_GRACE)
    await release.until({
      status: 'False',
      reason: 'InstallFailed',
      message: expect.stringMatching(/MissingConfig: Deployment .*login/),
    })
    expect(await release.history()).toEqual(['failed'])
    const { uid } = (await release.get('Deployment', 'web')).metadata

    await release.add(secret('login', { key: 'value' }))
    await release.until({ status: 'True', reason: 'InstallSucceeded' })
    expect([await release.get('Deployment', 'web'), await release.get('Job', 'setup')]).toMatchObject([
      { metadata: { uid } },
      {},
    ])
  })

  test('never shows a value from a Secret (S5)', async () => {
    const password = 'Hunter_2_Secret'
    const release = await prepare(secret('login', { password }))
    const valuesFrom = [{ kind: 'Secret', name: 'login', valuesKey: 'password', targetPath: 'auth.password' }]
    await release.create({
      valuesFrom,
      values: { objects: [configMap('web', {}, { labels: { a: '{{ .Values.auth.password }}!' } })] },
    })
    const seen = [await release.until({ status: 'False', message: containing('Invalid value: "(hidden)!"') })]
    await release.deliver(configMap('web', { a: '{{ fail (b64enc .Values.auth.password) }}' }))
    seen.push(
      await release.until({ status: 'False', message: expect.stringMatching(/execution error.*\(hidden\)/) }),
    )
    await release.edit({ spec: { valuesFrom: [{ kind: 'Secret', name: 'login', valuesKey: 'password' }] } })
    seen.push(await release.until({ reason: 'ValuesError' }))

    const events = await eventually(async () => {
      const all = await controller.cluster.list('Event', release.namespace)
      expect(all.map(({ reason }) => reason)).toContain('ValuesError')
      return all
    })
    expect(JSON.stringify([seen, events, controller.logs])).not.toMatch(
      new RegExp(`${password}|${btoa(password)}`),
    )
  })

  test('never shows a secret that its Kustomization has substituted into it (S5)', async () => {
    const password = 'Swordfish_3_Secret'
    const release = await prepare(secret('login', { password }))
    const spec = {
      chart: {
        spec: { chart: 'app', version: '1.0.0', sourceRef: { kind: 'HelmRepository', name: 'charts' } },
      },
      values: { objects: [configMap('web', {}, { labels: { a: '${password}!' } })] },
    }
    const repo = await createRepo({ 'release.yaml': yaml(fluxObject('HelmRelease', 'web', spec)) })
    await release.add(fluxObject('GitRepository', 'repo', { url: repo.url, ref: { branch: 'main' } }))
    await new TestKustomization(controller, repo, release.namespace).create({
      postBuild: { substituteFrom: [{ kind: 'Secret', name: 'login' }] },
    })

    const seen = await release.until({ status: 'False', message: containing('Invalid value: "(hidden)!"') })
    const events = await eventually(async () => {
      const all = await controller.cluster.list('Event', release.namespace)
      expect(all.map(({ reason }) => reason)).toContain('InstallFailed')
      return all
    })
    expect(JSON.stringify([seen.status, events, controller.logs])).not.toContain(password)
  })

  test('comes of whatever its service account may not do, lookups included (S15)', async () => {
    const rbac = 'rbac.authorization.k8s.io'
    const metadata = { name: 'tenant' }
    const release = await prepare(
      { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
      {
        apiVersion: `${rbac}/v1`,
        kind: 'Role',
        metadata,
        rules: [{ apiGroups: [''], resources: ['secrets', 'configmaps'], verbs: ['*'] }],
      },
      {
        apiVersion: `${rbac}/v1`,
        kind: 'RoleBinding',
        metadata,
        roleRef: { apiGroup: rbac, kind: 'Role', ...metadata },
        subjects: [{ kind: 'ServiceAccount', ...metadata }],
      },
    )
    const refused = {
      status: 'False',
      message: expect.stringMatching(/forbidden: User "system:serviceaccount:.*:tenant"/),
    }
    await release.create({ serviceAccountName: 'tenant', values: { objects: [configMap('web')] } })
    await release.until()

    const elsewhere = await fluxNamespace(controller)
    await release.deliver(configMap('web'), configMap('web', {}, { namespace: elsewhere }))
    await release.until(refused)
    expect(await controller.cluster.get('ConfigMap', elsewhere, 'web')).toBeUndefined()
    await release.deliver(
      configMap('web', { a: `{{ lookup "v1" "Secret" "${controller.namespace}" "" | len }}` }),
    )
    await release.until(refused)
  })
})

describe.concurrent('the deletion guards', () => {
  test('hold an upgrade before Helm acts, and leave what is kept or declined', async () => {
    const inner = uniqueName('inner')
    const space = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: inner } }
    const release = await installed([
      space,
      configMap('web', { v: '1' }),
      configMap('old'),
      configMap('kept', {}, KEEP),
    ])
    await controller.cluster.create(configMap('precious'), inner)

    await release.deliver(configMap('web', { v: '2' }))
    await release.until({ reason: 'DeletionHeld', message: containing(`ConfigMap ${inner}/precious`) })
    expect([await release.history(), (await release.get('ConfigMap', 'web')).data]).toEqual([
      ['deployed'],
      { v: '1' },
    ])
    expect(await release.confirmDeletion('--keep')).toMatch(/^Kept: Namespace .*precious/)
    await release.until()
    expect((await controller.cluster.get('Namespace', undefined, inner)).status.phase).toBe('Active')
    expect([await release.get('ConfigMap', 'old'), await release.get('ConfigMap', 'kept')]).toMatchObject([
      undefined,
      {},
    ])
  })

  test("stop a hook that is a Namespace from taking the release's own objects along", async () => {
    const inner = uniqueName('inner')
    const space = {
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: helmHook(inner, 'pre-install,pre-upgrade'),
    }
    const inside = (v) => configMap('web', { v }, { namespace: inner })
    const release = await installed([space, inside('1')])

    await release.deliver(space, inside('2'))
    await release.until({ status: 'False', message: containing(`still holds ConfigMap ${inner}/web`) })
    expect((await controller.cluster.get('Namespace', undefined, inner)).status.phase).toBe('Active')
  })

  test('hold a reinstall that would remove a claim (D19)', async () => {
    const release = await installed([claim('data'), configMap('web')], { install: { disableWait: true } })
    const { uid } = (await release.get('ConfigMap', 'web')).metadata
    await release.edit({ spec: { chart: { spec: { chart: 'other' } } } })
    await release.until({ reason: 'DeletionHeld', message: containing('PersistentVolumeClaim') })
    expect((await release.get('ConfigMap', 'web')).metadata.uid).toBe(uid)

    expect(await release.confirmDeletion()).toMatch(/^Confirmed: PersistentVolumeClaim/)
    await release.until({ status: 'True', message: containing('other@1.0.0') })
    expect(release.actions()).toEqual(['install', 'uninstall', 'install'])
  })

  test('leave the objects of a release whose storage has been moved', async () => {
    const release = await installed([configMap('web')])
    const { uid } = (await release.get('ConfigMap', 'web')).metadata
    const storageNamespace = await fluxNamespace(controller)
    await untilSuspended(controller, await release.edit({ spec: { suspend: true } }))
    const { type, data, metadata } = await release.get('Secret', 'sh.helm.release.v1.web.v1')
    const moved = {
      apiVersion: 'v1',
      kind: 'Secret',
      type,
      data,
      metadata: { name: metadata.name, labels: metadata.labels },
    }
    await controller.cluster.create(moved, storageNamespace)
    await controller.cluster.delete('Secret', release.namespace, metadata.name)
    await release.edit({ spec: { suspend: false, storageNamespace } })
    await release.until()
    expect((await release.get('ConfigMap', 'web')).metadata.uid).toBe(uid)
  })

  test('leave a release that another HelmRelease has since upgraded', async () => {
    const objects = [configMap('web'), job(helmHook('wipe', 'pre-delete'))]
    const release = await installed(objects)
    const renamed = new TestRelease(controller)
    Object.assign(renamed.metadata, { name: 'renamed', namespace: release.namespace })
    // With a dependency that never comes, the first cannot take the release back meanwhile.
    await release.edit({ spec: { dependsOn: [{ name: 'never' }] } })
    await release.until()
    await (await renamed.create({ releaseName: 'web', values: { objects } })).until()
    await release.remove()
    expect(await release.history()).toEqual(['superseded', 'deployed'])
    expect(await release.get('Job', 'wipe')).toBeUndefined()
  })

  test('leave a declined claim, though the chart renders it twice', async () => {
    const release = await installed([claim('data'), claim('data')], { install: { disableWait: true } })
    await release.edit({
      spec: { chart: { spec: { chart: 'other' } }, values: { objects: [configMap('web')] } },
    })
    await release.until({ reason: 'DeletionHeld' })
    await release.confirmDeletion('--keep')
    await release.until()
    expect((await release.get('PersistentVolumeClaim', 'data')).metadata.deletionTimestamp).toBeUndefined()
  })

  test('leave an object that another release has taken, and all of a suspended one', async () => {
    const release = await installed([configMap('web'), configMap('moving')])
    const { uid } = (await release.get('ConfigMap', 'moving')).metadata
    const heir = new TestRelease(controller)
    Object.assign(heir.metadata, { name: 'heir', namespace: release.namespace })
    await (await heir.create({ values: { objects: [configMap('moving')] } })).until()
    await release.remove()
    await heir.edit({ spec: { suspend: true } })
    await heir.remove()
    expect([await release.get('ConfigMap', 'web'), await release.get('ConfigMap', 'moving')]).toMatchObject([
      undefined,
      { metadata: { uid } },
    ])
    expect(await heir.history()).toEqual(['deployed'])
  })
})

describe('with restarts', () => {
  test('a release is taken over as it stands (D19), and one left pending goes on (D18)', async () => {
    const objects = [deployment('web'), configMap('web', { stays: 'a', leaves: 'b' })]
    // As Flux made them with Helm 3.
    const clientSide = { install: { serverSideApply: false } }
    const [adopted, killed] = await Promise.all([
      installed(objects, clientSide),
      installed([configMap('web')]),
    ])
    const before = await adopted.get('Deployment', 'web')
    await killed.deliver(
      configMap('web', { v: '2' }),
      job(helmHook('slow', 'pre-upgrade'), { 'run-time': '1h' }),
    )
    await eventually(async () => expect(await killed.get('Job', 'slow')).toBeDefined())
    await controller.stop('SIGKILL')
    expect(await killed.history()).toEqual(['deployed', 'pending-upgrade'])

    // All that Flux leaves is the status, the release and the objects.
    const records = await controller.records()
    const record = records.find(({ metadata }) =>
      JSON.stringify(metadata).includes(`HelmRelease/${adopted.namespace}/web`),
    )
    await controller.cluster.delete('Secret', controller.namespace, record.metadata.name)
    await killed.deliver(configMap('web', { v: '3' }))
    await controller.restart()

    await killed.until()
    expect(await killed.history()).toEqual(['superseded', 'failed', 'deployed'])
    await adopted.reconcile()
    expect(await adopted.history()).toEqual(['deployed'])
    await adopted.reconcile('forceAt')
    const values = { objects: [objects[0], configMap('web', { stays: 'a' })] }
    await adopted.edit({ spec: { values, upgrade: { serverSideApply: 'enabled' } } })
    await adopted.until()
    const after = await adopted.get('Deployment', 'web')
    expect([after.metadata.uid, after.spec]).toEqual([before.metadata.uid, before.spec])
    const { data, metadata } = await adopted.get('ConfigMap', 'web')
    expect([data, metadata.managedFields.map(({ manager }) => manager)]).toEqual([
      { stays: 'a' },
      ['helm-controller'],
    ])
  })

  test('an install and a rollback that are killed are each taken up again (D18)', async () => {
    const patient = { metadata: { annotations: { 'lading.dev/grace': '1h' } } }
    const blocked = (events) => {
      const hook: any = job(helmHook('blocked', events))
      hook.spec.template.spec.containers[0].envFrom = [{ configMapRef: { name: 'go' } }]
      return hook
    }
    const remedy = { upgrade: { remediation: { remediateLastFailure: true } } }
    const undone = await installed([configMap('web', { v: '1' }), blocked('pre-rollback')], remedy, patient)
    await undone.deliver(configMap('web', { v: '2' }), configMap('Not_A_Name'))
    const fresh = await (
      await prepare()
    ).create({ values: { objects: [configMap('web'), blocked('post-install')] } }, patient)
    await fresh.until({ status: 'Unknown', message: containing('MissingConfig') })
    await eventually(async () => expect(await undone.get('Job', 'blocked')).toBeDefined())

    await controller.stop('SIGKILL')
    for (const release of [undone, fresh]) await release.add(configMap('go'))
    await controller.restart()
    await fresh.until({ status: 'True', reason: 'InstallSucceeded' })
    await undone.untilCondition('Remediated', { reason: 'RollbackSucceeded' })
    expect(await fresh.history()).toEqual(['failed', 'deployed'])
    expect(await undone.history()).toEqual(['superseded', 'failed', 'failed', 'deployed'])
    expect((await undone.get('ConfigMap', 'web')).data).toEqual({ v: '1' })
  })
})
