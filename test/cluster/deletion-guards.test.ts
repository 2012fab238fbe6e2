import { describe, expect, test } from 'vitest'
import { createNamespace, uniqueName } from '../support/cluster.ts'
import { TestController, useController } from '../support/controller.ts'
import { createRepo } from '../support/git.ts'
import { argo, claim, configMap, crd, deployment, namespace, service, yaml } from '../support/objects.ts'
import { MANUAL, TestApp } from '../support/test-app.ts'
import { eventually } from '../support/wait.ts'

const controller = useController()

const confirm = async (app, ...flags) =>
  expect(await app.controller.cli(['app', 'confirm-deletion', app.name, ...flags])).toMatchObject({
    exitCode: 0,
  })
const uidOf = async (app, kind, name) => (await app.live(kind, name)).metadata.uid
const ownerOf = async (app, name) =>
  (await app.live('ConfigMap', name)).metadata.annotations?.['argocd.argoproj.io/tracking-id']?.split(':')[0]
const isGoing = async (app, kind, name) =>
  ((await app.live(kind, name))?.metadata ?? { deletionTimestamp: 'gone' }).deletionTimestamp !== undefined
const at = (path, more = {}) => ({ spec: { source: { path }, ...more } })

/** An Application that also delivers its own Namespace. */
async function withNamespace(objects, patch = {}) {
  const name = uniqueName('own')
  const app = await controller.deliver(
    { 'ns.yaml': yaml(namespace(name)), 'all.yaml': yaml(...objects) },
    { ...patch, spec: { ...patch.spec, destination: { namespace: name } } },
  )
  await app.settled()
  return app
}

/** A claim whose class binds it at once. */
async function boundClaim(metadata) {
  const name = uniqueName('at-once')
  await controller.cluster.create({
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { name },
    provisioner: 'disks.test',
  })
  const data = claim('data', metadata)
  return { ...data, spec: { ...data.spec, storageClassName: name } }
}

describe.concurrent('objects that move', () => {
  test('D6: renaming an Application hands its objects over, with their UIDs', async () => {
    const old = await controller.deliver({ 'all.yaml': yaml(configMap('a')) })
    await old.settled()
    const uid = await uidOf(old, 'ConfigMap', 'a')
    const renamed = await controller.deliver(old.repo, {
      spec: { ...MANUAL.spec, destination: { namespace: old.namespace } },
    })
    await old.delete()
    expect([await uidOf(old, 'ConfigMap', 'a'), await ownerOf(old, 'a')]).toEqual([uid, renamed.name])
    await renamed.settled()
    await renamed.delete()
    expect(await old.names('ConfigMap')).toEqual([])
  })

  test('D6: so does renaming a child in an app of apps, in one commit', async () => {
    const [repo, target] = [
      await createRepo({ 'web/a.yaml': yaml(configMap('a')) }),
      await createNamespace('moved'),
    ]
    const [before, after] = [new TestApp(controller, repo), new TestApp(controller, repo)]
    const child = (app) => ({
      'apps/child.yaml': yaml(app.manifest(at('web', { destination: { namespace: target } }))),
    })
    await repo.commit(child(before))
    const parent = await controller.deliver(repo, at('apps'))
    await parent.settled()
    await before.settled()
    after.namespace = target
    const uid = await uidOf(after, 'ConfigMap', 'a')

    await parent.commit(child(after))
    await before.gone()
    await after.settled()
    expect([await uidOf(after, 'ConfigMap', 'a'), await ownerOf(after, 'a')]).toEqual([uid, after.name])
  })

  test.each(['HEAD', 'main'])(
    'D7: an object that one commit moves to another Application, which follows %s, keeps its UID',
    async (targetRevision) => {
      const from = await controller.deliver(
        {
          'a/stay.yaml': yaml(configMap('stay')),
          'a/move.yaml': yaml(configMap('move')),
          'b/kustomization.yaml': 'resources: [own.yaml]',
          'b/own.yaml': yaml(configMap('own')),
        },
        at('a'),
      )
      const to = await controller.deliver(from.repo, {
        spec: { source: { path: 'b', targetRevision }, destination: { namespace: from.namespace } },
      })
      await Promise.all([from.settled(), to.settled()])
      const uid = await uidOf(from, 'ConfigMap', 'move')
      // Only the one that loses it is told, and the other has the slower renderer.
      const revision = await from.commit({
        'a/move.yaml': null,
        'b/move.yaml': yaml(configMap('move')),
        'b/kustomization.yaml': 'resources: [own.yaml, move.yaml]',
      })
      await Promise.all([from.settled(revision), to.settled(revision)])
      expect([await uidOf(from, 'ConfigMap', 'move'), await ownerOf(from, 'move')]).toEqual([uid, to.name])
    },
  )

  test('D7: and so does one whose new home the same commit breaks, once that is fixed', async () => {
    const from = await controller.deliver(
      {
        'a/stay.yaml': yaml(configMap('stay')),
        'a/move.yaml': yaml(configMap('move')),
        'b/own.yaml': yaml(configMap('own')),
      },
      at('a'),
    )
    const to = await controller.deliver(from.repo, at('b', { destination: { namespace: from.namespace } }))
    await Promise.all([from.settled(), to.settled()])
    const uid = await uidOf(from, 'ConfigMap', 'move')

    await from.commit({
      'a/move.yaml': null,
      'b/move.yaml': yaml(configMap('move')),
      'b/typo.yaml': 'kind: [',
    })
    await to.condition('ComparisonError')
    await from.refresh()
    await from.waitingFor(`${to.name} to be rendered`)

    const revision = await from.commit({ 'b/typo.yaml': null })
    await Promise.all([from.settled(revision), to.settled(revision)])
    expect([await uidOf(from, 'ConfigMap', 'move'), await ownerOf(from, 'move')]).toEqual([uid, to.name])
  })

  test('D7: and so does one that moves to a child which the same commit creates, even if that is refused at first', async () => {
    const parent = await controller.deliver({ 'top/move.yaml': yaml(configMap('move')) }, at('top'))
    await parent.settled()
    const uid = await uidOf(parent, 'ConfigMap', 'move')
    const child = new TestApp(controller, parent.repo)
    const manifest = child.manifest(at('child', { destination: { namespace: parent.namespace } }))
    await parent.commit({
      'top/move.yaml': null,
      'top/child.yaml': yaml({ ...manifest, metadata: { ...manifest.metadata, labels: { not: 'a label' } } }),
      'child/move.yaml': yaml(configMap('move')),
    })
    await parent.until({ operationState: { message: expect.stringContaining('failed to apply') } })
    await parent.settled(await parent.commit({ 'top/child.yaml': yaml(manifest) }))
    await child.settled()
    expect([await uidOf(parent, 'ConfigMap', 'move'), await ownerOf(parent, 'move')]).toEqual([
      uid,
      child.name,
    ])
  })

  test('one that an operator has adopted is left to it', async () => {
    const app = await controller.deliver({ 'a.yaml': yaml(configMap('a')), 'b.yaml': yaml(configMap('b')) })
    await app.settled()
    const owner = {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      name: 'a',
      uid: await uidOf(app, 'ConfigMap', 'a'),
      controller: true,
    }
    await app.edit('ConfigMap', 'b', { metadata: { ownerReferences: [owner] } })
    await app.settled(await app.commit({ 'b.yaml': null }))
    expect(await app.names('ConfigMap')).toEqual(['a', 'b'])
  })
})

describe.concurrent('deletions that take other things with them', () => {
  test('D9: what Kubernetes puts in every namespace does not hold it', async () => {
    const app = await withNamespace([deployment('web'), service('web')])
    await app.startDeleting()
    await eventually(async () => expect(await isGoing(app, 'Namespace', app.namespace)).toBe(true))
  })

  test('D9: a foreign object holds a cascade, by name, until one command goes ahead', async () => {
    const app = await withNamespace([configMap('ours')])
    await controller.cluster.create(configMap('theirs'), app.namespace)
    await app.startDeleting()
    const message = await app.condition('DeletionHeldWarning', `ConfigMap ${app.namespace}/theirs`)
    expect([await app.names('ConfigMap'), await isGoing(app, 'Namespace', app.namespace)]).toEqual([
      ['theirs'],
      false,
    ])

    const [, command] = /run: lading (.*?) \(/.exec(message)
    expect((await controller.cli(command.split(' '))).exitCode).toBe(0)
    await eventually(async () => expect(await isGoing(app, 'Namespace', app.namespace)).toBe(true))
  })

  test('D9: a prune is held by objects that the source still wants, and --keep lets the Namespace go free', async () => {
    const app = await withNamespace([configMap('wanted')])
    await app.commit({ 'ns.yaml': null })
    await app.condition('DeletionHeldWarning', `ConfigMap ${app.namespace}/wanted`)
    await confirm(app, '--keep')
    expect((await app.settled()).conditions).toBeUndefined()
    await app.delete()
    expect(await isGoing(app, 'Namespace', app.namespace)).toBe(false)
  })

  test.each([
    ['PruneLast', ['PruneLast=true'], {}],
    ['an earlier wave', [], argo({ 'sync-wave': -1 })],
  ])('D9: so it is when the same sync has just changed them, by %s', async (_name, syncOptions, metadata) => {
    // Alone, since waiting for other Applications would split the sync over several passes.
    const alone = await new TestController().start()
    try {
      const name = uniqueName('own')
      const files = (value) => ({
        'a.yaml': yaml(configMap('wanted', { value }, metadata), configMap('more'), configMap('most')),
      })
      const app = await alone.deliver(
        { ...files('old'), 'ns.yaml': yaml(namespace(name)) },
        { spec: { destination: { namespace: name }, syncPolicy: { syncOptions } } },
      )
      await app.settled()
      await app.commit({ ...files('new'), 'ns.yaml': null })
      await app.condition('DeletionHeldWarning', `ConfigMap ${name}/wanted`)
      expect(await isGoing(app, 'Namespace', name)).toBe(false)
    } finally {
      await alone.stop()
    }
  })

  test.each(['Prune', 'Delete'])(
    'confirming %s=confirm does not cover a loss that was never shown',
    async (verb) => {
      const app = await withNamespace(
        [configMap('asks', {}, argo({ 'sync-options': `${verb}=confirm` })), configMap('plain')],
        {
          spec: { syncPolicy: { automated: { allowEmpty: true } } },
        },
      )
      await controller.cluster.create(configMap('theirs'), app.namespace)
      await (verb === 'Prune' ? app.commit({ 'ns.yaml': null, 'all.yaml': '' }) : app.startDeleting())
      await app.condition('DeletionHeldWarning', 'asks for confirmation')
      expect(await app.names('ConfigMap')).toEqual(['asks', 'plain', 'theirs'])

      await confirm(app)
      await app.condition('DeletionHeldWarning', `ConfigMap ${app.namespace}/theirs`)
      await eventually(async () => expect(await app.names('ConfigMap')).toEqual(['theirs']))
      expect(await isGoing(app, 'Namespace', app.namespace)).toBe(false)
      await confirm(app)
      await eventually(async () => expect(await isGoing(app, 'Namespace', app.namespace)).toBe(true))
    },
  )

  test('D9: a claim with a keep marker holds its Namespace, though its own turn has yet to come', async () => {
    const data = await boundClaim(argo({ 'sync-options': 'Delete=false,PruneLast=true' }))
    const app = await withNamespace([data], { spec: { syncPolicy: { automated: { allowEmpty: true } } } })
    await app.commit({ 'ns.yaml': null, 'all.yaml': '' })
    await app.condition('DeletionHeldWarning', `holds PersistentVolumeClaim ${app.namespace}/data`)
    expect(await isGoing(app, 'Namespace', app.namespace)).toBe(false)
  })

  test('D9: a held prune goes ahead by itself once nothing would be lost', async () => {
    const extra = uniqueName('extra')
    const app = await controller.deliver(
      { 'ns.yaml': yaml(namespace(extra)), 'a.yaml': yaml(configMap('a')) },
      { spec: { syncPolicy: { automated: { selfHeal: false } } } },
    )
    await app.settled()
    await controller.cluster.create(configMap('theirs'), extra)
    await app.commit({ 'ns.yaml': null })
    await app.condition('DeletionHeldWarning')
    await controller.cluster.delete('ConfigMap', extra, 'theirs')
    await app.refresh()
    await eventually(async () => expect(await isGoing(app, 'Namespace', extra)).toBe(true))
  })

  test('D9: a Namespace that two Applications list stays with the other', async () => {
    const first = await withNamespace([configMap('a')], {
      spec: { syncPolicy: { automated: { selfHeal: false } } },
    })
    const second = await controller.deliver({ 'ns.yaml': yaml(namespace(first.namespace)) }, MANUAL)
    await second.until({ sync: { status: 'OutOfSync' } })
    await first.delete()
    expect(await isGoing(first, 'Namespace', first.namespace)).toBe(false)
    await second.settled()
  })

  test("D10: a CRD outlives its Application, and so do other people's instances", async () => {
    const group = `${uniqueName('kept')}.test`
    const widget = (name) => ({ apiVersion: `${group}/v1`, kind: 'Widget', metadata: { name } })
    const app = await controller.deliver(
      { 'all.yaml': yaml(crd(group, 'Widget'), widget('ours')) },
      { metadata: { finalizers: ['resources-finalizer.argocd.argoproj.io/background'] } },
    )
    await app.settled()
    await controller.cluster.create(widget('theirs'), app.namespace)
    await app.delete()
    expect(await app.names(`${group}/Widget`)).toEqual(['theirs'])
  })

  test.each([
    ['Prune=false', argo({ 'sync-options': 'Prune=false' }), 'cascade'],
    ["Flux's marker", { labels: { 'kustomize.toolkit.fluxcd.io/prune': 'disabled' } }, 'cascade'],
    ['Delete=false', argo({ 'sync-options': 'Delete=false' }), 'prune'],
    ["Helm's marker", { annotations: { 'helm.sh/resource-policy': 'keep' } }, 'prune'],
  ])(
    'D11: a bound claim with %s is held on the path that the marker does not cover',
    async (_name, marker, path) => {
      const app = await controller.deliver({
        'data.yaml': yaml(await boundClaim(marker)),
        'a.yaml': yaml(configMap('a')),
      })
      await app.settled()
      const { volumeName } = (await app.live('PersistentVolumeClaim', 'data')).spec

      await (path === 'prune' ? app.commit({ 'data.yaml': null }) : app.startDeleting())
      await app.condition('DeletionHeldWarning', volumeName)
      expect(await isGoing(app, 'PersistentVolumeClaim', 'data')).toBe(false)
      await confirm(app)
      await eventually(async () => expect(await app.names('PersistentVolumeClaim')).toEqual([]))
    },
  )

  test.each(['before-hook-creation', 'hook-succeeded'])(
    'D11: a marked claim that is a hook outlives the policy %s',
    async (policy) => {
      const annotations = {
        'helm.sh/hook': 'pre-install',
        'helm.sh/hook-delete-policy': policy,
        'helm.sh/resource-policy': 'keep',
      }
      const app = await controller.deliver({
        'all.yaml': yaml(await boundClaim({ annotations }), configMap('a')),
      })
      await app.settled()
      const uid = await uidOf(app, 'PersistentVolumeClaim', 'data')
      await app.settled(await app.commit({ 'b.yaml': yaml(configMap('b')) }))
      expect(await uidOf(app, 'PersistentVolumeClaim', 'data')).toBe(uid)
    },
  )

  test('Prune=confirm and Delete=confirm wait, and an earlier approval does not count', async () => {
    const files = {
      'p.yaml': yaml(configMap('p', {}, argo({ 'sync-options': 'Prune=confirm' }))),
      'd.yaml': yaml(configMap('d', {}, argo({ 'sync-options': 'Delete=confirm' })), configMap('plain')),
    }
    const app = await controller.deliver(files, {
      metadata: argo({ 'deletion-approved': '2020-01-01T00:00:00Z' }),
    })
    await app.settled()
    await app.commit({ 'p.yaml': null })
    await app.waitingFor('pruning confirmation of')
    await app.until({
      resources: expect.arrayContaining([
        expect.objectContaining({ name: 'p', requiresDeletionConfirmation: true }),
      ]),
    })
    await confirm(app)
    await app.settled()

    await app.patch({ metadata: argo({ 'deletion-approved': '2020-01-01T00:00:00Z' }) })
    await app.startDeleting()
    await app.condition('DeletionHeldWarning', 'asks for confirmation')
    expect(await app.names('ConfigMap')).toEqual(['d', 'plain'])
    await confirm(app)
    await app.gone()
    expect(await app.names('ConfigMap')).toEqual([])
  })

  test("D14: deleting Lading's own namespace deletes no workload, even after a restart", async ({
    onTestFinished,
  }) => {
    const doomed = await new TestController().start()
    onTestFinished(() => doomed.stop())
    const app = await doomed.deliver({ 'a.yaml': yaml(configMap('a')) })
    await app.settled()
    await doomed.stop()
    await doomed.cluster.delete('Namespace', '', doomed.namespace)
    await eventually(async () => expect((await app.get()).metadata.deletionTimestamp).toBeDefined())
    await doomed.start()
    await app.condition('DeletionHeldWarning', 'left running')
    await confirm(app, '--keep')
    await app.gone()
    expect(await app.names('ConfigMap')).toEqual(['a'])
  })
})
