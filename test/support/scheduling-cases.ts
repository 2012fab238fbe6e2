// Small random clusters and workloads. A case's nodes, topology keys and namespace are its own, so cases can share a scheduler.
import { Random } from '../faults/random.ts'

const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution'

export interface SchedulingCase {
  namespace: string
  nodes: any[]
  /** Already on nodes. */
  pods: any[]
  workloads: any[]
}

export function schedulingCase(seed: string): SchedulingCase {
  const random = new Random(seed)
  const namespace = `case-${seed}`
  const oneIn = (odds: number) => random.between(1, odds) === 1
  const some = <T>(least: number, most: number, make: (index: number) => T) =>
    Array.from({ length: random.between(least, most) }, (_, index) => make(index))
  const [host, zone] = [`${namespace}/host`, `${namespace}/zone`]

  const nodes = some(2, 5, (index) => {
    const name = `${namespace}-${index}`
    const allocatable = {
      cpu: random.pick(['2', '4', '8', '8']),
      memory: random.pick(['4Gi', '16Gi']),
      pods: random.pick(['3', '20', '20']),
    }
    const labels = {
      case: namespace,
      [host]: name,
      disk: random.pick(['ssd', 'hdd']),
      generation: String(random.between(1, 4)),
      ...(!oneIn(10) && { [zone]: random.pick(['a', 'b', 'c']) }),
    }
    const taints = oneIn(5)
      ? [
          {
            key: 'team',
            value: random.pick(['x', 'y']),
            effect: random.pick(['NoSchedule', 'PreferNoSchedule']),
          },
        ]
      : []
    return {
      apiVersion: 'v1',
      kind: 'Node',
      metadata: { name, labels },
      spec: { taints, unschedulable: oneIn(12) },
      status: { capacity: allocatable, allocatable, conditions: [{ type: 'Ready', status: 'True' }] },
    }
  })

  const names = some(1, 3, (index) => `w${index}`)
  const selecting = (own: string) => ({
    topologyKey: random.pick([host, zone]),
    labelSelector: random.pick([
      { matchLabels: { app: own } },
      { matchLabels: { app: own } },
      { matchLabels: { app: random.pick([...names, 'old']) } },
      { matchExpressions: [{ key: 'tier', operator: 'In', values: [random.pick(['front', 'back'])] }] },
    ]),
  })
  const container = (name: string, extra = {}) => {
    const amounts = {
      cpu: random.pick(['0', '100m', '250m', '500m', '1', '1.5']),
      memory: random.pick(['64Mi', '1Gi', '1500M']),
    }
    return {
      name,
      image: 'registry.test/app:1',
      resources: oneIn(5) ? { limits: amounts } : { requests: amounts },
      ...extra,
    }
  }
  const template = (app: string) => ({
    metadata: { labels: { app, tier: random.pick(['front', 'back']) } },
    spec: {
      nodeSelector: { case: namespace },
      initContainers: oneIn(3)
        ? some(1, 2, (index) => container(`init-${index}`, oneIn(2) ? { restartPolicy: 'Always' } : {}))
        : [],
      containers: [
        container(
          'main',
          oneIn(7)
            ? {
                ports: [
                  {
                    containerPort: 80,
                    hostPort: random.pick([80, 81]),
                    protocol: random.pick(['TCP', 'TCP', 'UDP']),
                  },
                ],
              }
            : {},
        ),
      ],
      affinity: oneIn(5) ? { podAntiAffinity: { [REQUIRED]: [selecting(app)] } } : {},
    } as any,
  })

  const pods = some(0, 3, (index) => {
    const { metadata, spec } = template('old')
    return {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { ...metadata, name: `old-${index}`, namespace },
      spec: { ...spec, nodeName: random.pick(nodes).metadata.name },
    }
  })

  const workloads = names.map((name) => {
    const { metadata, spec } = template(name)
    if (oneIn(8)) spec.nodeSelector.disk = random.pick(['ssd', 'hdd'])
    if (oneIn(3))
      spec.tolerations = [
        random.pick([
          { operator: 'Exists' },
          { key: 'team', value: 'x' },
          { key: 'team', operator: 'Exists', effect: 'NoExecute' },
        ]),
      ]
    if (oneIn(7)) {
      const requirement = () =>
        random.pick([
          { key: 'generation', operator: random.pick(['Gt', 'Lt']), values: [String(random.between(1, 4))] },
          { key: zone, operator: random.pick(['In', 'NotIn']), values: ['a', 'b'] },
          { key: zone, operator: random.pick(['Exists', 'DoesNotExist']) },
        ])
      spec.affinity.nodeAffinity = {
        [REQUIRED]: { nodeSelectorTerms: some(1, 2, () => ({ matchExpressions: [requirement()] })) },
      }
    }
    if (oneIn(7)) spec.affinity.podAffinity = { [REQUIRED]: [selecting(name)] }
    const isDaemon = oneIn(8)
    if (!isDaemon && oneIn(3)) {
      spec.topologySpreadConstraints = random
        .pick([[host], [zone], [zone], [host, zone]])
        .map((topologyKey) => ({
          ...selecting(name),
          topologyKey,
          maxSkew: random.pick([1, 1, 2]),
          whenUnsatisfiable: oneIn(6) ? 'ScheduleAnyway' : 'DoNotSchedule',
          nodeTaintsPolicy: random.pick(['Honor', 'Ignore']),
          nodeAffinityPolicy: random.pick(['Honor', 'Honor', 'Ignore']),
        }))
        .map((rule) =>
          rule.whenUnsatisfiable === 'DoNotSchedule' && oneIn(8) ? { ...rule, minDomains: 3 } : rule,
        )
    }
    return {
      apiVersion: 'apps/v1',
      kind: isDaemon ? 'DaemonSet' : 'Deployment',
      metadata: { name, namespace },
      spec: {
        replicas: isDaemon ? undefined : random.between(1, 3),
        selector: { matchLabels: { app: name } },
        template: { metadata, spec },
      },
    }
  })
  return { namespace, nodes, pods, workloads }
}
