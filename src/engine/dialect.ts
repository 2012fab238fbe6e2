// What passes between the engine and a dialect.
import type { Compared, Desired, SyncStatus } from '../delivery/comparison.ts'
import type { Delivery, DeliveryId } from '../delivery/delivery.ts'
import type { Operation } from '../delivery/operation.ts'
import type { Tool } from '../delivery/recipe.ts'
import type { Health } from '../health/verdict.ts'
import type { KubeObject } from '../manifest/object.ts'

/** Translates one product's resources into Deliveries, and reports back into their status. */
export interface Dialect {
  /** Resolves once `assignment` can be trusted. From then on it calls `wake` whenever one may have changed. */
  start(wake: Wake): Promise<void>
  stop(): Promise<void>
  /** Whether an id is of this dialect's kinds and within its reach. */
  serves(id: DeliveryId): boolean
  /** `gone` only once the API server has confirmed it, since the record is then deleted. */
  assignment(id: DeliveryId): Promise<Assignment | 'paused' | 'gone'>
  /** The Delivery that an object's marks name. It is asked about every object seen, so it must be quick. */
  claimant(object: KubeObject): DeliveryId | undefined
}

/** `urgent`: what a pass under way is fetching or rendering is no longer wanted. */
export type Wake = (id: DeliveryId, urgent?: boolean) => void

export interface Assignment {
  delivery: Delivery
  /** Writes nothing if the status says all this already. */
  report(report: Report): Promise<void>
  /** For when not even the cluster or the record could be read. */
  reportFailure(message: string): Promise<void>
  /** All that was to be deleted is gone, so the resource may go too. */
  release(): Promise<void>
}

export interface Report {
  sync: SyncStatus
  health: Health
  objects: Compared[]
  hooks: Desired[]
  /** One for each input, as far as they are known. */
  revisions: string[]
  tools: (Tool | undefined)[]
  /** Of the running pods. */
  images: string[]
  problems: Problem[]
  /** The one under way, or else the last. */
  operation?: Operation
}

export interface Problem {
  about:
    | 'spec'
    | 'comparison'
    | 'sync'
    | 'deletion'
    | 'shared'
    | 'repeated'
    | 'excluded'
    | 'generated'
    | 'override'
    | 'plugin'
  message: string
}
