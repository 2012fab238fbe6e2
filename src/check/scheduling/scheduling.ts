// Which workloads will be left without nodes.
import type { Cause } from '../../delivery/cause.ts'
import { counted } from '../../delivery/words.ts'
import { NAMESPACES, NODES, PODS } from '../../kube/resources.ts'
import { mapsAt, textAt } from '../../manifest/json.ts'
import { describe, idOf, type KubeObject } from '../../manifest/object.ts'
import { cause, type Finding, listed, unchecked } from '../findings.ts'
import type { Outlook } from '../outlook.ts'
import { heldDuringRollout, outgoingPods, podsOf, type Workload } from '../workloads.ts'
import { cannotFit, mustFit } from './bounds.ts'
import { explain } from './explain.ts'
import { suits, toNode } from './nodes.ts'
import { type Occupancy, Room } from './room.ts'
import { fill, search } from './search.ts'
import type { Demand } from './seeker.ts'
import { type Shape, toShape } from './shape.ts'

interface Need extends Demand {
  workload: Workload
}

const CHECK = 'scheduling'
const DOUBTS = {
  depends:
    'whether all its pods fit depends on the order in which the scheduler takes them and the nodes that it picks',
  unproved:
    'room is tight or its rules are intricate, and there are too many ways to place the pods to try them all',
}

export function checkScheduling(workloads: Workload[], outlook: Outlook): Finding[] {
  const wanting = workloads.filter(({ missing, life }) => missing > 0 && life !== 'custom')
  const problem = outlook.now(NODES).problem ?? outlook.now(PODS).problem
  if (problem) return wanting.length > 0 ? [unchecked(CHECK, undefined, problem)] : []

  const findings: Finding[] = []
  const occupancy = occupancyOf(workloads, outlook)
  const needs = wanting.flatMap((workload) => {
    const need = needOf(workload, occupancy, outlook)
    if (typeof need === 'object') return need
    findings.push(unchecked(CHECK, workload.object, need))
    return []
  })
  const lasting = needs.filter(({ workload }) => workload.life === 'lasting')
  const ofLasting = together(lasting, occupancy)
  const ofEach = needs.flatMap((need) => {
    const { life, planned } = need.workload
    if (life === 'lasting') return ofLasting.length === 0 ? rollout(need, lasting, occupancy) : []
    // Only a task that comes after the rest is sure to meet them. One that runs on a schedule may meet anything.
    const isLast = planned.phase === 'PostSync' && life === 'task'
    const company = ofLasting.length === 0 && (isLast || need.shape.affinity.length > 0) ? lasting : []
    return together([...company, need], occupancy, need)
  })
  return [...findings, ...ofLasting, ...ofEach]
}

function occupancyOf(workloads: Workload[], outlook: Outlook): Occupancy {
  const outgoing = new Set(outgoingPods(workloads, outlook).map(idOf))
  const namespaces = new Map(
    outlook.all(NAMESPACES).objects.map(({ metadata }) => [metadata.name, metadata.labels]),
  )
  return {
    nodes: outlook.now(NODES).objects.map(toNode),
    pods: shapesOf(
      outlook.now(PODS).objects.filter((pod) => !outgoing.has(idOf(pod)) && !pod.metadata.deletionTimestamp),
    ),
    labelsOf: (name) => ({ ...namespaces.get(name), 'kubernetes.io/metadata.name': name }),
  }
}

function shapesOf(pods: KubeObject[]): Shape[] {
  return pods.flatMap((pod) => toShape(pod) ?? []).filter(({ nodeName }) => nodeName)
}

/** Or why nobody can say. */
function needOf(workload: Workload, { nodes }: Occupancy, outlook: Outlook): Need | string {
  const { pod, object, missing, replaced } = workload
  const scheduler = textAt(pod, 'spec', 'schedulerName') || 'default-scheduler'
  if (scheduler !== 'default-scheduler') return `its pods are placed by another scheduler, ${scheduler}`
  if (mapsAt(pod, 'spec', 'schedulingGates').length > 0) return 'its pods wait at a scheduling gate'
  if (mapsAt(pod, 'spec', 'resourceClaims').length > 0)
    return 'its pods claim devices, which only their driver can allot'
  const shape = toShape(pod)
  if (!shape) return 'its rules for placing pods are malformed'
  const { problem } = outlook.now(NAMESPACES)
  if (problem && [...shape.affinity, ...shape.antiAffinity].some((term) => term.namespaceSelector))
    return problem
  if (object.kind !== 'DaemonSet') return { workload, shape, count: missing }

  const staying = podsOf(object, outlook).filter((each) => !replaced.includes(each))
  const served = new Set(staying.map((each) => textAt(each, 'spec', 'nodeName')))
  const oneOnEach = nodes.filter((node) => suits(shape, node) && !served.has(node.name))
  return { workload, shape, count: oneOnEach.length, oneOnEach }
}

/** `last` is known to come after the others, so it takes the blame. */
function together(needs: Need[], occupancy: Occupancy, last?: Need): Finding[] {
  const room = new Room(occupancy, needs)
  const hopeless = needs.filter((_, index) => room.seekers[index] && cannotFit(room.seekers[index], room))
  if (hopeless.length > 0) {
    const rest = needs.filter((need) => !hopeless.includes(need))
    // A pod that wants to be near one of these is not at fault itself.
    const independent = rest.filter(({ shape }) => shape.affinity.length === 0)
    return [...hopeless.flatMap((need) => stuck([need], occupancy)), ...together(independent, occupancy)]
  }

  const verdict = search(room)
  if (verdict === 'always') return []
  if (verdict === 'never') return stuck(needs, occupancy)
  const doubtful = needs.filter((_, index) => room.seekers[index] && !mustFit(room.seekers[index], room))
  return (last ? [last] : doubtful).map(({ workload }) => unchecked(CHECK, workload.object, DOUBTS[verdict]))
}

/** These are known not to fit together. Names those that are left when they are placed in order. */
function stuck(needs: Need[], occupancy: Occupancy, wording = (told: Cause): Cause => told): Finding[] {
  const room = new Room(occupancy, needs)
  fill(room)
  return needs.flatMap((need, index) => {
    const seeker = room.seekers[index]
    if (!seeker || seeker.left === 0) return []
    const { object, replicas } = need.workload
    if (mayPreempt(need, needs, occupancy))
      return unchecked(CHECK, object, 'its pods fit only if the scheduler evicts pods of lower priority')

    const { message, fix, evidence } = explain(seeker, room)
    const rivals = needs.filter((other) => other !== need).map(({ workload }) => describe(workload.object))
    const some = seeker.left < replicas
    return wording(
      cause('Unschedulable', object, {
        message: `${some ? `not all of its ${replicas} pods fit` : `no node fits its ${replicas > 1 ? 'pods' : 'pod'}`}: ${message}`,
        fix,
        evidence: [
          `${replicas - seeker.left} of ${counted(replicas, 'pod')} can be placed on the cluster's ${counted(room.nodes.length, 'node')}${rivals.length > 0 ? `, beside ${listed(rivals)}` : ''}`,
          ...evidence,
        ],
      }),
    )
  })
}

function mayPreempt({ shape, workload }: Need, needs: Need[], occupancy: Occupancy): boolean {
  if (textAt(workload.pod, 'spec', 'preemptionPolicy') === 'Never') return false
  const pods = occupancy.pods.filter(({ priority }) => priority >= shape.priority)
  return pods.length < occupancy.pods.length && search(new Room({ ...occupancy, pods }, needs)) !== 'never'
}

/** A rollout that would fit once it was done can still be unable to begin. */
function rollout(need: Need, lasting: Need[], occupancy: Occupancy): Finding[] {
  const held = shapesOf(heldDuringRollout(need.workload))
  if (held.length === 0) return []
  const first = { ...need, count: 1 }
  const before = { ...occupancy, pods: [...occupancy.pods, ...held] }
  const room = new Room(before, [first, ...lasting.filter((other) => other !== need)])
  const [seeker] = room.seekers
  if (!seeker || !cannotFit(seeker, room)) return []
  return stuck([first], before, (told) => ({
    ...told,
    message: `its rollout cannot begin, as no node fits a new pod beside the old ones: ${explain(seeker, room).message}`,
    fix: 'Set strategy.rollingUpdate.maxUnavailable to 1, so that an old pod goes first, or add a node.',
    evidence: [
      `its strategy keeps all ${counted(held.length, 'old pod')} until a new one is ready`,
      ...told.evidence.slice(1),
    ],
  }))
}
