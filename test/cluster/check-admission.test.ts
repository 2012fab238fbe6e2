// What `lading check` predicts of quotas, limits, Pod Security, policies and fields that cannot change.
import { describe, expect, test } from 'vitest'
import { violationsOf } from '../../src/check/admission/pod-security.ts'
import { discover } from '../../src/kube/discovery.ts'
import { PODS } from '../../src/kube/resources.ts'
import { mergePatch } from '../../src/manifest/json.ts'
import { apply, check, expectCauses, object, PASSES, workload } from '../support/checking.ts'
import { cluster, createNamespace, kubectl, uniqueName } from '../support/cluster.ts'
import { sharedCluster } from '../support/live.ts'
import { argo, claim, configMap, crd, namespace, service } from '../support/objects.ts'
import { eventually } from '../support/wait.ts'

const ENFORCE = 'pod-security.kubernetes.io/enforce'
const asking = (name: string, cpu: string, options = {}) =>
  workload(name, {}, { container: { resources: { requests: { cpu } } }, ...options })
const quota = (hard: object) => object('v1', 'ResourceQuota', 'budget', { spec: { hard } })
const range = (limit: object) =>
  object('v1', 'LimitRange', 'sizes', { spec: { limits: [{ type: 'Container', ...limit }] } })

describe.concurrent('lading check', () => {
  test('weighs all the pods against a quota, less those that they replace', async () => {
    const name = await createNamespace('quota')
    await apply(
      name,
      quota({ 'requests.cpu': '1', 'count/configmaps': '2', 'requests.storage': '1Gi' }),
      asking('web', '400m', { replicas: 2 }),
    )
    await eventually(async () =>
      expect((await sharedCluster().get('ResourceQuota', name, 'budget')).status.used['requests.cpu']).toBe(
        '800m',
      ),
    )
    await kubectl(['rollout', 'status', '-n', name, 'deployment/web'])
    const recreated = (cpu: string) =>
      mergePatch(asking('web', cpu, { replicas: 2 }), { spec: { strategy: { type: 'Recreate' } } }) as any
    const [fits, over, surging, others] = await Promise.all([
      check(name, [recreated('500m'), configMap('one'), claim('a')]),
      check(name, [recreated('501m')]),
      check(name, [asking('web', '300m', { replicas: 2 })]),
      check(name, [workload('vague'), configMap('one'), configMap('two'), claim('a'), claim('b')]),
    ])
    expect(fits).toMatchObject(PASSES)
    expectCauses(over, /^PodRejected Deployment\/web: its pods would exceed quota budget in requests.cpu/)
    expectCauses(surging, /^PodRejected Deployment\/web: its rollout cannot begin.*quota budget/)
    expectCauses(
      others,
      /^PodRejected Deployment\/vague: .*to set requests.cpu/,
      /^AdmissionDenied ConfigMap\/two: .*count\/configmaps/,
      /^AdmissionDenied PersistentVolumeClaim\/b: .*requests.storage/,
    )
  })

  test.each([
    ['is there', true],
    ['comes with the manifests', false],
  ])('applies a namespace that %s', async (_, exists) => {
    const name = uniqueName('rules')
    const rules = [
      namespace(name, { labels: { [ENFORCE]: 'baseline' } }),
      range({ defaultRequest: { cpu: '20' }, max: { memory: '1Gi' } }),
      quota({ pods: '5' }),
    ]
    if (exists) {
      await apply(name, ...rules)
      await eventually(async () =>
        expect(await sharedCluster().get('ServiceAccount', name, 'default')).toBeDefined(),
      )
    }
    const result = await check(name, [
      ...(exists ? [] : rules),
      asking('a-sound', '1m'),
      workload('defaulted'),
      mergePatch(asking('host', '1m'), { spec: { template: { spec: { hostPID: true } } } }) as any,
      workload('large', {}, { container: { resources: { limits: { cpu: '1m', memory: '2Gi' } } } }),
      asking('many', '1m', { replicas: 2 }),
    ])
    expectCauses(
      result,
      /^Unschedulable Deployment\/defaulted: .*insufficient cpu/,
      /^PodRejected Deployment\/host: .*PodSecurity "baseline:latest".*hostPID/,
      /^PodRejected Deployment\/large: .*LimitRange sizes.*maximum memory/,
      /^PodRejected Deployment\/many: .*quota budget/,
    )
    expect(result.unchecked).toEqual([])
  })

  test('asks policies, and says when a new namespace keeps one from being asked', async () => {
    const [name, fresh] = [await createNamespace('policy'), uniqueName('policy')]
    const api = 'admissionregistration.k8s.io/v1'
    const resourceRules = [
      { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['configmaps', 'pods'] },
    ]
    const policy = [
      object(api, 'ValidatingAdmissionPolicy', name, {
        spec: {
          matchConstraints: { resourceRules },
          validations: [{ expression: "!object.metadata.name.startsWith('bad')", message: 'no bad names' }],
        },
      }),
      object(api, 'ValidatingAdmissionPolicyBinding', name, {
        spec: {
          policyName: name,
          validationActions: ['Deny'],
          matchResources: { namespaceSelector: { matchLabels: { guard: name } } },
        },
      }),
    ]
    await apply(name, ...policy, namespace(name, { labels: { guard: name } }))
    await eventually(() =>
      expect(kubectl(['create', 'configmap', '-n', name, 'bad', '--dry-run=server'])).rejects.toThrow(
        'no bad names',
      ),
    )
    const [guarded, elsewhere] = await Promise.all([
      check(name, [configMap('bad'), configMap('good'), workload('bad')]),
      check(fresh, [namespace(fresh, { labels: { guard: name } }), configMap('bad'), service('free')]),
    ])
    expectCauses(
      guarded,
      /^AdmissionDenied ConfigMap\/bad: .*no bad names/,
      /^PodRejected Deployment\/bad: .*no bad names/,
    )
    expect(elsewhere).toMatchObject({
      exitCode: 2,
      found: [],
      unchecked: [
        {
          object: `/ConfigMap/${fresh}/bad`,
          reason: expect.stringContaining(`the policy ${name} cannot be asked`),
        },
      ],
    })
  })

  test('finds a field that cannot change, unless the object may be made again', async () => {
    const name = await createNamespace('immutable')
    await apply(name, workload('web'))
    const changed = (metadata = {}, container = {}) =>
      mergePatch(workload('web', {}, { metadata, container }), {
        spec: { selector: { matchLabels: { tier: 'a' } }, template: { metadata: { labels: { tier: 'a' } } } },
      }) as any
    const [plain, replaced, forced, invalid] = await Promise.all([
      check(name, [changed()]),
      check(name, [changed(argo({ 'sync-options': 'Replace=true' }))]),
      check(name, [changed(argo({ 'sync-options': 'Force=true' }))]),
      check(name, [changed(argo({ 'sync-options': 'Force=true' }), { name: 'Not Valid' })]),
    ])
    expectCauses(plain, /^AdmissionDenied Deployment\/web: spec.selector.* immutable/)
    expect(plain.causes[0].fix).toMatch(/^Revert the change, or .*Force=true/)
    expectCauses(replaced, /immutable/)
    expect(forced).toMatchObject(PASSES)
    expectCauses(invalid, /^AdmissionDenied Deployment\/web: .*Not Valid/)
  })

  test('holds custom resources against a CRD that is yet to be applied', async () => {
    const group = `${uniqueName('schema')}.test`
    const spec = {
      type: 'object',
      required: ['size', 'mode'],
      'x-kubernetes-validations': [{ rule: 'self.size < 10', message: 'too big' }],
      properties: { size: { type: 'integer' }, mode: { type: 'string', default: 'plain' } },
    }
    const widget = (name: string, fields: object) => object(`${group}/v1`, 'Widget', name, { spec: fields })
    const result = await check('default', [
      crd(group, 'Widget', { spec }),
      widget('sound', { size: 1 }),
      widget('big', { size: 10 }),
      widget('typed', { size: 'one' }),
      widget('misspelt', { size: 1, mdoe: 'x' }),
      { ...widget('early', {}), apiVersion: `${group}/v2` },
    ])
    expectCauses(
      result,
      /Widget\/big: .*too big/,
      /Widget\/typed: .*spec.size .*integer/,
      /Widget\/misspelt: its CRD has no field spec.mdoe/,
      /^MissingCRD Widget\/early/,
    )
    expect(result.unchecked).toEqual([])
  })
})

test('the Pod Security Standards are judged as the API server judges them', async () => {
  const tight = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } }
  const ofPod = { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } }
  const contexts = [
    {},
    { privileged: true, allowPrivilegeEscalation: true },
    { allowPrivilegeEscalation: null },
    { capabilities: null },
    { runAsUser: 0 },
    { runAsNonRoot: false },
    ...['NET_BIND_SERVICE', 'CHOWN', 'NET_ADMIN'].map((name) => ({ capabilities: { add: [name] } })),
    ...['container_t', 'container_engine_t', 'spc_t'].map((type) => ({ seLinuxOptions: { type } })),
    { seLinuxOptions: { user: 'root' } },
    { seccompProfile: { type: 'Unconfined' } },
    { appArmorProfile: { type: 'Unconfined' } },
  ]
  const specs = [
    ...['hostNetwork', 'hostPID', 'hostIPC'].map((field) => ({ [field]: true })),
    ...[{ hostPath: { path: '/' } }, { nfs: { server: 'nfs.test', path: '/' } }, { emptyDir: {} }].map(
      (volume) => ({ volumes: [{ name: 'v', ...volume }] }),
    ),
    ...[
      'net.ipv4.tcp_syncookies',
      'net.ipv4.ip_local_reserved_ports',
      'net.ipv4.tcp_fin_timeout',
      'net.ipv4.tcp_rmem',
      'net.core.somaxconn',
    ].map((name) => ({ securityContext: { sysctls: [{ name, value: '1' }] } })),
    { securityContext: { runAsNonRoot: null } },
    { securityContext: { seccompProfile: null } },
    { initContainers: [{ name: 'lax', image: 'app' }] },
  ]
  const containers = [
    ...contexts.map((securityContext) => ({ securityContext })),
    { ports: [{ containerPort: 80, hostPort: 80 }] },
    { livenessProbe: { tcpSocket: { host: 'db.test', port: 80 } } },
  ]
  const specWith = (container = {}, spec = {}) =>
    mergePatch(
      {
        securityContext: ofPod,
        containers: [mergePatch({ name: 'app', image: 'app', securityContext: tight }, container)],
      },
      spec,
    )
  const pods = [
    ...containers.map((container) => specWith(container)),
    ...specs.map((spec) => specWith({}, spec)),
  ]
  const { kubeVersion } = (await discover(cluster().requests)).capabilities

  for (const [level, version] of [
    ['baseline', 'latest'],
    ['baseline', 'v1.28'],
    ['restricted', 'latest'],
    ['restricted', 'v1.21'],
  ]) {
    const name = await createNamespace('standards')
    const labels = { [ENFORCE]: level, [`${ENFORCE}-version`]: version }
    await sharedCluster().edit('Namespace', '', name, { metadata: { labels } })
    const pod = (spec) => ({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: 'app', namespace: name },
      spec,
    })
    const refusal = (spec) =>
      cluster()
        .create(PODS, pod(spec), { dryRun: true })
        .then(
          () => '',
          ({ message }) => message,
        )
    await eventually(async () =>
      expect(await refusal(specWith({}, { hostPID: true }))).toContain('PodSecurity'),
    )
    for (const spec of pods) {
      const foreseen = violationsOf(pod(spec), labels, kubeVersion)
      expect(await refusal(spec), `${level} ${version} ${JSON.stringify(spec)}`).toMatch(
        foreseen.length > 0 ? /violates PodSecurity/ : /^$/,
      )
    }
  }
})
