// Simulated nodes that ask a real registry for their images.
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { EVENTS, PODS } from '../../src/kube/resources.ts'
import { cluster, createNamespace, kubectl } from '../support/cluster.ts'
import { type Registry, startRegistry } from '../support/registry.ts'
import { eventually } from '../support/wait.ts'
import { startWebServer } from '../support/web-server.ts'

const login = { username: 'robot', password: 'a-long-password' }
let namespace: string
let open: Registry
let locked: Registry

beforeAll(async () => {
  ;[namespace, open, locked] = await Promise.all([
    createNamespace('registries'),
    startRegistry(),
    startRegistry({ auth: login }),
  ])
})
afterAll(() => Promise.all([open.close(), locked.close()]))

function run(name: string, image: string, spec = {}) {
  const containers = [{ name: 'app', image }]
  return cluster().create(PODS, {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, namespace },
    spec: { containers, ...spec },
  })
}

function reaches(name: string, state: object) {
  return eventually(async () => {
    const pod: any = await cluster().get(PODS, { namespace, name })
    expect(pod.status.containerStatuses[0].state).toMatchObject(state)
  })
}

const backsOff = (name: string, words: string) =>
  reaches(name, { waiting: { reason: 'ImagePullBackOff', message: expect.stringContaining(words) } })

async function reasonsFor(name: string) {
  const events = await cluster().list(EVENTS, {
    namespace,
    fieldSelector: `involvedObject.name=${name},source=kubelet`,
  })
  return events.map(({ reason }) => reason)
}

describe.concurrent('a node that asks registries', () => {
  test('backs off from a missing image, and starts it once it is pushed', async () => {
    await run('late', `${open.host}/team/late:1`)
    await backsOff('late', `${open.host}/team/late:1: not found`)
    await open.pushImage('team/late:1')
    await reaches('late', { running: {} })
    await eventually(async () =>
      expect(await reasonsFor('late')).toEqual([
        'Pulling',
        'Failed',
        'Failed',
        'BackOff',
        'Failed',
        'Pulled',
        'Created',
        'Started',
      ]),
    )
  })

  test("uses the pod's pull secrets, or else its service account's", async () => {
    const image = await locked.pushImage('team/private:1')
    const pullSecret = (name: string, password: string) =>
      kubectl([
        '-n',
        namespace,
        'create',
        'secret',
        'docker-registry',
        name,
        `--docker-server=${locked.host}`,
        `--docker-username=${login.username}`,
        `--docker-password=${password}`,
      ])
    const account = {
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { name: 'puller' },
      imagePullSecrets: [{ name: 'good' }],
    }
    await Promise.all([
      pullSecret('good', login.password),
      pullSecret('stale', 'an-old-password'),
      kubectl(['-n', namespace, 'create', '-f-'], { input: JSON.stringify(account) }),
    ])

    await run('refused', image, { imagePullSecrets: [{ name: 'stale' }, { name: 'absent' }] })
    await run('second-login', image, { imagePullSecrets: [{ name: 'stale' }, { name: 'good' }] })
    await run('by-account', image, { serviceAccountName: 'puller' })
    await backsOff('refused', 'pull access denied')
    expect(await reasonsFor('refused')).toContain('FailedToRetrieveImagePullSecret')
    await reaches('second-login', { running: {} })
    await reaches('by-account', { running: {} })
  })

  test('says that a registry is down or overloaded', async () => {
    const busy = await startRegistry({ intercept: (_, response) => response.writeHead(503).end() })
    const gone = await startWebServer(() => {})
    await gone.close()
    try {
      await run('gone', `${gone.host}/app:1`)
      await run('busy', `${busy.host}/app:1`)
      await backsOff('gone', `dial tcp ${gone.host}: connect: connection refused`)
      await backsOff('busy', '503 Service Unavailable')
    } finally {
      await busy.close()
    }
  })
})
