import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { uniqueName } from '../support/cluster.ts'
import { lading } from '../support/command.ts'
import { useController } from '../support/controller.ts'
import { createRepo } from '../support/git.ts'
import { chart, configMap, deployment, secret, service, yaml } from '../support/objects.ts'
import { MANUAL, TestApp } from '../support/test-app.ts'

const controller = useController()
const app = (...args) => controller.cli(['app', ...args])
const LOCAL = '--allow-local-repos'

describe.concurrent('lading app', () => {
  test('create, sync, wait, get, list and delete, from flags alone', async () => {
    const repo = await createRepo(
      chart('c', {
        'templates/t.yaml': yaml(configMap('{{ .Release.Name }}', { colour: '{{ .Values.colour }}' })),
      }),
    )
    const web = new TestApp(controller, repo)
    const create = [
      'create',
      web.name,
      '--repo',
      repo.url,
      '--path',
      '.',
      '--dest-namespace',
      web.namespace,
      '--sync-option',
      'CreateNamespace=true',
      '-l',
      `own=${web.name}`,
    ]
    expect(await app(...create, '-p', 'colour=red')).toMatchObject({
      exitCode: 0,
      stdout: `application '${web.name}' created\n`,
    })
    expect((await app(...create, '-p', 'colour=red')).stdout).toContain('unchanged')
    expect(await app(...create, '-p', 'colour=blue')).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('--upsert'),
    })
    expect((await app(...create, '-p', 'colour=blue', '--upsert')).stdout).toContain('updated')

    expect(await app('sync', web.name, '--dry-run')).toMatchObject({
      exitCode: 0,
      stdout: expect.stringContaining('created (dry run)'),
    })
    expect(await web.live('Namespace', web.namespace)).toBeUndefined()
    expect(await app('sync', '-l', `own=${web.name}`)).toMatchObject({
      exitCode: 0,
      stdout: expect.stringContaining(`configmap/${web.name} created`),
    })
    expect((await web.live('ConfigMap', web.name)).data).toEqual({ colour: 'blue' })

    expect((await app('wait', web.name)).exitCode).toBe(0)
    expect((await app('get', web.name, '--hard-refresh')).stdout).toMatch(
      /Sync: +Synced at \w{7}\nHealth: +Healthy/,
    )
    expect(JSON.parse((await app('get', web.name, '-o', 'json')).stdout)).toMatchObject({
      kind: 'Application',
      status: { history: [{ id: 0 }] },
    })
    expect(JSON.parse((await app('list', '-l', `own=${web.name}`, '-o', 'json')).stdout)).toMatchObject([
      { metadata: { name: web.name } },
    ])
    expect((await app('list')).stdout).toMatch(new RegExp(`^${web.name} +Synced +Healthy`, 'm'))

    // It was created without the finalizer, which deleting adds.
    expect((await app('delete', web.name, '--wait')).exitCode).toBe(0)
    expect(await web.names('ConfigMap')).toEqual([])
    expect((await app('wait', web.name, '--delete')).exitCode).toBe(0)
  })

  test('create reads standard input, and delete --cascade=false leaves the objects', async () => {
    const web = new TestApp(controller, await createRepo({ 'a.yaml': yaml(configMap('a')) }))
    const input = `\uFEFF${yaml(web.manifest())}---\n`.replaceAll('\n', '\r\n')
    expect((await controller.cli(['app', 'create', '-f', '-'], { input })).exitCode).toBe(0)
    expect((await app('wait', web.name)).exitCode).toBe(0)
    expect((await app('delete', web.name, '--cascade=false', '--wait')).exitCode).toBe(0)
    expect(await web.names('ConfigMap')).toEqual(['a'])
  })

  test('diff shows fields, hides Secret values, and exits with 1', async () => {
    const files = (image, password) => ({
      'all.yaml': yaml(deployment('web', { image }), secret('s', { password, same: 'unchanging' })),
    })
    const web = await controller.deliver(
      { ...files('registry.test/web:1', 'old-secret'), 'old.yaml': yaml(service('old')) },
      MANUAL,
    )
    await web.sync()
    expect(await app('diff', web.name, LOCAL)).toMatchObject({ exitCode: 0, stdout: '' })

    await web.repo.commit({
      ...files('registry.test/web:2', 'new-secret'),
      'old.yaml': null,
      'new.yaml': yaml(configMap('new')),
    })
    const { exitCode, stdout } = await app('diff', web.name, LOCAL, '-o', 'json')
    expect(exitCode).toBe(1)
    expect(JSON.parse(stdout).applications[0].changes).toMatchObject([
      {
        object: `apps/Deployment/${web.namespace}/web`,
        action: 'update',
        fields: [
          {
            path: 'spec.template.spec.containers[0].image',
            before: 'registry.test/web:1',
            after: 'registry.test/web:2',
          },
        ],
      },
      { object: `/Secret/${web.namespace}/s`, action: 'update', fields: [{ path: 'data.password' }] },
      { object: `/ConfigMap/${web.namespace}/new`, action: 'create' },
      { object: `/Service/${web.namespace}/old`, action: 'delete' },
    ])
    const text = await app('diff', web.name, LOCAL, '--exit-code=false')
    expect(text).toMatchObject({
      exitCode: 0,
      stdout: expect.stringContaining('+   spec.template.spec.containers[0].image: registry.test/web:2'),
    })
    expect(stdout + text.stdout).not.toMatch(
      new RegExp(
        ['new-secret', 'old-secret'].flatMap((value) => [value, btoa(value).slice(0, 12)]).join('|'),
      ),
    )
  })

  test('diff reads uncommitted work with --repo', async () => {
    const web = await controller.deliver({ 'a.yaml': yaml(configMap('a')) })
    await web.settled()
    writeFileSync(join(web.repo.dir, 'a.yaml'), yaml(configMap('a', { key: 'draft' })))
    expect(await app('diff', web.name, '--repo', `${web.repo.url}=${web.repo.dir}`)).toMatchObject({
      exitCode: 1,
      stdout: expect.stringContaining('data.key: draft'),
    })
  })

  test('a failed sync and a wait that runs out exit with 1, and say why', async () => {
    const web = await controller.deliver({ 'a.yaml': yaml(service('web', { ports: [{ port: 0 }] })) }, MANUAL)
    expect(await app('sync', web.name)).toMatchObject({
      exitCode: 1,
      stderr: expect.stringMatching(/the sync failed: .*spec\.ports/),
    })
    expect(await app('wait', web.name, '--timeout', '1')).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('timed out: OutOfSync'),
    })
  })

  test('sync takes a revision and single objects', async () => {
    const web = await controller.deliver({ 'a.yaml': yaml(configMap('a'), configMap('b')) }, MANUAL)
    const first = await web.repo.git('rev-parse', 'HEAD')
    await web.commit({ 'a.yaml': yaml(configMap('a', { key: 'new' }), configMap('b')) })
    expect((await app('sync', web.name, '--revision', first, '--resource', ':ConfigMap:a')).exitCode).toBe(0)
    expect([await web.names('ConfigMap'), (await web.live('ConfigMap', 'a')).data]).toEqual([
      ['a'],
      { key: 'value' },
    ])
    expect((await web.status()).history).toBeUndefined()
  })

  test.each([
    [['get', 'absent'], 'no Application "absent"'],
    [['get', 'Not/A/Name'], "not an Application's name"],
    [['sync'], '--selector'],
    [['create', 'x', '--repo', 'https://git.test/x'], '--path'],
    [
      ['create', 'x', '--repo', 'https://git.test/x', '--path', '.', '--self-heal'],
      '--sync-policy automated',
    ],
    [['list', '--nope'], "unknown option '--nope'"],
  ])('%j cannot be done, and says what to do', async (args, message) => {
    expect(await app(...args)).toMatchObject({
      exitCode: 2,
      stdout: '',
      stderr: expect.stringContaining(message),
    })
  })

  test('with no kubeconfig it says how to get a cluster', async () => {
    const result = await lading(['app', 'list'], { env: { KUBECONFIG: `/${uniqueName('absent')}` } })
    expect(result).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('lading up') })
  })
})
