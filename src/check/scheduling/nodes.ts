// Whether a node is one that a pod may run on, whatever else is on it.
import { dig, mapsAt, textAt } from '../../manifest/json.ts'
import type { KubeObject, Labels } from '../../manifest/object.ts'
import { type Amounts, parseAmounts } from '../../manifest/quantity.ts'
import type { Requirement, Shape } from './shape.ts'

export interface Taint {
  key: string
  value: string
  effect: string
}

export interface Node {
  name: string
  labels: Labels
  /** Those that keep pods away. */
  taints: Taint[]
  isCordoned: boolean
  allocatable: Amounts
}

export const CORDON = 'node.kubernetes.io/unschedulable'

export function toNode(node: KubeObject): Node {
  const taints = mapsAt(node, 'spec', 'taints').map((taint) => ({
    key: textAt(taint, 'key') ?? '',
    value: textAt(taint, 'value') ?? '',
    effect: textAt(taint, 'effect') ?? '',
  }))
  return {
    name: node.metadata.name,
    labels: node.metadata.labels ?? {},
    taints: taints.filter(({ effect }) => effect !== 'PreferNoSchedule'),
    isCordoned: dig(node, 'spec', 'unschedulable') === true,
    allocatable: parseAmounts(dig(node, 'status', 'allocatable')),
  }
}

export function suits(shape: Shape, node: Node): boolean {
  return isSelected(shape, node) && !untolerated(shape, barriersOf(node))
}

/** A cordon is tolerated as its taint is, whether or not the node has been given that yet. */
export function barriersOf({ taints, isCordoned }: Node): Taint[] {
  return isCordoned ? [{ key: CORDON, value: '', effect: 'NoSchedule' }, ...taints] : taints
}

export function untolerated({ tolerations, nodeName }: Shape, taints: Taint[]): Taint | undefined {
  // A pod that names its node is never seen by the scheduler.
  return taints.find(
    (taint) =>
      !(nodeName && taint.effect === 'NoSchedule') &&
      !tolerations.some(
        ({ key, operator, value, effect }) =>
          (!key || key === taint.key) &&
          (!effect || effect === taint.effect) &&
          (operator === 'Exists' || (value ?? '') === taint.value),
      ),
  )
}

export function isSelected({ nodeName, nodeSelector, nodeTerms }: Shape, { name, labels }: Node): boolean {
  const meets = (requirements: Requirement[], values: Labels): boolean =>
    requirements.every((requirement) => holds(requirement, textAt(values, requirement.key)))
  return (
    (!nodeName || nodeName === name) &&
    Object.entries(nodeSelector ?? {}).every(([key, value]) => textAt(labels, key) === value) &&
    (nodeTerms?.some(
      ({ matchExpressions, matchFields }) =>
        // An empty term matches no node.
        matchExpressions.length + matchFields.length > 0 &&
        meets(matchExpressions, labels) &&
        meets(matchFields, { 'metadata.name': name }),
    ) ??
      true)
  )
}

function holds({ operator, values }: Requirement, value: string | undefined): boolean {
  if (value === undefined) return operator === 'NotIn' || operator === 'DoesNotExist'
  if (operator === 'In' || operator === 'NotIn') return values.includes(value) === (operator === 'In')
  if (operator !== 'Gt' && operator !== 'Lt') return operator === 'Exists'
  return (
    /^[+-]?\d+$/.test(value) && Math.sign(Number(value) - Number(values[0])) === (operator === 'Gt' ? 1 : -1)
  )
}
