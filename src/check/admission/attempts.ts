// What to send as a dry run for each object and pod, given that a dry run cannot see what the sync would make first.
import { PODS, type Resource, SERVICE_ACCOUNTS } from '../../kube/resources.ts'
import { mapAt, textAt } from '../../manifest/json.ts'
import { type KubeObject, withMetadata } from '../../manifest/object.ts'
import { arrivingKind } from '../kinds.ts'
import { namespaceOf, type Outlook } from '../outlook.ts'
import type { Planned } from '../planned.ts'
import { accountOf } from '../pod.ts'
import { LIMIT_RANGES } from '../resources.ts'
import type { Workload } from '../workloads.ts'
import { schemaProbe } from './schema-probe.ts'

/** Every cluster has it, so it is where objects are tried whose own namespace is yet to be made. */
export const STAND_IN = 'default'

export interface Attempt {
  planned: Planned
  /** The object or one of its pods, as it would be sent for real, and its kind. */
  subject: KubeObject
  resource: Resource
  /** `update`: as a sync would write it. `stand-in`: created in another namespace. `schema`: held against its CRD. */
  way: 'update' | 'create' | 'stand-in' | 'schema'
  body: KubeObject
}

const CLASSES = [
  ['priorityClassName', { apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass' }],
  ['runtimeClassName', { apiVersion: 'node.k8s.io/v1', kind: 'RuntimeClass' }],
] as const

/** Undefined if there is nothing to try, or no way to. */
export function attemptFor(planned: Planned, outlook: Outlook): Attempt | undefined {
  const { object: subject, change, fault, problem } = planned
  if (fault || problem || change === 'none') return undefined
  const served = outlook.discovery.find(subject)
  const arriving = arrivingKind(subject, outlook)
  if (arriving)
    return {
      planned,
      subject,
      resource: arriving.resource,
      way: 'schema',
      body: schemaProbe(planned, arriving),
    }
  if (!served) return undefined
  if (change === 'update') return { planned, subject, resource: served, way: 'update', body: subject }
  // A pod is tried with the other pods, which see to what it refers to.
  return subject.kind === 'Pod' &&
    served.apiVersion === 'v1' &&
    textAt(subject, 'spec', 'containers', 0, 'name')
    ? undefined
    : creating(planned, subject, served, subject, outlook)
}

export function attemptForPod({ planned, pod }: Workload, outlook: Outlook): Attempt {
  const namespace = namespaceOf(pod)
  const spec = { ...mapAt(pod, 'spec') }
  const hasAccount = outlook.now(SERVICE_ACCOUNTS, namespace, accountOf(spec))
  const isComing = outlook.find(SERVICE_ACCOUNTS, namespace, accountOf(spec)).planned?.change === 'create'
  if (isComing || (hasAccount.objects.length === 0 && !hasAccount.problem))
    spec.serviceAccountName = spec.serviceAccount = undefined
  for (const [field, kind] of CLASSES) {
    if (outlook.find(kind, '', textAt(spec, field) ?? '').planned?.change === 'create')
      spec[field] = undefined
  }
  return creating(planned, pod, PODS, { ...pod, spec }, outlook)
}

/** Whether it is given the defaults of a LimitRange that the real thing will not meet. */
export function meetsOtherDefaults({ way }: Attempt, outlook: Outlook): boolean {
  return way === 'stand-in' && outlook.now(LIMIT_RANGES, STAND_IN).objects.length > 0
}

function creating(
  planned: Planned,
  subject: KubeObject,
  resource: Resource,
  body: KubeObject,
  outlook: Outlook,
): Attempt {
  const namespace = namespaceOf(subject)
  return namespace && outlook.lacksNamespace(namespace)
    ? { planned, subject, resource, way: 'stand-in', body: withMetadata(body, { namespace: STAND_IN }) }
    : { planned, subject, resource, way: 'create', body }
}
