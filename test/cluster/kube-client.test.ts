import { afterEach, beforeAll, beforeEach, describe, expect, test } from 'vitest'
import { KubeClient } from '../../src/kube/client.ts'
import { discover } from '../../src/kube/discovery.ts'
import { ApiError, UnreachableError } from '../../src/kube/errors.ts'
import { CONFIG_MAPS, PODS, resource } from '../../src/kube/resources.ts'
import { longInteger } from '../../src/manifest/json.ts'
import { type ApiProxy, startApiProxy } from '../support/api-proxy.ts'
import { cluster, createNamespace, kubectl, uniqueName } from '../support/cluster.ts'
import { eventually } from '../support/wait.ts'

let namespace: string
let proxy: ApiProxy
let client: KubeClient

beforeAll(async () => {
  namespace = await createNamespace('client')
})
beforeEach(async () => {
  proxy = await startApiProxy()
  client = new KubeClient(proxy.config)
})
afterEach(async () => {
  client.close()
  await proxy.close()
})

function configMap(data = {}, labels = {}) {
  return {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: uniqueName('map'), namespace, labels },
    data,
  }
}

async function stored({ kind, metadata }) {
  const args = [
    'get',
    kind,
    metadata.name,
    '-n',
    namespace,
    '-o=json',
    '--show-managed-fields',
    '--ignore-not-found',
  ]
  return JSON.parse((await kubectl(args)) || 'null')
}

describe('writes', () => {
  test('an apply takes over a field from another manager, and removes what it no longer sets', async () => {
    const map = configMap({ kept: '1', dropped: '1' })
    await client.apply(CONFIG_MAPS, map)
    await client.patch(
      CONFIG_MAPS,
      map.metadata,
      { data: { kept: 'edited', theirs: '1' } },
      { fieldManager: 'other' },
    )
    await client.apply(CONFIG_MAPS, { ...map, data: { kept: '2' } })

    const { data, metadata } = await stored(map)
    expect(data).toEqual({ kept: '2', theirs: '1' })
    expect(metadata.managedFields).toContainEqual(
      expect.objectContaining({ manager: 'lading', operation: 'Apply' }),
    )
  })

  test('a dry run gives the result and stores nothing', async () => {
    const map = configMap({ a: '1' })
    expect((await client.apply(CONFIG_MAPS, map, { dryRun: true })).data).toEqual({ a: '1' })
    expect(await stored(map)).toBeNull()

    await client.create(CONFIG_MAPS, map)
    await client.delete(CONFIG_MAPS, map.metadata, { dryRun: true })
    expect(await stored(map)).not.toBeNull()
  })

  test('an apply keeps characters that YAML treats specially', async () => {
    const map = configMap({ text: 'a\u007fb\u0085c \u2028 d\u009f\ufeff\uffff\u001b 😀 \\u0041' })
    await client.apply(CONFIG_MAPS, map)
    expect((await stored(map)).data).toEqual(map.data)
  })

  test('64-bit integers survive being applied, read and written back', async () => {
    const long = longInteger(9007199254740993n)
    const metadata = { name: 'long', namespace }
    const spec = {
      containers: [{ name: 'a', image: 'a' }],
      nodeSelector: { none: 'none' },
      terminationGracePeriodSeconds: long,
    }
    await client.apply(PODS, { apiVersion: 'v1', kind: 'Pod', metadata, spec })
    await eventually(async () => {
      const read = await client.get(PODS, metadata)
      expect(read?.spec).toMatchObject({ terminationGracePeriodSeconds: long })
      await client.update(PODS, read!)
    })
    const path = '-o=jsonpath={.spec.terminationGracePeriodSeconds}'
    expect(await kubectl(['get', 'pod/long', '-n', namespace, path])).toBe('9007199254740993')
  })

  test('a stale update and a delete of another incarnation are refused', async () => {
    const first = await client.create(CONFIG_MAPS, configMap())
    await client.update(CONFIG_MAPS, { ...first, data: { a: '1' } })
    await expect(client.update(CONFIG_MAPS, first)).rejects.toMatchObject({ status: 409, reason: 'Conflict' })
    await expect(client.delete(CONFIG_MAPS, first.metadata, { uid: 'other' })).rejects.toMatchObject({
      status: 409,
    })

    await client.delete(CONFIG_MAPS, first.metadata, { uid: first.metadata.uid })
    await client.delete(CONFIG_MAPS, first.metadata)
    expect(await client.get(CONFIG_MAPS, first.metadata)).toBeUndefined()
  })

  test('a refusal names the field', async () => {
    await expect(client.create(CONFIG_MAPS, configMap({ 'a b': '' }))).rejects.toMatchObject({
      reason: 'Invalid',
      causes: [{ field: 'data[a b]' }],
    })
  })
})

test('a long list comes in pages, whole or as metadata', async () => {
  const maps = Array.from({ length: 260 }, () => configMap({ a: '1' }, { paged: 'yes' }))
  await Promise.all(maps.map((map) => cluster().create(CONFIG_MAPS, map)))

  const selection = { namespace, labelSelector: 'paged=yes' }
  const listed = await client.list(CONFIG_MAPS, selection)
  expect(listed.map((map) => map.metadata.name)).toEqual(maps.map((map) => map.metadata.name).sort())
  expect(listed[0]).toMatchObject({ apiVersion: 'v1', kind: 'ConfigMap', data: { a: '1' } })
  expect(proxy.seen()).toHaveLength(2)

  const [brief] = await client.list(CONFIG_MAPS, { ...selection, metadataOnly: true })
  expect(Object.keys(brief!).sort()).toEqual(['apiVersion', 'kind', 'metadata'])
  expect(brief!.kind).toBe('ConfigMap')
})

describe('a 404 that is not about the object never reads as absent', () => {
  const target = { namespace: 'default', name: 'thing' }
  const about = (name: string) => ({ kind: 'Status', code: 404, reason: 'NotFound', details: { name } })

  test.each([
    ['a group that is not served', resource('nothing.example.com/v1', 'Thing', 'things', true)],
    ['a kind that is not served', resource('apps/v1', 'Thing', 'things', true)],
  ])('%s', async (_name, kind) => {
    await expect(client.get(kind, target)).rejects.toMatchObject({ status: 404 })
    await expect(client.delete(kind, target)).rejects.toMatchObject({ status: 404 })
  })

  test.each([
    ["a gateway's page", { body: '<html>Not Found</html>' }],
    ["a gateway's JSON", { body: { reason: 'NotFound', details: { name: 'thing' } } }],
    ['broken JSON', { body: '{', headers: { 'content-type': 'application/json' } }],
    ['a Status about something else', { body: about('other') }],
  ])('%s', async (_name, answer) => {
    proxy.fail({}, { status: 404, ...answer })
    await expect(client.get(CONFIG_MAPS, target)).rejects.toBeInstanceOf(ApiError)
    await expect(client.delete(CONFIG_MAPS, target)).rejects.toBeInstanceOf(ApiError)
  })
})

describe('trouble on the way', () => {
  test('a throttled write is repeated until it lands', async () => {
    proxy.fail({}, { status: 429, headers: { 'retry-after': '1' } }, 1)
    proxy.fail({}, 429, 2)
    await client.create(CONFIG_MAPS, configMap())
    expect(proxy.seen().map(({ status }) => status)).toEqual([429, 429, 429, 201])
  })

  test('an abort ends the wait that a 429 asked for', async () => {
    proxy.fail({}, { status: 429, headers: { 'retry-after': '60' } })
    const stop = new AbortController()
    const answer = client.requests.json({ path: '/version', signal: stop.signal })
    await eventually(() => expect(proxy.seen()[0]?.status).toBe(429))
    stop.abort(new Error('enough'))
    await expect(answer).rejects.toThrow('enough')
    expect(proxy.seen()).toHaveLength(1)
  })

  test('a dropped read is repeated, and a write whose answer was lost is not', async () => {
    const map = configMap()
    proxy.fail({ write: true }, 'lose-answer', 1)
    await expect(client.create(CONFIG_MAPS, map)).rejects.toBeInstanceOf(UnreachableError)
    expect(proxy.seen()).toHaveLength(1)

    proxy.fail({}, 'drop', 2)
    expect(await client.get(CONFIG_MAPS, map.metadata)).toBeDefined()
  })

  test('a request that is kept waiting holds up no other', async () => {
    const release = proxy.hold({ write: true })
    const map = configMap()
    const created = client.create(CONFIG_MAPS, map)
    expect(await client.get(CONFIG_MAPS, map.metadata)).toBeUndefined()
    release()
    expect((await created).metadata.uid).toBeDefined()
  })

  test('an answer that is not JSON is not quoted', async () => {
    proxy.fail({}, { status: 200, body: 'hunter2' })
    await expect(client.list(CONFIG_MAPS)).rejects.toThrow(/did not come from a Kubernetes API server$/)
  })

  test('a server that is gone is named', async () => {
    await proxy.close()
    await expect(client.list(CONFIG_MAPS)).rejects.toThrow(
      `cannot reach the cluster at ${proxy.config.server}`,
    )
  })

  test('closing the client while it connects sends nothing', async () => {
    const answer = client.requests.stream({ path: '/version' })
    await new Promise(setImmediate)
    client.close()
    await expect(answer).rejects.toBeInstanceOf(UnreachableError)
    expect(proxy.seen()).toEqual([])
  })
})

describe('discovery', () => {
  const withoutAggregation = () =>
    proxy.intercept({}, (request) => void (request.headers.accept = 'application/json'))
  // Other tests add and remove groups of their own meanwhile.
  const isBuiltIn = (apiVersion: string) => /^(?:v1$|\w+\/|[\w.]+\.k8s\.io\/)/.test(apiVersion)

  test.each(['aggregated', 'legacy'])('%s discovery finds what kubectl finds', async (form) => {
    if (form === 'legacy') withoutAggregation()
    const discovery = await discover(client.requests)
    expect(proxy.seen().length === 3).toBe(form === 'aggregated')

    for (const group of ['', 'apps', 'autoscaling', 'rbac.authorization.k8s.io']) {
      const ours = discovery
        .kinds()
        .filter(({ apiVersion }) => (group ? apiVersion.startsWith(`${group}/`) : apiVersion === 'v1'))
        .map(({ apiVersion, namespaced, kind }) => `${apiVersion} ${namespaced} ${kind}`)
      const table = await kubectl(['api-resources', `--api-group=${group}`, '--no-headers'])
      const theirs = table
        .trim()
        .split('\n')
        .map((row) => row.trim().split(/\s+/).slice(-3).join(' '))
      expect(ours.sort()).toEqual(theirs.sort())
    }
    const versions = (await kubectl(['api-versions'])).split('\n').filter(isBuiltIn)
    expect(discovery.capabilities.apiVersions).toEqual(
      expect.arrayContaining([...versions, 'apps/v1/Deployment']),
    )
    expect(discovery.locate({ apiVersion: 'apps/v1beta1', kind: 'Deployment' })?.apiVersion).toBe('apps/v1')
    expect(discovery.locate({ apiVersion: 'nothing.example.com/v1', kind: 'Thing' })).toBeUndefined()
  })

  test('the kinds of a group that does not answer are unknown, not missing', async () => {
    withoutAggregation()
    proxy.fail({ path: '/apis/batch/v1' }, 503)
    const discovery = await discover(client.requests)
    expect(discovery.problem).toContain('is unavailable')
    expect(() => discovery.locate({ apiVersion: 'batch/v1', kind: 'Job' })).toThrow(
      'the API batch/v1 is unavailable',
    )
    expect(discovery.locate(PODS)).toMatchObject(PODS)
  })
})
