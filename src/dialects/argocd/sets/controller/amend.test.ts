import { expect, test } from 'vitest'
import { mergePatch } from '../../../../manifest/json.ts'
import { askingRefresh } from '../../refresh.ts'
import { amend } from './amend.ts'

const app = (patch = {}): any =>
  mergePatch(
    {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'Application',
      metadata: { name: 'web', namespace: 'argocd' },
      spec: { project: 'default', source: { repoURL: 'https://git.example.test/r', path: 'web' } },
    },
    patch,
  )
const source = (fields) => ({ spec: { source: fields } })
const policy = (syncPolicy) => ({ spec: { syncPolicy } })
const amended = async (live, wanted, rules = {}): Promise<any> =>
  amend(app(live), app(wanted), { preserved: { annotations: [], labels: [] }, isRolling: false, ...rules })

test.each([
  [
    source({ directory: { recurse: true, jsonnet: {} } }),
    source({ directory: { recurse: true, exclude: '' } }),
  ],
  [{}, source({ helm: { valueFiles: [] }, kustomize: {}, targetRevision: '' })],
  [policy({ automated: {} }), policy({ automated: { prune: false }, syncOptions: [] })],
  [{}, { metadata: { labels: {} }, spec: { project: '', syncPolicy: {} } }],
  [{ metadata: { finalizers: ['a/b', 'c/d'] } }, { metadata: { finalizers: ['c/d', 'a/b'] } }],
  [{ metadata: { finalizers: ['post-delete-finalizer.argocd.argoproj.io/cleanup'] } }, {}],
  [{}, { metadata: { finalizers: ['pre-delete-finalizer.argocd.argoproj.io'] } }],
  [{ metadata: { annotations: { 'argocd.argoproj.io/refresh': 'hard', 'lading.dev/regenerate': '1' } } }, {}],
  [{ metadata: { annotations: askingRefresh(undefined) } }, {}],
  [{}, { metadata: { annotations: { 'argocd.argoproj.io/refresh': 'hard' } } }],
])('%j is what %j comes to', async (live, wanted) => {
  expect(await amended(live, wanted)).toBeUndefined()
})

test.each([
  policy({ automated: {} }),
  policy({ retry: { limit: 0 } }),
  source({ plugin: {} }),
  source({ helm: { valuesObject: { enabled: false, replicas: 0 } } }),
  { spec: { revisionHistoryLimit: 0 } },
  { metadata: { labels: { empty: '' } } },
])('%j looks empty and is not', async (wanted) => {
  expect((await amended({}, wanted)).application).toMatchObject(wanted)
  expect(await amended(wanted, {})).toBeDefined()
})

test('an ignored entry of a list stays while the rest of the list changes', async () => {
  const parameters = (values) =>
    source({ helm: { parameters: Object.entries(values).map(([name, value]) => ({ name, value })) } })
  const jqPathExpressions = ['.spec.source.helm.parameters[] | select(.name == "tag")']
  const rules = { ignoreApplicationDifferences: [{ jqPathExpressions }] }
  const live = parameters({ tag: '2', size: 's' })
  expect(await amended(live, parameters({ size: 's', tag: '1' }), rules)).toBeUndefined()
  expect((await amended(live, parameters({ size: 'l', tag: '1' }), rules)).application.spec).toEqual(
    app(parameters({ size: 'l', tag: '2' })).spec,
  )
})

test('a rule with a name is for that Application alone', async () => {
  const under = (name) =>
    amended({}, policy({ automated: {} }), {
      ignoreApplicationDifferences: [{ name, jsonPointers: ['/spec/syncPolicy'] }],
    })
  expect([await under('web'), await under('db')]).toEqual([
    undefined,
    expect.objectContaining({ changesSpec: true }),
  ])
})

test("the controller's preserved fields and the set's both keep their live values", async () => {
  const live = { metadata: { labels: { a: 'live', b: 'live', c: 'live' } } }
  const rules = { preserved: { annotations: [], labels: ['a'] }, preservedFields: { labels: ['b', 'd'] } }
  const { application, changesSpec } = await amended(
    live,
    { metadata: { labels: { a: 'set', d: 'set' } } },
    rules,
  )
  expect([application.metadata.labels, changesSpec]).toEqual([{ a: 'live', b: 'live', d: 'set' }, false])
})

test('under a rollout, automatic sync is off in either of the ways in which Argo CD turns it off', async () => {
  const wanted = policy({ automated: { prune: true } })
  for (const live of [{}, policy({ automated: { prune: true, enabled: false } })])
    expect(await amended(live, wanted, { isRolling: true })).toBeUndefined()
  expect((await amended(wanted, wanted, { isRolling: true })).application.spec.syncPolicy).toEqual({})
})
