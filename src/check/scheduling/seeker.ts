// Pods of one shape that want nodes, and what the pods placed so far mean for them.
import { barriersOf, CORDON, isSelected, type Node, suits, type Taint, untolerated } from './nodes.ts'
import {
  type Bar,
  domainOf,
  EACH_NODE,
  type NamespaceLabels,
  type Relation,
  relationOf,
} from './relations.ts'
import type { Shape, Spread } from './shape.ts'

export interface Demand {
  shape: Shape
  count: number
  /** For a DaemonSet: each pod is meant for one of these. */
  oneOnEach?: Node[]
}

export type Obstacle =
  | { rule: 'selector' | 'cordon' | 'affinity' | 'served' }
  | { rule: 'taint'; taint: Taint }
  | { rule: 'resource'; resource: string }
  | { rule: 'spread' | 'spread label'; key: string }
  | Bar

/** Pods by domain. */
type Tally = Map<string, number>

export class Seeker {
  readonly demand: Demand
  readonly shape: Shape
  /** The nodes that suit it. */
  readonly nodes: Set<Node>
  /** How many of its pods have no node yet. */
  left: number
  /** Every domain that a constraint counts, even an empty one. */
  readonly spreads: Map<Spread, Tally>
  readonly #counted: Map<Spread, Set<Node>>
  readonly #domains = new Map<string, Set<string | undefined>>()
  readonly #least = new Map<Spread, number>()
  readonly #served = new Set<Node>()
  readonly #barred = new Map<string, { bar: Bar; tally: Tally }>()
  readonly #near: Map<string, Tally>
  readonly #relations = new Map<Shape, Relation>()
  readonly #labelsOf: NamespaceLabels

  constructor(demand: Demand, nodes: Node[], labelsOf: NamespaceLabels) {
    const { shape } = demand
    this.demand = demand
    this.shape = shape
    this.left = demand.count
    this.#labelsOf = labelsOf
    const keys = [...shape.spreads, ...shape.affinity].map(({ topologyKey }) => topologyKey)
    this.nodes = new Set(
      (demand.oneOnEach ?? nodes).filter((node) => suits(shape, node) && hasKeys(node, keys)),
    )
    this.#near = new Map(shape.affinity.map(({ topologyKey }) => [topologyKey, new Map()]))
    this.#counted = new Map(
      shape.spreads.map((spread) => [
        spread,
        new Set(nodes.filter((node) => isCounted(node, spread, shape))),
      ]),
    )
    this.spreads = new Map(
      [...this.#counted].map(([spread, counted]) => [
        spread,
        new Map([...counted].map((node) => [domainOf(node, spread.topologyKey) ?? '', 0])),
      ]),
    )
  }

  relationTo(placed: Shape): Relation {
    const relation = this.#relations.get(placed) ?? relationOf(placed, this.shape, this.#labelsOf)
    this.#relations.set(placed, relation)
    return relation
  }

  /** A pod has come to a node, or with -1 has left it. */
  note(placed: Shape, node: Node, change: 1 | -1): void {
    const add = (tally: Tally | undefined, key: string): void => {
      const domain = domainOf(node, key)
      if (domain !== undefined) tally?.set(domain, (tally.get(domain) ?? 0) + change)
    }
    const { bars, attracts, spreads } = this.relationTo(placed)
    for (const bar of bars) {
      const name = `${bar.rule} ${bar.key}`
      if (!this.#barred.has(name)) this.#barred.set(name, { bar, tally: new Map() })
      add(this.#barred.get(name)?.tally, bar.key)
    }
    if (attracts) for (const [key, tally] of this.#near) add(tally, key)
    for (const spread of spreads)
      if (this.#counted.get(spread)?.has(node)) add(this.spreads.get(spread), spread.topologyKey)
    if (spreads.length > 0) this.#least.clear()
    if (placed !== this.shape || !this.demand.oneOnEach) return
    if (change > 0) this.#served.add(node)
    else this.#served.delete(node)
  }

  /** Those in which it has a node that suits it. */
  domains(key: string): Set<string | undefined> {
    const domains = this.#domains.get(key) ?? new Set([...this.nodes].map((node) => domainOf(node, key)))
    this.#domains.set(key, domains)
    return domains
  }

  /** The topology keys by which its own pods keep apart. */
  get apartBy(): string[] {
    return [
      ...this.relationTo(this.shape).bars.map(({ key }) => key),
      ...(this.demand.oneOnEach ? [EACH_NODE] : []),
    ]
  }

  /** Whether any pod that its affinity asks for has a node. */
  get hasCompany(): boolean {
    return [...this.#near.values()].some((tally) => [...tally.values()].some((count) => count > 0))
  }

  /** An obstacle that no pod's coming or going can change. */
  unsuitable(node: Node): Obstacle | undefined {
    if (!isSelected(this.shape, node)) return { rule: 'selector' }
    const taint = untolerated(this.shape, barriersOf(node))
    if (taint) return taint.key === CORDON ? { rule: 'cordon' } : { rule: 'taint', taint }
    const lacking = this.shape.spreads.find(({ topologyKey }) => !hasKeys(node, [topologyKey]))
    return lacking && { rule: 'spread label', key: lacking.topologyKey }
  }

  /** An obstacle that more pods cannot clear. */
  barred(node: Node): Obstacle | undefined {
    if (this.#served.has(node)) return { rule: 'served' }
    for (const { bar, tally } of this.#barred.values()) if (countAt(tally, node, bar.key) > 0) return bar
    return undefined
  }

  isNearEnough(node: Node): boolean {
    if ([...this.#near].every(([key, tally]) => countAt(tally, node, key) > 0)) return true
    // The first of a set of pods that want each other's company may go anywhere.
    return !this.hasCompany && this.relationTo(this.shape).attracts && hasKeys(node, [...this.#near.keys()])
  }

  skewed(node: Node): Obstacle | undefined {
    const spread = this.shape.spreads.find(
      (each) => this.slack(each, domainOf(node, each.topologyKey) ?? '') < 0,
    )
    return spread && { rule: 'spread', key: spread.topologyKey }
  }

  /** How many more pods that the constraint counts a domain can be given, and still take one of these. */
  slack(spread: Spread, domain: string): number {
    const tally = this.spreads.get(spread) ?? new Map<string, number>()
    const least =
      this.#least.get(spread) ?? (tally.size < (spread.minDomains ?? 1) ? 0 : Math.min(...tally.values()))
    this.#least.set(spread, least)
    const own = Number(this.relationTo(this.shape).spreads.includes(spread))
    return least + spread.maxSkew - own - (tally.get(domain) ?? 0)
  }
}

function countAt(tally: Tally, node: Node, key: string): number {
  const domain = domainOf(node, key)
  return domain === undefined ? 0 : (tally.get(domain) ?? 0)
}

function hasKeys(node: Node, keys: string[]): boolean {
  return keys.every((key) => domainOf(node, key) !== undefined)
}

/** By default a tainted node still makes a domain, though the pod can never go there. */
function isCounted(node: Node, { nodeAffinityPolicy, nodeTaintsPolicy }: Spread, shape: Shape): boolean {
  return (
    hasKeys(
      node,
      shape.spreads.map(({ topologyKey }) => topologyKey),
    ) &&
    (nodeAffinityPolicy === 'Ignore' || isSelected(shape, node)) &&
    (nodeTaintsPolicy !== 'Honor' || !untolerated(shape, node.taints))
  )
}
