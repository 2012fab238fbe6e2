import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { parseManifests } from '../../src/manifest/manifests.ts'
import { toYaml } from '../../src/manifest/yaml.ts'
import { tool } from '../../src/system/tools.ts'
import { withCheckout } from '../support/checkout.ts'
import { failureFetching, fetchFrom, objectsFetching, prepareFetching } from '../support/fetching.ts'
import { createRepo, GIT_ENV } from '../support/git.ts'
import { configMap } from '../support/rendering.ts'
import { openSources, serve } from '../support/sources.ts'

const app = (kustomization) => ({ 'app/kustomization.yaml': toYaml(kustomization) })
const base = (name) => ({
  [`${name}/kustomization.yaml`]: 'resources: [a.yaml]\n',
  [`${name}/a.yaml`]: configMap(name),
})
const REPO = 'https://git.test/org/repo'

test('remote bases, components and files give what Kustomize gives with the network', async () => {
  const served = {
    '/files/plain.yaml': configMap('plain'),
    '/files/no-ending': configMap('no-ending'),
    '/files/patch.yaml': `${configMap('one')}data: {patched: "yes"}\n`,
    '/files/merge.yaml': `${configMap('two')}data: {merged: "yes"}\n`,
    '/files/a.txt': 'text',
    '/files/a.env': 'A=1\n',
    '/files/plugin.yaml':
      'apiVersion: builtin\nkind: ConfigMapGenerator\nmetadata: {name: plugin}\nfiles: [own.txt]\n',
  }
  const server = await serve({
    intercept(request, response) {
      if (request.url in served) response.end(served[request.url])
      request.url = request.url.replace(/^\/org/, '')
    },
  })
  const repo = await createRepo()
  const url = server.urlOf(repo)
  const unmarked = url.replace(server.origin, `${server.origin}/org`).replace(/\.git$/, '')
  await repo.commit({
    ...Object.assign({}, ...['one', 'two', 'three', 'four', 'five', 'root'].map(base)),
    'kustomization.yaml': 'resources: [root]\n',
    'nested/kustomization.yaml': toYaml({
      namePrefix: 'nested-',
      resources: ['../one', `${url}?ref=v1`, `${server.origin}/files/plain.yaml`],
    }),
    'component/kustomization.yaml': 'kind: Component\ncommonAnnotations: {component: set}\n',
  })
  await repo.tag('v1')
  const commit = await repo.commit({
    'one/a.yaml': configMap('moved'),
    'four/a.yaml': configMap('four-moved'),
  })

  const at = (name) => `${server.origin}/files/${name}`
  const files = {
    'app/own.txt': 'own',
    ...app({
      resources: [
        `${url}//one?ref=v1`,
        `${url}/two?version=v1&timeout=60&submodules=false`,
        `git::${url}//three?ref=${commit}`,
        `${unmarked}/four`,
        `${url}//nested?ref=v1`,
        at('plain.yaml'),
        at('no-ending'),
      ],
      bases: [`${unmarked}//five?ref=main`],
      components: [`${url}//component?ref=v1`],
      generators: [at('plugin.yaml')],
      patches: [{ path: at('patch.yaml'), target: { name: 'one' } }],
      patchesStrategicMerge: [at('merge.yaml')],
      configMapGenerator: [{ name: 'made', files: [at('a.txt'), `key=${at('a.txt')}`], envs: [at('a.env')] }],
    }),
  }

  const { sources } = openSources()
  const downloads = fetchFrom(
    Object.fromEntries(Object.entries(served).map(([path, text]) => [server.origin + path, text])),
  )
  const fetch = (source) =>
    source.type === 'git' ? sources.snapshot(source, () => ({}), { since: 0 }) : downloads(source)
  const { path } = await tool('kustomize')
  const { stdout } = await withCheckout(files, (cwd) =>
    promisify(execFile)(path, ['build', 'app'], { cwd, env: GIT_ENV }),
  )
  const objects = await objectsFetching(files, fetch)
  expect(objects).toEqual(parseManifests(stdout, 'output').map(({ object }) => object))
  expect(objects).toHaveLength(12)
})

test('the key follows what is read from a remote, and not the order of the answers', async () => {
  const files = app({ resources: [`${REPO}//a`, `${REPO}2//b`, 'https://files.test/c.yaml'] })
  const remotes = { [REPO]: base('a'), [`${REPO}2`]: base('b'), 'https://files.test/c.yaml': configMap('c') }
  const keyWith = async (changes) =>
    (await prepareFetching(files, fetchFrom({ ...remotes, ...changes }))).inputKey
  const key = await keyWith({})
  expect(await keyWith({ [REPO]: { ...base('a'), README: '' } })).toBe(key)
  expect(await keyWith({ [REPO]: { ...base('a'), 'a/a.yaml': configMap('z') } })).not.toBe(key)
  expect(await keyWith({ 'https://files.test/c.yaml': configMap('z') })).not.toBe(key)

  // Nothing is answered until all three are asked for, and then the last is first.
  const held = []
  const backwards = async (source) => {
    await new Promise((resolve) => held.unshift(resolve) === 3 && held.forEach((release) => release()))
    return fetchFrom(remotes)(source)
  }
  expect((await prepareFetching(files, backwards)).inputKey).toBe(key)
  expect(held).toHaveLength(3)
})

test('a component in the options may be remote, and a repository is fetched once', async () => {
  const asked = []
  const fetch = fetchFrom(
    { 'git@git.test:org/repo': { ...base('a'), 'c/kustomization.yaml': 'kind: Component\nnamePrefix: c-' } },
    asked,
  )
  const objects = await objectsFetching(app({ resources: ['git@git.test:org/repo/a'] }), fetch, {
    components: ['git@git.test:org/repo//c'],
  })
  expect(objects).toMatchObject([{ metadata: { name: 'c-a' } }])
  expect(asked).toHaveLength(1)
})

test.each([
  ['resources: [../../repository/app/secret.yaml]', 'leads outside the repository'],
  ['resources: [out]', 'leads outside the repository, through the link base/out'],
  ['resources: [../a/a.yaml]', 'a remote base may never read'],
])('S1, S2: a remote base with %j stays where it is', async (text, message) => {
  const files = { ...app({ resources: [`${REPO}//base`] }), 'app/secret.yaml': configMap('secret') }
  const remote = {
    ...base('a'),
    'base/kustomization.yaml': text,
    'base/out': { link: '../../repository/app' },
  }
  const failure = await failureFetching(files, fetchFrom({ [REPO]: remote }), { loadFromAnywhere: true })
  expect(failure).toContain(`${REPO}//base/kustomization.yaml: resources`)
  expect(failure).toContain(message)
})

test.each([
  ['org/repo//../repository', 'leads outside the repository'],
  ['org/repo//gone?ref=v1', '"https://git.test/org/repo//gone" does not exist at v1'],
  ['org/repo//a/a.yaml', 'is a file in a repository'],
  ['org/repo//typo', `${REPO}//typo/a.yaml:1: the object has no kind`],
  ['org/repo//unknown', `path '${REPO}//unknown'`],
  ['org/page', 'As a file: what it gives is not Kubernetes objects. As a repository: not found.'],
  ['org/empty.git', 'As a repository: not found. As a file: what it gives is not Kubernetes objects.'],
  ['typo.yaml?token=hunter2', 'https://git.test/typo.yaml:1: the object has no kind'],
  ['gone.yaml', 'app/kustomization.yaml: resources "https://git.test/gone.yaml": not found'],
])('%s fails with its cause, and without its login', async (path, message) => {
  const host = 'https://me:hunter2@git.test'
  const typo = configMap('a').replace('kind', 'knid')
  const fetch = fetchFrom({
    [`${host}/org/repo`]: {
      ...base('a'),
      ...base('typo'),
      'typo/a.yaml': typo,
      'unknown/kustomization.yaml': 'resourses: []',
    },
    [`${host}/org/page`]: '<html></html>',
    [`${host}/org/empty.git`]: '',
    [`${host}/typo.yaml?token=hunter2`]: typo,
  })
  const failure = await failureFetching(app({ resources: [`${host}/${path}`] }), fetch)
  expect(failure).toContain(message)
  expect(failure).not.toMatch(/hunter2|remote-\d|\.lading/)
})

test('S19: cycles, depth and fan-out are bounded', async () => {
  const including = (next) => (source) =>
    fetchFrom({
      [REPO]: {
        'kustomization.yaml': toYaml({
          resources: next(Number(source.revision)).map((ref) => `${REPO}?ref=${ref}`),
        }),
      },
    })(source)
  const failure = (next) => failureFetching(app({ resources: [`${REPO}?ref=0`] }), including(next))
  expect(await failure((n) => [1 - n])).toContain('kustomizations include each other')
  expect(await failure((n) => [n + 1])).toContain('nested more than 16 deep, which is the limit')
  expect(await failure((n) => (n ? [] : Array.from({ length: 300 }, (_, next) => next + 1)))).toContain(
    'more than 200 repositories, charts and files, which is the limit',
  )
  expect(await failure((n) => (n < 14 ? [n + 1, n + 1] : []))).toContain('more than 5000 times')
})
