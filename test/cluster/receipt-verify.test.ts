import { readFileSync } from 'node:fs'
import { readdir } from 'node:fs/promises'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { DEFAULT_OPTIONS } from '../../src/dialects/flux/options.ts'
import { liveProbe } from '../../src/dialects/receipt-probes.ts'
import { idOf } from '../../src/manifest/object.ts'
import { Archive } from '../../src/receipt/archive.ts'
import { receiptIn } from '../../src/receipt/envelope.ts'
import { choose, heldBy } from '../../src/receipt/find.ts'
import { verifyReceipts } from '../../src/receipt/verify/verify.ts'
import { lading } from '../support/command.ts'
import { useController } from '../support/controller.ts'
import { fluxObject, untilSuspended } from '../support/flux.ts'
import { createRepo } from '../support/git.ts'
import { startHelmRepository } from '../support/helm-repository.ts'
import { chart, configMap, crd, deployment, job, secret, service, yaml } from '../support/objects.ts'
import { startRegistry } from '../support/registry.ts'
import { schemaErrors } from '../support/sample-receipts.ts'
import { TestKustomization } from '../support/test-kustomization.ts'
import { helmHook, listChart, TestRelease } from '../support/test-release.ts'
import { eventually } from '../support/wait.ts'
import { emptyFolder, folderWith } from '../support/web-server.ts'

const controller = useController({ flux: true })
const PASSWORD = 'correct-horse-battery'
const settings = (colour) => ({ 'settings.yaml': yaml(configMap('settings', { colour })) })
const archive = () => new Archive(controller.cluster.client, controller.namespace)
const receipt = (...args) => controller.cli(['receipt', ...args])
let charts, registry

beforeAll(async () => {
  ;[charts, registry] = await Promise.all([startHelmRepository(), startRegistry()])
})
afterAll(() => Promise.all([charts.close(), registry.close()]))

/** Gives the number of its latest receipt, once that is a pass and comes after `after`. */
function passed(name, after = 0) {
  return eventually(async () => {
    const [latest] = choose(await archive().list(), name)
    expect([latest.result, latest.number > after]).toEqual(['pass', true])
    return latest.number
  })
}

async function verify(name, ...flags) {
  const { exitCode, stdout, stderr } = await receipt(
    'verify',
    name,
    ...flags,
    '--allow-local-repos',
    '-o',
    'json',
  )
  expect([stderr, stdout.includes(PASSWORD)]).toEqual(['', false])
  return {
    exitCode,
    ...Object.fromEntries(JSON.parse(stdout).findings.map((finding) => [finding.check, finding])),
  }
}

/** In this process, as an API would. */
async function live(name) {
  const { client } = controller.cluster
  const held = []
  for await (const one of heldBy(archive(), choose(await archive().list(), name))) held.push(one)
  const trust = {
    name: 'the cluster',
    keys: async () => (await archive().keys.trusted()).map(({ key }) => key),
  }
  const probes = { live: liveProbe({ client, namespace: controller.namespace, options: DEFAULT_OPTIONS }) }
  return (await verifyReceipts({ from: 'cluster', held }, [trust], probes)).findings.at(-1)
}

const ALL_PASS = { live: { result: 'pass' }, rerender: { result: 'pass' }, exitCode: 0 }
const NO_HEALING = { spec: { syncPolicy: { automated: { selfHeal: false } } } }

describe.concurrent('verify', () => {
  test('--live names each field that was changed, and each object that is gone or was replaced', async () => {
    const objects = [
      deployment('web'),
      service('web'),
      secret('login', { password: 'first-of-two' }),
      configMap('twin'),
    ]
    const app = await controller.deliver({ ...settings('red'), 'web.yaml': yaml(...objects) }, NO_HEALING)
    await passed(app.name)
    expect(await live(app.name)).toMatchObject({ check: 'live', result: 'pass' })

    const {
      uid: _uid,
      resourceVersion: _version,
      ...metadata
    } = (await app.live('ConfigMap', 'twin')).metadata
    await app.edit('ConfigMap', 'settings', { data: { colour: 'blue' } }, { fieldManager: 'by-hand' })
    await app.edit('Secret', 'login', { stringData: { password: PASSWORD } })
    await controller.cluster.delete('Service', app.namespace, 'web')
    await controller.cluster.delete('ConfigMap', app.namespace, 'twin')
    await controller.cluster.create({ ...configMap('twin'), metadata })

    const { exitCode, live: found } = await verify(app.name, '--live')
    const drift = Object.fromEntries(
      found.drift.map(({ object, ...rest }) => [object.replace(`${app.namespace}/`, ''), rest]),
    )
    expect([exitCode, found.fault]).toEqual([1, 'LiveDiffers'])
    expect(drift).toEqual({
      '/ConfigMap/settings': {
        state: 'changed',
        fields: [{ path: 'data.colour', before: 'red', after: 'blue', by: ['by-hand'] }],
      },
      '/Secret/login': {
        state: 'changed',
        fields: [expect.objectContaining({ path: 'data.password', after: '(hidden)' })],
      },
      '/Service/web': { state: 'gone', fields: [] },
      '/ConfigMap/twin': { state: 'replaced', fields: [expect.objectContaining({ path: 'metadata.uid' })] },
    })
  })

  test('--rerender takes the recorded revision, allows for generated values, and sees other parameters', async () => {
    const template = (size) =>
      yaml(configMap('settings', { size, colour: '{{ .Values.colour }}', nonce: '{{ randAlpha 12 }}' }))
    const app = await controller.deliver(
      chart('shop', { 'values.yaml': 'colour: red', 'templates/a.yaml': template('small') }),
    )
    const first = await passed(app.name)
    await app.commit({ 'templates/a.yaml': template('large') })
    await passed(app.name, first)
    expect(await verify(app.name, '--number', String(first), '--rerender', '--live')).toMatchObject({
      rerender: { result: 'pass', detail: expect.stringContaining('1 generated value') },
      live: { result: 'fail' },
    })

    await app.patch({
      spec: { syncPolicy: { automated: null }, source: { helm: { valuesObject: { colour: 'blue' } } } },
    })
    expect(await verify(app.name, '--rerender')).toMatchObject({
      exitCode: 1,
      rerender: {
        fault: 'RenderDiffers',
        detail: expect.stringContaining('not those that were recorded'),
        drift: [{ fields: [{ path: 'data.colour', before: 'red', after: 'blue' }] }],
      },
    })
  })

  test('follows a Kustomization to its revision, and through its kubeconfig', async () => {
    const ks = await TestKustomization.prepare(controller, {
      ...settings('red'),
      'kustomization.yaml': yaml({
        resources: ['settings.yaml'],
        secretGenerator: [{ name: 'db', literals: ['pin=1234'] }],
      }),
    })
    const name = `ks/${ks.namespace}/${ks.name}`
    await controller.cluster.create(
      secret('far', { value: readFileSync(controller.cluster.kubeconfig, 'utf8') }),
      ks.namespace,
    )
    await ks.create({ kubeConfig: { secretRef: { name: 'far' } } })
    await passed(name)
    await untilSuspended(controller, await ks.edit({ spec: { suspend: true } }))
    await ks.repo.commit(settings('blue'))
    expect(await verify(name, '--live', '--rerender')).toMatchObject(ALL_PASS)

    const names = (await controller.cluster.list('Secret', ks.namespace)).map(({ metadata }) => metadata.name)
    const generated = names.find((one) => one.startsWith('db-'))
    await controller.cluster.delete('Secret', ks.namespace, generated)
    const verdict = await live(name)
    expect(verdict.drift).toMatchObject([{ state: 'gone', object: expect.stringContaining('/db-(hidden ') }])

    await controller.cluster.delete('Secret', ks.namespace, 'far')
    expect(await verify(name, '--live')).toMatchObject({ live: { result: 'unchecked' }, exitCode: 2 })
  })

  test('renders a HelmRelease as Helm did, at the recorded version', async () => {
    const release = await new TestRelease(controller).prepare(charts.url)
    const name = `hr/${release.namespace}/web`
    const files = { 'crds/a.yaml': yaml(crd(`${release.namespace}.test`, 'Widget')) }
    await charts.addChart(listChart('app', files))
    const data = { version: '{{ .Chart.Version }}', nonce: '{{ randAlpha 12 }}' }
    const objects = [
      configMap('settings', data),
      secret('login', { password: PASSWORD }),
      job(helmHook('setup', 'post-install')),
    ]
    await release.create({ values: { objects } }, { version: '*' })
    await passed(name)
    await release.edit({ spec: { suspend: true } })
    await charts.addChart(listChart('app', files, '2.0.0'))
    expect(await verify(name, '--live', '--rerender')).toMatchObject(ALL_PASS)
  })

  test('renders a chart in Git at the commit that it was built from', async () => {
    const chartAt = (version, colour) => ({
      'web/Chart.yaml': `apiVersion: v2\nname: web\nversion: ${version}`,
      'web/templates/settings.yaml': settings(colour)['settings.yaml'],
    })
    const repo = await createRepo(chartAt('1.0.0', 'red'))
    const builtFrom = `main@sha1:${await repo.head()}`
    const source = fluxObject('GitRepository', 'repo', { url: repo.url, ref: { branch: 'main' } })
    const release = await new TestRelease(controller).prepare(charts.url, source)
    const name = `hr/${release.namespace}/web`
    await release.create({
      chart: { spec: { chart: 'web', sourceRef: { kind: 'GitRepository', name: 'repo' } } },
    })
    const number = await passed(name)
    await repo.commit(chartAt('2.0.0', 'blue'))
    await release.edit(
      { metadata: { annotations: { 'reconcile.fluxcd.io/requestedAt': 'now' } } },
      'GitRepository',
      'repo',
    )
    await passed(name, number)

    const { envelope } = await archive().get({ delivery: idOf(await release.get()), number })
    expect(receiptIn(envelope, name).sources).toMatchObject([{ revision: '1.0.0', builtFrom }])
    expect(await verify(name, '--rerender', '--number', String(number))).toMatchObject({
      rerender: { result: 'pass' },
    })
  })

  test('reads back a receipt that is attached to the artifact that was delivered', async () => {
    const digest = await registry.pushArtifact('web:1', settings('red'))
    const repoURL = `oci://${registry.host}/web`
    const app = await controller.deliver(
      { 'README.md': '' },
      { spec: { source: { repoURL, targetRevision: '1' } } },
    )
    await passed(app.name)
    await registry.pushArtifact('web:1', settings('blue'))
    expect(await receipt('attach', app.name, '--no-evidence')).toMatchObject({ exitCode: 0 })
    expect(await verify(`${repoURL}@${digest}`, '--live', '--rerender')).toMatchObject({
      ...ALL_PASS,
      artifact: { result: 'pass' },
      evidence: { result: 'unchecked' },
    })
  })

  test('needs no cluster for an export, across a new key, and the export fits the published schemas', async () => {
    const app = await controller.deliver(settings('red'))
    const first = await passed(app.name)
    expect(await receipt('key', 'rotate')).toMatchObject({ exitCode: 0 })
    await app.commit(settings('blue'))
    await passed(app.name, first)

    const folder = await emptyFolder()
    const [exported, keys] = await Promise.all([
      receipt('export', app.name, '--to', folder, '-o', 'json'),
      receipt('key', 'show', '--all'),
    ])
    const key = join(await folderWith({ 'all.pub': keys.stdout }), 'all.pub')
    const { exitCode, stdout } = await lading(['receipt', 'verify', folder, '--key', key])
    expect([exitCode, stdout]).toEqual([
      0,
      expect.stringMatching(/pass +evidence[^]*Receipts 1 to \d follow one another/),
    ])

    const read = (file) => JSON.parse(readFileSync(file, 'utf8'))
    const envelopes = JSON.parse(exported.stdout).files.map(read)
    const documents = (await readdir(join(folder, 'evidence'))).map((name) =>
      read(join(folder, 'evidence', name)),
    )
    expect(new Set(envelopes.map(({ signatures }) => signatures[0].keyid)).size).toBe(2)
    expect([
      ...envelopes.flatMap((envelope) => schemaErrors('envelope', envelope)),
      ...envelopes.flatMap(({ payload }) => schemaErrors('receipt', JSON.parse(atob(payload)))),
      ...documents.flatMap((document) => schemaErrors('evidence', document)),
    ]).toEqual([])
  })
})
