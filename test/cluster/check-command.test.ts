// What `lading check` predicts of plain manifests.
import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { mergePatch } from '../../src/manifest/json.ts'
import { apart, apply, check, expectCauses, object, PASSES, workload } from '../support/checking.ts'
import { createNamespace, kubeconfigPath, kubectl, uniqueName } from '../support/cluster.ts'
import { lading } from '../support/command.ts'
import { sharedCluster } from '../support/live.ts'
import {
  argo,
  claim,
  configMap,
  crd,
  deployment,
  job,
  namespace,
  secret,
  service,
  yaml,
} from '../support/objects.ts'
import { startRegistry } from '../support/registry.ts'
import { eventually } from '../support/wait.ts'
import { emptyFolder } from '../support/web-server.ts'

const from = (name: string, key: string, more = {}) => ({
  name: key,
  valueFrom: { secretKeyRef: { name, key, ...more } },
})
const needing = (name: string, ...env: object[]) => workload(name, {}, { container: { env } })

function statefulSet(name: string, pod = {}, claimSpec = {}, replicas = 3) {
  const volumeClaimTemplates = [
    mergePatch({ metadata: { name: 'data' }, spec: claim('').spec }, { spec: claimSpec }),
  ]
  const container = { volumeMounts: [{ name: 'data', mountPath: '/data' }] }
  return mergePatch(workload(name, pod, { replicas, container }), {
    kind: 'StatefulSet',
    spec: { volumeClaimTemplates },
  }) as any
}

describe.concurrent('lading check', () => {
  test('passes a sound first install that makes all that it needs, and makes none of it', async () => {
    const name = uniqueName('first')
    const group = `${name}.test`
    const objects = [
      namespace(name, { labels: { 'pod-security.kubernetes.io/enforce': 'baseline' } }),
      crd(group, 'Widget'),
      object(`${group}/v1`, 'Widget', 'one', { spec: { size: 1 } }),
      object('v1', 'ServiceAccount', 'db'),
      object('scheduling.k8s.io/v1', 'PriorityClass', name, { value: 0 }),
      object('storage.k8s.io/v1', 'StorageClass', name, { provisioner: 'disks.test' }),
      secret('login', { password: 'hunter2-hunter2' }, argo({ hook: 'PreSync' })),
      service('db'),
      statefulSet(
        'db',
        { ...apart('db'), serviceAccountName: 'db', priorityClassName: name },
        { storageClassName: name },
      ),
      needing('web', from('login', 'password'), from('absent', 'extra', { optional: true })),
      job({ generateName: 'migrate-', ...argo({ hook: 'PostSync' }) }),
    ]
    expect(await check(name, objects)).toMatchObject(PASSES)
    expect(await sharedCluster().get('Namespace', '', name)).toBeUndefined()
    expect(await sharedCluster().get('Deployment', 'default', 'web')).toBeUndefined()
    expect(await sharedCluster().get('CustomResourceDefinition', '', `widgets.${group}`)).toBeUndefined()
  })

  test('names what is missing, and never a value', async () => {
    const name = await createNamespace('missing')
    await apply(name, secret('login', { password: 'hunter2-hunter2' }))
    const result = await check(name, [
      object('absent.test/v1', 'Gadget', 'one'),
      object('policy/v1beta1', 'PodDisruptionBudget', 'old'),
      configMap('astray', {}, { namespace: `${name}-not` }),
      needing('no-secret', from('db', 'url')),
      needing('same-secret', from('db', 'user')),
      needing('no-key', from('login', 'token'), from('login', 'password')),
      workload('no-map', {}, { container: { envFrom: [{ configMapRef: { name: 'settings' } }] } }),
      workload('no-account', { serviceAccountName: 'robot' }),
      workload('no-claim', { volumes: [{ name: 'v', persistentVolumeClaim: { claimName: 'files' } }] }),
      statefulSet('no-class', {}, { storageClassName: 'fast' }),
      workload('off', { serviceAccountName: 'robot' }, { replicas: 0 }),
      secret('bad', { 'not a key': 'hunter3-hunter3' }),
    ])
    expectCauses(
      result,
      /^MissingCRD Gadget\/one/,
      /^MissingCRD PodDisruptionBudget\/old: .* as policy\/v1,/,
      /^MissingNamespace .*-not does not exist/,
      /^MissingConfig Deployment\/no-secret: Secret .*\/db does not exist/,
      /^MissingConfig Deployment\/no-key: Secret .*\/login has no key "token"/,
      /^MissingConfig Deployment\/no-map: ConfigMap .*\/settings/,
      /^PodRejected Deployment\/no-account: .*service account robot/,
      /^VolumeUnbound PersistentVolumeClaim\/files: .*does not exist/,
      /^VolumeUnbound PersistentVolumeClaim\/data-no-class-0: .*StorageClass fast/,
      /^AdmissionDenied Secret\/bad/,
    )
    expect(result.causes.find(({ object: id }) => id.endsWith('/no-secret')).effects).toMatchObject([
      { object: `apps/Deployment/${name}/same-secret` },
    ])
    expect(result.stdout).not.toMatch(/hunter|aHVudGVy/)
  })

  test('counts on operators for their Secrets, doubts a Job, and sees what comes too late', async () => {
    const name = await createNamespace('makers')
    const certgen: any = job({ name: 'certgen', ...argo({ hook: 'PreSync' }) })
    certgen.spec.template.spec.containers[0].args = ['--secret-name=webhook-tls']
    const migrate: any = job({ name: 'migrate', ...argo({ hook: 'PreSync' }) })
    migrate.spec.template.spec.containers[0].env = [from('plain', 'url')]
    const result = await check(name, [
      crd('cert-manager.io', 'Certificate'),
      crd('external-secrets.io', 'ExternalSecret'),
      crd('bitnami.com', 'SealedSecret'),
      object('cert-manager.io/v1', 'Certificate', 'site', { spec: { secretName: 'tls' } }),
      object('external-secrets.io/v1', 'ExternalSecret', 'vault', { spec: { dataFrom: [{}] } }),
      object('bitnami.com/v1', 'SealedSecret', 'sealed', { spec: { encryptedData: { token: 'x' } } }),
      secret('plain', { url: 'somewhere' }),
      needing(
        'sound',
        from('tls', 'tls.key'),
        from('vault', 'anything'),
        from('sealed', 'token'),
        from('webhook-tls', 'cert'),
      ),
      needing('misspelt', from('sealed', 'tokne')),
      certgen,
      migrate,
    ])
    expectCauses(
      result,
      /^MissingConfig Deployment\/misspelt: .*"tokne"/,
      /^MissingConfig Job\/migrate: .*plain, .* after its PreSync phase/,
    )
    expect(result.unchecked).toEqual([
      { check: `Secret ${name}/webhook-tls`, reason: expect.stringContaining('certgen may make it') },
    ])
  })

  test('doubts a Secret that a Job may create, or a server that is also told its name', async () => {
    const name = await createNamespace('certgen')
    const api = 'rbac.authorization.k8s.io/v1'
    const objects = (verbs: string[]) => [
      object(api, 'Role', 'certgen', { rules: [{ apiGroups: [''], resources: ['secrets'], verbs }] }),
      object(api, 'RoleBinding', 'certgen', {
        roleRef: { kind: 'Role', name: 'certgen' },
        subjects: [{ kind: 'ServiceAccount', name: 'default' }],
      }),
      job({ name: 'certgen' }),
      needing('proxy', from('proxy-tls', 'cert')),
    ]
    const [writing, reading] = await Promise.all([
      check(name, objects(['create'])),
      check(name, objects(['get'])),
    ])
    expect(writing).toMatchObject({
      exitCode: 2,
      found: [],
      unchecked: [{ check: `Secret ${name}/proxy-tls` }],
    })
    expectCauses(reading, /^MissingConfig Deployment\/proxy/)

    const managed = (text: string) => [
      ...objects(['create']).filter(({ kind }) => kind !== 'Job'),
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'certs' }, data: { 'certs.json': text } },
      deployment('manager', { container: { envFrom: [{ configMapRef: { name: 'certs' } }] } }),
    ]
    const [told, untold] = await Promise.all([
      check(name, managed('{"secretName": "proxy-tls"}')),
      check(name, managed('{}')),
    ])
    expect(told).toMatchObject({ exitCode: 2, found: [] })
    expectCauses(untold, /^MissingConfig Deployment\/proxy/)
  })

  test("asks registries with the pod's and its account's pull secrets", async () => {
    const login = { username: 'robot', password: 'a-long-password' }
    const [open, locked, down] = await Promise.all([
      startRegistry(),
      startRegistry({ auth: login }),
      startRegistry({ intercept: (_, response) => response.writeHead(503).end() }),
    ])
    try {
      const [there, hidden] = await Promise.all([
        open.pushImage('team/web:1'),
        locked.pushImage('team/private:1'),
      ])
      const pullSecret = (name, password) => ({
        ...secret(name, {
          '.dockerconfigjson': JSON.stringify({ auths: { [locked.host]: { ...login, password } } }),
        }),
        type: 'kubernetes.io/dockerconfigjson',
      })
      const sound = [
        pullSecret('good', login.password),
        object('v1', 'ServiceAccount', 'puller', { imagePullSecrets: [{ name: 'good' }] }),
        workload('public', {}, { image: there }),
        workload('own', { imagePullSecrets: [{ name: 'good' }] }, { image: hidden }),
        workload('account', { serviceAccountName: 'puller' }, { image: hidden }),
      ]
      const ask = (...more) =>
        check(
          uniqueName('images'),
          [...sound, ...more],
          ['--ask-registries', 'loopback', '--create-namespace'],
        )
      const [passing, failing, silent] = await Promise.all([
        ask(),
        ask(
          pullSecret('stale', 'an-old-password'),
          workload(
            'absent',
            { initContainers: [{ name: 'first', image: `${open.host}/team/web:2` }] },
            { image: there },
          ),
          workload('anonymous', { imagePullSecrets: [{ name: 'typo' }] }, { image: hidden }),
          workload('expired', { imagePullSecrets: [{ name: 'stale' }] }, { image: hidden }),
          workload('unnamed', {}, { image: `${open.host}/team/web:` }),
        ),
        ask(workload('unknown', {}, { image: `${down.host}/web:1` }), workload('outside')),
      ])
      expect(passing).toMatchObject(PASSES)
      expectCauses(
        failing,
        /^ImageNotFound Deployment\/absent: .*team\/web:2 of container "first"/,
        /^ImagePullDenied Deployment\/anonymous: .*typo does not exist/,
        /^ImagePullDenied Deployment\/expired/,
        /^InvalidImageName Deployment\/unnamed/,
      )
      expect(failing.stdout).not.toContain('-password')
      expect(silent).toMatchObject({ exitCode: 2, found: [] })
      expect(silent.unchecked.map(({ reason }) => reason).sort()).toEqual([
        expect.stringContaining('(503)'),
        'registry.test was not to be asked',
      ])
    } finally {
      await Promise.all([open, locked, down].map((registry) => registry.close()))
    }
  })

  test('names the servers that cannot be placed, with what waits on them as effects', async () => {
    const name = await createNamespace('quorum')
    const objects = [
      service('server'),
      statefulSet('server', { ...apart('server'), nodeSelector: { 'kubernetes.io/hostname': 'node-1' } }),
      workload('injector', {}, { container: { args: ['-address=server:80'] } }),
    ]
    const { exitCode, stdout } = await lading(
      ['check', '-', '-n', name, '--skip-images', '--kubeconfig', kubeconfigPath()],
      { input: yaml(...objects) },
    )
    expect(exitCode).toBe(1)
    expect(stdout).toMatch(
      /^Unschedulable +StatefulSet \S+\/server\n +Cause +not all of its 3 pods fit: its anti-affinity/,
    )
    expect(stdout).toMatch(/Effects +Deployment \S+\/injector \(likely\)/)
    expect(stdout).toMatch(/Checked 3 objects, with images skipped: it will not work, for 1 reason\.\n$/)
  })

  test('knows which of its own pods make way, and that a rollout needs room to begin', async () => {
    const name = await createNamespace('rollout')
    const web = (image, spec = {}) =>
      mergePatch(workload('web', apart('web'), { replicas: 3, image }), { spec }) as any
    await apply(name, web('registry.test/web:1'))
    await kubectl(['rollout', 'status', '-n', name, 'deployment/web'])
    const [same, more, stepwise, surging] = await Promise.all([
      check(name, [web('registry.test/web:1')]),
      check(name, [web('registry.test/web:1', { replicas: 4 })]),
      check(name, [web('registry.test/web:2', { strategy: { rollingUpdate: { maxUnavailable: 1 } } })]),
      check(name, [web('registry.test/web:2')]),
    ])
    expect(same).toMatchObject(PASSES)
    expect(stepwise).toMatchObject(PASSES)
    expectCauses(more, /^Unschedulable Deployment\/web: not all of its 4 pods fit/)
    expectCauses(surging, /^Unschedulable Deployment\/web: its rollout cannot begin.*anti-affinity/)

    await apply(name, web('registry.test/web:2'))
    await eventually(async () => {
      const pods = await sharedCluster().list('Pod', name)
      expect(
        pods
          .map(({ status }) => status.conditions?.[0].reason ?? status.phase)
          .sort((a, b) => a.localeCompare(b)),
      ).toEqual(['Running', 'Running', 'Running', 'Unschedulable'])
    })
    expectCauses(await check(name, [web('registry.test/web:2')]), /its rollout cannot begin/)
  })

  test('says what it cannot know, and does not pass', async () => {
    const name = await createNamespace('tenant')
    const rules = [{ apiGroups: ['apps'], resources: ['deployments'], verbs: ['get'] }]
    await apply(name, object('rbac.authorization.k8s.io/v1', 'Role', 'reader', { rules }))
    await kubectl([
      'create',
      'rolebinding',
      '-n',
      name,
      'reader',
      '--role=reader',
      `--serviceaccount=${name}:default`,
    ])
    const config = JSON.parse(await kubectl(['config', 'view', '--raw', '-o=json']))
    config.users[0].user = { token: (await kubectl(['create', 'token', '-n', name, 'default'])).trim() }
    const kubeconfig = join(await emptyFolder(), 'kubeconfig')
    await writeFile(kubeconfig, JSON.stringify(config))

    const [tenant, batch] = await Promise.all([
      check(name, [needing('web', from('db', 'url'))], ['--skip-images'], kubeconfig),
      check(name, [workload('web', { schedulerName: 'volcano', nodeSelector: { no: 'such' } })]),
    ])
    expect(tenant).toMatchObject({ exitCode: 2, found: [] })
    expect(tenant.unchecked.map(({ check: what }) => what)).toEqual([
      'admission',
      'pod admission',
      'quotas',
      'scheduling',
      `Secret ${name}/db`,
    ])
    for (const { reason } of tenant.unchecked) expect(reason).toMatch(/^no permission/)
    expect(batch).toMatchObject({
      exitCode: 2,
      found: [],
      unchecked: [{ reason: expect.stringContaining('volcano') }],
    })
  })

  test.each([
    [['absent.yaml'], '', 'absent.yaml does not exist'],
    [['absent'], '', 'absent is not a file, so it is taken for an Application'],
    [['-'], '# nothing\n', 'standard input holds no manifests'],
    [['-'], 'kind: Pod\n', 'has no apiVersion'],
  ])('refuses %s', async (args, input, said) => {
    const result = await lading(['check', ...args, '--skip-images', '--kubeconfig', kubeconfigPath()], {
      input,
    })
    expect(result).toMatchObject({ exitCode: 2, stdout: '', stderr: expect.stringContaining(said) })
  })
})
