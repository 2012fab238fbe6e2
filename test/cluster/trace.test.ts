import { join } from 'node:path'
import { beforeAll, describe, expect, test } from 'vitest'
import { mergePatch } from '../../src/manifest/json.ts'
import { scratchFolder } from '../../src/system/folders.ts'
import { run } from '../../src/system/process.ts'
import { tool } from '../../src/system/tools.ts'
import { argoApplication, listed, readerOf, tracked } from '../support/argo-cd.ts'
import { createNamespace, kubeconfigPath, uniqueName } from '../support/cluster.ts'
import { lading } from '../support/command.ts'
import { useController } from '../support/controller.ts'
import { createRepo } from '../support/git.ts'
import { chart, configMap, deployment, within, yaml } from '../support/objects.ts'
import { eventually } from '../support/wait.ts'

const controller = useController()
let reader: string
beforeAll(async () => {
  reader = await readerOf(['*'], controller.namespace, { everywhere: true })
})

/** As a user who can only read. */
async function shown(object: string, namespace: string, flags: string[] = [], kubeconfig = reader) {
  return lading([
    'trace',
    object,
    '-n',
    namespace,
    '--kubeconfig',
    kubeconfig,
    '--allow-local-repos',
    ...flags,
  ])
}

async function trace(object: string, namespace: string, kubeconfig = reader) {
  const { exitCode, stdout, stderr } = await shown(object, namespace, ['-o', 'json'], kubeconfig)
  expect(stderr).toBe('')
  return { exitCode, ...JSON.parse(stdout) }
}

describe('under Lading', () => {
  test('a pod leads through its owners to the line of its file, at the revision that was applied', async () => {
    const app = await controller.deliver({ 'web.yaml': `# Web\n${yaml(deployment('web'))}` })
    const { sync } = await app.settled()
    await app.repo.commit({ 'web.yaml': null, 'moved.yaml': yaml(deployment('web')) })
    const [pod] = await app.names('Pod')

    expect(await trace(`po/${pod}`, app.namespace)).toMatchObject({
      exitCode: 0,
      owners: [expect.stringMatching(/^apps\/ReplicaSet/), `apps/Deployment/${app.namespace}/web`],
      delivery: {
        object: `argoproj.io/Application/${controller.namespace}/${app.name}`,
        sources: [{ url: app.repo.url, revision: sync.revision }],
        file: 'web.yaml',
        line: 3,
      },
    })
  })

  test("Kustomize's and Helm's objects lead to their own files, among several sources", async () => {
    const repo = await createRepo({
      'base/kustomization.yaml':
        'resources: [settings.yaml]\nconfigMapGenerator: [{name: made, options: {disableNameSuffixHash: true}}]',
      'base/settings.yaml': yaml(configMap('settings')),
      'prod/kustomization.yaml': 'resources: [../base]\nnamePrefix: prod-',
      ...within('chart', chart('shop', { 'templates/cart.yaml': yaml(configMap('cart')) })),
    })
    const sources = ['prod', 'chart'].map((path) => ({ repoURL: repo.url, path }))
    const app = await controller.deliver(repo, { spec: { source: null, sources } })
    await app.settled()

    const traced = await Promise.all(
      ['prod-settings', 'prod-made', 'cart'].map((name) => trace(`ConfigMap/${name}`, app.namespace)),
    )
    expect(traced.map(({ delivery }) => [delivery.sources[0].path, delivery.file])).toEqual([
      ['prod', 'base/settings.yaml'],
      ['prod', 'base/kustomization.yaml'],
      ['chart', 'chart/templates/cart.yaml'],
    ])
  })
})

describe('under Argo CD', () => {
  let home: string
  let first: string
  const create = (object, namespace = home) => controller.cluster.create(object, namespace)

  beforeAll(async () => {
    home = await createNamespace('argo')
    const settings = tracked(configMap('settings'), 'web', home)
    const labelled = (name) =>
      configMap(name, undefined, { namespace: home, labels: { 'app.kubernetes.io/instance': 'web' } })
    const repo = await createRepo({
      'web/old.yaml': yaml(configMap('settings')),
      'root/web.yaml': yaml(argoApplication('web', home)),
    })
    first = await repo.head()
    const second = await repo.commit({
      'web/old.yaml': null,
      'web/new.yaml': yaml(configMap('settings', { key: 'other' })),
    })
    const source = (path) => ({ repoURL: repo.url, path, targetRevision: 'main' })
    const web = argoApplication('web', home, {
      spec: { source: source('web') },
      status: {
        sync: { status: 'OutOfSync', revision: second },
        history: [{ id: 0, deployedAt: '2026-01-01T00:00:00Z', revision: first, source: source('web') }],
        resources: [listed(settings, { status: 'OutOfSync' }), listed(labelled('labelled'))],
      },
    })
    const root = argoApplication('root', home, {
      spec: { source: source('root') },
      status: { sync: { revision: second }, resources: [listed(web)] },
    })
    const copy = mergePatch(settings, { metadata: { name: 'copy' } })
    for (const object of [
      settings,
      copy,
      labelled('labelled'),
      labelled('stale'),
      tracked(web, 'root', home),
      root,
    ])
      await create(object)
  })

  test('it goes up an app of apps, and gives the revision that was applied and not the one that waits', async () => {
    expect(await trace('configmaps/settings', home)).toMatchObject({
      delivery: { state: 'Waiting', file: 'web/old.yaml', sources: [{ revision: first }] },
      parent: { delivery: { object: `argoproj.io/Application/${home}/root`, file: 'root/web.yaml' } },
    })
  })

  test('a label counts only if the Application lists the object, and a copied annotation never does', async () => {
    const [labelled, stale, copy] = await Promise.all(
      ['labelled', 'stale', 'copy'].map((name) => trace(`cm/${name}`, home)),
    )
    expect(labelled.delivery).toMatchObject({
      evidence: expect.stringContaining('label'),
      fileUnknown: expect.stringContaining('does not give it'),
    })
    expect(stale).toMatchObject({
      exitCode: 1,
      managedBy: 'nothing',
      notes: { 0: expect.stringContaining('stale') },
    })
    expect(copy).toMatchObject({
      exitCode: 1,
      managedBy: 'nothing',
      notes: { 0: expect.stringContaining('copied') },
    })
  })

  test('a destination namespace is not taken to be managed', async () => {
    expect(await trace(`ns/${home}`, home)).toMatchObject({
      managedBy: 'nothing',
      notes: { 0: expect.stringContaining('does not own it') },
    })
  })

  test('without permission it does not say that nothing manages it', async () => {
    const blind = await readerOf(['configmaps'], home)
    expect(await trace('cm/settings', home, blind)).toMatchObject({
      exitCode: 2,
      managedBy: 'unknown',
      unchecked: [{ reason: expect.stringContaining('no permission') }],
    })
    expect(await shown('deploy/web', home, [], blind)).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('no permission'),
    })
  })

  test('an object in another namespace is found, unless -n rules it out', async () => {
    const name = uniqueName('lone')
    await create(configMap(name))
    expect(await lading(['trace', 'cm', name, '--kubeconfig', reader])).toMatchObject({
      exitCode: 1,
      stdout: expect.stringMatching(`^ConfigMap ${home}/${name}\n↳ nothing manages it`),
    })
    expect((await shown(`cm/${name}`, 'default')).stderr).toContain(`There is one in ${home}`)
    expect((await shown('nosuchkind/a', home)).stderr).toContain('no kind "nosuchkind"')
  })
})

test("Helm's release is asked, so its copied annotations mean nothing", async () => {
  const namespace = await createNamespace('helm')
  const { dir } = await createRepo(chart('shop', { 'templates/web.yaml': yaml(deployment('web')) }))
  const env = { HOME: join(scratchFolder(), 'helm-home'), KUBECONFIG: kubeconfigPath() }
  const installed = await run((await tool('helm')).path, ['install', 'store', dir, '-n', namespace], {
    env,
    timeoutMs: 60_000,
    maxOutputBytes: 2 ** 20,
  })
  expect(installed.exitCode, installed.stderr).toBe(0)
  const set = await eventually(async () => {
    const [found] = await controller.cluster.list('ReplicaSet', namespace)
    expect(found).toBeDefined()
    return found
  })
  await controller.cluster.create(
    configMap('copy', undefined, { annotations: set.metadata.annotations }),
    namespace,
  )

  expect(await trace(`replicasets.apps/${set.metadata.name}`, namespace)).toMatchObject({
    exitCode: 0,
    helm: { release: 'store', chart: 'shop', version: '1.0.0', revision: 1, file: 'shop/templates/web.yaml' },
  })
  expect(await trace('cm/copy', namespace)).toMatchObject({
    managedBy: 'nothing',
    notes: { 0: expect.stringContaining('does not hold it') },
  })
})
