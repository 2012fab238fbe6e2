// The nodes with their pods, on which more can be placed and taken away again.
import type { Amounts } from '../../manifest/quantity.ts'
import type { Node } from './nodes.ts'
import type { NamespaceLabels } from './relations.ts'
import { type Demand, type Obstacle, Seeker } from './seeker.ts'
import type { Shape } from './shape.ts'

export interface Occupancy {
  nodes: Node[]
  /** Each has a `nodeName`. */
  pods: Shape[]
  labelsOf: NamespaceLabels
}

export class Room {
  readonly nodes: Node[]
  readonly seekers: Seeker[]
  readonly #free: Map<Node, Amounts>

  constructor({ nodes, pods, labelsOf }: Occupancy, demands: Demand[]) {
    this.nodes = nodes
    this.seekers = demands.map((demand) => new Seeker(demand, nodes, labelsOf))
    this.#free = new Map(nodes.map((node) => [node, { ...node.allocatable }]))
    const byName = new Map(nodes.map((node) => [node.name, node]))
    for (const pod of pods) {
      const node = byName.get(pod.nodeName ?? '')
      if (node) this.#note(pod, node, 1)
    }
  }

  get waiting(): Seeker[] {
    return this.seekers.filter(({ left }) => left > 0)
  }

  free(node: Node, resource: string): number {
    return Math.max(0, this.#free.get(node)?.[resource] ?? 0)
  }

  /** With -1, takes the pod away again. */
  place(seeker: Seeker, node: Node, change: 1 | -1 = 1): void {
    seeker.left -= change
    this.#note(seeker.shape, node, change)
  }

  /** Where its next pod can go now. */
  optionsFor(seeker: Seeker): Node[] {
    return this.openTo(seeker).filter((node) => seeker.isNearEnough(node) && !seeker.skewed(node))
  }

  /** Where it can go now, or might once other pods have come. */
  openTo(seeker: Seeker): Node[] {
    return [...seeker.nodes].filter((node) => !seeker.barred(node) && !this.#lacking(seeker, node))
  }

  obstacleAt(seeker: Seeker, node: Node): Obstacle | undefined {
    return (
      seeker.unsuitable(node) ??
      seeker.barred(node) ??
      this.#lacking(seeker, node) ??
      seeker.skewed(node) ??
      (seeker.isNearEnough(node) ? undefined : { rule: 'affinity' })
    )
  }

  #lacking({ shape: { requests } }: Seeker, node: Node): Obstacle | undefined {
    const resource = Object.keys(requests).find((name) => (requests[name] ?? 0) > this.free(node, name))
    return resource === undefined ? undefined : { rule: 'resource', resource }
  }

  #note(pod: Shape, node: Node, change: 1 | -1): void {
    const free = this.#free.get(node) ?? {}
    for (const [name, amount] of Object.entries(pod.requests))
      free[name] = (free[name] ?? 0) - change * amount
    for (const seeker of this.seekers) seeker.note(pod, node, change)
  }
}
