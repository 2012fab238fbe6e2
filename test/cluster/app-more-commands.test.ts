import { describe, expect, test } from 'vitest'
import { useController } from '../support/controller.ts'
import { argo, configMap, deployment, job, secret, yaml } from '../support/objects.ts'
import { MANUAL } from '../support/test-app.ts'

const controller = useController()
const app = (...args) => controller.cli(['app', ...args])
const LOCAL = '--allow-local-repos'
const refused = (text) => ({ exitCode: 2, stderr: expect.stringContaining(text) })

describe.concurrent('lading app', () => {
  test('set changes only what is named, in the source that is named', async () => {
    const web = await controller.deliver(
      { 'a/a.yaml': yaml(configMap('a')), 'b/b.yaml': yaml(configMap('b')) },
      (own) => ({
        spec: { source: null, sources: ['a', 'missing'].map((path) => ({ repoURL: own.repo.url, path })) },
      }),
    )
    const { spec } = await web.get()
    expect(await app('set', web.name, '--path', 'b')).toMatchObject(refused('--source-position'))
    const changed = await app('set', web.name, '--path', 'b', '--source-position', '2', '-o', 'json')
    expect(JSON.parse(changed.stdout).spec).toEqual({
      ...spec,
      sources: [spec.sources[0], { ...spec.sources[1], path: 'b' }],
    })
    await web.settled()
    expect(await web.names('ConfigMap')).toEqual(['a', 'b'])
  })

  test('manifests shows the source at any revision, or the cluster, and hides Secrets', async () => {
    const files = (colour) => ({
      'a.yaml': yaml(configMap('a', { colour }), secret('s', { password: 'hunter22' })),
    })
    const web = await controller.deliver(files('red'))
    const first = (await web.settled()).sync.revision
    await web.settled(await web.commit(files('blue')))

    const old = await app('manifests', web.name, '--revision', first, LOCAL)
    const live = await app('manifests', web.name, '--source', 'live', '-o', 'json')
    expect(old.stdout).toContain('colour: red')
    expect(JSON.parse(live.stdout).items.map(({ data }) => data)).toEqual(
      expect.arrayContaining([{ colour: 'blue' }, { password: '(hidden)' }]),
    )
    expect(old.stdout + live.stdout).not.toMatch(new RegExp(`hunter22|${btoa('hunter22')}`))
  })

  test('rollback goes to the sync before the latest, and holds against automatic sync', async () => {
    const web = await controller.deliver({ 'a.yaml': yaml(configMap('a', { colour: 'red' })) })
    const first = (await web.settled()).sync.revision
    expect(await app('rollback', web.name)).toMatchObject(refused('no earlier sync'))
    await web.settled(
      await web.commit({ 'a.yaml': yaml(configMap('a', { colour: 'blue' }), configMap('b')) }),
    )
    expect((await app('history', web.name)).stdout).toMatch(
      new RegExp(`^0 +\\S+ +${first.slice(0, 7)} +automatic`, 'm'),
    )

    expect(await app('rollback', web.name, '--prune')).toMatchObject({
      exitCode: 0,
      stderr: expect.stringContaining('Automatic sync is held'),
    })
    await web.refresh()
    expect((await web.live('ConfigMap', 'a')).data).toEqual({ colour: 'red' })
    expect(await web.names('ConfigMap')).toEqual(['a'])
  })

  test('logs finds pods through their owners, and names them when there are several', async () => {
    const talker = (name) => {
      const object: any = deployment(name)
      object.spec.template.metadata.annotations = { 'sandbox.lading.dev/log': `hello from ${name}` }
      return object
    }
    const web = await controller.deliver({ 'a.yaml': yaml(talker('api'), talker('front')) })
    await web.settled()
    await controller.cluster.create(talker('stranger'), web.namespace)

    expect((await app('logs', web.name)).stdout).toMatch(
      /^\[api-\S+\] hello from api\n\[front-\S+\] hello from front\n$/,
    )
    expect((await app('logs', web.name, '--kind', 'Deployment', '--name', 'api', '--tail', '1')).stdout).toBe(
      'hello from api\n',
    )
    const pods = await web.names('Pod')
    const logsOf = (prefix) =>
      app(
        'logs',
        web.name,
        '--kind',
        'Pod',
        '--name',
        pods.find((pod) => pod.startsWith(prefix)),
      )
    expect((await logsOf('front')).stdout).toBe('hello from front\n')
    expect(await logsOf('stranger')).toMatchObject(refused('No such pod'))
    expect(await app('logs', web.name, '-c', 'absent')).toMatchObject(refused('They have:'))
  })

  test('terminate-op stops the sync that is in the way, and sync passes its flags on', async () => {
    const hook = job({ name: 'migrate', ...argo({ hook: 'PreSync' }) }, { 'run-time': '1h' })
    const web = await controller.deliver({ 'a.yaml': yaml(hook, configMap('a')) }, MANUAL)
    await app(
      'sync',
      web.name,
      '--async',
      '--force',
      '--replace',
      '--server-side',
      '--apply-out-of-sync-only',
    )
    const { operationState } = await web.waitingFor('migrate')
    expect(operationState.operation.sync).toMatchObject({
      syncStrategy: { hook: { force: true } },
      syncOptions: [
        'CreateNamespace=true',
        'Replace=true',
        'ServerSideApply=true',
        'ApplyOutOfSyncOnly=true',
      ],
    })
    expect(await app('sync', web.name)).toMatchObject(refused('lading app terminate-op'))

    expect(await app('terminate-op', web.name)).toMatchObject({
      exitCode: 0,
      stdout: expect.stringContaining('Operation terminated'),
    })
    expect(await web.names('ConfigMap')).toEqual([])
    expect(await app('terminate-op', web.name)).toMatchObject(refused('no operation in progress'))
  })
})
