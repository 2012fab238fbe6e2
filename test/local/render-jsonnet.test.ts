import { expect, test } from 'vitest'
import { configMap, failureOf, keyedPaths, objectsOf, render } from '../support/rendering.ts'

const object = (name, data = '{}') =>
  `{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: '${name}' }, data: ${data} }`
const withOptions = (jsonnet, more = {}) => ({ directory: { jsonnet, ...more } })

test('a file gives an object, an array or nothing, in order with the other files', async () => {
  const manifests = await render({
    'app/a.jsonnet': object('a'),
    'app/b.yaml': configMap('b'),
    'app/c.jsonnet': `[${object('c')}, { kind: 'List', items: [${object('d')}] }]`,
    'app/e.jsonnet': `if false then ${object('e')}`,
    'app/f.libsonnet': object('f'),
  })
  expect(manifests.map(({ file, object: { metadata } }) => `${file} ${metadata.name}`)).toEqual([
    'app/a.jsonnet a',
    'app/b.yaml b',
    'app/c.jsonnet c',
    'app/c.jsonnet d',
  ])
})

test('variables and arguments are text or code', async () => {
  const data = `{ all: [std.extVar('text'), std.extVar('code'), name, count] }`
  const jsonnet = {
    extVars: [
      { name: 'text', value: '1', code: true },
      { name: 'text', value: '--é "1"\n' },
      { name: 'code', value: '1 + 1', code: true },
    ],
    tlas: [
      { name: 'name', value: '1' },
      { name: 'count', value: 'import "count.json5"', code: true },
    ],
  }
  const files = { 'app/a.jsonnet': `function(name, count) ${object('a', data)}`, 'app/count.json5': '3' }
  expect(await objectsOf(files, withOptions(jsonnet))).toMatchObject([
    { data: { all: ['--é "1"\n', 2, '1', 3] } },
  ])
})

const read = {
  'app/sub/main.jsonnet': String.raw`
    // import 'unused'
    # it's import 'unused'
    /* import 'unused' */
    local reimport = "import 'unused' \" import 'unused'", verbatim = @'\', lazy = import 'gone';
    local block = |||
      it's ||| import 'unused'

      import "unused"
    |||;
    ${object(
      'a',
      String.raw`{ all: [
      import /* why */ 'near',
      import "\u0065sc\/aped",
      importstr @'it''s',
      importbin 'bytes',
      import 'shared',
      import 'own',
      import '../../top',
      import 'link',
    ] }`,
    )}`,
  'app/sub/near': '"near"',
  'app/sub/esc/aped': 'import "../near"',
  "app/sub/it's": 'import "unused"',
  'app/sub/bytes': Buffer.from([0, 255]),
  'last/shared': '"last"',
  'app/own': '"own"',
  top: 'import "beside-top"',
  'beside-top': '"top"',
  'app/sub/link': { link: '../../first/linked' },
  'first/linked': 'import "near"',
}
const everything = {
  ...read,
  'app/sub/unused': '',
  'first/shared': '"first"',
  'first/near': '"far"',
  'app/shared': '"app"',
}
const libraries = withOptions({ libs: ['first', 'gone', '/last'] }, { recurse: true })

test('imports are found beside the file, then in the libraries from the last, then in the folder', async () => {
  expect(await objectsOf(everything, libraries)).toMatchObject([
    { data: { all: ['near', 'near', 'import "unused"', [0, 255], 'last', 'own', 'top', 'near'] } },
  ])
})

test('every file imported changes the key, and no other does', async () => {
  expect(await keyedPaths(everything, libraries)).toEqual(Object.keys(read))
})

test.each([
  ['importstr "/outside"', {}, 'app/a.jsonnet:1: the import "/outside" is an absolute path'],
  ['\nimportstr "../../request.json"', {}, 'app/a.jsonnet:2: the import "../../request.json" leads outside'],
  ['importbin "out"', {}, 'leads outside the repository, through the link app/out'],
  ['{}', { libs: ['..'] }, 'the Jsonnet library ".." leads outside'],
  [
    '{}',
    { tlas: [{ name: 'a', value: 'importstr "/outside"', code: true }] },
    'the variable "a" is an absolute',
  ],
  [
    'std.extVar("a")',
    { extVars: [{ name: 'a', value: 'importstr "request.json"', code: true }] },
    'the variable "a" fails',
  ],
])('S1, S2: %j with %j reads nothing outside', async (code, jsonnet, message) => {
  expect(
    await failureOf({ 'app/a.jsonnet': code, 'app/out': { link: '../../a' } }, withOptions(jsonnet)),
  ).toContain(message)
})

test.each([
  ['{\n  a: ,\n}', /^app\/b.jsonnet:2: unexpected/],
  ['\nimport "gone"', /^app\/b.jsonnet:2: couldn't open import "gone"/],
  ['import "lib"', /^app\/lib:3: it broke \(for app\/b.jsonnet\)$/],
  ['\nstd.parseInt("x")', /^app\/b.jsonnet:2: /],
  ['[{ kind: "A" }]', /^app\/b.jsonnet: in what it renders, the object has no apiVersion/],
  ['"text"', /expected a Kubernetes object/],
])('%j fails with its place', async (code, message) => {
  const files = { 'app/a.jsonnet': object('a'), 'app/b.jsonnet': code, 'app/lib': '\n\nerror "it broke"' }
  expect(await failureOf(files)).toMatch(message)
})

test.each([
  ['error "got " + std.extVar("a")', { value: 'hunter2' }, /:1: got \*\*\*$/],
  ['error [std.extVar("a")]', { value: 'a"hunter2\nb' }, /\*\*\*/],
  ['error std.extVar("a").key', { value: '{ key: "hunter2" }', code: true }, /:1: \*\*\*$/],
  ['std.extVar("a")', { value: 'hunter2', code: true }, /the code of the variable "a" fails at its line 1/],
  ['function(a) a', { value: '\nhunter2', code: true }, /the code of the variable "a" fails at its line 2/],
  ['{}', { value: 'hunter2\0' }, /holds a zero byte/],
])('%j does not show %j', async (code, variable, message) => {
  const jsonnet = { [code.startsWith('function') ? 'tlas' : 'extVars']: [{ name: 'a', ...variable }] }
  const failure = await failureOf({ 'app/a.jsonnet': code }, withOptions(jsonnet))
  expect(failure).toMatch(message)
  expect(failure).not.toContain('hunter2')
})
