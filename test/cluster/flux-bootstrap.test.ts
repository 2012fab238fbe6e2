// A cluster of its own, since a bootstrapped repository brings Flux's CRDs.
import { afterAll, beforeAll, expect, test } from 'vitest'
import { startSandbox } from '../../src/sandbox/sandbox.ts'
import { createNamespace, kubectl } from '../support/cluster.ts'
import { useController } from '../support/controller.ts'
import { flux, fluxObject } from '../support/flux.ts'
import { startGitServer } from '../support/git-server.ts'
import { createRepo } from '../support/git.ts'
import { Cluster, sharedCluster } from '../support/live.ts'
import { configMap, deployment, namespace, secret, yaml } from '../support/objects.ts'
import { conditionIn, TestKustomization } from '../support/test-kustomization.ts'
import { eventually } from '../support/wait.ts'

const HOME = 'flux-system'
let sandbox, server, root: TestKustomization

afterAll(() => Promise.all([sandbox.stop(), server.close()]))
const controller = useController(async () => {
  ;[sandbox, server] = await Promise.all([startSandbox({}), startGitServer()])
  return {
    cluster: new Cluster(sandbox.kubeconfigPath),
    fluxNamespaces: '*',
    args: ['--no-cross-namespace-refs'],
  }
})

beforeAll(async () => {
  const components = ['--components', 'source-controller,kustomize-controller,helm-controller']
  const installed = await flux(controller, [
    'install',
    '--export',
    '--registry',
    'registry.test/fluxcd',
    ...components,
  ])
  const repo = await createRepo({
    'cluster/gotk-components.yaml': installed.stdout,
    'web/web.yaml': yaml(deployment('web'), configMap('a')),
  })
  root = new TestKustomization(controller, repo, HOME, HOME)
  const sync = [
    fluxObject(
      'GitRepository',
      'repo',
      { url: server.urlOf(repo), ref: { branch: 'main' } },
      { namespace: HOME },
    ),
    root.manifest({ path: './cluster', targetNamespace: undefined, wait: true }),
  ]
  await repo.commit({ 'cluster/gotk-sync.yaml': yaml(...sync) })
  for (const object of [namespace(HOME), ...sync]) await controller.cluster.create(object)
})

const applied = () => root.applied('. Neither applied nor pruned, .*Deployment flux-system/source-controller')

test("a bootstrapped repository brings Flux's CRDs and not its controllers, and the status is valid under them", async () => {
  await applied()
  expect(await controller.cluster.list('Deployment', HOME)).toEqual([])
  const { spec } = await root.get('CustomResourceDefinition', 'kustomizations.kustomize.toolkit.fluxcd.io')
  expect(spec.versions[0].schema.openAPIV3Schema.properties.spec.required).toContain('sourceRef')

  const web = root.sibling('web')
  await root.commit({
    'cluster/web.yaml': yaml(web.manifest({ path: './web', targetNamespace: 'default', wait: true })),
  })
  await applied()
  const { status } = await web.get()
  expect(status.conditions).toMatchObject([
    { type: 'Ready', status: 'True' },
    { type: 'Healthy', status: 'True' },
  ])
  expect(status.history).toMatchObject([{ lastReconciledStatus: 'ReconciliationSucceeded' }])
  const { stdout } = await root.flux('tree', 'kustomization', HOME)
  expect(stdout).toMatch(/Kustomization\/flux-system\/web\n.*ConfigMap\/default\/a/)
})

test('after a crash that loses its records, it prunes by the inventory and writes no other object', async () => {
  const before = await controller.cluster.get('Deployment', 'default', 'web')
  await controller.stop('SIGKILL')
  await kubectl(['delete', 'secrets', '--all', '-n', controller.namespace], {
    kubeconfig: sandbox.kubeconfigPath,
  })
  await root.commit({ 'web/web.yaml': yaml(deployment('web')) })
  await controller.start()
  await root.sibling('web').applied()
  expect(await controller.cluster.get('ConfigMap', 'default', 'a')).toBeUndefined()
  expect(await controller.cluster.get('Deployment', 'default', 'web')).toEqual(before)
})

test("another namespace's source is refused", async () => {
  const tenant = new TestKustomization(controller, root.repo, 'default')
  await tenant.create({ path: './web', sourceRef: { kind: 'GitRepository', name: 'repo', namespace: HOME } })
  expect(conditionIn(await tenant.fails('AccessDenied', /flux-system\/repo/), 'Stalled').status).toBe('True')
})

test('a remote cluster is delivered to, healed and cleared with the rights of one namespace', async () => {
  const [far, space] = [sharedCluster(), await createNamespace('remote')]
  await kubectl([
    'create',
    'rolebinding',
    'deploy',
    '--clusterrole',
    'admin',
    '--serviceaccount',
    `${space}:default`,
    '-n',
    space,
  ])
  const token = (await kubectl(['create', 'token', 'default', '-n', space])).trim()
  const { server: address, ca } = far.client.requests.config
  const value = JSON.stringify({
    'current-context': 'far',
    contexts: [{ name: 'far', context: { cluster: 'far', user: 'far' } }],
    clusters: [{ name: 'far', cluster: { server: address, 'certificate-authority-data': btoa(ca) } }],
    users: [{ name: 'far', user: { token } }],
  })
  await controller.cluster.create(secret('far', { value }), HOME)
  const remote = root.sibling('remote')
  await remote.create({
    path: './web',
    targetNamespace: space,
    wait: true,
    kubeConfig: { secretRef: { name: 'far' } },
  })
  await remote.applied()

  await far.edit('Deployment', space, 'web', { spec: { replicas: 0 } })
  await eventually(async () => expect((await far.get('Deployment', space, 'web')).spec.replicas).toBe(1))
  await remote.delete()
  await remote.gone()
  expect(await far.list('Deployment', space)).toEqual([])
})

test('one that is deleted only because its namespace is leaves its objects elsewhere until someone has answered', async () => {
  const tenant = new TestKustomization(controller, root.repo, 'team')
  await controller.cluster.create(namespace('team'))
  await controller.cluster.create(
    fluxObject('GitRepository', 'repo', { url: server.urlOf(root.repo), ref: { branch: 'main' } }),
    'team',
  )
  await (await tenant.create({ path: './web', targetNamespace: 'kube-public' })).applied()
  await tenant.delete('Namespace', 'team')
  await tenant.fails('DeletionHeld', /only because its namespace, team, is/)
  await tenant.answer('declined')
  await tenant.gone()
  expect(await controller.cluster.get('Deployment', 'kube-public', 'web')).toBeDefined()
})
