// Says why the next pod has no node, and what would give it one.
import type { Cause } from '../../delivery/cause.ts'
import { showQuantity } from '../../manifest/quantity.ts'
import { listed } from '../findings.ts'
import type { Node } from './nodes.ts'
import type { Room } from './room.ts'
import type { Obstacle, Seeker } from './seeker.ts'
import type { Shape } from './shape.ts'

interface Reason {
  says: string
  /** With figures, which must stay out of a cause's message. */
  detail?: string
  fix: string
}

/** Nodes that a pod was never meant for say less than those that it just missed, so the near misses come first. */
const NEAREST_FIRST: Obstacle['rule'][] = [
  'affinity',
  'spread',
  'anti-affinity',
  'their anti-affinity',
  'port',
  'resource',
  'spread label',
  'cordon',
  'taint',
  'selector',
]

export function explain(seeker: Seeker, room: Room): Pick<Cause, 'message' | 'fix' | 'evidence'> {
  const groups = new Map<string, { obstacle: Obstacle; nodes: Node[] }>()
  for (const node of seeker.demand.oneOnEach ?? room.nodes) {
    const obstacle = room.obstacleAt(seeker, node)
    if (!obstacle || obstacle.rule === 'served') continue
    const key = JSON.stringify(obstacle)
    if (!groups.has(key)) groups.set(key, { obstacle, nodes: [] })
    groups.get(key)?.nodes.push(node)
  }
  const reasons = [...groups.values()]
    .sort((a, b) => NEAREST_FIRST.indexOf(a.obstacle.rule) - NEAREST_FIRST.indexOf(b.obstacle.rule))
    .map(({ obstacle, nodes }) => ({ ...reasonFor(obstacle, nodes, seeker, room), nodes }))
  return {
    message: [...new Set(reasons.map(({ says }) => says))].join('; ') || 'the cluster has no nodes',
    fix: reasons[0]?.fix ?? 'Add a node.',
    evidence: reasons.map(
      ({ says, detail, nodes }) => `${listed(nodes.map(({ name }) => name))}: ${detail ?? says}`,
    ),
  }
}

function reasonFor(obstacle: Obstacle, nodes: Node[], seeker: Seeker, room: Room): Reason {
  const { shape } = seeker
  switch (obstacle.rule) {
    case 'resource':
      return shortOf(
        obstacle.resource,
        shape,
        Math.max(...nodes.map((node) => room.free(node, obstacle.resource))),
      )
    case 'anti-affinity':
      return {
        says: seeker.apartBy.includes(obstacle.key)
          ? `its anti-affinity allows one pod to each ${domainName(obstacle.key)}`
          : `its anti-affinity keeps it out of each ${domainName(obstacle.key)} that has certain pods`,
        detail: `the ${domainName(obstacle.key)} has, or will have, a pod that its anti-affinity selects`,
        fix: `Add a ${domainName(obstacle.key)} for each pod that is left, run fewer replicas, or make the rule preferredDuringSchedulingIgnoredDuringExecution.`,
      }
    case 'their anti-affinity':
      return {
        says: "another pod's anti-affinity keeps it away",
        fix: `Add a ${domainName(obstacle.key)}, or change the labels that the other pod's rule selects.`,
      }
    case 'affinity':
      return {
        says: 'its pod affinity is not met',
        detail: 'no pod that its affinity asks for is near',
        fix: 'Start the pods that it asks to be near, make room beside them, or relax the rule.',
      }
    case 'spread':
      return {
        says: `its topology spread over ${obstacle.key} would pass maxSkew`,
        fix: `Make room in the ${domainName(obstacle.key)} with fewest of its pods, or set whenUnsatisfiable to ScheduleAnyway. Tainted nodes count unless nodeTaintsPolicy is Honor.`,
      }
    case 'spread label':
      return {
        says: `its topology spread needs the node label ${obstacle.key}`,
        fix: `Label the nodes with ${obstacle.key}, or spread over a label that they have.`,
      }
    case 'port':
      return {
        says: `host port ${listed(shape.ports.map(({ port }) => String(port)))} is taken`,
        fix: 'Drop or change the hostPort, run fewer replicas, or add a node.',
      }
    case 'taint': {
      const { key, value, effect } = obstacle.taint
      return {
        says: `it does not tolerate the taint ${key}${value && `=${value}`}:${effect}`,
        fix: `Give it a toleration for ${key}, or add a node without the taint.`,
      }
    }
    case 'cordon':
      return {
        says: 'a node is cordoned (unschedulable)',
        detail: 'cordoned',
        fix: `Run: kubectl uncordon ${nodes[0]?.name}`,
      }
    default:
      return {
        says: `its ${selectorOf(shape)} does not match`,
        fix: `Label a node to match, or correct its ${selectorOf(shape)}.`,
      }
  }
}

function shortOf(resource: string, { requests }: Shape, mostFree: number): Reason {
  if (resource === 'pods')
    return {
      says: 'too many pods',
      detail: 'no room for another pod',
      fix: 'Add a node, or run fewer replicas.',
    }
  const asked = showQuantity(resource, requests[resource] ?? 0)
  return {
    says: `insufficient ${resource} for its request of ${asked}`,
    detail: `at most ${showQuantity(resource, mostFree)} ${resource} would be free`,
    fix: `Lower its request for ${resource}, or add a node with that much free.`,
  }
}

function domainName(key: string): string {
  return key === 'kubernetes.io/hostname'
    ? 'node'
    : (/^topology\.kubernetes\.io\/(.+)/.exec(key)?.[1] ?? `value of ${key}`)
}

function selectorOf({ nodeName, nodeSelector, nodeTerms }: Shape): string {
  const pairs = Object.entries(nodeSelector ?? {}).map(([key, value]) => `${key}=${value}`)
  const keys = (nodeTerms ?? [])
    .flatMap((term) => [...term.matchExpressions, ...term.matchFields])
    .map(({ key }) => key)
  return [
    nodeName && `nodeName (${nodeName})`,
    pairs.length > 0 && `node selector (${pairs.join(', ')})`,
    nodeTerms && `node affinity (${[...new Set(keys)].join(', ')})`,
  ]
    .filter(Boolean)
    .join(' or ')
}
