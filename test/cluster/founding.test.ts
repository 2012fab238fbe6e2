// Three publicly reported failures, from the resources in the reports. Only their hosts and namespaces are replaced.
import { readFileSync } from 'node:fs'
import { afterAll, describe, expect, test } from 'vitest'
import { mergePatch } from '../../src/manifest/json.ts'
import { parseManifests } from '../../src/manifest/manifests.ts'
import { uniqueName } from '../support/cluster.ts'
import { useController } from '../support/controller.ts'
import { corpusPath, noCorpus } from '../support/corpus.ts'
import { createRepo } from '../support/git.ts'
import { chart, crd, within, yaml } from '../support/objects.ts'
import { folderOf } from '../support/plugins.ts'
import { startRegistry } from '../support/registry.ts'
import { TestApp } from '../support/test-app.ts'
import { UNSTEADY_CHART } from '../support/unsteady-chart.ts'
import { eventually } from '../support/wait.ts'

const textOf = (name) => readFileSync(corpusPath('founding', name), 'utf8')
const resourcesIn = (name): any[] => parseManifests(textOf(name), name).map(({ object }) => object)

describe.skipIf(noCorpus)('reported failures', () => {
  const controller = useController(async () => {
    const plugins = await folderOf({ 'plugin.yaml': yaml(resourcesIn('plugin.yaml')[1]) })
    const settings = { configManagementPlugins: yaml([{ name: 'greeter', generate: { command: ['true'] } }]) }
    return { args: ['--allow-local-repos', '--plugins', plugins], settings }
  })
  const closing: any[] = []
  afterAll(() => Promise.all(closing.map((server) => server.close())))

  async function apply(resource, repo, spec) {
    const app = new TestApp(controller, repo)
    const placed = {
      metadata: { namespace: controller.namespace },
      spec: { destination: { namespace: uniqueName('reported') }, ...spec },
    }
    const created = await controller.cluster.create(mergePatch(resource, placed))
    return Object.assign(app, { name: created.metadata.name, namespace: created.spec.destination.namespace })
  }

  test('an image override that the chart never reads is reported, with the key that works', async () => {
    const group = `${uniqueName('run')}.test`
    await controller.cluster.create(crd(group, 'RunService'))
    const service = {
      apiVersion: `${group}/v1`,
      kind: 'RunService',
      metadata: { name: 'orders' },
      spec: {
        template: { containers: [{ image: '{{ .Values.service.image }}:{{ .Values.service.tag }}' }] },
      },
    }
    const repo = await createRepo(
      within(
        'apps/orders',
        chart('orders', {
          'values.yaml': 'service: {image: registry.example.com/shop/orders, tag: a000000}',
          'values-staging.yaml': 'service: {tag: a111111}',
          'templates/service.yaml': yaml(service),
        }),
      ),
    )
    const app = await apply(resourcesIn('image-override.yaml')[0], repo, {
      project: 'default',
      source: { repoURL: repo.url, targetRevision: 'main' },
    })
    await app.settled()
    const image = async () =>
      (await app.live(`${group}/RunService`, 'orders')).spec.template.containers[0].image

    const file = 'apps/orders/.argocd-source-orders-staging.yaml'
    await app.settled(await app.commit({ [file]: textOf('image-override.argocd-source.yaml') }))
    const warning = await app.condition('IneffectiveOverrideWarning', 'image.tag')
    expect(warning).toContain(file)
    expect(warning).toContain('service.tag')
    expect(await image()).toMatch(/:a111111$/)

    await app.settled(
      await app.commit({ [file]: 'helm: {parameters: [{name: service.tag, value: b48d028}]}' }),
    )
    expect(await image()).toMatch(/:b48d028$/)
    await eventually(async () =>
      expect(JSON.stringify(await app.status())).not.toContain('IneffectiveOverride'),
    )
    await app.delete()
  })

  test("a plugin's objects go with the Application, and its old forms are pointed out", async () => {
    const repo = await createRepo({ 'greeter.txt': '' })
    const app = await apply(resourcesIn('plugin.yaml')[0], repo, { source: { repoURL: repo.url } })
    await app.settled()
    const greeter = () => controller.cluster.get('ConfigMap', app.namespace, 'greeter')
    expect(await greeter()).toBeDefined()
    await app.condition('PluginWarning', '$ARGOCD_ENV_COLOUR')
    expect(JSON.stringify((await app.status()).conditions)).toMatch(/configManagementPlugins.*--plugins/)

    await app.delete()
    expect(await greeter()).toBeUndefined()
  })

  test('a commit to the values repository rotates nothing', async () => {
    const registry = await startRegistry()
    closing.push(registry)
    await registry.pushChart('charts', {
      ...UNSTEADY_CHART,
      'Chart.yaml': 'apiVersion: v2\nname: apisix\nversion: 3.2.5\n',
    })
    const repo = await createRepo({ 'namespaces/gateway/apisix/values.yaml': 'colour: green' })
    const [resource] = resourcesIn('generated-secrets.yaml')
    const [charted, values] = resource.spec.sources
    const app = await apply(resource, repo, {
      sources: [
        { ...charted, repoURL: `${registry.host}/charts` },
        { ...values, repoURL: repo.url },
      ],
    })
    await app.settled()
    const state = async () => [
      (await app.live('Secret', 'login')).data,
      (await app.live('Secret', 'tls')).data,
      (await app.live('Deployment', 'web')).spec.template,
    ]
    const before = await state()

    const revision = await app.commit({ 'namespaces/other/values.yaml': 'a: b' })
    await app.refresh('hard')
    await app.until({ sync: { status: 'Synced', revisions: ['3.2.5', revision] } })
    expect(await state()).toEqual(before)
    await app.delete()
  })
})
