// How one pod, once it has a node, bears on where another may go.
import type { Labels } from '../../manifest/object.ts'
import { selects } from '../../manifest/selector.ts'
import type { Node } from './nodes.ts'
import type { HostPort, Shape, Spread, Term } from './shape.ts'

/** As a topology key, makes each node a domain of its own. No label has this name. */
export const EACH_NODE = ''

export type NamespaceLabels = (namespace: string) => Labels

/** It keeps the other pod out of its own domain of this key. */
export interface Bar {
  rule: 'port' | 'anti-affinity' | 'their anti-affinity'
  key: string
}

export interface Relation {
  bars: Bar[]
  /** It is a pod that the other's affinity asks to be near. */
  attracts: boolean
  /** Those of the other's constraints that count it. */
  spreads: Spread[]
}

export function domainOf(node: Node, key: string): string | undefined {
  return key === EACH_NODE ? node.name : Object.hasOwn(node.labels, key) ? node.labels[key] : undefined
}

export function relationOf(placed: Shape, coming: Shape, labelsOf: NamespaceLabels): Relation {
  const bars = (rule: Bar['rule'], owner: Shape, target: Shape): Bar[] =>
    owner.antiAffinity
      .filter((term) => matches(term, owner, target, labelsOf))
      .map((term) => ({ rule, key: term.topologyKey }))
  const clashes = coming.ports.some((port) => placed.ports.some((other) => clash(port, other)))
  return {
    bars: [
      ...(clashes ? [{ rule: 'port', key: EACH_NODE } as const] : []),
      ...bars('anti-affinity', coming, placed),
      ...bars('their anti-affinity', placed, coming),
    ],
    // One pod has to meet all the terms.
    attracts:
      coming.affinity.length > 0 && coming.affinity.every((term) => matches(term, coming, placed, labelsOf)),
    spreads:
      placed.namespace === coming.namespace ? coming.spreads.filter((spread) => counts(spread, placed)) : [],
  }
}

function matches(term: Term, owner: Shape, target: Shape, labelsOf: NamespaceLabels): boolean {
  const { labelSelector, namespaces, namespaceSelector } = term
  if (!labelSelector || !selects(labelSelector, target.labels)) return false
  if (namespaces.length === 0 && !namespaceSelector) return target.namespace === owner.namespace
  return (
    namespaces.includes(target.namespace) ||
    (Boolean(namespaceSelector) && selects(namespaceSelector, labelsOf(target.namespace)))
  )
}

/** Here, unlike elsewhere, an empty selector selects nothing. */
function counts({ labelSelector }: Spread, { labels }: Shape): boolean {
  const size =
    Object.keys(labelSelector?.matchLabels ?? {}).length + (labelSelector?.matchExpressions?.length ?? 0)
  return size > 0 && selects(labelSelector, labels)
}

function clash(a: HostPort, b: HostPort): boolean {
  const overlap = a.address === b.address || [a.address, b.address].includes('0.0.0.0')
  return a.port === b.port && a.protocol === b.protocol && overlap
}
