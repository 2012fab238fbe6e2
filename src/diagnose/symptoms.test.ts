import { describe, expect, test } from 'vitest'
import {
  ago,
  causesIn,
  crashing,
  event,
  object,
  ownedBy,
  pod,
  pullFailure,
  READY,
  running,
  waiting,
  workload,
} from '../../test/support/scenes.ts'

const verdict = (objects, options?) =>
  causesIn(objects, options).map(({ code, terminal }) => `${code}${terminal ? '!' : ''}`)

describe('images', () => {
  test.each([
    [
      'ImageNotFound!',
      'rpc error: code = NotFound desc = failed to resolve reference "a/b:1": a/b:1: not found',
    ],
    ['ImageNotFound!', 'reading manifest 1 in quay.io/a/b: manifest unknown'],
    ['ImageNotFound!', 'no match for platform in manifest: not found'],
    [
      'ImageNotFound!',
      'failed to resolve reference "r.test/access-denied/timeout:1": r.test/access-denied/timeout:1: not found',
    ],
    ['ImagePullDenied!', 'pull access denied, repository does not exist or may require authorization'],
    [
      'ImagePullDenied!',
      'failed to authorize: failed to fetch anonymous token: unexpected status: 403 Forbidden',
    ],
    [
      'ImagePullDenied!',
      'unexpected status from HEAD request to https://r.test/v2/a/manifests/1: 401 Unauthorized',
    ],
    ['CrashLoop', 'failed to extract layer sha256:ab: content digest sha256:cd: not found'],
    ['CrashLoop', 'write /var/lib/containerd/x: no space left on device'],
    ['InvalidImageName!', 'short name mode is enforcing, but image name web:1 returns ambiguous list'],
    ['ImagePullDenied!', 'SignatureValidationFailed: Source image rejected'],
    ['RegistryUnreachable', 'dial tcp: lookup r.test on 10.0.0.1:53: no such host'],
    [
      'RegistryUnreachable',
      'tls: failed to verify certificate: x509: certificate signed by unknown authority',
    ],
    ['RegistryUnreachable', 'unexpected status code https://r.test/v2/: 429 Too Many Requests'],
    [
      'RegistryUnreachable',
      'unexpected status from HEAD request to https://r.test/v2/: 503 Service Unavailable',
    ],
    [
      'RegistryUnreachable',
      'failed to authorize: failed to fetch oauth token: dial tcp 10.1.1.1:443: i/o timeout',
    ],
  ])('%s: %s', (expected, said) => {
    expect(verdict([pod('web', pullFailure(said))])).toEqual([expected])
  })

  test('an older node gives the reason only in an event, and without one nothing is promised', () => {
    const backingOff = pod('web', waiting('ImagePullBackOff', 'Back-off pulling image "registry.test/web:1"'))
    const told = event(backingOff, 'Failed', 'Failed to pull image "registry.test/web:1": unauthorized')
    expect(verdict([backingOff, told])).toEqual(['ImagePullDenied!'])
    expect(verdict([backingOff])).toEqual(['ImageNotFound'])
  })
})

describe('crashes', () => {
  const liveness = {
    container: {
      livenessProbe: { httpGet: { port: 80, path: '/up' }, periodSeconds: 10, failureThreshold: 3 },
    },
  }
  const killedRun = { exitCode: 137, startedAt: ago(60), finishedAt: ago(30) }

  test.each([
    ['the first restarts may pass', crashing(1), ['CrashLoop']],
    ['three do not', crashing(3), ['CrashLoop!']],
    ['between two crashes', running(1, { restartCount: 5, lastState: crashing().lastState }), ['CrashLoop']],
    ['recovered, and ready', { ...READY, restartCount: 9, lastState: crashing().lastState }, []],
    ['recovered, and still starting', running(25, { restartCount: 9, lastState: crashing().lastState }), []],
    [
      'starting again after a long life',
      running(25, { restartCount: 9, lastState: crashing(9, { startedAt: ago(3e6) }).lastState }),
      [],
    ],
    ['killed for memory', crashing(4, { reason: 'OOMKilled', exitCode: 137 }), ['OutOfMemory!']],
    [
      'no such command',
      crashing(1, { reason: 'StartError', message: 'exec: "x": executable file not found in $PATH' }),
      ['CrashLoop!'],
    ],
    [
      'would run as root',
      waiting('CreateContainerConfigError', 'container has runAsNonRoot and image will run as root'),
      ['CrashLoop!'],
    ],
    [
      'a name still held by the runtime',
      waiting('CreateContainerError', 'failed to reserve container name'),
      ['CrashLoop'],
    ],
    ['being created', waiting('ContainerCreating'), []],
  ])('%s', (_, state, expected) => {
    expect(verdict(workload('Deployment', 'web', [state]))).toEqual(expected)
  })

  test('a server that ends without an error is told to stay in the foreground', () => {
    expect(causesIn([pod('web', crashing(4, { exitCode: 0 }))])[0]?.fix).toContain('foreground')
  })

  test('a liveness probe that restarts it is the cause, also once its events are dropped', () => {
    const killed = pod('web', crashing(6, killedRun), liveness)
    const killing = (seconds) =>
      event(killed, 'Killing', 'Container main failed liveness probe, will be restarted', seconds)
    expect(causesIn([killed, killing(30)])).toMatchObject([
      { code: 'ProbeFailing', message: expect.stringContaining('GET /up on port 80') },
    ])
    expect(verdict([killed, killing(400)])).toEqual(['ProbeFailing!'])
  })

  test('a probe that failed in passing is not blamed for a crash', () => {
    const crashed = pod('web', crashing(6, { ...killedRun, exitCode: 2 }), liveness)
    const failed = event(crashed, 'Unhealthy', 'Liveness probe failed: timeout', 40)
    const longAgo = event(crashed, 'Killing', 'Container main failed liveness probe, will be restarted', 500)
    expect(verdict([crashed, failed, longAgo])).toEqual(['CrashLoop!'])
  })
})

describe('probes count only past their allowance', () => {
  const probe = { tcpSocket: { port: 80 }, initialDelaySeconds: 30, periodSeconds: 10, failureThreshold: 3 }
  const startupProbe = { tcpSocket: { port: 80 }, periodSeconds: 10, failureThreshold: 30 }

  test.each([
    [59, { readinessProbe: probe }, {}, []],
    [61, { readinessProbe: probe }, {}, ['ProbeFailing']],
    [181, { readinessProbe: probe }, {}, ['ProbeFailing!']],
    [200, { readinessProbe: probe, livenessProbe: { ...probe, initialDelaySeconds: 300 } }, {}, []],
    [200, { readinessProbe: probe, startupProbe }, { started: false }, []],
    [361, { readinessProbe: probe, startupProbe }, {}, ['ProbeFailing']],
  ])('after %i s with %j', (seconds, container, status, expected) => {
    const starting = pod('web', running(seconds, status), { container })
    expect(verdict([starting, event(starting, 'Unhealthy', 'Readiness probe failed: refused')])).toEqual(
      expected,
    )
  })
})

describe('configuration', () => {
  const mounting = pod('web', waiting('ContainerCreating'), {
    container: { volumeMounts: [{ name: 'tls' }] },
    spec: { volumes: [{ name: 'tls', secret: { secretName: 'cert', items: [{ key: 'tls.key' }] } }] },
  })
  const absent = event(
    mounting,
    'FailedMount',
    'MountVolume.SetUp failed for volume "tls" : secret "cert" not found',
  )
  const keyless = event(
    mounting,
    'FailedMount',
    'MountVolume.SetUp failed for volume "tls" : references non-existent secret key: tls.key',
    3,
  )
  const cert = (data) => object('v1', 'Secret', 'cert', { data })

  test('a missing key is named, with the keys that there are', () => {
    expect(causesIn([mounting, absent, keyless, cert({ key: 'c2VjcmV0' })])).toMatchObject([
      {
        message: 'Secret cert, which volume "tls" needs, has no key "tls.key"',
        evidence: [expect.any(String), 'Secret cert has key'],
      },
    ])
  })

  test('the resource that should have made the Secret is pointed to, with what it says', () => {
    const conditions = [
      { type: 'Ready', status: 'False', reason: 'Failed', message: 'the issuer is not ready' },
    ]
    const maker = object('cert-manager.io/v1', 'Certificate', 'web', {
      spec: { secretName: 'cert' },
      status: { conditions },
    })
    const [cause] = causesIn([mounting, absent, maker])
    expect(cause?.fix).toContain('Certificate shop/web is to make it')
    expect(cause?.evidence.at(-1)).toContain('the issuer is not ready')
  })

  test('it is over once the Secret is there, or the node has gone on', () => {
    expect(verdict([mounting, absent])).toEqual(['MissingConfig!'])
    expect(verdict([mounting, { ...absent, lastTimestamp: ago(3000), metadata: { name: 'old' } }])).toEqual(
      [],
    )
    expect(verdict([mounting, absent, keyless, cert({ 'tls.key': '' })])).toEqual([])
    expect(
      verdict([mounting, absent, event(mounting, 'Pulling', 'Pulling image', 1, { type: 'Normal' })]),
    ).toEqual([])
  })

  test('an event about an earlier pod of the same name does not count, in either API', () => {
    const { involvedObject, message, ...rest } = absent
    const modern = { ...rest, apiVersion: 'events.k8s.io/v1', regarding: involvedObject, note: message }
    expect(verdict([mounting, modern])).toEqual(['MissingConfig!'])
    const successor = { ...mounting, metadata: { ...mounting.metadata, uid: 'another' } }
    expect(verdict([successor, absent, modern])).toEqual([])
  })

  test('a mount that fails counts only once it has gone on failing', () => {
    const failing = (seconds) =>
      event(mounting, 'FailedMount', 'failed to sync secret cache: timed out', seconds)
    expect([verdict([mounting, failing(598)]), verdict([mounting, failing(5)])]).toEqual([
      [],
      ['VolumeUnbound'],
    ])
  })
})

describe('scheduling and storage', () => {
  const FULL =
    '0/3 nodes are available: 1 node(s) had untolerated taint {gpu: }, 2 Insufficient nvidia.com/gpu. preemption: 0/3 nodes are available: 3 No preemption victims found.'
  const UNBOUND = '0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims. not found'
  const claiming = (said) =>
    pod('db', said, { spec: { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] } })
  const claim = (seconds, spec = { storageClassName: 'fast' }) =>
    object('v1', 'PersistentVolumeClaim', 'data', {
      metadata: { creationTimestamp: ago(seconds) },
      spec,
      status: { phase: 'Pending' },
    })

  test('the message has no counts, and the fix is for the nodes that nearly fit', () => {
    expect(causesIn([pod('web', FULL)])).toMatchObject([
      {
        message: 'no node fits its pods: had untolerated taint {gpu: }, Insufficient nvidia.com/gpu',
        fix: expect.stringContaining('request for nvidia.com/gpu'),
      },
    ])
  })

  test('an autoscaler that is adding a node makes it worth waiting', () => {
    const pending = pod('web', FULL)
    expect(verdict([pending, event(pending, 'TriggeredScaleUp', 'pod triggered scale-up')])).toEqual([
      'Unschedulable',
    ])
    expect(verdict([pending, event(pending, 'NotTriggerScaleUp', 'max size reached')])).toEqual([
      'Unschedulable!',
    ])
  })

  test('so does a pod of its own that is leaving, for a node or for a quota', () => {
    const [web, set, ...rest] = workload('Deployment', 'web', [FULL])
    const conditions = [
      { type: 'ReplicaFailure', status: 'True', reason: 'FailedCreate', message: 'exceeded quota: q' },
    ]
    const objects = [web, { ...set, status: { conditions } }, ...rest]
    const leaving = pod('former', READY, { metadata: { ...ownedBy(set), deletionTimestamp: ago(-20) } })
    expect(verdict(objects)).toEqual(['PodRejected!', 'Unschedulable!'])
    expect(verdict([...objects, leaving])).toEqual(['PodRejected', 'Unschedulable'])
  })

  test('so does a rollout whose new pod is still warming up, and a Job whose other pods run', () => {
    const [web, set, ...rest] = workload('Deployment', 'web', [running(5), FULL])
    const former = object('apps/v1', 'ReplicaSet', 'web-0', { metadata: ownedBy(web) })
    const old = [former, pod('former', READY, { metadata: ownedBy(former) })]
    expect(verdict([web, set, ...rest, ...old])).toEqual(['Unschedulable'])
    expect(verdict([web, { ...set, status: { availableReplicas: 1 } }, ...rest, ...old])).toEqual([
      'Unschedulable!',
    ])
    expect(verdict([web, set, ...rest])).toEqual(['Unschedulable!'])
    expect(verdict(workload('Job', 'task', [READY, FULL]))).toEqual(['Unschedulable'])
  })

  test('nodes that reach the volume and lack room are blamed before those that do not reach it', () => {
    const said = '0/6 nodes are available: 2 Insufficient cpu, 4 node(s) had volume node affinity conflict.'
    expect(verdict([claiming(said)])).toEqual(['Unschedulable!'])
  })

  test('a claim that is being provisioned is no cause until its provisioner has long been silent', () => {
    const waitingFor = (seconds) => [
      claiming(UNBOUND),
      claim(seconds),
      event(claim(seconds), 'ExternalProvisioning', 'Waiting', 1, { type: 'Normal' }),
    ]
    expect([verdict(waitingFor(10)), verdict(waitingFor(300))]).toEqual([[], ['VolumeUnbound']])
  })

  test.each([
    [
      'no default class',
      [
        claiming(UNBOUND),
        claim(9, {} as any),
        event(
          claim(9),
          'FailedBinding',
          'no persistent volumes available for this claim and no storage class is set',
        ),
      ],
    ],
    [
      'a claim for one pod only',
      [
        claiming(
          '0/1 nodes are available: 1 node has pod using PersistentVolumeClaim with the same name and ReadWriteOncePod access mode.',
        ),
      ],
    ],
    ['no claim', [claiming('0/3 nodes are available: persistentvolumeclaim "data" not found.')]],
    [
      'a volume in another zone',
      [claiming('0/3 nodes are available: 3 node(s) had volume node affinity conflict.')],
    ],
  ])('%s', (_, objects) => {
    expect(verdict(objects)).toEqual(['VolumeUnbound!'])
  })
})

describe('what is past does not count', () => {
  const revision = (number) => ({ annotations: { 'deployment.kubernetes.io/revision': String(number) } })

  test("the pods of a Deployment's former template, or of a spec that is not yet observed", () => {
    const [web, set, ...rest] = workload('Deployment', 'web', [pullFailure()])
    const at = (subject, metadata) => ({ ...subject, metadata: { ...subject.metadata, ...metadata } })
    expect(verdict([at(web, revision(1)), at(set, revision(1)), ...rest])).toEqual(['ImageNotFound!'])
    expect(verdict([at(web, revision(2)), at(set, revision(1)), ...rest])).toEqual([])
    expect(
      verdict([{ ...at(web, { generation: 2 }), status: { observedGeneration: 1 } }, set, ...rest]),
    ).toEqual([])
  })

  test('but an ordered StatefulSet is stuck on its former pod, and says how to free it', () => {
    const outdated = (spec) =>
      workload('StatefulSet', 'db', [pullFailure()], {
        labels: { 'controller-revision-hash': 'a' },
        patch: { spec, status: { updateRevision: 'b' } },
      })
    expect(causesIn(outdated({}))[0]?.fix).toContain('kubectl delete pod -n shop db-0')
    expect(verdict(outdated({ podManagementPolicy: 'Parallel' }))).toEqual([])
  })

  test("an evicted pod, a Job's failed tries, and all but a CronJob's latest Job", () => {
    const failedPod = { ready: false, state: { terminated: { exitCode: 3 } } }
    const status = { phase: 'Failed' }
    expect(verdict(workload('Deployment', 'web', [failedPod], { status }))).toEqual([])
    expect(verdict(workload('Job', 'task', [failedPod], { status }))).toEqual([])

    const nightly = object('batch/v1', 'CronJob', 'nightly')
    const run = (seconds, type) =>
      object('batch/v1', 'Job', `nightly-${seconds}`, {
        metadata: { ...ownedBy(nightly), creationTimestamp: ago(seconds) },
        status: { conditions: [{ type, status: 'True' }] },
      })
    expect(verdict([nightly, run(200, 'Failed'), run(100, 'Complete')])).toEqual([])
    expect(verdict([nightly, run(200, 'Complete'), run(100, 'Failed')])).toEqual(['JobFailed!'])
  })

  test('a refusal of pods that have since been made', () => {
    const objects = workload('StatefulSet', 'db', [READY], { patch: { spec: { replicas: 2 } } })
    const refused = (name) =>
      event(
        objects[0],
        'FailedCreate',
        `create Pod ${name} in StatefulSet db failed error: pods "${name}" is forbidden: exceeded quota: q`,
      )
    expect([verdict([...objects, refused('db-0')]), verdict([...objects, refused('db-1')])]).toEqual([
      [],
      ['PodRejected!'],
    ])
  })
})

describe('waits that never end', () => {
  const balancer = (seconds) =>
    object('v1', 'Service', 'web', {
      metadata: { creationTimestamp: ago(seconds) },
      spec: { type: 'LoadBalancer' },
    })

  test('an address', () => {
    const ensuring = event(balancer(0), 'EnsuringLoadBalancer', '', 1, { type: 'Normal' })
    expect([10, 90, 400].map((seconds) => verdict([balancer(seconds)]))).toEqual([
      [],
      ['NoAddress'],
      ['NoAddress!'],
    ])
    expect(verdict([balancer(90), ensuring])).toEqual([])
    expect(verdict([balancer(3), event(balancer(3), 'SyncLoadBalancerFailed', 'no subnets', 1)])).toEqual([
      'NoAddress',
    ])
  })

  test('a finalizer', () => {
    const leaving = (seconds) =>
      object('example.test/v1', 'Bucket', 'logs', {
        metadata: { deletionTimestamp: ago(seconds), finalizers: ['example.test/empty'] },
      })
    expect(verdict([leaving(5)])).toEqual([])
    expect(causesIn([leaving(90)])).toMatchObject([
      { code: 'StuckFinalizer', message: expect.stringContaining('example.test/empty') },
    ])
  })
})

test("secret values are hidden in a log, a container's last words and its command", () => {
  const container = {
    args: ['--db-password', 'from-the-flag'],
    env: [{ name: 'API_TOKEN', value: 'from-the-spec' }],
    envFrom: [{ secretRef: { name: 'login' } }],
  }
  const login = object('v1', 'Secret', 'login', { data: { anything: btoa('from-the-secret') } })
  const said = `from-the-secret ${btoa('from-the-secret')} from-the-spec is refused`
  const answers = [
    causesIn([pod('web', crashing(), { container }), login], {
      logs: { 'shop/web/main': `starting\n${said}\n` },
    }),
    causesIn([pod('web', crashing(5, { message: said }), { container }), login]),
    causesIn([pod('web', crashing(), { container }), login]),
  ].map(([cause]) => cause?.evidence.at(-1))
  expect(answers).toEqual([
    'log: (hidden) (hidden) (hidden) is refused',
    'it said: (hidden) (hidden) (hidden) is refused',
    'it runs: --db-password (hidden)',
  ])
})
