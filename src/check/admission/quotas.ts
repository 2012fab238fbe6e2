// Whether all that a sync makes fits its namespaces' quotas. A dry run would weigh only one object at a time.
import type { Cause } from '../../delivery/cause.ts'
import { counted } from '../../delivery/words.ts'
import { CLAIMS, PODS } from '../../kube/resources.ts'
import { dig } from '../../manifest/json.ts'
import type { KubeObject } from '../../manifest/object.ts'
import { containersOf } from '../../manifest/pods.ts'
import { type Amounts, parseAmounts, showQuantity, sumOf } from '../../manifest/quantity.ts'
import { cause, type Finding, listed, podsRefused, unchecked } from '../findings.ts'
import { namespaceOf, type Outlook } from '../outlook.ts'
import { QUOTAS } from '../resources.ts'
import { claimsOf, withClass } from '../storage.ts'
import { heldDuringRollout, outgoingPods, type Workload } from '../workloads.ts'
import { isInScope, usageOf } from './usage.ts'

/** Objects that one planned object leads to. */
interface Charge {
  owner: KubeObject
  object: KubeObject
  count: number
}

const MUST_BE_SET = /^(?:(requests|limits)\.)?(cpu|memory)$/

export function checkQuotas(workloads: Workload[], outlook: Outlook): Finding[] {
  const changing = outlook.planned
    .filter(({ change, fault }) => change !== 'none' && !fault)
    .map(({ object }) => object)
  const namespaces = new Set(
    [...changing, ...workloads.filter(({ missing }) => missing > 0).map(({ pod }) => pod)].map(namespaceOf),
  )
  return [...namespaces].filter(Boolean).flatMap((namespace) => {
    const own = workloads.filter(({ pod, life }) => namespaceOf(pod) === namespace && life !== 'custom')
    const quotas = outlook.all(QUOTAS, namespace)
    const problem =
      quotas.problem ??
      (quotas.objects.length > 0 && own.length > 0 ? outlook.now(PODS, namespace).problem : undefined)
    return problem
      ? unchecked('quotas', undefined, problem)
      : quotas.objects.flatMap((quota) => checkQuota(quota, own, outlook))
  })
}

function checkQuota(quota: KubeObject, workloads: Workload[], outlook: Outlook): Finding[] {
  const namespace = namespaceOf(quota)
  const isHere = (object: KubeObject): boolean => namespaceOf(object) === namespace
  const usage = (objects: KubeObject[], times = 1): Amounts =>
    sumOf(objects.map((object) => scaled(usageOf(object, quota, outlook.discovery), times)))
  const planned = outlook.planned.filter(
    ({ object, fault, isHook }) => isHere(object) && !fault && !isHook && object.kind !== 'Pod',
  )
  const written = planned.filter(({ change }) => change !== 'none')
  const wanting = workloads.filter(({ missing }) => missing > 0)

  // A quota that is new, or newly about a resource, has not counted it yet.
  const live = outlook
    .now(QUOTAS, namespace)
    .objects.find(({ metadata }) => metadata.name === quota.metadata.name)
  const known = [
    ...outlook.now(PODS, namespace).objects,
    ...outlook.now(CLAIMS, namespace).objects,
    ...planned.flatMap((each) => (each.live?.kind === CLAIMS.kind ? [] : (each.live ?? []))),
  ]
  const now = { ...usage(known), ...parseAmounts(dig(live, 'status', 'used')) }
  const pods = outgoingPods(workloads, outlook).filter((pod) => isHere(pod))
  const freed = [
    ...written.flatMap((each) => each.live ?? []),
    ...outlook.leaving.filter(({ kind }) => kind !== 'Pod').filter(isHere),
    ...pods,
  ]
  const base = sumOf([now, usage(freed, -1)])

  const charges: Charge[] = [
    ...written.map((each) => ({
      owner: each.object,
      object: withClass(outlook.after(each), outlook),
      count: 1,
    })),
    ...wanting.flatMap((workload) =>
      claimsOf(workload, outlook).map((claim) => ({
        owner: workload.object,
        object: withClass(claim, outlook),
        count: 1,
      })),
    ),
    ...wanting
      .filter(({ life }) => life === 'lasting')
      .map(({ object, pod, missing }) => ({ owner: object, object: pod, count: missing })),
  ]
  const findings: Finding[] = []
  let total = base
  for (const charge of charges) {
    const asked = usage([charge.object], charge.count)
    // An update that asks for no more than before is admitted even over the quota.
    const before = written.find(
      ({ object }) => object === charge.owner && charge.object.kind === object.kind,
    )?.live
    const over = excess(charge, asked, total, quota, before && usage([before]))
    findings.push(...over)
    if (over.length === 0) total = sumOf([total, asked])
  }

  const ofEach = wanting.flatMap((workload) => {
    const {
      life,
      object,
      pod,
      planned: { phase },
    } = workload
    const unset = unsetIn(workload, quota)
    if (unset.length > 0 || findings.length > 0) return unset
    const one = { owner: object, object: pod, count: 1 }
    if (life !== 'lasting')
      return excess(one, usage([pod]), phase === 'PreSync' ? now : phase === 'PostSync' ? total : base, quota)
    const held = heldDuringRollout(workload)
    return (held.length > 0 ? excess(one, usage([pod]), sumOf([base, usage(held)]), quota) : []).map(
      (found) => ({
        ...found,
        message: `its rollout cannot begin, as ${found.message.replace('its pods', 'a new pod beside the old ones')}`,
        fix: `Set strategy.rollingUpdate.maxUnavailable to 1, so that an old pod goes first, or raise ResourceQuota ${quota.metadata.name}.`,
      }),
    )
  })
  return [...findings, ...ofEach]
}

function excess(
  { owner, object, count }: Charge,
  asked: Amounts,
  used: Amounts,
  quota: KubeObject,
  before: Amounts = {},
): Cause[] {
  const over = Object.entries(parseAmounts(dig(quota, 'spec', 'hard'))).filter(
    ([name, hard]) =>
      (asked[name] ?? 0) > (before[name] ?? 0) && (used[name] ?? 0) + (asked[name] ?? 0) > hard,
  )
  if (over.length === 0) return []
  const { name } = quota.metadata
  const isOwn = object.kind === owner.kind && object.kind !== 'Pod'
  const what = isOwn ? 'it' : object.kind === 'Pod' ? 'its pods' : 'its claims'
  const need = (resource: string): string =>
    showQuantity(resource, (used[resource] ?? 0) + (asked[resource] ?? 0))
  return [
    cause(isOwn ? 'AdmissionDenied' : 'PodRejected', owner, {
      message: `${what} would exceed quota ${name} in ${listed(over.map(([resource]) => resource))}`,
      fix: `Ask for less, or raise ResourceQuota ${name}.`,
      evidence: over.map(
        ([resource, hard]) =>
          `${resource}: ${need(resource)} would be used of ${showQuantity(resource, hard)}, ${showQuantity(resource, asked[resource] ?? 0)} of that by ${isOwn ? 'it' : counted(count, object.kind === 'Pod' ? 'pod' : 'claim')}`,
      ),
    }),
  ]
}

/** A quota on CPU or memory refuses a pod with any container that does not say how much. */
function unsetIn({ pod, object }: Workload, quota: KubeObject): Finding[] {
  if (!isInScope(pod, quota) || Object.keys(dig(pod, 'spec', 'resources') ?? {}).length > 0) return []
  const unset = Object.keys(parseAmounts(dig(quota, 'spec', 'hard'))).flatMap((name) => {
    const [, side = 'requests', resource] = MUST_BE_SET.exec(name) ?? []
    const lacks =
      resource &&
      containersOf(pod.spec).some(({ container }) => dig(container, 'resources', side, resource) == null)
    return lacks ? `${side}.${resource}` : []
  })
  if (unset.length === 0) return []
  return [
    podsRefused(object, {
      message: `quota ${quota.metadata.name} needs every container to set ${unset.join(', ')}`,
      fix: 'Set them under resources, or give the namespace a LimitRange with defaults.',
    }),
  ]
}

function scaled(amounts: Amounts, times: number): Amounts {
  return Object.fromEntries(Object.entries(amounts).map(([name, amount]) => [name, amount * times]))
}
