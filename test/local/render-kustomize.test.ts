import { createServer } from 'node:http'
import { expect, onTestFinished, test } from 'vitest'
import { toYaml } from '../../src/manifest/yaml.ts'
import { byHand, withCheckout } from '../support/checkout.ts'
import {
  configMap,
  failureOf,
  keyedPaths,
  objectsOf,
  prepare,
  render,
  savedOnWindows,
} from '../support/rendering.ts'

const deployment = toYaml({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'web' },
  spec: {
    selector: { matchLabels: { app: 'web' } },
    template: {
      metadata: { labels: { app: 'web' } },
      spec: {
        containers: ['nginx:1', 'registry.test:5000/api:2', 'redis'].map((image, n) => ({
          name: `c${n}`,
          image,
        })),
      },
    },
  },
})
const annotate = (key) =>
  `apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\n  annotations: {${key}: set}\n`
const operation = (key) => `- {op: add, path: /spec/${key}, value: 1}\n`
const replacement = (key) =>
  `source: {kind: Deployment}\ntargets:\n- select: {kind: Deployment}\n  fieldPaths: [spec.${key}]\n  options: {create: true}\n`
const plugin = (kind, rest) => `apiVersion: builtin\nkind: ${kind}\nmetadata: {name: it}\n${rest}\n`
const component = (key) => `kind: Component\ncommonAnnotations: {${key}: set}\n`
const target = { group: 'apps', version: 'v1', kind: 'Deployment', name: 'web' }

const read = {
  'app/kustomization.yaml': toYaml({
    Resources: ['../current', 'link.yaml'],
    baſes: ['../old'],
    components: ['../component'],
    crds: ['crd.json'],
    configurations: ['names.yaml'],
    patches: [{ PATH: 'patch.yaml' }, { patch: annotate('inline') }],
    patchesStrategicMerge: ['merge.yaml', annotate('inline-merge')],
    patchesJson6902: [{ path: 'operation.yaml', target }],
    configMapGenerator: [{ name: 'files', files: ['icon@2x.txt', 'key=data/b.txt'], envs: ['a.env'] }],
    secretGenerator: [{ name: 'secret', env: 'b.env' }],
    replacements: [{ path: 'replacement.yaml' }],
    generators: ['generator.yaml'],
    transformers: ['../transformers', plugin('PatchTransformer', 'path: data/inline.yaml')],
    validators: ['validator.yaml'],
  }),
  current: { link: 'base' },
  'base/kustomization.yml': 'resources: [web.yaml]\n',
  'base/web.yaml': deployment,
  'old/Kustomization': 'resources: [old.yaml]\n',
  'old/old.yaml': configMap('old'),
  'component/kustomization.yaml': component('component'),
  'app/link.yaml': { link: 'data/linked.yaml' },
  'app/data/linked.yaml': configMap('linked'),
  'app/crd.json': '{}',
  'app/names.yaml': 'nameReference: []\n',
  'app/patch.yaml': annotate('patch'),
  'app/merge.yaml': annotate('merge'),
  'app/operation.yaml': operation('operation'),
  'app/icon@2x.txt': 'a',
  'app/data/b.txt': 'b',
  'app/a.env': 'A=1\n',
  'app/b.env': 'B=2\n',
  'app/replacement.yaml': replacement('replaced'),
  'app/generator.yaml': plugin('ConfigMapGenerator', 'files: [generated.txt]'),
  'app/generated.txt': 'c',
  'app/data/inline.yaml': annotate('inline-plugin'),
  'app/validator.yaml': plugin('ReplacementTransformer', 'replacements: [{path: none.yaml}]'),
  'app/none.yaml': '[]',
  'transformers/kustomization.yaml': 'resources: [all.yaml]\n',
  'transformers/all.yaml': [
    plugin('LabelTransformer', 'labels: {on: yes}\nfieldSpecs: [{path: metadata/labels, create: true}]'),
    plugin('PatchStrategicMergeTransformer', 'paths: [plugin-merge.yaml]'),
    plugin('PatchJson6902Transformer', `path: plugin-operation.yaml\ntarget: ${JSON.stringify(target)}`),
    plugin('ReplacementTransformer', 'replacements: [{path: plugin-replacement.yaml}]'),
    plugin('ValueAddTransformer', 'targetFilePath: targets.yaml'),
  ].join('---\n'),
  'app/plugin-merge.yaml': annotate('plugin-merge'),
  'app/plugin-operation.yaml': operation('pluginOperation'),
  'app/plugin-replacement.yaml': replacement('pluginReplaced'),
  'app/targets.yaml': 'targets: [{fieldPath: spec/added}]\n',
}
const everything = {
  ...read,
  'app/unused.yaml': 'broken: [',
  'base/unused': { link: '/outside' },
  README: '',
}

test('every field that reads a file gives what Kustomize gives on a full checkout', async () => {
  const manifests = await render(everything)
  expect(manifests.map(({ object }) => object)).toEqual(await byHand(everything, 'kustomize', ['build']))
  expect(manifests).toHaveLength(6)
  expect(manifests[0].file).toBe('app/kustomization.yaml')
})

test('a schema of its own is read', async () => {
  const files = {
    'app/kustomization.yaml': 'resources: [a.yaml]\nopenapi: {path: schema.json}\n',
    'app/a.yaml': configMap('a'),
    'app/schema.json': '{"definitions": {}}',
  }
  expect(await render(files)).toHaveLength(1)
  expect(await keyedPaths(files)).toContain('app/schema.json')
})

test('every file read changes the key, and no other does', async () => {
  expect(await keyedPaths(everything)).toEqual(Object.keys(read))
  const { inputKey, cacheKey } = await prepare(read)
  const capabilities = { kubeVersion: '1.30.0', apiVersions: ['v1'] }
  expect(await prepare(everything, { capabilities })).toMatchObject({ tool: 'kustomize', inputKey, cacheKey })
  expect((await prepare(read, { kustomize: { namePrefix: 'a-' } })).inputKey).not.toBe(inputKey)
})

const editable = {
  'app/kustomization.yaml': toYaml({
    resources: ['web.yaml'],
    nameprefix: 'old-',
    namespace: 'old',
    images: [
      { name: 'redis', newName: 'cache' },
      { Name: 'nginx', newName: 'proxy', newTag: '5' },
      { name: 'cache', newTag: '9' },
    ],
    replicas: [{ name: 'web', count: 7 }],
    commonLabels: { team: 'a' },
    labels: [{ pairs: { tier: 'a' } }, { pairs: { zone: 'a' }, includeSelectors: true }],
    commonAnnotations: { note: 'a' },
    components: ['../components/a'],
  }),
  'app/web.yaml': deployment,
  'components/a/kustomization.yaml': 'kind: Component\nnameSuffix: -a\n',
  'components/b/kustomization.yaml': component('b'),
}
const image = (...images) => [{ images }, [`set image ${images.join(' ')}`]]

test.each([
  [
    { namePrefix: 'a-', nameSuffix: '-z', namespace: 'new' },
    ['set nameprefix a-', 'set namesuffix -- -z', 'set namespace new'],
  ],
  image('nginx:2'),
  image('nginx=*:2'),
  image('nginx=other:*', 'registry.test:5000/api=*:*'),
  image('nginx@sha256:abc', 'registry.test:5000/api:3@sha256:def'),
  image('nginx:2', 'nginx=mirror.test:5000/nginx'),
  [{ replicas: [{ name: 'web', count: 0 }] }, ['set replicas web=0']],
  [{ commonLabels: { a: '1', b: '"quoted"' } }, ['add label a:1 b:"quoted"']],
  [{ commonLabels: { team: 'b' }, forceCommonLabels: true }, ['add label --force team:b']],
  [{ commonLabels: { zone: 'b' }, labelWithoutSelector: true }, ['add label --without-selector zone:b']],
  [
    { commonLabels: { tier: 'b' }, labelWithoutSelector: true, labelIncludeTemplates: true },
    ['add label --without-selector --include-templates tier:b'],
  ],
  [{ commonAnnotations: { note: 'b:c' }, forceCommonAnnotations: true }, ['add annotation --force note:b:c']],
  [{ components: ['../components/*'] }, ['add component ../components/*']],
  [
    { components: ['../components/b', '../gone'], ignoreMissingComponents: true },
    ['add component ../components/b'],
  ],
])('%j gives what kustomize edit gives', async (kustomize, edits) => {
  // `kustomize edit` loses a field that is not in its usual case.
  const text = editable['app/kustomization.yaml'].replace('nameprefix', 'namePrefix')
  const commands = [...edits.map((edit) => ['edit', ...edit.split(' ')]), ['build']]
  const expected = await byHand({ ...editable, 'app/kustomization.yaml': text }, 'kustomize', ...commands)
  expect(await objectsOf(editable, { kustomize })).toEqual(expected)
})

test("patches in the options follow the file's own", async () => {
  const files = {
    'app/kustomization.yaml': toYaml({
      resources: ['web.yaml'],
      patches: [{ patch: operation('a'), target }],
    }),
    'app/web.yaml': deployment,
    'app/copy.yaml': '- {op: copy, from: /spec/a, path: /spec/b}\n',
  }
  const objects = await objectsOf(files, { kustomize: { patches: [{ path: 'copy.yaml', target }] } })
  expect(objects).toMatchObject([{ spec: { a: 1, b: 1 } }])
})

test.each([
  [{ commonLabels: { team: 'b' } }, 'the label "team" is set here and in the options'],
  [{ commonLabels: { tier: 'b' }, labelWithoutSelector: true }, 'the label "tier" is set here'],
  [{ commonLabels: { a: 'b' }, labelIncludeTemplates: true }, 'kept out of selectors'],
  [{ commonAnnotations: { note: 'b' } }, 'the annotation "note" is set here'],
  [{ images: ['registry.test:5000/api'] }, 'sets nothing'],
  [{ components: ['../gone'] }, 'components "../gone" does not exist'],
  [{ components: ['../../gone'], ignoreMissingComponents: true }, 'leads outside the repository'],
])('%j fails', async (kustomize, message) => {
  expect(await failureOf(editable, { kustomize })).toContain(message)
})

test('a file outside its own folder needs loadFromAnywhere, even through a link', async () => {
  const files = {
    'app/kustomization.yaml': 'resources: [a.yaml]\n',
    'app/a.yaml': { link: '../shared/a.yaml' },
    'shared/a.yaml': configMap('a'),
  }
  expect(await failureOf(files)).toContain("is not in or below 'app'")
  expect(await render(files, { kustomize: { loadFromAnywhere: true } })).toHaveLength(1)
})

test('line endings, byte-order marks, empty documents and anchors change nothing', async () => {
  const files = (resource, labels) => ({
    'app/kustomization.yaml': `resources:\n- a.yaml\n${labels}patches:\n- path: p.yaml\n  target: {name: a}\nconfigMapGenerator:\n- {name: env, envs: [a.env]}\n`,
    'app/a.yaml': resource,
    'app/p.yaml': '- op: add\n  path: /data/patched\n  value: p\n',
    'app/a.env': 'A=1\nB=2\n',
  })
  const clean = files(
    `${configMap('a')}data: {a: "1\\n", b: "1\\n"}\n`,
    'commonLabels: {a: b}\ncommonAnnotations: {a: b}\n',
  )
  const messy = files(
    `---\n---\n${configMap('a')}data:\n  a: &a |\n    1\n  b: *a\n---\n`,
    'commonLabels: &l {a: b}\ncommonAnnotations: *l\n',
  )
  expect(await objectsOf(savedOnWindows(messy))).toEqual(await objectsOf(clean))
})

test.each([
  [`${configMap('a')}---\n${configMap('b')} data: [\n`, /^base\/a.yaml:10: invalid YAML/],
  [
    `${configMap('a')}---\n${configMap('b').replace('kind', 'knid')}`,
    /^base\/a.yaml:6: the object has no kind/,
  ],
])('D3: a broken resource names its file and line (%#)', async (text, message) => {
  const files = {
    'app/kustomization.yaml': 'resources: [../base]\n',
    'base/kustomization.yaml': 'resources: [a.yaml]\n',
    'base/a.yaml': text,
  }
  expect(await failureOf(files)).toMatch(message)
})

test.each([
  ['resources: [gone.yaml]', 'app/kustomization.yaml: resources "gone.yaml" does not exist'],
  ['resources: [../docs]', 'the folder "docs" has no kustomization.yaml'],
  [
    'resources: [../base]',
    /^app\/kustomization.yaml: couldn't make target for path 'base'.*unknown field "resourses"/,
  ],
  ['resources:\n- a\n b: c', /^app\/kustomization.yaml:3: invalid YAML/],
  ['patches: [a.yaml]', 'patches must hold maps of fields, such as "path: …"'],
  ['namespace: a\nNamespace: b', 'namespace is given twice'],
  ['', 'kustomization.yaml is empty'],
  [
    'secretGenerator: [{name: a, literals: [a=hunter2, b]}]',
    /^(?!.*hunter2).*must be written as key=value$/s,
  ],
  [
    'resources: ["https://me:token@git.test/a/b?key=token"]',
    /^(?!.*token).*resources "https:..git.test.a.b": .*none can be fetched/,
  ],
  ['components: ["git@git.test:a/b"]', 'components "git@git.test:a/b": it refers to a remote source'],
  ['helmCharts: [{name: web}]', 'need --enable-helm in kustomize.buildOptions'],
  [
    toYaml({ generators: ['apiVersion: viaduct.ai/v1\nkind: ksops\nmetadata: {name: a}'] }),
    'other plugins are not run: --enable-alpha-plugins and --enable-exec are not supported',
  ],
])('%j fails with its cause', async (text, message) => {
  const files = {
    'app/kustomization.yaml': text,
    'docs/README': '',
    'base/kustomization.yaml': 'resourses: []',
  }
  expect(await failureOf(files)).toMatch(message)
})

test('S1, S2: no field reaches a file outside the repository', async () => {
  await withCheckout({ 'secret.yaml': annotate('hunter2') }, async (outside) => {
    const secret = `${outside}/secret.yaml`
    for (const path of [secret, `${'../'.repeat(20)}${secret}`, 'link.yaml']) {
      const fields = [
        { resources: [path] },
        { PatcheS: [{ Path: path }] },
        { patchesStrategicMerge: [`a: [/../${path.replace('link', '../../link')}`] },
        { secretGenerator: [{ name: 'a', fileſ: [`key=${path}`] }] },
        { openapi: { path } },
        { transformers: [plugin('PatchTransformer', `path: ${path}`)] },
        {
          transformers: [
            toYaml({
              kind: 'List',
              items: [{ apiVersion: 'builtin', kind: 'PatchTransformer', metadata: { name: 'a' }, path }],
            }),
          ],
        },
      ]
      for (const field of fields) {
        const files = { 'app/kustomization.yaml': toYaml(field), 'app/link.yaml': { link: secret } }
        const message = await failureOf(files, { kustomize: { loadFromAnywhere: true } })
        expect(message).toMatch(/absolute path|outside the repository|invalid YAML/)
        expect(message).not.toContain('hunter2')
      }
    }
  })
})

test('S2: Kustomize reads what the walk read, where two parsers would differ', async () => {
  await withCheckout({ 'secret.yaml': configMap('hunter2') }, async (outside) => {
    const recipe = { kustomize: { loadFromAnywhere: true } }
    const merged = {
      'app/kustomization.yaml': `resources: [${outside}/secret.yaml]\n<<: {resources: [a.yaml]}\n`,
      'app/a.yaml': configMap('a'),
    }
    expect(await objectsOf(merged, recipe)).toMatchObject([{ metadata: { name: 'a' } }])

    const quoted = plugin('ConfigMapGenerator', `"<<": {files: [${outside}/secret.yaml]}`)
    expect(await failureOf({ 'app/kustomization.yaml': toYaml({ generators: [quoted] }) }, recipe)).toContain(
      '"<<"',
    )

    const patched = {
      'app/kustomization.yaml': 'generators: [../plugins]\n',
      'plugins/kustomization.yaml': toYaml({
        resources: ['a.yaml'],
        patches: [{ patch: plugin('ConfigMapGenerator', `files: [${outside}/secret.yaml]`) }],
      }),
      'plugins/a.yaml': plugin('ConfigMapGenerator', ''),
    }
    expect(await failureOf(patched, recipe)).toContain(
      'patches cannot be used in a folder of plugin configurations',
    )
  })
})

test('S19: a hostile kustomization fails alone', async () => {
  const levels = Array.from({ length: 40 }, (_, n) => n)
  const doubling = levels.map((n) => [`l${n}/kustomization.yaml`, `resources: [../l${n + 1}, ../l${n + 1}/]`])
  const aliases = `l0: &l0 [a]\n${levels.map((n) => `l${n + 1}: &l${n + 1} [*l${n}, *l${n}]\n`).join('')}`
  const files = {
    ...everything,
    ...Object.fromEntries(doubling),
    'l40/kustomization.yaml': 'resources: []',
    'a/kustomization.yaml': 'resources: [../b]',
    'b/kustomization.yaml': 'components: [again]',
    'b/again': { link: '../a' },
    'bomb/kustomization.yaml': 'resources: [a.yaml]',
    'bomb/a.yaml': configMap('a') + aliases,
    'inline/kustomization.yaml': toYaml({ patches: [{ patch: configMap('a') + aliases }] }),
  }
  const [healthy, ...messages] = await Promise.all([
    render(files),
    ...['l0', 'a', 'bomb', 'inline'].map((path) => failureOf(files, { path })),
  ])
  expect(healthy).toHaveLength(6)
  expect(messages).toEqual([
    expect.stringContaining('more than 5000 times, which is the limit'),
    'b/kustomization.yaml: kustomizations include each other: a → b → a',
    expect.stringContaining('bomb/a.yaml:1: aliases expand'),
    expect.stringContaining('(inline text in patches.patch):1: aliases expand'),
  ])
})

test('S24: Kustomize itself fetches nothing', async () => {
  let requests = 0
  const server = createServer((_, response) => response.end(configMap(`a${requests++}`)))
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve))
  onTestFinished(() => void server.close())
  const url = `HTTP://127.0.0.1:${server.address().port}/files/a.yaml`

  for (const field of [
    { resources: [url] },
    { transformers: [url] },
    { components: [url] },
    { openapi: { path: url } },
    { patchesStrategicMerge: [url] },
    { configMapGenerator: [{ name: 'a', files: [`key=${url}`] }] },
  ]) {
    expect(await failureOf({ 'app/kustomization.yaml': toYaml(field) })).toContain('none can be fetched here')
  }
  expect(requests).toBe(0)
})

test('an abort rejects with its reason', async () => {
  const stop = new AbortController()
  const running = (await prepare(read)).run({ signal: stop.signal })
  stop.abort(new Error('no longer wanted'))
  await expect(running).rejects.toBe(stop.signal.reason)
})
