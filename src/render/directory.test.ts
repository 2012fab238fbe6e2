import { expect, test } from 'vitest'
import { memoryTree } from '../../test/support/memory-tree.ts'
import {
  configMap,
  failureOf,
  keyedPaths,
  objectsOf,
  prepare,
  render,
  savedOnWindows,
} from '../../test/support/rendering.ts'
import { Failure } from '../delivery/failure.ts'
import { prepareRender } from './render.ts'

const files = {
  'app/b.yaml': `# two\n${configMap('b')}---\n${configMap('b2')}`,
  'app/a.json': '{\n\t"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}\n}',
  'app/c.txt': configMap('c'),
  'app/sub/d.yml': configMap('d'),
  'app/z.yaml': { link: '../shared/z.yaml' },
  'app/folder-link.yaml': { link: '../shared' },
  'app/.argocd-source-web.yaml': configMap('override'),
  'shared/z.yaml': configMap('z'),
  'other/e.yaml': configMap('e'),
}

test('each object says where it was written', async () => {
  const places = (await render(files)).map(({ file, line }) => `${file}:${line}`)
  expect(places).toEqual(['app/a.json:1', 'app/b.yaml:2', 'app/b.yaml:7', 'app/z.yaml:1'])
})

test.each([
  [{ recurse: true }, 'a b b2 d z'],
  [{ recurse: true, include: '*.y{a,}ml' }, 'b b2 d z'],
  [{ recurse: true, include: '*.y{a,}ml', exclude: '{sub/*,b.yaml}' }, 'z'],
  [{ anyExtension: true }, 'a b b2 c z'],
  [{ skipMarker: '# two' }, 'a z'],
])('%j selects %s', async (directory, names) => {
  expect((await objectsOf(files, { directory })).map(({ metadata }) => metadata.name).join(' ')).toBe(names)
})

test('a malformed glob fails instead of selecting nothing', async () => {
  expect(await failureOf(files, { directory: { include: '{a,b' } })).toContain('not a valid glob')
})

test('the key covers what is read and the options in use, and nothing else', async () => {
  expect(await keyedPaths(files)).toEqual([
    'app/b.yaml',
    'app/a.json',
    'app/z.yaml',
    'app/folder-link.yaml',
    'shared/z.yaml',
  ])
  const { cacheKey } = await prepare(files)
  const unused = { helm: { releaseName: 'x' }, capabilities: { kubeVersion: '1.30.0', apiVersions: [] } }
  expect((await prepare(files, unused)).cacheKey).toBe(cacheKey)
  expect((await prepare(files, { directory: { skipMarker: 'x' } })).cacheKey).not.toBe(cacheKey)
})

test.each([
  'replicas: 2\nkind: DaemonSet\n',
  'apiVersion: v2\nname: chart\n',
  'extraObjects:\n  - apiVersion: v1\n    kind: Secret\n    metadata: {name: a}\n',
  '- hosts: all\n',
  'image: {{ .Values.image }}\n',
  '# nothing\n---\n',
])('%j is no manifest, and is passed over', async (text) => {
  expect(await render({ 'app/values.yaml': text })).toEqual([])
})

test.each([
  [`${configMap('a')} data: [\n`, /^app\/a.yaml:5: invalid YAML/],
  ['kind: [\n', /^app\/a.yaml:2: invalid YAML/],
  [configMap('a').replace('kind', 'knid'), /^app\/a.yaml:1: the object has no kind/],
  [configMap('a').replace('apiVersion', 'apiversion'), /:1: the object has no apiVersion/],
  [configMap('a').replace('name', 'nmae'), /:1: the ConfigMap has no metadata.name/],
  ['apiVersion:v1\nkind:ConfigMap\n', /:1: expected a Kubernetes object/],
  [`${configMap('a')}---\ndata: {}\n`, /:6: the object has no apiVersion/],
  ['- apiVersion: v1\n  kind: Secret\n', /:1: expected a Kubernetes object/],
  [Buffer.from(`\uFEFF${configMap('a')}`, 'utf16le'), /save it as UTF-8/],
])('D3: a manifest with a typo fails the render (%#)', async (text, message) => {
  expect(await failureOf({ 'app/a.yaml': text, 'app/b.yaml': configMap('b') })).toMatch(message)
})

test('S1: a link out of the repository fails only a render that reads it', async () => {
  const escaping = {
    ...files,
    'app/out.yaml': { link: '../../outside.yaml' },
    'app/notes': { link: '/outside' },
  }
  expect(await failureOf(escaping)).toBe(
    'app/out.yaml leads outside the repository, through the link app/out.yaml',
  )
  expect(await render(escaping, { directory: { exclude: 'out.yaml' } })).toHaveLength(4)
})

test('Jsonnet that is left out or skipped is not evaluated', async () => {
  const jsonnet = { 'app/main.jsonnet': '// skip me\nimport "/outside"' }
  for (const directory of [{ exclude: '*.jsonnet' }, { skipMarker: 'skip me' }]) {
    // The import would be refused if the file were so much as walked.
    expect(await render(jsonnet, { directory })).toEqual([])
  }
})

test('line endings, byte-order marks, empty documents and anchors change nothing', async () => {
  const clean = { 'app/a.yaml': `${configMap('a')}data:\n  x: |\n    1\n    2\n  z: "1\\n2\\n"\n` }
  const messy = { 'app/a.yaml': `---\n---\n${configMap('a')}data:\n  x: &x |\n    1\n    2\n  z: *x\n---\n` }
  expect(await objectsOf(savedOnWindows(messy))).toEqual(await objectsOf(clean))
})

test('more than can be parsed is refused', async () => {
  expect(await failureOf({ 'app/a.yaml': Buffer.alloc(33 * 2 ** 20) })).toContain(
    '32 MiB, which is the limit',
  )
})

test('a failure to read the tree passes through unchanged', async () => {
  const failure = new Failure('the disk is gone')
  const tree = { ...memoryTree({ 'a.yaml': '' }), read: () => Promise.reject(failure) }
  const recipe = { path: '', directory: {}, kustomize: {}, helm: { releaseName: 'a', namespace: 'a' } }
  await expect((await prepareRender({ tree, recipe })).run()).rejects.toBe(failure)
})
