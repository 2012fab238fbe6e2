// The build of a Flux Kustomization, with the real `flux` as the judge wherever it can be.
import { describe, expect, test, vi } from 'vitest'
import { envsubst } from '../../src/dialects/flux/build/envsubst.ts'
import { parseManifests } from '../../src/manifest/manifests.ts'
import { mask, withSecrets } from '../../src/manifest/mask.ts'
import { idOf } from '../../src/manifest/object.ts'
import { toYaml } from '../../src/manifest/yaml.ts'
import { build, buildFailure, kustomization, prepareBuild, runAmong, secret } from '../support/building.ts'
import { fluxPath } from '../support/judges.ts'
import { memoryTree } from '../support/memory-tree.ts'
import { configMap, objectsOf } from '../support/rendering.ts'

const deployment = (image = 'nginx:1') =>
  `apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  template:\n    spec:\n      containers:\n        - {name: web, image: "${image}"}\n        - {name: side, image: "envoy:1"}\n`
const holding = (data: object, metadata = {}) =>
  toYaml({ apiVersion: 'example.com/v1', kind: 'Thing', metadata: { name: 'thing', ...metadata }, data })
const byId = (objects) => Object.fromEntries(objects.map((object) => [idOf(object), object]))

/** Undefined if `flux` refuses. */
async function builtByFlux(files, spec) {
  const args =
    'build kustomization apps -n team --dry-run --strict-substitute --path app --kustomization-file ks.yaml'
  const given = { ...files, 'ks.yaml': toYaml(kustomization(spec)) }
  const { exitCode, stdout } = await runAmong(given, await fluxPath(), args.split(' '))
  if (exitCode !== 0) return undefined
  return parseManifests(stdout.toString(), 'flux').map(({ object }) => {
    const { labels = {}, ...metadata } = object.metadata
    const own = Object.entries(labels).filter(([key]) => !key.startsWith('kustomize.toolkit.fluxcd.io/name'))
    return {
      ...object,
      metadata: own.length > 0 ? { ...metadata, labels: Object.fromEntries(own) } : metadata,
    }
  })
}

describe.concurrent('as `flux build` does', () => {
  const component = 'apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [extra.yaml]\n'
  test.each([
    [
      'generates a kustomization from every YAML file, and enters no folder that has its own',
      {
        'app/a.yaml': configMap('a'),
        'app/deep/er/b.yml': configMap('b'),
        'app/.hidden/c.yaml': configMap('c'),
        'app/empty.yaml': '# nothing\n',
        'app/d.json': JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'd' } }),
        'app/own/kustomization.yaml': 'namePrefix: own-\nresources: [e.yaml, ../../shared.yaml]',
        'app/own/e.yaml': configMap('e'),
        'app/own/unlisted.yaml': configMap('unlisted'),
        'shared.yaml': configMap('shared'),
      },
      {},
    ],
    [
      'edits the spec into the top kustomization',
      {
        'app/kustomization.yaml':
          'namespace: old\nnamePrefix: old-\nresources: [web.yaml]\npatches:\n- target: {kind: Deployment}\n  patch: \'[{"op": "add", "path": "/spec/replicas", "value": 2}]\'',
        'app/web.yaml': deployment(),
        'parts/one/kustomization.yaml': component,
        'parts/one/extra.yaml': configMap('extra'),
      },
      {
        targetNamespace: 'new',
        namePrefix: 'new-',
        nameSuffix: '-x',
        patches: [
          {
            target: { kind: 'Deployment', name: 'w.*' },
            patch: '- {op: replace, path: /spec/replicas, value: 3}',
          },
        ],
        images: [{ name: 'nginx', newName: 'mirror/nginx', newTag: '2' }],
        components: ['../parts/one', '../parts/absent'],
        ignoreMissingComponents: true,
      },
    ],
    [
      'forgives unknown fields and unquoted numbers in the top kustomization',
      {
        'app/kustomization.yaml':
          'resources: [web.yaml]\ncommonlabels: {tier: 1}\nprune: true\nimages: [{name: nginx, newTag: 1.25, note: x}]',
        'app/web.yaml': deployment(),
      },
      {},
    ],
    [
      'builds a kustomization that only generates',
      { 'app/kustomization.yaml': 'configMapGenerator: [{name: made, literals: [a=b]}]' },
      {},
    ],
    ['builds nothing from a folder with no YAML', { 'app/README.md': 'hello' }, { targetNamespace: 'web' }],
    ['builds nothing from an empty list', { 'app/kustomization.yaml': 'resources: []' }, {}],
    [
      'lets a value change type, unless it brings its own quotes',
      {
        'app/thing.yaml': holding({
          number: '${port}',
          flag: '${flag}',
          octal: '0${port}',
          negative: '-${port}',
          quoted: '${quote}${port}${quote}',
          nothing: '${empty}',
          list: '${list}',
          comment: '${hash}',
          argument: '--name=${apostrophe}',
          inQuotes: '${port}: x',
          tabbed: '\t${backslash}',
          block: 'a: ${port}\n  b: ${hash}\n$$ $HOME $${kept}\n',
          spaced: ' lead\n${port}\n\n',
          '${name}': ['${name}', { deep: [['${port}']] }, {}, [], null],
          untouched: ['yes', '012', '1e3', '', '2024-01-01', 1.5, 'a\nb', '~', '- x'],
          lines: '${lines}',
          long: `${'word '.repeat(30)}\${unset:=a default with spaces} ${'word '.repeat(9)}end`,
        }),
        'app/named.yaml': configMap('${domain/./-}-tls'),
        'app/off.yaml': holding(
          { a: '${port}' },
          { name: 'off', labels: { 'kustomize.toolkit.fluxcd.io/substitute': 'disabled' } },
        ),
      },
      {
        postBuild: {
          substitute: {
            port: '755',
            flag: 'yes',
            quote: '"',
            empty: '',
            list: '[a, 1]',
            hash: 'a #b',
            apostrophe: "o'neil",
            backslash: '\\x41',
            name: 'key',
            lines: 'one\ntwo\n',
            domain: 'example.com',
          },
        },
      },
    ],
    [
      'replaces nothing, defaults included, without a variable',
      { 'app/thing.yaml': holding({ a: '${a:=1} $$' }) },
      { postBuild: {} },
    ],
  ])('%s', async (_, files, spec) => {
    const [{ objects }, judged] = await Promise.all([build(files, spec), builtByFlux(files, spec)])
    expect(judged).toBeDefined()
    expect(byId(objects)).toEqual(byId(judged))
  })

  const substituting = (substitute) => ({ postBuild: { substitute } })
  test.each([
    [{ 'app/values.yaml': 'replicas: 2\n' }, {}, /^app\/values.yaml:1: the object has no apiVersion/],
    [{ 'app/a.yaml': configMap('a'), 'app/b.yaml': configMap('a') }, {}, /already registered id/],
    [{ 'app/a.yaml': `${configMap('a')}data: {k: a, k: b}\n` }, {}, /already defined/],
    [
      { 'app/a.yaml': configMap('a') },
      { components: ['../absent'] },
      /components "..\/absent" does not exist/,
    ],
    [{ 'app/a.yaml': configMap('a') }, { components: ['https://example.com/x'] }, /must be a relative path/],
    [{ 'app/kustomization.yaml': 'helmCharts: [{name: x}]' }, {}, /Use a HelmRelease/],
    [
      { 'app/a.yaml': holding({ a: ['${typo}'] }) },
      substituting({ a: '1' }),
      /Thing thing, data.a\[0\]: the variable "typo" is not set/,
    ],
    [
      { 'app/a.yaml': holding({ a: '${a b}' }) },
      substituting({ a: '1' }),
      /data.a: a "\${" starts no valid expression/,
    ],
    [
      { 'app/a.yaml': holding({ a: '${a}' }) },
      substituting({ a: 'b: c' }),
      /data.a: afterwards, invalid YAML.*Put quotes/,
    ],
    [{ 'app/a.yaml': configMap('a') }, substituting({ 'a-b': '1' }), /"a-b" cannot be a variable's name/],
  ])('refuses %j with %j', async (files, spec, message) => {
    const [said, judged] = await Promise.all([buildFailure(files, spec), builtByFlux(files, spec)])
    expect(said).toMatch(message)
    expect(judged).toBeUndefined()
  })

  const env = { v: 'a/b.c/Été.tar.gz', up: 'ÀBC ß', n: '2', empty: '' }
  const judge = async (input: string) => runAmong({}, await fluxPath(), ['envsubst'], { env, input })
  test('reads every form of expression like `flux envsubst`', async () => {
    const forms = String.raw`v #v #up up, up,, v^ v^^ up^^ v,^ v:2 v:2:3 v:@{n} v:@{n}:@{n} v:99 v:x v:1::2 v:1:99 v#*/ v##*/ v#* v##* v#[a-c] v#[^a] v#[ v#?? v#\a
      v%.* v%%.* v%[a-z] v%@{n} v/./- v//./- v/./ v/#a/X v/#a/ v/%gz/zip v/%x/y v//\//_ v/a/\\ v/a/$$ v/a/@{n} v/a/$& v//@{empty}/-
      none none=x none:=x none:-x none:+x none:?x v:+x empty:-x empty=x none:= none:=a@{n}b none:=@{also:=deep} none:=$$ none:=a:b/c 1 é`
    const lines = [
      ...forms.split(/\s+/).map((form) => `@{${form}}`),
      '$v $ $$ $$$ $@{v} $$@{v} \\@{n} a$',
      '@{none:={a}}',
    ]
    const text = `${lines.map((line) => line.replaceAll('@', '$')).join('\n')}\n`
    const { stdout, stderr } = await judge(text)
    expect(stderr).toBe('')
    expect(envsubst(text, { get: (name) => env[name] }).split('\n')).toEqual(stdout.toString().split('\n'))
  })

  test.each([
    '${}',
    '${v',
    '${v-x}',
    '${v:}',
    '${v#}',
    '${v/a}',
    '${v///./-}',
    '${v/a/b${n}}',
    '${#}',
    '${v[0]}',
    '${v:=x',
  ])('refuses %s like `flux envsubst`', async (text) => {
    expect(() => envsubst(text, { get: (name) => env[name] })).toThrow('starts no valid expression')
    expect((await judge(text)).exitCode).toBe(1)
  })
})

describe.concurrent('the spec', () => {
  const files = { 'app/web.yaml': deployment() }

  test('merges an image into the entry of its name, and changes tag and digest as a pair', async () => {
    const listed =
      'resources: [web.yaml]\nimages: [{name: nginx, newName: mirror, digest: "sha256:1"}, {name: envoy, newTag: "7"}]'
    const images = [
      { name: 'nginx', newTag: '2' },
      { name: 'envoy', newName: 'proxy' },
    ]
    const { objects } = await build({ ...files, 'app/kustomization.yaml': listed }, { images })
    expect(objects[0].spec.template.spec.containers.map(({ image }) => image)).toEqual([
      'mirror:2',
      'proxy:7',
    ])
  })

  test('adds common metadata at the top only, and build metadata', async () => {
    const commonMetadata = { labels: { team: '${a}' }, annotations: { note: 'x' } }
    const { objects } = await build(files, {
      commonMetadata,
      buildMetadata: ['originAnnotations'],
      postBuild: { substitute: { a: 'b' } },
    })
    expect(objects[0].metadata).toEqual({
      name: 'web',
      labels: { team: '${a}' },
      annotations: { note: 'x', 'config.kubernetes.io/origin': 'path: web.yaml\n' },
    })
    expect(objects[0].spec.template.metadata).toBeUndefined()
  })

  test('takes a path from the root of the artifact, and a missing one is an error', async () => {
    for (const path of ['/app', '../../app/', undefined])
      expect((await build(files, { path })).objects).toHaveLength(1)
    expect(await buildFailure(files, { path: './apps' })).toBe(
      'the path "apps" does not exist. The repository\'s root holds app/',
    )
    expect(await buildFailure(files, { path: 'app/web.yaml' })).toMatch(/is a file/)
    expect(await buildFailure({ 'app/kustomization.yaml': 'resources: [../../etc/passwd]' })).toMatch(
      /leads outside/,
    )
  })

  test('warns when the target namespace renames a Namespace', async () => {
    const withNamespace = {
      ...files,
      'app/ns.yaml': 'apiVersion: v1\nkind: Namespace\nmetadata: {name: web}\n',
    }
    const { objects, warnings } = await build(withNamespace, { targetNamespace: 'flux-system' })
    expect(objects.map(idOf)).toContain('/Namespace//flux-system')
    expect(warnings).toEqual([
      expect.stringMatching(/^app\/ns.yaml: .* renames the Namespace "web" to "flux-system"/),
    ])
    expect((await build(withNamespace, { targetNamespace: 'web' })).warnings).toEqual([])
  })

  test('fetches a remote base, unless they are turned off', async () => {
    const remote = { 'app/kustomization.yaml': 'resources: ["https://git.test/team/base.git//web?ref=v1"]' }
    const tree = memoryTree({ 'web/kustomization.yaml': 'resources: [a.yaml]', 'web/a.yaml': configMap('a') })
    const sources = { snapshot: vi.fn(async () => ({ revision: 'v1', tree })) }
    expect(await buildFailure(remote, {}, { sources, options: { noRemoteBases: true } })).toMatch(
      /--no-remote-bases/,
    )
    expect(sources.snapshot).not.toHaveBeenCalled()
    expect((await build(remote, {}, { sources })).objects.map(idOf)).toEqual(['/ConfigMap//a'])
  })

  test('is keyed by the files that it reads and by its variables', async () => {
    const keyOf = async (more, spec = {}) => (await prepareBuild({ ...files, ...more }, spec)).cacheKey
    const key = await keyOf({})
    expect(await keyOf({ 'other/a.yaml': configMap('a'), 'app/README.md': '' })).toBe(key)
    expect(await keyOf({ 'app/new/a.yaml': configMap('a') })).not.toBe(key)
    expect(await keyOf({}, { postBuild: { substitute: { a: '1' } } })).not.toBe(
      await keyOf({}, { postBuild: { substitute: { a: '2' } } }),
    )
  })
})

describe.concurrent('a folder of plain manifests', () => {
  // Kustomize does not say which file an object is from, so a file's name shows that it never ran.
  test('is read without Kustomize', async () => {
    const files = {
      'app/a.yaml': `---\n${configMap('a')}data: {a: "yes", b: null}\n---\n`,
      'app/web.yaml': deployment(),
    }
    for (const more of [
      {},
      { 'app/kustomization.yaml': 'kind: Kustomization\nresources: [a.yaml, web.yaml]' },
    ])
      expect((await build({ ...files, ...more })).manifests.map(({ file }) => file)).toEqual([
        'app/a.yaml',
        'app/web.yaml',
      ])
  })

  test.each([
    'data: {a: yes, b: off, n: y}',
    'data: {a: 2024-01-01, b: 0644, c: 1_000, d: 1.0, e: 1e3, f: 12:30, g: 9007199254740993, h: ~}',
    'data:\n  a:\n  80: x',
    'data: {a: &x {k: v}, b: {<<: *x}}',
    'data: {a: !!binary aGk=}',
    'data:\n  a: >-\n    one\n     two\n    three\n',
    '  annotations: {a: 1, b: true}',
    '  annotations: {}\n  labels: {}',
    '  annotations: {config.kubernetes.io/local-config: "true"}',
    '  namespace: ""\n  creationTimestamp: null',
    'data:\n  a: |\n    no line break at the end',
    'data:\n  a: |\n    before the next\n\n---\n# nothing',
  ])('gives what Kustomize gives for %j', async (rest) => {
    const files = { 'app/a.yaml': configMap('a') + rest, 'app/kustomization.yaml': 'resources: [a.yaml]' }
    const [built, judged] = await Promise.allSettled([
      build(files).then(({ objects }) => objects),
      objectsOf(files),
    ])
    expect(built).toEqual(judged)
  })
})

describe.concurrent('variables', () => {
  const files = { 'app/thing.yaml': holding({ a: '${a}', b: 'x-${b}', c: '${c:=none}' }) }
  const from = (...substituteFrom) => ({ postBuild: { substituteFrom } })
  const settings = {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'vars', namespace: 'team' },
    data: { a: 'map', b: 'map' },
  }
  const SECRET = { kind: 'Secret', name: 'vars' }

  test('come from each source in order, and from the spec above all', async () => {
    const substituteFrom = [
      { kind: 'ConfigMap', name: 'vars' },
      { kind: 'Secret', name: 'absent', optional: true },
      SECRET,
    ]
    const objects = [settings, secret('vars', { b: 'hunter2\n', c: 'lost' })]
    const { manifests } = await build(
      files,
      { postBuild: { substituteFrom, substitute: { c: 'spec' } } },
      { objects },
    )
    expect(manifests[0].object.data).toEqual({ a: 'map', b: 'x-hunter2', c: 'spec' })
    expect(manifests[0].secrets).toEqual(['hunter2'])
  })

  test('must exist, in the same namespace', async () => {
    const objects = [secret('vars', { a: '1' }, { namespace: 'other' })]
    expect(await buildFailure(files, from(SECRET), { objects })).toMatch(/Secret team\/vars does not exist/)
  })

  test('are empty when unset if strictness is off, and defaults apply always if asked', async () => {
    const options = { featureGates: { StrictPostBuildSubstitutions: false } }
    const { objects } = await build(files, { postBuild: { substituteStrategy: 'Always' } }, { options })
    expect(objects[0].data).toEqual({ a: null, b: 'x-', c: 'none' })
  })

  test('stay as written, with a warning, where their source is not at hand', async () => {
    const { objects, warnings } = await build(files, from(SECRET), { isPartial: true })
    expect(objects[0].data).toEqual({ a: '${a}', b: 'x-${b}', c: 'none' })
    expect(warnings).toEqual([expect.stringContaining('Secret team/vars is not at hand')])
  })

  test('may not be left in a name where they hold a slash', async () => {
    expect(await buildFailure({ 'app/a.yaml': configMap('${a/../b}') })).toMatch(/has a variable in its name/)
  })

  test('cannot grow without limit', async () => {
    const bomb = `${'${a//x/'.repeat(8)}\${a}${'}'.repeat(8)}`
    const spec = { postBuild: { substitute: { a: 'x'.repeat(100) } } }
    expect(await buildFailure({ 'app/a.yaml': holding({ bomb }) }, spec)).toMatch(/which is the limit/)
  })

  test.each([
    '*hunter2',
    '!hunter2 [',
    'hunter2: x: y',
    '"hunter2',
    '{hunter2',
    '{{hunter2}}',
    '"\\hunter2"',
    '%hunter2',
    '|hunter2',
  ])('from a Secret are not in the error when %s breaks the YAML', async (a) => {
    const message = await buildFailure(files, from(SECRET), { objects: [secret('vars', { a, b: '' })] })
    expect(message).toMatch(/cannot substitute variables in Thing thing/)
    expect(message).not.toMatch(/unter2/)
  })

  test('from a Secret are masked in whatever form they take', async () => {
    const shapes = holding({
      quoted: '${a}',
      upper: 'x-${b^^}',
      cut: '${b:0:6}',
      list: '${c}',
      port: '${d}',
      open: 'plain',
    })
    const objects = [secret('vars', { a: "'it''s hunter2'", b: 'swordfish', c: '[alpha, omega]', d: '5432' })]
    const [{ object, secrets }] = (await build({ 'app/a.yaml': shapes }, from(SECRET), { objects })).manifests
    expect(object.data).toMatchObject({ quoted: "it's hunter2", port: 5432 })
    const hidden = '(hidden)'
    expect(mask(withSecrets(object, secrets)).data).toEqual({
      quoted: hidden,
      upper: `x-${hidden}`,
      cut: hidden,
      list: [hidden, hidden],
      port: hidden,
      open: 'plain',
    })
  })
})
