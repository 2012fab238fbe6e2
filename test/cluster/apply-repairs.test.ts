// One test for each way in which a server-side apply alone would not end where `kubectl apply` does.
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { LAST_APPLIED } from '../../src/manifest/mask.ts'
import { Applier, kubectlApply } from '../support/applier.ts'
import { uniqueName } from '../support/cluster.ts'
import { sharedCluster } from '../support/live.ts'
import { configMap, deployment, secret, service } from '../support/objects.ts'
import { customKinds } from '../support/random-edits.ts'
import { eventually } from '../support/wait.ts'

const group = `${uniqueName('repairs')}.lading.test`
let lading: Applier

beforeAll(async () => {
  lading = await Applier.start()
  for (const definition of customKinds(group)) {
    await sharedCluster().create(definition)
    await eventually(() => sharedCluster().list(`${group}/${definition.spec.names.kind}`, lading.namespace))
  }
})
afterAll(() => lading.close())

function workload(name, container = {}, pod = {}, spec = {}) {
  const base = deployment(name, { replicas: 0, container })
  const template = { ...base.spec.template, spec: { ...base.spec.template.spec, ...pod } }
  return { ...base, spec: { ...base.spec, paused: true, template, ...spec } }
}
const custom = (kind, name, spec) => ({ apiVersion: `${group}/v1`, kind, metadata: { name }, spec })
const podOf = (live) => live.spec.template.spec
const mainOf = (live) => podOf(live).containers[0]
const inMain = (path, value, op = 'add') => [{ op, path: `/spec/template/spec/containers/0/${path}`, value }]
const variables = (...pairs) => pairs.map(([name, value]) => ({ name, value }))
const stateOf = async (object) => (await lading.compare(object))[0].state

describe('requests', () => {
  const cost = async (act) => {
    lading.requests = []
    await act()
    return lading.requests
  }

  test('a create is one, an unchanged object none, and a change one dry run and one write', async () => {
    const at = (replicas, args) => workload('cost', { args }, {}, { replicas })
    expect(await cost(() => lading.sync(at(0, ['a'])))).toEqual(['PATCH'])
    await eventually(async () => expect((await lading.live(at(0))).status.conditions).toHaveLength(2))
    expect(await cost(() => lading.sync(at(0, ['a'])))).toEqual([])
    expect(await cost(() => lading.sync(at(2)))).toEqual(['PATCH dry', 'PATCH'])
  })

  test('judging writes nothing, even where a repair is needed', async () => {
    await lading.deliver(service('judged'))
    const { metadata } = await lading.edit(service('judged'), { spec: { ports: [{ port: 8080 }] } })
    expect(await stateOf(service('judged'))).toBe('differs')
    expect((await lading.live(service('judged'))).metadata).toEqual(metadata)
  })
})

describe('a key changed by hand', () => {
  test("a Service's port is put back, and the edit is named", async () => {
    await lading.deliver(service('port'))
    await lading.edit(service('port'), [{ op: 'replace', path: '/spec/ports/0/port', value: 8080 }])
    expect(await lading.compare(service('port'))).toMatchObject([
      { state: 'differs', changedBy: [{ manager: 'kubectl-edit', paths: ['spec.ports[0]'] }] },
    ])
    expect((await lading.deliver(service('port'))).spec.ports).toMatchObject([{ port: 80 }])
  })

  test('a port that was added beside it stays, and so does its node port', async () => {
    const web = service('ports', { type: 'NodePort', ports: [{ name: 'http', port: 80 }] })
    const [{ nodePort }] = (await lading.deliver(web)).spec.ports
    await lading.edit(web, [
      { op: 'replace', path: '/spec/ports/0/port', value: 8080 },
      { op: 'add', path: '/spec/ports/-', value: { name: 'debug', port: 9000 } },
    ])
    expect((await lading.deliver(web)).spec.ports).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ port: 80, nodePort }),
        expect.objectContaining({ port: 9000 }),
      ]),
    )
    expect((await lading.live(web)).spec.ports).toHaveLength(2)
  })
})

describe('a field that has left the source', () => {
  const full = (name) => workload(name, { workingDir: '/old', livenessProbe: { tcpSocket: { port: 80 } } })

  test.each([
    ['argo-client-side', ['--field-manager=argocd-controller']],
    ['argo-server-side', ['--field-manager=argocd-controller', '--server-side']],
    ['kubectl', []],
  ])('goes though it was applied by %s, while defaults and additions stay', async (name, flags) => {
    await kubectlApply(lading.marked([full(name)]), lading.namespace, ...flags)
    await lading.edit(full(name), inMain('tty', true))
    expect(await stateOf(full(name))).toBe('same')
    lading.forget()
    expect(await stateOf(workload(name))).toBe('differs')
    const main = mainOf(await lading.deliver(workload(name)))
    expect(main).toMatchObject({ tty: true, imagePullPolicy: 'IfNotPresent' })
    expect([main.workingDir, main.livenessProbe]).toEqual([undefined, undefined])
  })

  test('goes though before-first-apply holds it', async () => {
    await sharedCluster().create(full('ancient'), lading.namespace)
    await lading.edit(full('ancient'), { metadata: { managedFields: [{}] } })
    const { metadata } = await lading.deliver(full('ancient'))
    expect(metadata.managedFields.map(({ manager }) => manager)).toContain('before-first-apply')
    expect(mainOf(await lading.deliver(workload('ancient')))).not.toHaveProperty('livenessProbe')
  })

  test('goes though it was edited by hand first', async () => {
    await lading.deliver(secret('edited', { a: '1', b: '2' }))
    await lading.edit(secret('edited', {}), { stringData: { b: 'edited', mine: 'x' } })
    expect(Object.keys((await lading.deliver(secret('edited', { a: '1' }))).data)).toEqual(['a', 'mine'])
  })

  test('stays if another controller applies it too', async () => {
    await lading.deliver(configMap('shared', { a: '1', b: '2' }))
    const theirs = configMap('shared', { b: '2' })
    await kubectlApply([theirs], lading.namespace, '--server-side', '--field-manager=operator')
    expect((await lading.deliver(configMap('shared', { a: '1' }))).data).toEqual({ a: '1', b: '2' })
  })

  test('stays with ClientSideApplyMigration=false if only kubectl applied it', async () => {
    await kubectlApply([configMap('partial', { a: '1', b: '2' })], lading.namespace)
    const annotations = { 'argocd.argoproj.io/sync-options': 'ClientSideApplyMigration=false' }
    expect((await lading.deliver(configMap('partial', { a: '3' }, { annotations }))).data).toEqual({
      a: '3',
      b: '2',
    })
  })

  test("a pod's account does not come back through its old alias", async () => {
    await lading.deliver(workload('account', {}, { serviceAccountName: 'admin' }))
    expect(podOf(await lading.deliver(workload('account')))).not.toHaveProperty('serviceAccountName')
  })
})

describe('a field in the way', () => {
  test('Recreate replaces the defaulted rollingUpdate', async () => {
    await lading.deliver(workload('strategy'))
    const strategy = { type: 'Recreate' }
    expect((await lading.deliver(workload('strategy', {}, {}, { strategy }))).spec.strategy).toEqual(strategy)
  })

  test('a Service changes its type', async () => {
    const types = [
      { type: 'LoadBalancer' },
      { type: 'ExternalName', externalName: 'web.test' },
      { type: 'NodePort' },
      {},
    ]
    for (const type of types) {
      expect((await lading.deliver(service('type', type))).spec.type).toBe(type.type ?? 'ClusterIP')
    }
  })

  test('a handler, a volume and a valueFrom set by hand give way in one rollout, and no more than they', async () => {
    const container = { livenessProbe: { httpGet: { port: 80 } }, env: variables(['A', '1']) }
    const web = workload('handlers', container, { volumes: [{ name: 'data', emptyDir: {} }] })
    await lading.deliver(web)
    await lading.edit(web, [
      ...inMain('livenessProbe', { tcpSocket: { port: 80 }, timeoutSeconds: 9 }),
      ...inMain('env/0', { name: 'A', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }, 'replace'),
      {
        op: 'replace',
        path: '/spec/template/spec/volumes/0',
        value: { name: 'data', hostPath: { path: '/' } },
      },
    ])
    lading.requests = []
    const live = await lading.deliver(web)
    expect(lading.requests.filter((request) => !/GET|dry/.test(request))).toEqual(['PUT'])
    expect(mainOf(live).livenessProbe).toMatchObject({ httpGet: { port: 80 }, timeoutSeconds: 9 })
    expect([mainOf(live).env, podOf(live).volumes]).toEqual([container.env, [{ name: 'data', emptyDir: {} }]])
  })

  test('what another controller applies does not give way, and the failure names it', async () => {
    await lading.deliver(custom('Typed', 'held', { store: {} }))
    const theirs = custom('Typed', 'held', { store: { bucket: 'b' } })
    await kubectlApply([theirs], lading.namespace, '--server-side', '--field-manager=operator')
    expect(await lading.sync(custom('Typed', 'held', { store: { disk: 'a' } }))).toMatchObject([
      { state: 'failed', message: expect.stringContaining('spec.store') },
    ])
  })
})

describe('lists', () => {
  test('entries with equal keys are created, changed and removed', async () => {
    for (const env of [
      variables(['A', '1'], ['B', '$(A)'], ['A', '2']),
      variables(['A', '3'], ['A', '1'], ['B', '$(A)']),
      variables(['B', '1'], ['A', '2']),
    ]) {
      expect(mainOf(await lading.deliver(workload('twins', { env }))).env).toEqual(env)
    }
  })

  test('equal keys do not let an unknown field through', async () => {
    const web = workload('unknown', { env: variables(['A', '1'], ['A', '2']), workdir: '/' })
    expect(await lading.sync(web)).toMatchObject([
      { state: 'failed', message: expect.stringContaining('workdir') },
    ])
  })

  test('a twin added by hand, which would win, goes', async () => {
    const web = workload('shadow', { env: variables(['A', '1']) })
    await lading.deliver(web)
    await lading.edit(web, [
      ...inMain('env/-', { name: 'A', value: '2' }),
      ...inMain('env/-', { name: 'B', value: '2' }),
    ])
    expect(mainOf(await lading.deliver(web)).env).toEqual(variables(['A', '1'], ['B', '2']))
  })

  test('one port number serves TCP and UDP, with no protocol written for TCP', async () => {
    const udp = { name: 'udp', port: 53, protocol: 'UDP' }
    await kubectlApply(
      lading.marked([service('dns', { ports: [udp, { name: 'tcp', port: 53 }] })]),
      lading.namespace,
    )
    expect(await stateOf(service('dns', { ports: [udp, { name: 'tcp', port: 53 }] }))).toBe('same')
    expect((await lading.deliver(service('dns', { ports: [udp] }))).spec.ports).toMatchObject([udp])
  })

  test("the order is the source's", async () => {
    const web = workload('order', { env: variables(['A', '1'], ['B', '$(A)']) })
    await lading.deliver(web)
    await lading.edit(web, inMain('env', variables(['B', '$(A)'], ['A', '1'])))
    expect(await stateOf(web)).toBe('differs')
    expect(mainOf(await lading.deliver(web)).env).toEqual(variables(['A', '1'], ['B', '$(A)']))
  })

  test("a custom resource's list loses what a person added, and keeps what a controller did", async () => {
    const routes = custom('Typed', 'routes', { routes: [{ name: 'a' }], tags: ['a'] })
    await lading.deliver(routes)
    await lading.edit(routes, [
      { op: 'add', path: '/spec/routes/-', value: { name: 'mine' } },
      { op: 'add', path: '/spec/tags/-', value: 'mine' },
    ])
    const secure = { name: 'a', scheme: 'https' }
    await lading.edit(routes, [{ op: 'add', path: '/spec/routes/0', value: secure }], {
      fieldManager: 'operator',
    })
    const { spec } = await lading.deliver(custom('Typed', 'routes', { routes: [{ name: 'a' }] }))
    expect(spec).toEqual({ size: 1, routes: [secure, { name: 'a', scheme: 'http' }] })
  })

  test('a key left to its default is not taken for another', async () => {
    await lading.deliver(custom('Typed', 'scheme', { note: null, routes: [{ name: 'a', scheme: 'https' }] }))
    const { spec } = await lading.deliver(custom('Typed', 'scheme', { note: null, routes: [{ name: 'a' }] }))
    expect(spec.routes).toEqual([{ name: 'a', scheme: 'http' }])
  })
})

describe('maps and nulls', () => {
  test("a key that a controller adds to a Service's selector is no difference, and outlasts a sync", async () => {
    await lading.deliver(service('canary', { selector: { app: 'web', tier: 'front' } }))
    await lading.edit(
      service('canary'),
      { spec: { selector: { hash: 'abc' } } },
      { fieldManager: 'rollouts' },
    )
    expect(await stateOf(service('canary', { selector: { app: 'web', tier: 'front' } }))).toBe('same')
    const { spec } = await lading.deliver(service('canary', { selector: { app: 'web' } }))
    expect(spec.selector).toEqual({ app: 'web', hash: 'abc' })
  })

  test('a null clears what a person set, but not a restart', async () => {
    const web = deployment('nulls', {
      replicas: 0,
      pod: { annotations: null },
      container: { workingDir: null },
    })
    await lading.deliver(web)
    await lading.edit(web, { spec: { template: { metadata: { annotations: { restartedAt: 'now' } } } } })
    expect(await stateOf(web)).toBe('same')
    await lading.edit(web, inMain('workingDir', '/mine'))
    const live = await lading.deliver(web)
    expect([mainOf(live).workingDir, live.spec.template.metadata.annotations]).toEqual([
      undefined,
      { restartedAt: 'now' },
    ])
  })

  test('a null leaves what the cluster chose', async () => {
    const spec = {
      accessModes: ['ReadWriteOnce'],
      resources: { requests: { storage: '1Gi' } },
      storageClassName: null,
    }
    const claim = { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'chosen' }, spec }
    expect((await lading.deliver(claim)).spec.storageClassName).toBe('standard')
  })

  test('a map that is emptied does not become a null', async () => {
    await lading.deliver(custom('Loose', 'emptied', { values: { a: 1 } }))
    expect((await lading.deliver(custom('Loose', 'emptied', { values: {} }))).spec).toEqual({ values: {} })
  })

  test('a null puts a default back each time that it is edited', async () => {
    const typed = (spec) => custom('Typed', 'default', { size: null, ...spec })
    await lading.deliver(typed({ routes: null }))
    for (const spec of [{ routes: null }, { routes: null, note: 'a' }, {}]) {
      await lading.edit(typed(), { spec: { size: 7 } })
      expect((await lading.deliver(typed(spec))).spec.size).toBe(1)
    }
  })

  test('a custom resource stores a null where its schema lets it, and otherwise drops the field', async () => {
    await lading.deliver(custom('Typed', 'nulls', { note: 'a', maybe: 'a', settings: { a: '1' } }))
    const typed = await lading.deliver(custom('Typed', 'nulls', { note: null, maybe: null, settings: {} }))
    expect(typed.spec).toEqual({ size: 1, maybe: null, settings: {} })
    await lading.deliver(custom('Loose', 'nulls', { values: { limits: { cpu: 1 } } }))
    const loose = await lading.deliver(custom('Loose', 'nulls', { values: { limits: null } }))
    expect(loose.spec).toEqual({ values: { limits: null } })
  })
})

describe('the last-applied annotation', () => {
  test('is not added to an object that has none', async () => {
    await lading.deliver(configMap('plain'))
    expect(
      (await lading.deliver(configMap('plain', { key: 'new' }))).metadata.annotations[LAST_APPLIED],
    ).toBeUndefined()
  })

  test('D26: forgets a count that was handed to an autoscaler', async () => {
    const at = (replicas) => workload('handed', {}, {}, { replicas })
    await kubectlApply(lading.marked([at(3)]), lading.namespace)
    const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'handed' }
    const spec = { scaleTargetRef, maxReplicas: 9 }
    const autoscaler = {
      apiVersion: 'autoscaling/v2',
      kind: 'HorizontalPodAutoscaler',
      metadata: { name: 'handed' },
      spec,
    }
    await sharedCluster().create(autoscaler, lading.namespace)
    await lading.deliver(at(undefined))
    await kubectlApply([at(undefined)], lading.namespace)
    expect((await lading.live(at(3))).spec.replicas).toBe(3)
  })

  test('is emptied when the object outgrows it', async () => {
    await kubectlApply([configMap('large')], lading.namespace)
    const { metadata } = await lading.deliver(configMap('large', { key: 'x'.repeat(300_000) }))
    expect(metadata.annotations[LAST_APPLIED]).toBe('')
  })

  test('is not believed when it was copied from another object', async () => {
    const annotations = { [LAST_APPLIED]: JSON.stringify(configMap('original', { a: '1', b: '2' })) }
    await sharedCluster().create(configMap('copy', { a: '1', b: '2' }, { annotations }), lading.namespace)
    expect((await lading.deliver(configMap('copy', { a: '1' }))).data).toEqual({ a: '1', b: '2' })
  })
})
