// A pod as the API server would complete it from its template, and what it asks of a node.
import { SERVICE_ACCOUNTS } from '../kube/resources.ts'
import { dig, type Json, type JsonMap, mapAt, mapsAt, textAt } from '../manifest/json.ts'
import type { KubeObject, Labels } from '../manifest/object.ts'
import { containersOf } from '../manifest/pods.ts'
import { type Amounts, largestOf, parseAmounts, sumOf } from '../manifest/quantity.ts'
import { namespaceOf, type Outlook } from './outlook.ts'
import { LIMIT_RANGES } from './resources.ts'

const NODE = 'node.kubernetes.io/'
const PASSING_TROUBLE = ['not-ready', 'unreachable'].map((name) => ({
  key: NODE + name,
  operator: 'Exists',
  effect: 'NoExecute',
}))
const DAEMONS_TOLERATE = ['disk-pressure', 'memory-pressure', 'pid-pressure', 'unschedulable']

export function accountOf(spec: Json | undefined): string {
  return textAt(spec, 'serviceAccountName') || textAt(spec, 'serviceAccount') || 'default'
}

export function pullSecretsOf(holder: Json | undefined): string[] {
  return mapsAt(holder, 'imagePullSecrets').flatMap((secret) => textAt(secret, 'name') || [])
}

/** `labels` are those that its controller adds. */
export function podFrom(
  workload: KubeObject,
  template: JsonMap,
  labels: Labels,
  outlook: Outlook,
): KubeObject {
  const namespace = namespaceOf(workload)
  const spec = mapAt(template, 'spec')
  const ranges = outlook.all(LIMIT_RANGES, namespace).objects
  const complete = (list: string): JsonMap[] =>
    mapsAt(spec, list).map((container) => withResources(container, ranges))
  const account = outlook.find(SERVICE_ACCOUNTS, namespace, accountOf(spec)).object
  const claims = workload.kind === 'StatefulSet' ? mapsAt(workload, 'spec', 'volumeClaimTemplates') : []
  const claimNames = claims.map((claim) => textAt(claim, 'metadata', 'name'))
  const { name, generateName } = workload.metadata

  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      ...(workload.kind === 'Pod'
        ? { name, generateName }
        : { name: '', generateName: generateName ?? `${name}-` }),
      namespace,
      labels: { ...(mapAt(template, 'metadata', 'labels') as Labels), ...labels },
      annotations: mapAt(template, 'metadata', 'annotations') as Labels,
    },
    spec: {
      ...spec,
      initContainers: complete('initContainers'),
      containers: complete('containers'),
      imagePullSecrets: pullSecretsOf(pullSecretsOf(spec).length > 0 ? spec : account).map((secret) => ({
        name: secret,
      })),
      tolerations: [...mapsAt(spec, 'tolerations'), ...addedTolerations(workload.kind, spec)],
      volumes: [
        ...mapsAt(spec, 'volumes').filter((volume) => !claimNames.includes(textAt(volume, 'name'))),
        ...claimNames.map((claim) => ({
          name: claim,
          persistentVolumeClaim: { claimName: `${claim}-${name}-0` },
        })),
      ],
    },
  }
}

function addedTolerations(kind: string, spec: JsonMap): JsonMap[] {
  if (kind !== 'DaemonSet')
    return PASSING_TROUBLE.map((toleration) => ({ ...toleration, tolerationSeconds: 300 }))
  const names = spec.hostNetwork ? [...DAEMONS_TOLERATE, 'network-unavailable'] : DAEMONS_TOLERATE
  return [
    ...PASSING_TROUBLE,
    ...names.map((name) => ({ key: NODE + name, operator: 'Exists', effect: 'NoSchedule' })),
  ]
}

/** A container's own limit stands in for its request before a LimitRange has its say. */
function withResources(container: JsonMap, ranges: KubeObject[]): JsonMap {
  let limits = mapAt(container, 'resources', 'limits')
  let requests = { ...limits, ...mapAt(container, 'resources', 'requests') }
  for (const range of ranges.flatMap((object) => mapsAt(object, 'spec', 'limits'))) {
    if (range.type !== 'Container') continue
    const usualLimits = { ...mapAt(range, 'max'), ...mapAt(range, 'default') }
    limits = { ...usualLimits, ...limits }
    requests = { ...mapAt(range, 'min'), ...usualLimits, ...mapAt(range, 'defaultRequest'), ...requests }
  }
  return { ...container, resources: { ...mapAt(container, 'resources'), limits, requests } }
}

/** The most that a pod holds at any one time: an init container runs beside the sidecars that come before it. */
export function amountsOf(spec: Json | undefined, side: 'requests' | 'limits'): Amounts {
  let running: Amounts = {}
  const peaks = containersOf(spec).map(({ container, role }) => {
    const together = sumOf([running, parseAmounts(dig(container, 'resources', side))])
    if (role !== 'init') running = together
    return together
  })
  const ofPod = (field: string): Amounts => parseAmounts(dig(spec, 'resources', field))
  return sumOf([
    { ...ofPod('limits'), ...largestOf(peaks), ...ofPod(side) },
    parseAmounts(dig(spec, 'overhead')),
  ])
}
