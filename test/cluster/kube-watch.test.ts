import { describe, expect, onTestFinished, test } from 'vitest'
import { KubeClient } from '../../src/kube/client.ts'
import { Informer } from '../../src/kube/informer.ts'
import { CONFIG_MAPS } from '../../src/kube/resources.ts'
import { textAt } from '../../src/manifest/json.ts'
import { type ApiProxyOptions, startApiProxy } from '../support/api-proxy.ts'
import { cluster, createNamespace, kubectl } from '../support/cluster.ts'
import { eventually } from '../support/wait.ts'

function put(namespace: string, name: string, value: string, client = cluster()) {
  const metadata = { namespace, name, labels: { watched: 'yes' } }
  return client.apply(CONFIG_MAPS, { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { value } })
}

function watch(client: KubeClient, namespace: string) {
  const changes: string[] = []
  const troubles: unknown[] = []
  const informer = new Informer(client, CONFIG_MAPS, {
    namespace,
    labelSelector: 'watched=yes',
    keep: (map) => textAt(map, 'data', 'value'),
    onChange: (key, before, after) =>
      changes.push(`${key.split('/')[1]}: ${before ?? '-'} > ${after ?? '-'}`),
    onTrouble: (error) => troubles.push(error),
  })
  onTestFinished(() => informer.stop())
  return { informer, changes, troubles }
}

async function throughProxy(options: ApiProxyOptions) {
  const namespace = await createNamespace('watch')
  const proxy = await startApiProxy(options)
  const client = new KubeClient(proxy.config)
  onTestFinished(() => proxy.close())
  for (const name of ['changed', 'removed', 'same']) await put(namespace, name, '1')

  const watching = watch(client, namespace)
  await watching.informer.ready()
  expect(watching.changes.splice(0)).toEqual(['changed: - > 1', 'removed: - > 1', 'same: - > 1'])
  const changeThings = async () => {
    await put(namespace, 'added', '1')
    await put(namespace, 'changed', '2')
    await cluster().delete(CONFIG_MAPS, { namespace, name: 'removed' })
  }
  return { ...watching, namespace, proxy, client, changeThings }
}

const CHANGES = ['added: - > 1', 'changed: 1 > 2', 'removed: 1 > -']

describe.each([
  ['HTTP/2', {}],
  ['an HTTP/1.1 gateway with a path prefix', { http1Only: true, pathPrefix: '/clusters/one' }],
])('over %s', (_name, options) => {
  test.each(['cutWatches', 'cutConnections'] as const)(
    'after %s a watch resumes where it was',
    async (cut) => {
      const { proxy, changes, changeThings } = await throughProxy(options)
      const thaw = proxy.freezeWatches()
      await changeThings()
      proxy[cut]()
      thaw()
      await eventually(() => expect(changes).toEqual(CHANGES))
      expect(proxy.seen({ watch: false })).toHaveLength(1)
    },
  )

  test('after 410 a new list brings just what changed', async () => {
    const { proxy, changes, troubles, changeThings } = await throughProxy(options)
    proxy.freezeWatches()
    await changeThings()
    proxy.expireWatches()
    await eventually(() => expect(changes).toEqual(CHANGES))
    expect(proxy.seen({ watch: false })).toHaveLength(2)
    expect(troubles).toEqual([])
  })

  test('an outage is reported, keeps what was known, and heals', async () => {
    const { proxy, informer, changes, troubles, changeThings } = await throughProxy(options)
    const heal = proxy.fail({}, 503)
    proxy.cutWatches()
    await eventually(() => expect(informer.problem).toContain('cannot watch configmaps'))
    await expect(informer.ready()).rejects.toThrow('answered 503')
    await changeThings()
    expect(informer.values()).toEqual(['1', '1', '1'])

    heal()
    await eventually(() => expect(informer.isCurrent).toBe(true))
    expect(changes).toEqual(CHANGES)
    expect(troubles.at(-1)).toBeUndefined()
  })

  test('a write is seen at once when absorbed, and kubectl sees it by the same route', async () => {
    const { proxy, client, informer, namespace, changes } = await throughProxy(options)
    const thaw = proxy.freezeWatches()
    informer.absorb(await put(namespace, 'changed', '2', client))
    expect(informer.get({ namespace, name: 'changed' })).toBe('2')
    const args = ['get', 'configmap/changed', '-n', namespace, '-o=jsonpath={.data.value}']
    expect(await kubectl(args, { kubeconfig: proxy.kubeconfigPath })).toBe('2')

    thaw()
    await eventually(() => expect(changes).toHaveLength(1))
  })

  test('stopping closes the watch', async () => {
    const { proxy, informer } = await throughProxy(options)
    expect(proxy.openWatches()).toBe(1)
    informer.stop()
    await eventually(() => expect(proxy.openWatches()).toBe(0))
    await expect(informer.ready()).rejects.toThrow('no longer watched')
  })
})

test('more watches than one connection carries leave room for writes', async () => {
  const namespace = await createNamespace('watches')
  const watches = Array.from({ length: 220 }, () => watch(cluster(), namespace))
  await Promise.all(watches.map(({ informer }) => informer.ready()))
  await Promise.all(Array.from({ length: 40 }, (_, index) => put(namespace, `map-${index}`, '1')))
  await eventually(() => expect(new Set(watches.map(({ changes }) => changes.length))).toEqual(new Set([40])))
  expect(watches.flatMap(({ troubles }) => troubles)).toEqual([])
})
