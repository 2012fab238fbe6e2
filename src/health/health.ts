import type { Compared } from '../delivery/comparison.ts'
import { messageOf } from '../delivery/failure.ts'
import { HEALTH_STATUSES } from '../delivery/health.ts'
import { textAt } from '../manifest/json.ts'
import { describe, groupKindOf, type KindRef, type KubeObject } from '../manifest/object.ts'
import {
  addressHealth,
  apiServiceHealth,
  autoscalerHealth,
  claimHealth,
  crdHealth,
  disruptionBudgetHealth,
  serviceHealth,
} from './services.ts'
import { type Health, type HealthRule, healthy, progressing, unknown } from './verdict.ts'
import {
  cronJobHealth,
  daemonSetHealth,
  deploymentHealth,
  jobHealth,
  podHealth,
  replicaSetHealth,
  statefulSetHealth,
} from './workloads.ts'

const RULES = new Map<string, HealthRule>([
  ['/PersistentVolumeClaim', claimHealth],
  ['/Pod', podHealth],
  ['/Service', serviceHealth],
  ['apiextensions.k8s.io/CustomResourceDefinition', crdHealth],
  ['apiregistration.k8s.io/APIService', apiServiceHealth],
  ['apps/DaemonSet', daemonSetHealth],
  ['apps/Deployment', deploymentHealth],
  ['apps/ReplicaSet', replicaSetHealth],
  ['apps/StatefulSet', statefulSetHealth],
  ['autoscaling/HorizontalPodAutoscaler', autoscalerHealth],
  ['batch/CronJob', cronJobHealth],
  ['batch/Job', jobHealth],
  ['extensions/Ingress', addressHealth],
  ['networking.k8s.io/Ingress', addressHealth],
  ['policy/PodDisruptionBudget', disruptionBudgetHealth],
])

export function hasHealth(kind: KindRef): boolean {
  return RULES.has(groupKindOf(kind))
}

/** Undefined for a kind that has no health. */
export function healthOf(object: KubeObject): Health | undefined {
  return textAt(object, 'metadata', 'deletionTimestamp')
    ? progressing('it is being deleted')
    : healthByStatus(object)
}

/** What its status says, even if it is on its way out. */
export function healthByStatus(object: KubeObject): Health | undefined {
  try {
    return RULES.get(groupKindOf(object))?.(object)
  } catch (error) {
    return unknown(`its status cannot be read: ${messageOf(error)}`)
  }
}

export function healthOfCompared({ live, health, state, problem }: Compared): Health | undefined {
  if (live) return health
  return state === 'unknown' ? unknown(problem) : { status: 'Missing' }
}

/** The worst of a Delivery's own objects. An absent one counts only if all are absent: the sync status shows it. */
export function overallHealth(objects: Compared[]): Health {
  // One that differs and was not looked for stands for the destination namespace's labels.
  const own = objects.filter(({ state, live }) => state !== 'hook' && (live || state !== 'differs'))
  const judged = own
    .filter(({ hints }) => !hints.ignoreHealth)
    // That a child cannot tell its own health says nothing of its parent.
    .filter(({ hints, health }) => !hints.declaresDelivery || health?.status !== 'Unknown')
    .flatMap((object) => ({ ref: object.ref, ...(healthOfCompared(object) ?? healthy()) }))
  const present = judged.filter(({ status }) => status !== 'Missing')
  if (own.length > 0 && own.every(({ live, state }) => !live && state !== 'unknown'))
    return { status: 'Missing' }

  const status = HEALTH_STATUSES.findLast((candidate) =>
    present.some((object) => object.status === candidate),
  )
  if (!status || status === 'Healthy') return healthy()
  const names = present.filter((object) => object.status === status).map(({ ref }) => describe(ref))
  // Counters change with every pod, and each change would be a write. The names do not.
  return { status, message: names.length > 3 ? `${names.slice(0, 3).join(', ')} and more` : names.join(', ') }
}
