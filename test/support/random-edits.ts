// Objects of common kinds that are built from choices, and edits that a person might make to them.
// Whatever is added by hand, and is never in a source, has "hand" in its name or its value.
import { crd } from './objects.ts'

export interface Subject {
  choices: Record<string, unknown[]>
  build: (chosen) => any
  /** JSON patches as lists, and merge patches as maps. One that does not fit the object is passed over. */
  edits: unknown[]
}

const _ = undefined
const set = (path, value) => [{ op: 'add', path, value }]
const remove = (path) => [{ op: 'remove', path }]
const variable = (name, value = 'x') => ({ name, value })
const fromField = (name) => ({ name, valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } })
const MARKS = [_, null, {}, { a: '1' }, { a: '2', b: '1' }, { b: '1', c: null }]
const MARK_EDITS = [
  { metadata: { labels: { hand: 'x' } } },
  { metadata: { annotations: { hand: 'x' } } },
  { metadata: { labels: { a: 'edited' } } },
  { metadata: { labels: { b: null } } },
]

const POD_CHOICES = {
  image: ['registry.test/web:1', 'registry.test/web:2'],
  args: [_, null, [], ['a'], ['b', 'a']],
  env: [
    _,
    [],
    [variable('A')],
    [variable('A'), variable('B')],
    [variable('B', 'y'), variable('C'), variable('A')],
    [fromField('A'), variable('B')],
    [{ name: 'A', valueFrom: { secretKeyRef: { name: 's', key: 'k' } } }],
    [variable('A', '1'), variable('B'), variable('A', '2')],
  ],
  ports: [
    _,
    [{ containerPort: 80 }],
    [{ containerPort: 80, name: 'http', protocol: 'TCP' }],
    [{ containerPort: 81, name: 'http' }, { containerPort: 80 }],
    [{ containerPort: 53, protocol: 'UDP' }, { containerPort: 53 }],
    [
      { containerPort: 80, name: 'http' },
      { containerPort: 80, name: 'metrics' },
    ],
  ],
  probe: [
    _,
    null,
    { httpGet: { port: 80 } },
    { tcpSocket: { port: 80 }, periodSeconds: 5 },
    { exec: { command: ['true'] } },
  ],
  resources: [
    _,
    null,
    {},
    { limits: { cpu: '1000m' } },
    { limits: { cpu: 2, memory: '1Gi' }, requests: { cpu: 0.5 } },
  ],
  volume: [
    _,
    { emptyDir: {} },
    { emptyDir: { medium: 'Memory' } },
    { configMap: { name: 'c' } },
    { secret: { secretName: 's' } },
  ],
  mountPath: ['/data', '/var/data'],
  sidecar: [_, 'first', 'last'],
  nodeSelector: [_, null, {}, { zone: 'a' }, { zone: 'b', disk: 'ssd' }],
  tolerations: [_, [{ key: 'a', operator: 'Exists' }], [{ key: 'b', operator: 'Exists' }]],
  account: [_, 'one', 'two'],
  podAnnotations: MARKS,
}

function pod(chosen, restartPolicy?) {
  const { image, args, env, ports, probe, resources, volume, mountPath, sidecar, nodeSelector } = chosen
  const volumeMounts = volume && [{ name: 'data', mountPath }]
  const main = { name: 'main', image, args, env, ports, livenessProbe: probe, resources, volumeMounts }
  const side = { name: 'side', image: 'registry.test/side:1' }
  return {
    metadata: { creationTimestamp: null, labels: { app: 'web' }, annotations: chosen.podAnnotations },
    spec: {
      containers: { first: [side, main], last: [main, side] }[sidecar] ?? [main],
      volumes: volume && [{ name: 'data', ...volume }],
      nodeSelector,
      tolerations: chosen.tolerations,
      serviceAccountName: chosen.account,
      restartPolicy,
    },
  }
}

function podEdits(template) {
  const first = `${template}/spec/containers/0`
  return [
    set(`${first}/image`, 'registry.test/edited:1'),
    set(`${first}/args`, ['edited']),
    set(`${first}/workingDir`, '/hand'),
    set(`${first}/env/-`, variable('hand')),
    set(`${first}/env/0/value`, 'edited'),
    set(`${first}/env/0/name`, 'hand_renamed'),
    [{ op: 'replace', path: `${first}/env/0`, value: fromField('A') }],
    [{ op: 'move', from: `${first}/env/1`, path: `${first}/env/0` }],
    remove(`${first}/env/0`),
    set(`${first}/ports/0/containerPort`, 8080),
    set(`${first}/livenessProbe`, { grpc: { port: 9 } }),
    set(`${first}/livenessProbe/timeoutSeconds`, 7),
    set(`${first}/resources/limits/cpu`, '3'),
    set(`${first}/volumeMounts/0/mountPath`, '/edited'),
    [
      {
        op: 'replace',
        path: `${template}/spec/volumes/0`,
        value: { name: 'data', hostPath: { path: '/edited' } },
      },
    ],
    set(`${template}/spec/containers/-`, { name: 'hand', image: 'registry.test/debug:1' }),
    set(`${template}/spec/nodeSelector/hand`, 'x'),
    set(`${template}/spec/nodeSelector/zone`, 'edited'),
    set(`${template}/metadata/annotations/hand`, 'x'),
    set(`${template}/spec/tolerations/-`, { key: 'edited', operator: 'Exists' }),
  ]
}

function subject(apiVersion, kind, choices, body, edits): Subject {
  return {
    choices: { labels: MARKS, annotations: MARKS, ...choices },
    build: (chosen) => {
      const { name, labels, annotations } = chosen
      return JSON.parse(
        JSON.stringify({ apiVersion, kind, metadata: { name, labels, annotations }, ...body(chosen) }),
      )
    },
    edits: [...MARK_EDITS, ...edits],
  }
}

const selector = { matchLabels: { app: 'web' } }
const DATA = [_, null, {}, { a: '1' }, { a: '2', b: '1' }, { b: '2', c: '' }]

// No workload ever has a pod.
const deployment = subject(
  'apps/v1',
  'Deployment',
  {
    ...POD_CHOICES,
    replicas: [_, 0, 2, 3],
    strategy: [
      _,
      {},
      { type: 'Recreate' },
      { type: 'Recreate', rollingUpdate: null },
      { rollingUpdate: { maxSurge: 2 } },
    ],
  },
  ({ replicas, strategy, ...chosen }) => ({
    spec: { paused: true, replicas, strategy, selector, template: pod(chosen) },
  }),
  [
    ...podEdits('/spec/template'),
    set('/spec/replicas', 5),
    set('/spec/strategy', { type: 'Recreate' }),
    set('/spec/strategy', { type: 'RollingUpdate', rollingUpdate: { maxUnavailable: 3 } }),
  ],
)

const statefulSet = subject(
  'apps/v1',
  'StatefulSet',
  {
    ...POD_CHOICES,
    strategy: [_, { type: 'OnDelete' }, { type: 'RollingUpdate', rollingUpdate: { partition: 1 } }],
  },
  (chosen) => ({ spec: { replicas: 0, updateStrategy: chosen.strategy, selector, template: pod(chosen) } }),
  podEdits('/spec/template'),
)

const cronJob = subject(
  'batch/v1',
  'CronJob',
  { ...POD_CHOICES, policy: [_, 'Forbid'] },
  (chosen) => ({
    spec: {
      suspend: true,
      schedule: '0 0 * * *',
      concurrencyPolicy: chosen.policy,
      jobTemplate: { spec: { template: pod(chosen, 'Never') } },
    },
  }),
  [...podEdits('/spec/jobTemplate/spec/template'), set('/spec/concurrencyPolicy', 'Replace')],
)

const service = subject(
  'v1',
  'Service',
  {
    type: [
      {},
      { type: 'ClusterIP' },
      { type: 'NodePort' },
      { type: 'NodePort', externalTrafficPolicy: 'Local' },
      { type: 'ExternalName', externalName: 'web.test' },
    ],
    ports: [
      [{ port: 80 }],
      [{ port: 80, name: 'http', targetPort: 'http' }],
      [{ port: 81, name: 'http', protocol: 'TCP' }],
      [
        { port: 443, name: 'https' },
        { port: 80, name: 'http' },
      ],
      [
        { port: 80, name: 'http' },
        { port: 443, name: 'https', targetPort: 8443 },
      ],
      [
        { port: 53, name: 'udp', protocol: 'UDP' },
        { port: 53, name: 'tcp' },
      ],
    ],
    selector: [_, { app: 'web' }, { app: 'web', tier: 'front' }],
    sessionAffinity: [_, 'None', 'ClientIP'],
  },
  ({ type, ports, selector, sessionAffinity }) => ({ spec: { ...type, ports, selector, sessionAffinity } }),
  [
    set('/spec/ports/0/port', 8080),
    set('/spec/ports/0/targetPort', 9090),
    set('/spec/ports/-', { name: 'hand', port: 9000 }),
    set('/spec/type', 'NodePort'),
    set('/spec/selector/hand', 'x'),
    set('/spec/selector/app', 'edited'),
    set('/spec/sessionAffinity', 'ClientIP'),
  ],
)

const dataEdits = (value) => [{ data: { hand: value } }, { data: { a: value } }, { data: { b: null } }]
const configMap = subject('v1', 'ConfigMap', { data: DATA }, ({ data }) => ({ data }), dataEdits('edited'))
const secret = subject(
  'v1',
  'Secret',
  { data: DATA },
  ({ data }) => ({ stringData: data ?? _ }),
  dataEdits(btoa('edited')),
)

const budget = subject(
  'policy/v1',
  'PodDisruptionBudget',
  {
    limit: [{ minAvailable: 1 }, { maxUnavailable: '50%' }],
    selector: [{}, selector, { matchExpressions: [{ key: 'app', operator: 'Exists' }] }],
  },
  ({ limit, selector }) => ({ spec: { ...limit, selector } }),
  [{ spec: { minAvailable: null, maxUnavailable: 2 } }, { spec: { minAvailable: 2, maxUnavailable: null } }],
)

const text = { type: 'string' }
const TYPED = {
  type: 'object',
  properties: {
    size: { type: 'integer', default: 1 },
    note: text,
    maybe: { ...text, nullable: true },
    tags: { type: 'array', items: text, 'x-kubernetes-list-type': 'set' },
    steps: { type: 'array', items: text },
    settings: { type: 'object', additionalProperties: text },
    store: {
      type: 'object',
      properties: { disk: text, bucket: text },
      'x-kubernetes-validations': [{ rule: '!(has(self.disk) && has(self.bucket))' }],
    },
    routes: {
      type: 'array',
      'x-kubernetes-list-type': 'map',
      'x-kubernetes-list-map-keys': ['name', 'scheme'],
      items: {
        type: 'object',
        required: ['name'],
        properties: { name: text, scheme: { ...text, default: 'http' }, to: text },
      },
    },
  },
}

const CUSTOM_CHOICES = {
  size: [_, null, 1, 3],
  note: [_, null, 'a', 'b'],
  maybe: [_, null, 'a'],
  tags: [_, [], ['a'], ['a', 'b'], ['b', 'c', 'a']],
  steps: [_, null, [], ['a', 'b'], ['b']],
  settings: [_, null, {}, { a: '1' }, { a: '2', b: '1' }, { a: null, b: '1' }],
  store: [_, {}, { disk: 'a' }, { bucket: 'b' }],
  routes: [
    _,
    null,
    [{ name: 'a' }],
    [
      { name: 'a', to: 'x' },
      { name: 'b', scheme: 'http' },
    ],
    [{ name: 'b' }, { name: 'a', scheme: 'https' }, { name: 'a', to: 'y' }],
  ],
}
const CUSTOM_EDITS = [
  set('/spec/size', 7),
  set('/spec/note', 'edited'),
  set('/spec/maybe', 'edited'),
  set('/spec/tags/-', 'edited'),
  set('/spec/steps/-', 'edited'),
  set('/spec/settings/hand', 'x'),
  set('/spec/settings/a', 'edited'),
  set('/spec/store', { bucket: 'edited' }),
  set('/spec/routes/0/name', 'edited'),
  set('/spec/routes/0/to', 'edited'),
  remove('/spec/routes/0'),
]

/** A kind with a full schema, and one that keeps whatever it is given. */
export function customKinds(group: string) {
  return [crd(group, 'Typed', { spec: TYPED }), crd(group, 'Loose')]
}

export function subjects(group: string): Subject[] {
  const spec = (chosen) => ({
    spec: Object.fromEntries(Object.keys(CUSTOM_CHOICES).map((key) => [key, chosen[key]])),
  })
  const [typed, loose] = ['Typed', 'Loose'].map((kind) =>
    subject(`${group}/v1`, kind, CUSTOM_CHOICES, spec, CUSTOM_EDITS),
  )
  return [
    deployment,
    deployment,
    statefulSet,
    cronJob,
    service,
    service,
    configMap,
    secret,
    budget,
    typed,
    typed,
    loose,
  ]
}
