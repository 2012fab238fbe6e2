import { describe, expect, test } from 'vitest'
import type { HelmOptions, Recipe } from '../../src/delivery/recipe.ts'
import type { Lookup } from '../../src/render/lookup.ts'
import {
  findIneffectiveOverrides,
  hasOverrides,
  type ProbeOptions,
} from '../../src/render/overrides/overrides.ts'
import { type Files, memoryTree } from '../support/memory-tree.ts'
import { objectsOf } from '../support/rendering.ts'

function recipeWith(helm: Partial<HelmOptions> = {}, images?: string[]): Recipe {
  return {
    path: 'app',
    directory: {},
    kustomize: { images },
    helm: { releaseName: 'demo', namespace: 'web', ...helm },
    origins: { parameters: 'app/overrides.yaml', images: 'the spec' },
  }
}

async function check(files: Files, recipe: Recipe, options: ProbeOptions = {}) {
  let renders = 0
  const inTurn = <T>(run: () => Promise<T>) => (renders++, run())
  const found = await findIneffectiveOverrides({ tree: memoryTree(files), recipe }, { inTurn, ...options })
  const pairs = found.ineffective.map(({ name, suggestion }) => [name, suggestion])
  const messages = found.ineffective.map(({ message }) => message)
  return { ...found, renders, messages, suggestions: Object.fromEntries(pairs) }
}

/** Each is `name=value`, or `name:=value` to force a string. */
function parameters(...assignments: string[]) {
  return assignments.map((assignment) => {
    const [, name = '', forced, value = ''] = /^(.*?)(:)?=(.*)$/.exec(assignment) ?? []
    return { name, value, forceString: Boolean(forced) }
  })
}

function set(files: Files, ...assignments: string[]) {
  return check(files, recipeWith({ parameters: parameters(...assignments) }))
}

function object(kind: string, spec: string, name = 'orders') {
  return `apiVersion: example.com/v1\nkind: ${kind}\nmetadata: {name: ${name}}\nspec:\n${spec.trim().replace(/^/gm, '  ')}\n`
}

/** A chart whose only object is a custom resource with this spec. */
function chart(values: string, spec: string, more: Files = {}): Files {
  return {
    'app/Chart.yaml': 'apiVersion: v2\nname: orders\nversion: 1.0.0\nappVersion: 1.4.0\n',
    'app/values.yaml': values,
    'app/templates/service.yaml': object('RunService', spec),
    ...more,
  }
}

test('only the options of the tool in use are overrides', () => {
  const recipe = recipeWith({ fileParameters: [{ name: 'a', path: 'a.txt' }] })
  expect([hasOverrides(recipe, 'helm'), hasOverrides(recipe, 'kustomize')]).toEqual([true, false])
  const images = recipeWith({ values: 'a: 1' }, ['a:1'])
  expect((['helm', 'kustomize', 'directory'] as const).map((tool) => hasOverrides(images, tool))).toEqual([
    false,
    true,
    false,
  ])
})

describe.concurrent('Helm image parameters', () => {
  test('a custom resource that takes its image from other keys', async () => {
    const files = chart(
      'service: {artifact: registry.example.com/shop/orders, build: a11ce00, region: west}',
      `region: {{ .Values.service.region }}
template:
  containers:
  - image: {{ .Values.service.artifact }}:{{ .Values.service.build }}`,
    )
    const found = await set(files, 'image.name:=registry.example.com/shop/orders', 'image.tag:=b48d028')
    expect(found.suggestions).toEqual({ 'image.name': 'service.artifact', 'image.tag': 'service.build' })
    expect(found.ineffective[1]).toEqual({
      name: 'image.tag',
      origin: 'app/overrides.yaml',
      suggestion: 'service.build',
      message:
        'The Helm parameter "image.tag" in app/overrides.yaml changes nothing in the output, whatever its value. ' +
        'Use "service.build", which sets the tag of the image registry.example.com/shop/orders.',
    })
    expect(found.unchecked).toEqual([])
    expect(found.renders).toBeLessThanOrEqual(14)
  })

  test('one key for the whole reference', async () => {
    const found = await set(chart('ref: shop/orders:1', 'image: {{ .Values.ref }}'), 'image.tag=2')
    expect(found.suggestions).toEqual({ 'image.tag': 'ref' })
    expect(found.messages[0]).toContain('the whole reference')
  })

  test('a registry, a digest that hides the tag, and a tag with no default that must be a version', async () => {
    const files = chart(
      'global: {imageRegistry: ""}\nserver: {image: {registry: docker.io, repository: shop/orders, digest: ""}}',
      `{{- $i := .Values.server.image }}{{ $tag := $i.tag | default .Chart.AppVersion }}
modern: {{ semverCompare ">=1.0.0-0" $tag }}
image: {{ .Values.global.imageRegistry | default $i.registry }}/{{ $i.repository }}{{ if $i.digest }}@{{ $i.digest }}{{ else }}:{{ $tag }}{{ end }}`,
    )
    const found = await set(files, 'image.name=shop/orders', 'image.tag=2.0.0', 'image.digest=sha256:00')
    expect(found.suggestions).toEqual({
      'image.name': 'server.image.repository',
      'image.tag': 'server.image.tag',
      'image.digest': 'server.image.digest',
    })
    expect(found.messages[0]).toContain('"server.image.registry" for its registry')
  })

  test('a chart whose notes refuse other images', async () => {
    const notes = '{{ if ne .Values.repo "shop/orders" }}{{ fail "unknown image" }}{{ end }}'
    const files = chart('repo: shop/orders', 'image: {{ .Values.repo }}:1', {
      'app/templates/NOTES.txt': notes,
    })
    expect((await set(files, 'image.name=shop/orders')).suggestions).toEqual({ 'image.name': 'repo' })
  })

  const several = (first: string) =>
    chart(
      `api: {repo: shop/${first}, rev: v1}\nworker: {repo: shop/jobs, rev: v1}\nmetrics: {enabled: false, image: {tag: v3}}`,
      `containers:
- image: {{ .Values.api.repo }}:{{ .Values.api.rev }}
- image: {{ .Values.worker.repo }}:{{ .Values.worker.rev }}
- image: shop/fixed:v1
{{- if .Values.metrics.enabled }}
- image: exporter:{{ .Values.metrics.image.tag }}
{{- end }}`,
    )

  test.each([
    ['the name beside it', ['image.name=docker.io/shop/jobs', 'image.tag=v2'], 'worker.rev'],
    ['its own words', ['worker.imageTag=v2'], 'worker.rev'],
    ["the chart's name", ['image.tag=v2'], 'api.rev'],
    ['nothing, if the image that is meant has no key', ['image.name=shop/fixed', 'image.tag=v2'], undefined],
    ['nothing, if the image that is meant is switched off', ['metrics.image.tag=v2'], undefined],
  ])('of several images it goes by %s', async (_, assignments, suggestion) => {
    const { ineffective } = await set(several('orders'), ...assignments)
    expect(ineffective).toHaveLength(assignments.length)
    expect(ineffective.at(-1)?.suggestion).toBe(suggestion)
  })

  test('with no clue it gives the candidates', async () => {
    const found = await set(several('front'), 'image.tag=v2')
    expect(found.suggestions).toEqual({ 'image.tag': undefined })
    expect(found.messages[0]).toContain('"api.rev" or "worker.rev"')
  })
})

describe.concurrent('Helm parameters that are no fault', () => {
  test('those that show in the output cost one render together, even at their defaults', async () => {
    const files = chart(
      '{a: x, n: 1}',
      'all: {{ list .Values.a .Values.n (b64enc .Values.b) .Values.c .Values.d | toJson }}',
    )
    const found = await set(files, 'a=x', 'n=1', 'b=secret', 'c={x,y}', 'd[0].e\\.f=1')
    expect(found).toMatchObject({ ineffective: [], unchecked: [], renders: 1 })
  })

  test.each([
    ['a switch that is off', 'x=false', '{{ if .Values.x }}a{{ end }}'],
    ['a number below a threshold', 'x=1', '{{ gt (int .Values.x) 500 }}'],
    ['a number above a threshold', 'x=9', '{{ gt (int .Values.x) 1 }}'],
    ['an enum at the value compared with', 'x=a', '{{ eq .Values.x "a" }}'],
    ['an enum at another value', 'x=b', '{{ eq .Values.x "a" }}'],
    ['text that stands for a switch', 'x:=false', '{{ eq (toString .Values.x) "true" }}'],
    ['a null that removes a default', 'limits=null', '{{ hasKey .Values "limits" }}'],
    ['a hashed value', 'x=a', '{{ sha256sum .Values.x }}'],
    ['a salted hash', 'x=a', '{{ htpasswd "user" .Values.x }}'],
    ['a required value', 'x=a', '{{ $_ := required "set x" .Values.x }}a'],
    ['a value that is only checked', 'x=a', '{{ if ne .Values.x "a" }}{{ fail "no" }}{{ end }}a'],
    ['a list that is only searched', 'x={a}', '{{ has "b" .Values.x }}'],
    [
      'a password in place of a generated one',
      'x=a',
      '{{ .Values.x | default (randAlphaNum 9) | sha256sum }}',
    ],
    ['a value beside a random part', 'x=a', '{{ print (randAlphaNum 9) .Values.x | b64enc }}'],
    [
      'a switch beside a random part',
      'x=true',
      '{{ print "key=" (randAlphaNum 9) " tls=" (not .Values.x) | b64enc }}',
    ],
  ])('%s', async (_, assignment, template) => {
    const found = await set(chart('limits: {cpu: 1}', `out: "${template}"`), assignment)
    expect(found).toMatchObject({ ineffective: [], unchecked: [] })
  })

  test('two switches that cancel out when both are flipped', async () => {
    const found = await set(
      chart('{a: true, b: true}', 'out: {{ and .Values.a (not .Values.b) | not }}'),
      'a=true',
      'b=true',
    )
    expect(found.suggestions).not.toHaveProperty('b')
  })

  test("a schema's enum is no fault, but its type hides nothing", async () => {
    const schema = JSON.stringify({ properties: { mode: { enum: ['a'] }, note: { type: 'string' } } })
    const found = await set(chart('', 'a: 1', { 'app/values.schema.json': schema }), 'mode=a', 'note=b')
    expect(found.suggestions).toEqual({ note: undefined })
  })

  test('subcharts, globals, conditions and tags, in a chart with no templates of its own', async () => {
    const subchart = (name: string) => ({
      [`app/charts/${name}/Chart.yaml`]: `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`,
      [`app/charts/${name}/values.yaml`]: 'size: 1\nstorage: 1Gi',
      [`app/charts/${name}/templates/a.yaml`]: object(
        'Store',
        'all: {{ list .Values.size .Values.storage .Values.global.zone | toJson }}',
        name,
      ),
    })
    const files = {
      'app/Chart.yaml': `apiVersion: v2\nname: shop\nversion: 1.0.0\ndependencies:
- {name: db, alias: main, version: 1.0.0, condition: main.enabled}
- {name: cache, version: 1.0.0, tags: [extras]}`,
      ...subchart('db'),
      ...subchart('cache'),
    }
    const found = await set(
      files,
      'main.enabled=true',
      'tags.extras=false',
      'main.size=3',
      'global.zone=a',
      'storage=2Gi',
    )
    expect(found.suggestions).toEqual({ storage: 'main.storage' })
  })

  test('a password that the chart now finds in the cluster', async () => {
    const files = chart('', 'out: {{ dig "data" "key" .Values.password (lookup "v1" "Secret" "web" "db") }}')
    let asked = 0
    const lookup: Lookup = {
      kindsIn: (apiVersion) =>
        apiVersion === 'v1' ? [{ apiVersion, kind: 'Secret', plural: 'secrets', namespaced: true }] : [],
      ask: async () => ({
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { name: 'db' },
        data: { key: `v${asked++}` },
      }),
    }
    const found = await check(files, recipeWith({ parameters: parameters('password=a', 'unread=b') }), {
      lookup,
    })
    expect(found.suggestions).toEqual({ unread: undefined })
    expect(asked).toBe(1)
  })
})

describe.concurrent('Helm parameters that do nothing', () => {
  test('generated values do not hide one', async () => {
    const files = chart(
      '',
      `{{- $config := printf "user=app password=%s" (randAlphaNum 20) }}
config: {{ b64enc $config }}
checksum: x{{ sha256sum $config }}
id: {{ uuidv4 }}
local: {{ now | date "2006-01-02T15:04:05" | quote }}
epoch: {{ now | unixEpoch | quote }}`,
      { 'app/templates/job.yaml': object('Migration', 'a: 1', 'job-{{ randAlpha 9 | lower }}') },
    )
    expect((await set(files, 'unread=a', 'off=false', 'count=3')).ineffective).toHaveLength(3)
  })

  test('near spellings and other levels are suggested only if they work, and values are never shown', async () => {
    const files = chart(
      '{replicaCount: 1, podAnnotations: {}, auth: {password: ""}, stale: 1, tls: {enabled: false, host: a}}',
      `all: {{ list .Values.replicaCount .Values.podAnnotations .Values.auth.password | toJson }}
host: {{ if .Values.tls.enabled }}{{ .Values.tls.host }}{{ end }}`,
    )
    const found = await set(
      files,
      'replicacount=1',
      'podAnotations.a\\.b/c=d',
      'password=hunter2',
      'stael=2',
      'tls.host=b',
    )
    expect(found.suggestions).toEqual({
      replicacount: 'replicaCount',
      'podAnotations.a\\.b/c': 'podAnnotations.a\\.b/c',
      password: 'auth.password',
      stael: undefined,
      'tls.host': undefined,
    })
    expect(found.messages[4]).toContain('another setting may be switching it off')
    expect(JSON.stringify(found)).not.toContain('hunter2')
  })

  test('a shadowed one says why', async () => {
    const files = chart('', 'all: {{ list .Values.a .Values.b .Values.c | toJson }}', { 'app/c.txt': 'text' })
    const fileParameters = [{ name: 'c', path: 'c.txt' }]
    const found = await check(
      files,
      recipeWith({ parameters: parameters('a=1', 'a=2', 'b:=1', 'b=2', 'c:=1'), fileParameters }),
    )
    expect(found.messages).toEqual([
      expect.stringMatching(/"a" .* a later one has the same name/),
      expect.stringMatching(/"b" .* a string parameter of the same name is stronger/),
      expect.stringMatching(/"c" .* a file parameter of the same name is stronger/),
    ])
  })

  test('what the limit leaves undecided is unchecked, not fine', async () => {
    const live = Array.from({ length: 70 }, (_, index) => `live.s${index}=true`)
    const found = await set(chart('', 'all: {{ toJson .Values.live }}'), 'first=true', ...live, 'last=true')
    expect(found.renders).toBeLessThanOrEqual(60)
    expect(found.suggestions).toEqual({ first: undefined })
    expect(found.unchecked).toContain('last')
  })

  test('a recipe that does not render, and an abort, reject', async () => {
    await expect(set(chart('', '{{ fail "broken" }}'), 'a=1')).rejects.toThrow('broken')
    const signal = AbortSignal.abort(new Error('stopped'))
    await expect(
      check(chart('', 'a: 1'), recipeWith({ parameters: parameters('a=1') }), { signal }),
    ).rejects.toThrow('stopped')
  })
})

test('dead keys of values have their file and line, and a dead subtree is one finding', async () => {
  const files = chart(
    '{size: 1, web: {port: 80}, resources: {cpu: 1}, build: v1, limits: {cpu: 1}}',
    'image: orders:{{ .Values.build }}\nall: {{ pick .Values "size" "web" "resources" "labels" "limits" | toJson }}',
    {
      'app/base.yaml': 'size: 2\nx-labels: &labels\n  team: shop\nlabels: *labels\nlimits: null\n',
      'app/prod.yaml':
        '# Production\nsize: 3\nresorces:\n  cpu: 2\n  memory: 1Gi\nimage:\n  tag: v2\n  pull: Always\nold:\n  hosts: [a]\n',
    },
  )
  const recipe = recipeWith({ valueFiles: ['base.yaml', 'prod.yaml'], values: { sise: 4 } })
  const found = await check(files, recipe, { valuesKeys: true })
  expect(found.ineffective).toMatchObject([
    { name: 'resorces', origin: 'app/prod.yaml', line: 3, suggestion: 'resources' },
    { name: 'image', line: 6, message: expect.stringContaining('Use "build" for "image.tag"') },
    { name: 'old.hosts', message: expect.stringContaining('app/prod.yaml:10') },
    { name: 'sise', origin: 'inline values', suggestion: 'size' },
  ])
  expect(await check(files, recipe)).toMatchObject({ ineffective: [], renders: 0 })
})

describe.concurrent('Kustomize images', () => {
  const images = ['nginx:1', 'placeholder', 'web', 'registry.example.com:5000/shop/jobs:1']
  const files = {
    'base/kustomization.yaml': 'resources: [all.yaml]\nimages: [{name: placeholder, newName: shop/orders}]',
    'base/all.yaml': [
      object('Pods', `containers: ${JSON.stringify(images.map((image) => ({ image })))}`),
      object('Database', 'engine: {image: "shop/db:1"}'),
    ].join('---\n'),
    'app/kustomization.yaml': 'resources: [../base]\nimages: [{name: web, newName: shop/web}]',
  }
  const override = (...overrides: string[]) => check(files, recipeWith({}, overrides))

  test('those that match cost one render, even at the present tag', async () => {
    const found = await override(
      'nginx:1',
      'web=*:2',
      'shop/orders=other/orders',
      'registry.example.com:5000/shop/jobs@sha256:00',
    )
    expect(found).toMatchObject({ ineffective: [], unchecked: [], renders: 1 })
  })

  test('one may match what another has renamed', async () => {
    expect((await override('nginx=proxy', 'proxy:2')).ineffective).toEqual([])
  })

  test.each([
    ['docker.io/library/nginx:2', 'nginx', 'exactly as they are written'],
    ['placeholder:2', 'shop/orders', 'base/kustomization.yaml has already renamed'],
    ['shop/web:2', 'web', 'write "web=shop/web"'],
    ['old=shop/orders:2', 'shop/orders', 'use "shop/orders"'],
    ['jobs:2', 'registry.example.com:5000/shop/jobs', 'in the spec changes no image'],
    ['ngnix:2', 'nginx', 'use "nginx"'],
    ['unknown:2', undefined, 'The output has images named'],
  ])('%s matches nothing', async (text, suggestion, words) => {
    const { ineffective } = await override(text)
    expect(ineffective).toMatchObject([
      { name: text.split(/[=:]/)[0], message: expect.stringContaining(words) },
    ])
    expect(ineffective[0]?.suggestion).toBe(suggestion)
  })

  test('the earlier of two with one name is never used', async () => {
    expect((await override('nginx:2', 'nginx:3')).messages).toEqual([expect.stringContaining('a later one')])
  })

  test('a field that Kustomize does not visit gets the configuration that cures it', async () => {
    const [message = ''] = (await override('shop/db:2')).messages
    const cured = {
      ...files,
      'app/kustomization.yaml': 'resources: [../base]\nconfigurations: [fields.yaml]',
      'app/fields.yaml': /"(images: .*)"/.exec(message)?.[1] ?? '',
    }
    const objects = await objectsOf(cured, { kustomize: { images: ['shop/db:2'] } })
    expect(objects.find(({ kind }) => kind === 'Database')?.spec).toEqual({ engine: { image: 'shop/db:2' } })
  })
})
