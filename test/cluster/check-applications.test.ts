// `lading check` on Applications, from a file and live.
import { describe, expect, test } from 'vitest'
import { expectCauses, parsed, PASSES, workload } from '../support/checking.ts'
import { kubeconfigPath, uniqueName } from '../support/cluster.ts'
import { lading } from '../support/command.ts'
import { useController } from '../support/controller.ts'
import { createRepo } from '../support/git.ts'
import { chart, configMap, secret, yaml } from '../support/objects.ts'
import { TestApp } from '../support/test-app.ts'
import { folderWith } from '../support/web-server.ts'

const controller = useController()

const web = (name = 'login') => workload('web', {}, { container: { envFrom: [{ secretRef: { name } }] } })
const check = async (args: string[], ...objects: object[]) =>
  parsed(
    await controller.cli(['check', ...args, '--skip-images', '--allow-local-repos', '-o', 'json'], {
      input: yaml(...objects),
    }),
  )

describe.concurrent('lading check', () => {
  test('renders an Application in a file, and follows its sync options', async () => {
    const repo = await createRepo(
      chart('web', { 'templates/all.yaml': yaml(web(), secret('login', { key: 'value' })) }),
    )
    const app = new TestApp(controller, repo)
    const policy = (syncPolicy: object) => app.manifest({ spec: { syncPolicy } })
    const [sound, homeless, restricted] = await Promise.all([
      check(['-'], app.manifest()),
      check(['-'], policy({ syncOptions: null })),
      check(
        ['-'],
        policy({
          managedNamespaceMetadata: { labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } },
        }),
      ),
    ])
    expect(sound).toMatchObject(PASSES)
    expectCauses(homeless, /^MissingNamespace/)
    expectCauses(restricted, /^PodRejected Deployment\/web: .*PodSecurity "restricted/)
    expect(await controller.cluster.get('Namespace', '', app.namespace)).toBeUndefined()
  })

  test('checks an app of apps as a whole, with no Lading in its namespace', async () => {
    const url = 'https://git.example.test/shop.git'
    const namespace = uniqueName('shop')
    const app = (path: string, destination = namespace) =>
      new TestApp({ namespace: 'default' }, { url }).manifest({
        metadata: { name: path },
        spec: { source: { path }, destination: { namespace: destination } },
      })
    const folder = await folderWith({
      'apps/all.yaml': yaml(app('web'), app('logins'), app('broken')),
      'web/web.yaml': yaml(web(), { ...web('absent'), metadata: { name: 'worker' } }),
      'logins/login.yaml': yaml(secret('login', { key: 'value' })),
      'broken/bad.yaml': 'kind: [',
    })
    const args = [
      'check',
      '-',
      '--repo',
      `${url}=${folder}`,
      '--skip-images',
      '-o',
      'json',
      '--kubeconfig',
      kubeconfigPath(),
    ]
    const result = parsed(await lading(args, { input: yaml(app('apps', 'default')) }))
    expectCauses(
      result,
      /^RenderError Application\/broken: .*bad.yaml/,
      /^MissingConfig Deployment\/worker: .*absent/,
    )
  })

  test('checks a live Application, and a change that would prune what it needs', async () => {
    const app = await controller.deliver({ 'all.yaml': yaml(web(), secret('login', { key: 'value' })) })
    await app.settled()
    const folder = await folderWith({ 'all.yaml': yaml(web()) })
    const [now, changed] = await Promise.all([
      check([app.name]),
      check([app.name, '--repo', `${app.repo.url}=${folder}`]),
    ])
    expect(now).toMatchObject(PASSES)
    expectCauses(changed, /^MissingConfig Deployment\/web: .*login would be pruned/)
  })

  test('does not pass an Application whose source cannot be fetched', async () => {
    const app = new TestApp(controller, await createRepo({ 'all.yaml': yaml(configMap('one')) }))
    const result = await check(['-'], app.manifest({ spec: { source: { targetRevision: 'absent' } } }))
    expect(result).toMatchObject({
      exitCode: 2,
      found: [],
      unchecked: [{ check: 'the objects', reason: expect.stringContaining('absent') }],
    })
  })
})
