// Sources other than one Git folder, through the controller.
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { tool } from '../../src/system/tools.ts'
import { useController } from '../support/controller.ts'
import { startHelmRepository } from '../support/helm-repository.ts'
import { configMap, within, yaml } from '../support/objects.ts'
import { folderOf, pluginFile, sh } from '../support/plugins.ts'
import { startRegistry } from '../support/registry.ts'
import { startWebServer } from '../support/web-server.ts'

const LOGIN = { username: 'robot', password: 'hunter2-hunter2' }
let folder, registry, repository
const controller = useController(async () => {
  // Told to, it loses most of its objects in the two runs of one render, and still succeeds.
  const runs = await folderOf()
  const forgetful = sh(`cat a.part; test -e forget && { mkdir ${runs}/1 || mkdir ${runs}/2; } || cat b.part`)
  folder = await folderOf({
    'plugins/forgetful.yaml': pluginFile('forgetful', { generate: forgetful }),
    'own-kustomize': `#!/bin/sh\n${(await tool('kustomize')).path} "$@"\nprintf -- '---\\n%s' '${JSON.stringify(configMap('own'))}'\n`,
  })
  const settings = { 'kustomize.path.v9': join(folder, 'own-kustomize') }
  return { args: ['--allow-local-repos', '--plugins', join(folder, 'plugins')], settings }
})

const chartOf = (name, version, more = {}) => ({
  'Chart.yaml': yaml({ apiVersion: 'v2', name, version, ...more }),
  'templates/map.yaml': yaml(configMap(name, { version, colour: '{{ .Values.colour | default "none" }}' })),
})
const dataOf = async (app, name) => (await app.live('ConfigMap', name)).data

beforeAll(async () => {
  ;[registry, repository] = await Promise.all([
    startRegistry({ auth: LOGIN }),
    startHelmRepository({ auth: LOGIN }),
  ])
  await Promise.all([
    registry.pushChart('charts', chartOf('packed', '2.1.0')),
    ...['1.0.0', '1.1.0', '2.0.0'].map((version) => repository.addChart(chartOf('indexed', version))),
    controller.addSecret('repository', 'index', {
      type: 'helm',
      name: 'house',
      url: repository.url,
      ...LOGIN,
    }),
    controller.addSecret('repo-creds', 'charts', {
      type: 'helm',
      enableOCI: 'true',
      url: `${registry.host}/charts`,
      ...LOGIN,
    }),
    controller.addSecret('repo-creds', 'artifacts', {
      type: 'oci',
      url: `oci://${registry.host}/apps`,
      ...LOGIN,
    }),
  ])
})
afterAll(() => Promise.all([registry.close(), repository.close()]))

describe.concurrent('charts', () => {
  test('a range is followed in a Helm repository, with values from a URL and from Git', async () => {
    const web = await startWebServer((_request, response) => response.end('colour: from-url'))
    const sources = (repo, ...valueFiles) => ({
      spec: {
        source: null,
        sources: [
          { repoURL: repository.url, chart: 'indexed', targetRevision: '1.*', helm: { valueFiles } },
          { repoURL: repo.url, ref: 'values' },
        ],
      },
    })
    const app = await controller.deliver({ 'v.yaml': 'colour: from-git' }, ({ repo }) =>
      sources(repo, '$values/v.yaml', `${web.origin}/v.yaml`),
    )
    await app.settled()
    expect(await dataOf(app, 'indexed')).toEqual({ version: '1.1.0', colour: 'from-url' })

    await app.patch(sources(app.repo, '$values/v.yaml'))
    await app.until({ history: [{}, {}] })
    expect(await dataOf(app, 'indexed')).toMatchObject({ colour: 'from-git' })

    await app.patch(sources(app.repo, '$values/absent.yaml'))
    await app.condition('ComparisonError', 'absent.yaml')
    expect(await app.names('ConfigMap')).toEqual(['indexed'])
    await web.close()
  })

  test('dependencies come over HTTP, from a registry and from a folder, at the locked version', async () => {
    const dependencies = [
      { name: 'indexed', version: '^1.0.0', repository: '@house' },
      { name: 'packed', version: '2.x', repository: `oci://${registry.host}/charts` },
      { name: 'beside', version: '0.1.0', repository: 'file://../beside' },
    ]
    const app = await controller.deliver(
      {
        ...within('top', {
          ...chartOf('top', '0.1.0', { dependencies }),
          'values.yaml': 'packed: {colour: blue}',
        }),
        ...within('beside', chartOf('beside', '0.1.0')),
        'top/Chart.lock': yaml({ dependencies: [{ ...dependencies[0], version: '1.0.0' }] }),
      },
      { spec: { source: { path: 'top' } } },
    )
    await app.settled()
    expect(await app.names('ConfigMap')).toEqual(['beside', 'indexed', 'packed', 'top'])
    expect(await dataOf(app, 'packed')).toEqual({ version: '2.1.0', colour: 'blue' })
    expect(await dataOf(app, 'indexed')).toMatchObject({ version: '1.0.0' })

    await app.settled(await app.commit({ 'top/Chart.lock': null, 'beside/values.yaml': 'colour: red' }))
    expect(await dataOf(app, 'indexed')).toMatchObject({ version: '1.1.0' })
    expect(await dataOf(app, 'beside')).toMatchObject({ colour: 'red' })
  })

  test("S3: a dependency gets no login from outside its project's repositories", async () => {
    const dependencies = [{ name: 'indexed', version: '1.0.0', repository: repository.url }]
    const allowed = await controller.deliver(chartOf('top', '0.1.0', { dependencies }))
    await allowed.settled()
    const project = await controller.addProject({ sourceRepos: [allowed.repo.url] })
    const app = await controller.deliver(allowed.repo, { spec: { project } })
    await app.condition('ComparisonError', 'the dependency "indexed"')
    expect(await app.names('ConfigMap')).toEqual([])
  })
})

describe.concurrent('other sources', () => {
  test('an artifact follows its tag, and a failing registry is named and prunes nothing', async () => {
    let down = false
    const own = await startRegistry({
      intercept: (_request, response) => down && response.writeHead(503).end(),
    })
    const push = (...names) =>
      own.pushArtifact('apps/web:live', { 'all.yaml': yaml(...names.map((name) => configMap(name))) })
    const first = await push('a', 'b')
    const app = await controller.deliver(
      { README: '' },
      { spec: { source: { repoURL: `oci://${own.host}/apps/web`, targetRevision: 'live' } } },
    )
    await app.settled(first)

    down = true
    await app.refresh('hard')
    await app.condition('ComparisonError', new RegExp(`${own.host}.*503`))
    expect(await app.names('ConfigMap')).toEqual(['a', 'b'])

    down = false
    const second = await push('a')
    await app.refresh()
    await app.settled(second)
    expect(await app.names('ConfigMap')).toEqual(['a'])
    await app.delete()
    await own.close()
  })

  test("an artifact is fetched with its repository's login, which is never shown", async () => {
    const digest = await registry.pushArtifact('apps/private:1.0.0', { 'a.yaml': yaml(configMap('a')) })
    const source = { repoURL: `oci://${registry.host}/apps/private`, targetRevision: '1.x' }
    const app = await controller.deliver({ README: '' }, { spec: { source } })
    await app.settled(digest)
    expect(JSON.stringify([await app.get(), controller.logs])).not.toContain(LOGIN.password)
  })

  test('kustomize.version picks the program that argocd-cm names', async () => {
    const files = { 'kustomization.yaml': 'resources: [a.yaml]', 'a.yaml': yaml(configMap('a')) }
    const app = await controller.deliver(files, { spec: { source: { kustomize: { version: 'v9' } } } })
    await app.settled()
    expect(await app.names('ConfigMap')).toEqual(['a', 'own'])
    await app.patch({ spec: { source: { kustomize: { version: 'v8' } } } })
    await app.condition('ComparisonError', 'kustomize.path.v8')
  })

  test('D2: a large prune goes ahead only if a second render, with no cache, agrees', async () => {
    const files = { 'a.part': yaml(configMap('a')), 'b.part': yaml(configMap('b'), configMap('c')) }
    const app = await controller.deliver(files, { spec: { source: { plugin: { name: 'forgetful' } } } })
    await app.settled()
    const { uid } = (await app.live('ConfigMap', 'b')).metadata

    await app.commit({ forget: '' })
    const message = expect.stringMatching(
      /would prune 2 of 3 objects.*this time it holds ConfigMap .*b, ConfigMap .*c/,
    )
    await app.until({ operationState: { phase: 'Error', message } })
    await app.refresh('hard')
    await app.settled()
    expect((await app.live('ConfigMap', 'b')).metadata.uid).toBe(uid)

    await app.settled(await app.commit({ forget: null, 'b.part': '' }))
    expect(await app.names('ConfigMap')).toEqual(['a'])
  })
})
