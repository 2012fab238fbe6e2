import { expect, test } from 'vitest'
import { toYaml } from '../../src/manifest/yaml.ts'
import { tool } from '../../src/system/tools.ts'
import { byHand } from '../support/checkout.ts'
import { failureFetching, fetchFrom, objectsFetching, prepareFetching } from '../support/fetching.ts'
import { configMap } from '../support/rendering.ts'

const REPO = 'https://me:hunter2@charts.test'
const ENABLED = { enableHelm: true }
const chart = (data = 'values: {{ toJson .Values | quote }}', more = {}) => ({
  'Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.0.0\n',
  'values.yaml': 'a: chart\nb: chart\n',
  'templates/a.yaml': `${configMap('{{ .Release.Name }}')}data:\n  namespace: {{ .Release.Namespace }}\n  ${data}\n`,
  ...more,
})
const under = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [`${folder}/${path}`, text]))
const app = (kustomization) => ({ 'app/kustomization.yaml': toYaml(kustomization) })
const using = (fields = {}) => app({ helmCharts: [{ name: 'web', repo: REPO, ...fields }] })
const serving = (files) => fetchFrom({ [`${REPO}/web`]: files })

test('every form gives what Kustomize gives once it has pulled the charts', async () => {
  const web = chart(undefined, { 'crds/a.yaml': configMap('crd') })
  const files = {
    ...app({
      namespace: 'shop',
      resources: ['old'],
      helmGlobals: { chartHome: 'vendor' },
      helmCharts: [
        {
          name: 'web',
          repo: REPO,
          version: '1.0.0',
          releaseName: 'http',
          valuesInline: { a: 'a/b' },
          includeCRDs: true,
        },
        {
          Name: 'web',
          repo: 'oci://registry.test/charts/',
          version: '1.x',
          nameTemplate: '{{ "oci" }}',
          namespace: 'own',
        },
        {
          name: 'local',
          valuesFile: 'a.yaml',
          additionalValuesFiles: ['b.yaml'],
          valuesInline: { a: 'inline', c: 'inline' },
          valuesMerge: 'merge',
        },
        { name: 'kept', repo: REPO, version: '2.0.0', releaseName: 'kept' },
      ],
      generators: ['generator.yaml'],
    }),
    'app/a.yaml': 'a: file\n',
    'app/b.yaml': 'b: additional\n',
    'app/generator.yaml': toYaml({
      apiVersion: 'builtin',
      kind: 'HelmChartInflationGenerator',
      metadata: { name: 'it' },
      name: 'web',
      repo: REPO,
      releaseName: 'plugin',
      valuesFile: 'b.yaml',
    }),
    'app/old/kustomization.yaml': toYaml({
      helmChartInflationGenerator: [
        {
          chartName: 'web',
          chartRepoUrl: REPO,
          chartVersion: '1.0.0',
          releaseName: 'old',
          valuesLocal: { a: 'old' },
          extraArgs: ['--debug'],
        },
      ],
    }),
    ...under('app/vendor/local', chart()),
    ...under('app/vendor/kept-2.0.0/kept', chart()),
  }
  const pulled = ['vendor/web-1.0.0/web', 'vendor/web-1.x/web', 'charts/web', 'old/charts/web-1.0.0/web']
  const checkout = Object.assign({}, files, ...pulled.map((folder) => under(`app/${folder}`, web)))
  const expected = await byHand(checkout, 'kustomize', [
    'build',
    '--enable-helm',
    `--helm-command=${(await tool('helm')).path}`,
  ])

  const asked = []
  const fetch = fetchFrom({ [`${REPO}/web`]: web, 'oci://registry.test/charts/web': web }, asked)
  expect(await objectsFetching(files, fetch, ENABLED)).toEqual(expected)
  expect(expected).toHaveLength(7)
  expect(asked.map(({ revision }) => revision)).toEqual(['1.0.0', '1.x', '*'])
})

test('a remote base may hold a chart, with values by URL', async () => {
  const fetch = fetchFrom({
    'https://git.test/a/b': {
      'kustomization.yaml': using({ valuesFile: 'https://files.test/v' })['app/kustomization.yaml'],
    },
    'https://files.test/v': 'a: fetched',
    [`${REPO}/web`]: chart('a: {{ .Values.a }}'),
  })
  expect(await objectsFetching(app({ resources: ['https://git.test/a/b'] }), fetch, ENABLED)).toMatchObject([
    { data: { a: 'fetched' } },
  ])
})

test('charts see the cluster, unless the options replace it, and the cache key follows', async () => {
  const fetch = serving(
    chart('sees: {{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has "a.test/v1" }}'),
  )
  const cluster = { kubeVersion: '1.31.2', apiVersions: ['a.test/v1', 'b.test/v1'] }
  const other = { kubeVersion: '1.32.0', apiVersions: [] }
  const replacing = { ...ENABLED, kubeVersion: '1.30.1', apiVersions: ['b.test/v1'] }
  expect(await objectsFetching(using(), fetch, ENABLED, cluster)).toMatchObject([
    { data: { sees: 'v1.31.2 true' } },
  ])
  expect(await objectsFetching(using(), fetch, replacing, cluster)).toMatchObject([
    { data: { sees: 'v1.30.1 false' } },
  ])

  const key = async (files, options, capabilities) =>
    (await prepareFetching(files, fetch, options, capabilities)).cacheKey
  expect(await key(using(), ENABLED, cluster)).not.toBe(await key(using(), ENABLED, other))
  expect(await key(using(), replacing, cluster)).toBe(await key(using(), replacing, other))
  expect(await key(app({}), ENABLED, cluster)).toBe(await key(app({}), ENABLED, other))
})

test('a chart may vary, and can be shown another time', async () => {
  const timed = await prepareFetching(
    using(),
    serving(chart('year: {{ now | date "2006" | quote }}')),
    ENABLED,
  )
  const plain = await prepareFetching(using(), serving(chart()), ENABLED)
  expect([plain.mayVary, await plain.readsClock(), await timed.readsClock()]).toEqual([true, false, true])
  expect(timed.inputKey).not.toBe(plain.inputKey)
  expect(await timed.run({ skewClock: true })).not.toEqual(await timed.run())
  expect((await prepareFetching(app({}), serving({}), ENABLED)).mayVary).toBeUndefined()
})

test.each([
  [{ releaseName: '--dry-run=server' }, 'releaseName cannot start with a dash'],
  [{ releaſeName: '--enable-dns' }, 'releaseName cannot start with a dash'],
  [{ apiVersions: ['--enable-dns'] }, 'apiVersions cannot start with a dash'],
  [{ name: '../web' }, 'be a plain name'],
  [{ name: 'a,b' }, 'be a plain name'],
  [{ version: '1/../..' }, 'cannot hold a slash'],
  [{ version: 1.1 }, 'version must be text'],
  [{ nameTemplate: '{{ env "HOME" }}' }, 'may not use env'],
  [{ valuesFile: '/values.yaml' }, 'is an absolute path'],
  [{ additionalValuesFiles: ['../../a.yaml'] }, 'leads outside the repository'],
  [{ additionalValuesFiles: ['a,/b.yaml'] }, 'cannot hold a comma'],
  [{ repo: 'file:///charts' }, 'does not start with https://'],
  [{ repo: null }, 'has no repo, and there is no folder "charts/web"'],
  [{ name: 'gone' }, 'app/kustomization.yaml: the chart "gone": not found'],
])('S2: a chart with %j is refused', async (fields, message) => {
  expect(await failureFetching(using(fields), serving(chart()), ENABLED)).toContain(message)
})

test('S2, S18: no folder or schema reaches outside', async () => {
  const failure = (files, served = chart()) => failureFetching(files, serving(served), ENABLED)
  const schema = { 'values.schema.json': '{"$ref": "other.json"}' }
  expect(
    await failure(app({ helmCharts: [{ name: 'web' }], helmGlobals: { chartHome: '../..' } })),
  ).toContain('leads outside the repository')
  expect(await failure(using(), chart('', schema))).toContain('is outside the schema')
  expect(await failure({ ...using(), ...under('app/charts/web', chart('', schema)) })).toContain(
    'is outside the schema',
  )
  expect(await failure({ ...using(), ...under('app/.lading-chart-1', schema) })).toContain(
    'Rename what is there',
  )
})

test("Helm's errors name the chart and the template, and no value or command", async () => {
  const helmCharts = [{ name: 'web', repo: REPO, debug: true, valuesInline: { a: 'hunter2' } }]
  const failing = chart('a: {{ required "set c" .Values.c }}')
  const apiVersions = Array.from({ length: 3000 }, (_, n) => `group-${n}.example.test/v1/Kind`)
  const failure = (files, served) =>
    failureFetching(files, serving(served), ENABLED, { kubeVersion: '1.31.0', apiVersions })

  expect(await failure(app({ helmCharts }), failing)).toMatch(
    /^app\/kustomization.yaml: the chart "web": execution error at \(templates\/a.yaml:7:\d+\): set c$/,
  )
  const inComponent = {
    ...app({ components: ['../c'] }),
    'c/kustomization.yaml': toYaml({ kind: 'Component', helmCharts }),
    ...under('c/charts/web', failing),
  }
  expect(await failure(inComponent, {})).toMatch(
    /^c\/kustomization.yaml: the chart "web": .*\(c\/charts\/web\/templates\/a.yaml:7:\d+\): set c$/,
  )
  const strict = chart('', { 'values.schema.json': '{"properties": {"a": {"pattern": "^x"}}}' })
  expect(await failure(app({ helmCharts }), strict)).toMatch(/^(?!.*hunter2).*does not match pattern '\^x'$/s)
  const needy = chart('', {
    'Chart.yaml': `${chart()['Chart.yaml']}dependencies: [{name: db, version: 1.0.0}]`,
  })
  expect(await failure(app({ helmCharts }), needy)).toContain('its charts/ lacks db')
})
