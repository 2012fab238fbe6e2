import type { JsonMap } from '../manifest/json.ts'
import type { ObjectRef } from '../manifest/object.ts'
import type { SyncOptions, SyncRequest } from './operation.ts'
import type { Rules } from './rules.ts'
import type { Source } from './source.ts'

/** The id of the resource that declares it, such as `argoproj.io/Application/argocd/web`. */
export type DeliveryId = string

/** The cluster that Lading itself runs against. */
export const LOCAL_CLUSTER = 'https://kubernetes.default.svc'

export interface Destination {
  server: string
  /** For namespaced objects that name none. May be empty. */
  namespace: string
}

export interface Input {
  source: Source
  /** Lets the other inputs read its files. */
  name?: string
  /** How to render it, in the dialect's own words. Only the dialect's rules read this. */
  spec: JsonMap
}

/** One thing to keep in sync. A dialect makes it from its own resource, and the engine needs nothing else. */
export interface Delivery {
  id: DeliveryId
  uid: string
  /** In whole seconds, as Kubernetes keeps it. */
  createdAt: number
  inputs: Input[]
  destination: Destination
  schedule: Schedule
  options: SyncOptions
  rules: Rules
  inherited: Inheritance
  /** Whether its charts may read the cluster. The second is advice for a message. */
  lookup: { allowed: boolean; howToTurnOff: string }

  /** Why it cannot be delivered as written. Nothing is fetched, compared or synced. */
  invalid?: string
  /** Why no sync may start, though comparing goes on. */
  hold?: string
  automatic?: Automatic

  /** Someone wants sources asked again now; `hard` also renders again. */
  refresh?: 'normal' | 'hard'
  /** Each new token lets go of the generated values. With `rotate`, the next render looks nothing up either. */
  release?: { token: string; rotate: boolean }
  requested?: SyncRequest
  /** The start of the operation that the resource's status shows as running. */
  shownRunning?: number
  /** Someone wants that operation stopped. */
  terminate?: boolean
  /** The resource is being deleted, and its objects are to go with it. */
  cascade?: Cascade
}

export interface Schedule {
  /** Zero turns polling off. */
  pollMs: number
  jitterMs: number
  /** How long the last good revision stands in for a source whose polls are failing. */
  graceMs: number
}

export interface Automatic {
  /** What an automatic sync asks for. */
  request: SyncRequest
  selfHeal: boolean
  /** Lets a sync prune every object. */
  allowEmpty: boolean
}

export interface Cascade {
  propagation: 'Foreground' | 'Background'
  /** Why it may not go ahead yet. */
  hold?: string
}

/** What the resource's status says was delivered, for when Lading has no record. It is a lead, never proof. */
export interface Inheritance {
  objects: ObjectRef[]
  lastSync?: { inputs: Input[]; revisions: string[]; failure?: string }
}
