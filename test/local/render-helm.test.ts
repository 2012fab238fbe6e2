import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { afterEach, expect, test, vi } from 'vitest'
import { scratchFolder } from '../../src/system/folders.ts'
import { run } from '../../src/system/process.ts'
import { tool } from '../../src/system/tools.ts'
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

vi.mock('../../src/system/process.ts', { spy: true })
afterEach(() => vi.unstubAllEnvs())

const chartYaml = (name, rest = '') => `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n${rest}`
const showing = (expression) => ({
  'app/Chart.yaml': chartYaml('shop'),
  'app/templates/a.yaml': `${configMap('a')}shown: {{ ${expression} | toJson }}\n`,
})
const values = showing('.Values')
const shown = async (files, helm = {}, rest = {}) => (await objectsOf(files, { helm, ...rest }))[0].shown

function packed(name, files) {
  return withCheckout({ 'Chart.yaml': chartYaml(name), ...files }, async (root) => {
    execFileSync((await tool('helm')).path, ['package', '.'], { cwd: root, env: { HOME: root } })
    return readFileSync(join(root, `${name}-1.0.0.tgz`))
  })
}

const longName = `${'long'.repeat(30)}.yaml`
const read = {
  'app/Chart.yaml': chartYaml(
    'shop',
    'dependencies:\n- {name: database, alias: db, version: 1.0.0}\n- {name: cache, version: 1.0.0}\n',
  ),
  'app/.helmignore': 'ignored.yaml\n',
  'app/values.yaml': 'greeting: hello\n',
  'app/crds/a.yaml':
    'apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: a.test}\n',
  'app/templates/a.yaml': `${configMap('"{{ .Release.Name }}"')}data:\n  a: {{ .Values.greeting }} {{ .Release.Namespace }} {{ .Files.Get "note.txt" }}\n`,
  'app/templates/ignored.yaml': '{{ fail "read" }}',
  'app/templates/test.yaml': `${configMap('test')}  annotations: {helm.sh/hook: test}\n`,
  'app/note.txt': { link: '../shared/note.txt' },
  'app/charts/postgres': { link: '../../database' },
  'app/charts/cache-1.0.0.tgz': await packed('cache', { [`templates/${longName}`]: configMap('cache') }),
  'database/Chart.yaml': chartYaml('database'),
  'database/templates/b.yaml': configMap('{{ .Chart.Name }}'),
  'shared/note.txt': 'noted',
  'env/prod.yaml': 'greeting: welcome\n',
}
const shop = { ...read, 'env/dev.yaml': '', 'shared/unused': { link: '/outside' } }
const prod = { helm: { valueFiles: ['../env/prod.yaml'] } }

test('a chart with subcharts gives what Helm gives on a full checkout, and says which file made what', async () => {
  const manifests = await render(shop, prod)
  const command = 'template demo . -n web --include-crds -f ../env/prod.yaml'.split(' ')
  expect(manifests.map(({ object }) => object)).toEqual(await byHand(shop, 'helm', command))
  expect(manifests.map(({ file }) => file)).toEqual([
    'app/crds/a.yaml',
    `app/charts/cache-1.0.0.tgz/templates/${longName}`,
    'app/charts/postgres/templates/b.yaml',
    'app/templates/a.yaml',
    'app/templates/test.yaml',
  ])
})

test('CRDs and tests can be left out', async () => {
  const objects = await objectsOf(shop, { helm: { skipCrds: true, skipTests: true } })
  expect(objects.map(({ metadata }) => metadata.name)).toEqual(['cache', 'db', 'demo'])
})

test('preparing starts no process, and running starts one and leaves nothing behind', async () => {
  await prepare(shop)
  vi.mocked(run).mockClear()
  const prepared = await prepare(shop)
  expect(run).not.toHaveBeenCalled()
  await prepared.run()
  expect(run).toHaveBeenCalledOnce()
  expect(readdirSync(scratchFolder())).toEqual([])
})

test('every file read changes the key, and no other does', async () => {
  expect(await keyedPaths(shop, prod)).toEqual(Object.keys(read))
})

test('a file that no template can want changes the cache key, and releases no generated value', async () => {
  const bystanders = { 'app/README.md': '', 'app/.tool.yaml': '', 'app/values-dev.yaml': '' }
  const files = { ...values, 'app/values-prod.yaml': '', ...bystanders }
  const recipe = { helm: { valueFiles: ['values-prod.yaml'] } }
  expect(await keyedPaths(files, recipe)).toEqual([...Object.keys(values), 'app/values-prod.yaml'])
  expect(await keyedPaths({ ...showing('.Files.Glob "*"'), ...bystanders })).toEqual([
    ...Object.keys(values),
    'app/values-dev.yaml',
  ])
  const [before, after] = [await prepare(files), await prepare({ ...files, 'app/README.md': 'more' })]
  expect(after.cacheKey).not.toBe(before.cacheKey)
})

test('capabilities change only the cache key, and only if the chart sees them', async () => {
  const [before, after] = [['v1'], ['v1', 'a.test/v1']].map((apiVersions) => ({
    kubeVersion: '1.30.0',
    apiVersions,
  }))
  const keys = (helm) =>
    Promise.all([before, after].map((capabilities) => prepare(shop, { helm, capabilities })))
  const [first, second] = await keys({})
  expect(second.inputKey).toBe(first.inputKey)
  expect(second.cacheKey).not.toBe(first.cacheKey)
  const [third, fourth] = await keys({ apiVersions: ['v1'] })
  expect(fourth.cacheKey).toBe(third.cacheKey)
  expect(third.inputKey).not.toBe(first.inputKey)
})

test("the options' capabilities replace the cluster's, which may be thousands", async () => {
  const files = showing(
    'list .Capabilities.KubeVersion.Version (.Capabilities.APIVersions.Has "group9999.test/v1/Kind")',
  )
  const apiVersions = Array.from({ length: 10_000 }, (_, n) => `group${n}.test/v1/Kind`)
  const capabilities = { kubeVersion: '1.30.1', apiVersions }
  expect(await shown(files, {}, { capabilities })).toEqual(['v1.30.1', true])
  expect(await shown(files, { kubeVersion: '1.29.0', apiVersions: ['v1'] }, { capabilities })).toEqual([
    'v1.29.0',
    false,
  ])
})

test('each layer of values beats those before it', async () => {
  const from = (first, origin) =>
    Object.fromEntries(
      'abcdef'
        .slice(first)
        .split('')
        .map((key) => [key, origin]),
    )
  const set = (first, value, forceString) =>
    Object.keys(from(first)).map((name) => ({ name, value, forceString }))
  const files = {
    ...values,
    'app/values.yaml': JSON.stringify(from(0, 'chart')),
    'env/50%,off.yaml': JSON.stringify(from(1, 'file')),
    'app/f.txt': 'text',
  }
  const helm = {
    valueFiles: ['/env/50%,off.yaml'],
    values: from(2, 'inline'),
    parameters: [...set(4, '2', true), ...set(3, '0', false), ...set(3, '1', false)],
    fileParameters: [{ name: 'f', path: 'f.txt' }],
  }
  expect(await shown(files, helm)).toEqual({ a: 'chart', b: 'file', c: 'inline', d: 1, e: '2', f: 'text' })
})

test('commas stay in a value, except in a list, and nothing is read as a flag', async () => {
  const given = { a: 'x,z=1', b: 'x\\,z', c: '{x,z}', 'd\\.e[0]': 'true', '--help': '--version' }
  const parameters = Object.entries(given).map(([name, value]) => ({ name, value }))
  expect(await shown(values, { parameters })).toEqual({
    a: 'x,z=1',
    b: 'x,z',
    c: ['x', 'z'],
    'd.e': [true],
    '--help': '--version',
  })
  expect(await shown(showing('.Release.Namespace'), { namespace: '--help' })).toBe('--help')
  expect(await failureOf(values, { helm: { releaseName: '--help' } })).toContain('release name')
  expect(await failureOf(values, { helm: { releaseName: '{{ "a" }}' } })).toContain('release name')
})

test.each([
  [['../env/*.yaml'], 'z'],
  [['../env/a.yaml', '../env/*.yaml', '../env/a.yaml'], 'z'],
  [['../env/z.yaml', '/env/[a-z].yaml'], 'a'],
  [['/env/**/*.yaml'], 'nested'],
  [['gone.yaml', 'gone/*.yaml', '../env/a.yaml'], 'a'],
])('of the values files %j, %s is the strongest', async (valueFiles, last) => {
  const files = {
    ...values,
    'env/a.yaml': 'last: a',
    'env/z.yaml': 'last: z',
    'env/m/b.yaml': 'last: nested',
  }
  expect(await shown(files, { valueFiles, ignoreMissingValueFiles: true })).toEqual({ last })
})

test('line endings, byte-order marks, empty documents and anchors change nothing', async () => {
  const text = (key) => `---\n---\n${key}: &a |\n  1\n  2\n${key}2: *a\n---\n`
  const messy = savedOnWindows({
    ...values,
    'app/values.yaml': text('chart'),
    'app/values.schema.json': '{\n"type": "object"\n}\n',
    'app/more.yaml': text('file'),
    inline: text('inline'),
  })
  const keys = ['chart', 'file', 'inline'].flatMap((key) => [key, `${key}2`])
  expect(await shown(messy, { valueFiles: ['more.yaml'], values: messy.inline })).toEqual(
    Object.fromEntries(keys.map((key) => [key, '1\n2\n'])),
  )
})

test.each([
  ['a: b\n{{ .Values.a.b }}', /app\/charts\/postgres\/templates\/b.yaml:2:\d+.*nil pointer/s],
  [
    '\n\n{{ required "a is needed" .Values.a }}',
    /app\/charts\/postgres\/templates\/b.yaml:3:\d+\): a is needed/,
  ],
  ['\n{{ nothing }}', /app\/charts\/postgres\/templates\/b.yaml:2\): function "nothing" not defined/],
  ['a: b\n c: d', /app\/charts\/postgres\/templates\/b.yaml: .*line 2 of its output.*context$/],
  [
    configMap('a').replace('kind', 'knid'),
    /^app\/charts\/postgres\/templates\/b.yaml: in what it renders, the object has no kind/,
  ],
])('D3: the template %j fails with its place in the repository', async (template, message) => {
  expect(await failureOf({ ...shop, 'database/templates/b.yaml': template })).toMatch(message)
})

test.each([
  [{}, { valueFiles: ['gone.yaml'] }, 'the values file "gone.yaml" does not exist (app/gone.yaml)'],
  [{}, { valueFiles: ['*.yml'] }, 'matches nothing'],
  [{}, { valueFiles: ['ftp://me:hunter2@values.test/a'] }, 'only http and https are fetched'],
  [{ 'app/a.yaml': 'a: b\nc: *hunter2' }, { valueFiles: ['a.yaml'] }, 'app/a.yaml:2: invalid YAML'],
  [{}, { values: 'a: *hunter2' }, 'inline values:1: invalid YAML'],
  ...['*hunter2', '{{"{"}}{hunter2}}', '{[hunter2]: a}', '!!int hunter2'].map((value) => [
    { 'app/templates/b.yaml': `${configMap('b')}data:\n  a: ${value}\n` },
    {},
    'app/templates/b.yaml',
  ]),
  [
    {
      'app/Chart.yaml': chartYaml(
        'shop',
        'dependencies: [{name: db, version: 2.x, repository: "file://../db"}]',
      ),
      'db/Chart.yaml': chartYaml('db'),
    },
    {},
    'must be of version 2.x, and db/Chart.yaml says 1.0.0',
  ],
  [{}, { values: 'hunter2' }, 'inline values: Helm cannot read this'],
  [{}, { parameters: [{ name: 'a', value: '{a},hunter2}' }] }, 'a parameter cannot be read'],
  [{}, { parameters: [{ name: 'a', value: 'hunter2\0' }] }, 'zero byte'],
  [{}, { parameters: [{ name: 'a', value: 'hunter2'.repeat(20_000) }] }, '"a" is longer than 120 KiB'],
  [{}, { parameters: [{ name: 'a[999999999]', value: 'hunter2' }] }, 'greater than maximum supported index'],
  [{ 'app/charts/db/Chart.yaml': chartYaml('db') }, { values: { db: 'hunter2' } }, 'type mismatch on db'],
  [
    {
      'app/values.schema.json':
        '{"properties": {"a": {"pattern": "^x"}, "b": {"format": "ipv4"}, "c": {"maximum": 1}}, "$schema": "http://json-schema.org/draft-07/schema#"}',
    },
    { values: { a: "'hunter2\n", b: 'hunter2', c: 424 } },
    /^(?!.*424).*at '\/a': the value does not match pattern '\^x'/s,
  ],
  [
    { 'app/Chart.yaml': chartYaml('shop', 'dependencies: [{name: db, version: 1.0.0}]') },
    {},
    'app/Chart.yaml: the dependency "db" has no repository',
  ],
  [{ 'app/Chart.yaml': 'name: a\n b: c' }, {}, 'app/Chart.yaml:2: invalid YAML'],
  [
    { 'app/templates/big.yaml': `${configMap('big')}a: {{ repeat 34000000 "a" }}` },
    {},
    '32 MiB, which is the limit',
  ],
  [{ 'app/charts/a.tgz': 'version https://git-lfs' }, {}, 'app/charts/a.tgz is not a gzip archive'],
  [{ 'app/charts/a.tgz': gzipSync('text') }, {}, 'app/charts/a.tgz is not a plain tar archive'],
  [
    { 'app/charts/a.tgz': gzipSync(Buffer.alloc(65 * 2 ** 20), { level: 1 }) },
    {},
    '64 MiB, which is the limit',
  ],
  [{ 'app/files/up': { link: '..' } }, {}, 'app/files/up is part of a loop'],
  [{ 'app/gone': { link: 'nothing' } }, {}, 'app/gone is a link to nothing'],
])('bad input names its cause and quotes no value (%#)', async (files, helm, expected) => {
  const message = await failureOf({ ...values, ...files }, { helm })
  expect(message).toMatch(expected)
  expect(message).not.toContain('hunter2')
})

test('S1, S2: no link or path reaches a file outside the repository', async () => {
  await withCheckout({ 'secret.yaml': 'password: hunter2' }, async (outside) => {
    const secret = `${outside}/secret.yaml`
    const climb = `${'../'.repeat(20)}${secret}`
    for (const [files, helm, message] of [
      [{ 'app/values.yaml': { link: secret } }, {}, 'through the link app/values.yaml'],
      [
        { env: { link: outside } },
        { valueFiles: ['../env/*.yaml'], ignoreMissingValueFiles: true },
        'through the link env',
      ],
      [{}, { valueFiles: [climb] }, 'outside the repository'],
      [{}, { valueFiles: [secret] }, 'does not exist'],
      [{}, { fileParameters: [{ name: 'a', path: climb }] }, 'outside the repository'],
      [
        {},
        { fileParameters: [{ name: `a=${secret},b`, path: 'Chart.yaml' }] },
        'the name of the parameter "a"',
      ],
    ]) {
      expect(await failureOf({ ...values, ...files }, { helm })).toContain(message)
    }
  })
})

test('S2: a schema may refer only to itself, in archives too', async () => {
  const schema = ($ref) => JSON.stringify({ properties: { a: { $ref } }, $defs: { a: { type: 'string' } } })
  const local = { ...values, 'app/values.schema.json': schema('#/$defs/a') }
  expect(await failureOf(local, { helm: { values: { a: 1 } } })).toContain('want string')

  await withCheckout({ 'schema.json': '{}' }, async (outside) => {
    const reaching = schema(`file://${outside}/schema.json`)
    const inner = await packed('inner', { 'values.schema.json': reaching })
    const nested = { ...values, 'app/charts/outer.tgz': await packed('outer', { 'charts/inner.tgz': inner }) }
    expect(await failureOf(nested)).toMatch(
      /^app\/charts\/outer.tgz\/charts\/inner.*values.schema.json: \$ref/,
    )
    expect(await render(nested, { helm: { skipSchemaValidation: true } })).toHaveLength(1)
    for (const text of [
      reaching,
      schema(`${outside.slice(1)}/schema.json`),
      reaching.replace('$ref', '$schema'),
    ]) {
      expect(await failureOf({ ...values, 'app/values.schema.json': text })).toContain(
        'is outside the schema',
      )
    }
  })
})

test('S24: a template has no environment, no DNS and no cluster', async () => {
  vi.stubEnv('HELM_NAMESPACE', 'from-environment')
  const files = showing('list .Release.Namespace (getHostByName "localhost") (lookup "v1" "Secret" "" "")')
  expect(await shown(files, { namespace: '' })).toEqual(['default', '', {}])
  expect(await failureOf(showing('env "HOME"'))).toContain('function "env" not defined')
})
