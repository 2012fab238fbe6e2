import { afterAll, describe, expect, test } from 'vitest'
import { createNamespace } from '../support/cluster.ts'
import { useController } from '../support/controller.ts'
import { startGitServer } from '../support/git-server.ts'
import { createRepo } from '../support/git.ts'
import { chart, configMap, secret, yaml } from '../support/objects.ts'
import { startSshServer } from '../support/ssh-server.ts'
import { NO_RETRY } from '../support/test-app.ts'

const controller = useController()
const strict = useController({
  args: [],
  settings: { 'timeout.reconciliation': '200ms', 'timeout.reconciliation.jitter': '0s' },
})

const servers = []
afterAll(() => Promise.all(servers.map((server) => server.close())))
const serving = async (starting) => {
  servers.push(await starting)
  return starting
}

const TWO = { 'app/a.yaml': yaml(configMap('a')), 'app/b.yaml': yaml(configMap('b')) }
const IN_APP = { spec: { source: { path: 'app' } } }
const aliasBomb = `${yaml(configMap('b'))}x0: &x0 [lol]\n${Array.from({ length: 30 }, (_, n) => `x${n + 1}: &x${n + 1} [*x${n}, *x${n}, *x${n}]`).join('\n')}`

describe.concurrent('a broken source gives a condition and prunes nothing', () => {
  test.each([
    [
      'D3: a typo',
      { 'app/b.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: b\n data: {}\n' },
      /app\/b\.yaml:5: invalid YAML/,
    ],
    [
      'D3: a lost kind',
      { 'app/b.yaml': 'apiVersion: v1\nmetadata:\n  name: b\n' },
      /app\/b\.yaml:1: .*no kind/,
    ],
    [
      'a missing path',
      { 'app/a.yaml': null, 'app/b.yaml': null, 'moved/a.yaml': yaml(configMap('a')) },
      /"app" does not exist.*moved/,
    ],
    ['an alias bomb', { 'app/b.yaml': aliasBomb }, /app\/b\.yaml.*limit/],
    [
      'deep nesting',
      { 'app/b.yaml': `${yaml(configMap('b'))}x: ${'['.repeat(5000)}${']'.repeat(5000)}` },
      /app\/b\.yaml.*nested.*limit/,
    ],
    [
      'S1: a link out of the repository',
      { 'app/b.yaml': { symlink: '../../outside.yaml' } },
      /app\/b\.yaml leads outside the repository/,
    ],
    [
      'S2: a kustomization that reaches outside',
      { 'app/kustomization.yaml': 'resources: [a.yaml, ../../outside.yaml]' },
      /outside the repository/,
    ],
    [
      'a failing template',
      chartIn('{{ required "set the colour" .Values.colour }}'),
      /app\/templates\/t\.yaml:1.*set the colour/,
    ],
  ])('%s', async (_name, breakage, message) => {
    const app = await controller.deliver(TWO, IN_APP)
    await app.settled()
    await app.commit(breakage)
    await app.condition('ComparisonError', message)
    expect(await app.sync({ prune: true })).toMatchObject({
      phase: 'Error',
      message: expect.stringMatching(message),
    })
    expect(await app.status()).toMatchObject({
      sync: { status: 'Unknown' },
      health: { status: 'Healthy' },
      resources: [{ name: 'a' }, { name: 'b' }],
    })
    expect(await app.names('ConfigMap')).toEqual(['a', 'b'])

    const mended = await app.commit({
      ...Object.fromEntries(Object.keys(breakage).map((path) => [path, null])),
      ...TWO,
    })
    expect((await app.settled(mended)).conditions).toBeUndefined()
  })

  test('a missing revision', async () => {
    const app = await controller.deliver(TWO, IN_APP)
    await app.settled()
    await app.patch({ spec: { source: { targetRevision: 'mian' } } })
    await app.condition('ComparisonError', /mian/)
    expect(await app.names('ConfigMap')).toEqual(['a', 'b'])
  })

  test('a host that goes away', async () => {
    const server = await startGitServer()
    const repo = await createRepo(TWO)
    const app = await strict.deliver(repo, { spec: { source: { repoURL: server.urlOf(repo), path: 'app' } } })
    await app.settled()
    await server.close()
    // A poll that fails leaves the last good revision standing for a while, but a person who asks is told.
    await app.condition('ComparisonError', '127.0.0.1')
    expect((await app.status()).sync.status).toBe('Synced')
    expect((await app.refresh()).sync.status).toBe('Unknown')
    expect(await app.names('ConfigMap')).toEqual(['a', 'b'])
  })
})

function chartIn(template) {
  return { 'app/Chart.yaml': chart('c')['Chart.yaml'], 'app/templates/t.yaml': template }
}

describe.concurrent('credentials', () => {
  test('S6: wrong ones are named and never shown, and a repo-creds Secret puts it right', async () => {
    const server = await serving(
      startGitServer({ auth: { username: 'bot', password: 'right-horse' }, tls: true }),
    )
    const repo = await createRepo(TWO)
    await controller.configure('argocd-tls-certs-cm', { '127.0.0.1': server.ca })
    await controller.addSecret('repo-creds', 'https', {
      url: server.origin,
      username: 'bot',
      password: 'wrong-horse',
    })
    const app = await controller.deliver(repo, {
      spec: { source: { repoURL: server.urlOf(repo), path: 'app' } },
    })
    await app.condition('ComparisonError', /refused|reject|credentials/i)
    expect(JSON.stringify([await app.get(), await app.events(), controller.logs])).not.toMatch(/-horse/)

    await controller.addSecret('repo-creds', 'https', {
      url: server.origin,
      username: 'bot',
      password: 'right-horse\n',
    })
    await app.settled()
  })

  test('SSH needs a known host key', async () => {
    const server = await serving(startSshServer())
    const repo = await createRepo(TWO)
    const repoURL = server.urlOf(repo)
    await controller.addSecret('repository', 'ssh', { url: repoURL, sshPrivateKey: server.privateKey })
    const app = await controller.deliver(repo, { spec: { source: { repoURL, path: 'app' } } })
    await app.condition('ComparisonError', /host key/)
    await controller.configure('argocd-ssh-known-hosts-cm', { ssh_known_hosts: server.knownHosts })
    await app.settled()
  })

  test('a Secret that the API server refuses does not show its values', async () => {
    const app = await controller.deliver(
      { 's.yaml': yaml({ ...secret('s', { pin: 90817263 }), data: { raw: 'not base64 hunter22' } }) },
      NO_RETRY,
    )
    await app.condition('SyncError', `Secret ${app.namespace}/s`)
    expect(JSON.stringify([await app.get(), await app.events(), controller.logs])).not.toMatch(
      /90817263|hunter22/,
    )
  })
})

describe.concurrent('one bad Application harms no other', () => {
  test.each([
    [
      'S19: a duration that cannot be read',
      { syncPolicy: { retry: { limit: 1, backoff: { duration: 'soon' } } } },
      'InvalidSpecError',
      'retry.backoff.duration is "soon"',
    ],
    ['S19: no source', { source: null }, 'InvalidSpecError', 'spec.source or spec.sources is required'],
    [
      'S19: a project that does not exist',
      { project: 'absent' },
      'InvalidSpecError',
      'project absent which does not exist',
    ],
    [
      'S19: two destinations',
      { destination: { name: 'in-cluster' } },
      'InvalidSpecError',
      'both server and name',
    ],
    [
      'S20: a URL that is an option',
      { source: { repoURL: '--upload-pack=true' } },
      'ComparisonError',
      /dash|not a .*URL/,
    ],
    ['S20: a transport that runs a command', { source: { repoURL: 'ext::true' } }, 'ComparisonError', /URL/],
    [
      'S20: a revision that is an option',
      { source: { targetRevision: '--output=x' } },
      'ComparisonError',
      /dash/,
    ],
  ])('%s', async (_name, spec, type, message) => {
    const repo = await createRepo({ 'a.yaml': yaml(configMap('a')) })
    const [bad, good] = await Promise.all([controller.deliver(repo, { spec }), controller.deliver(repo)])
    await bad.condition(type, message)
    expect((await bad.sync()).phase).toBe('Error')
    await good.settled()
  })

  test('S19: a status that someone has garbled is written afresh', async () => {
    const app = await controller.deliver({ 'a.yaml': yaml(configMap('a')) })
    await app.settled()
    await app.patch({ status: { resources: 'none', operationState: { phase: 7 }, sync: [] } })
    await app.until({ sync: { status: 'Synced' }, resources: [{ name: 'a' }] })
  })

  test('S20: local repositories are refused unless allowed', async () => {
    const app = await strict.deliver({ 'a.yaml': yaml(configMap('a')) })
    await app.condition('ComparisonError', '--allow-local-repos')
  })

  test('a host that never answers holds up no other, nor its own repair', async () => {
    const silent = await serving(startGitServer({ intercept: () => new Promise(() => {}) }))
    const repo = await createRepo({ 'a.yaml': yaml(configMap('a')) })
    const stuck = await controller.deliver(repo, { spec: { source: { repoURL: silent.urlOf(repo) } } })
    await (await controller.deliver(repo)).settled()
    expect(await stuck.status()).toBeUndefined()
    await stuck.patch({ spec: { source: { repoURL: repo.url } } })
    await stuck.settled()
    expect(silent.counts.listings).toBe(0)
  })
})

test('polling brings a commit with no refresh, by one fetch for all who share the repository', async () => {
  const server = await serving(startGitServer())
  const folders = ['a', 'b', 'c', 'd']
  const repo = await createRepo(
    Object.fromEntries(folders.map((name) => [`${name}/cm.yaml`, yaml(configMap(name))])),
  )
  const namespace = await createNamespace('shared')
  const apps = await Promise.all(
    folders.map((path, index) =>
      strict.deliver(repo, {
        spec: {
          source: { repoURL: server.urlOf(repo), path, targetRevision: index % 2 ? 'main' : 'HEAD' },
          destination: { namespace },
        },
      }),
    ),
  )
  await Promise.all(apps.map((app) => app.settled()))
  expect(server.counts.fetches).toBe(1)

  const revision = await repo.commit({ 'a/cm.yaml': yaml(configMap('a', { key: 'new' })) })
  await Promise.all(apps.map((app) => app.settled(revision)))
  expect([server.counts.fetches, ...apps.map((app) => strict.renders(app))]).toEqual([2, 2, 1, 1, 1])
})
