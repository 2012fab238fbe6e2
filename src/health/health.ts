import type { Compared } from '../delivery/comparison.ts'
import { messageOf } from '../delivery/failure.ts'
import { HEALTH_STATUSES } from '../delivery/health.ts'
import { clipped } from '../delivery/words.ts'
import { textAt } from '../manifest/json.ts'
import {
  describe,
  groupKindOf,
  groupOf,
  idOf,
  type KindRef,
  type KubeObject,
  type ObjectId,
} from '../manifest/object.ts'
import { redact } from '../manifest/redact.ts'
import { customHealth, ruleFor } from './custom.ts'
import {
  addressHealth,
  apiServiceHealth,
  autoscalerHealth,
  claimHealth,
  crdHealth,
  disruptionBudgetHealth,
  serviceHealth,
} from './services.ts'
import { checkShape } from './shape.ts'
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

/** Kubernetes' own groups. Their other kinds have no health, though a Namespace has a phase and a Node is Ready. */
const BUILT_IN =
  /^(?:[^.]*|(?:admissionregistration|apiextensions|apiregistration|certificates|flowcontrol\.apiserver|internal\.apiserver|networking|resource|storage|storagemigration)\.k8s\.io)$/
const LONGEST_MESSAGE = 1000

/** Whether the kind has a rule of its own, so that each of its objects has a health from the moment it is created. */
export function hasHealth(kind: KindRef): boolean {
  return RULES.has(groupKindOf(kind)) || Boolean(ruleFor(kind))
}

/** Undefined for a kind that has no health. */
export function healthOf(object: KubeObject): Health | undefined {
  if (textAt(object, 'metadata', 'deletionTimestamp')) return progressing('it is being deleted')
  const health = healthByStatus(object)
  return health?.message ? { ...health, message: plainText(health.message) } : health
}

function healthByStatus(object: KubeObject): Health | undefined {
  try {
    if (!BUILT_IN.test(groupOf(object))) return customHealth(object)
    const rule = RULES.get(groupKindOf(object))
    if (rule) checkShape(object)
    return rule?.(object)
  } catch (error) {
    return unknown(`its health cannot be read: ${messageOf(error)}`)
  }
}

/** An operator's message goes into an Application's status, and from there to terminals. It can be a whole log. */
function plainText(message: string): string {
  // Cutting first could leave half of a credential, which would no longer look like one.
  const safe = redact(message)
  const cut = clipped(safe, LONGEST_MESSAGE)
  return cut
    .replaceAll(/\s+/g, ' ')
    .replaceAll(/[\p{Cc}\p{Cs}]/gu, '\uFFFD')
    .trim()
}

export function healthOfCompared({ live, health, state, problem }: Compared): Health | undefined {
  if (live) return health
  return state === 'unknown' ? unknown(problem) : { status: 'Missing' }
}

/**
 * The worst of a Delivery's own objects. An absent one counts only if all are absent: the sync status shows it.
 * A Delivery that delivers its own resource, `self`, would otherwise wait for itself.
 */
export function overallHealth(objects: Compared[], self?: ObjectId): Health {
  // One that differs and was not looked for stands for the destination namespace's labels.
  const own = objects.filter(({ state, live }) => state !== 'hook' && (live || state !== 'differs'))
  const judged = own
    .filter(({ hints, leftAlone, ref }) => !hints.ignoreHealth && !leftAlone && idOf(ref) !== self)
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
