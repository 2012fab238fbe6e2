import type { ObjectId, ObjectRef } from '../manifest/object.ts'
import type { NamespaceMetadata } from './delivery.ts'
import type { Operation, Target } from './operation.ts'
import type { ReleaseRecord } from './release.ts'

/** An object that a Delivery made or is about to make. */
export interface Entry {
  ref: ObjectRef
  /** Absent from when it is planned until it is known to exist. */
  uid?: string
  /** Fingerprints of what was last applied, and of what the API server made of it. */
  applied?: string
  stored?: string
  /** Which fields were last applied, as JSON with no values in it. */
  fields?: string
}

/** The last sync that covered the whole Delivery. */
export interface Attempt {
  target: Target
  failure?: string
  /** What it was waiting for when a root cause stopped it. */
  stoppedAt?: ObjectRef[]
  /** What the check that kept it from starting has against it now. */
  objections?: string[]
  /** That cause is gone. */
  cured?: boolean
}

/** The self-heals of one object in quick succession. */
export interface Healing {
  count: number
  at: number
  failure?: string
  /** Who undid the last, and in which fields. */
  rival?: string
}

/** A deletion that waits for a person's word. */
export interface Hold {
  since: number
  /** What would be lost. Absent once nothing would. */
  reason?: string
}

/** A cluster that was the destination until `since`, and what is still there. */
export interface FormerCluster {
  server: string
  since: number
  entries: Entry[]
  holds?: Record<ObjectId, Hold>
}

/** What was found out about the inputs that have this key. */
export interface Findings {
  key: string
  messages: string[]
}

/** What Lading remembers of one Delivery. Changes last only once they are saved. */
export interface DeliveryRecord {
  readonly entries: Map<ObjectId, Entry>
  /** The cluster that the entries are in. */
  server?: string
  /** The confined user whose rights the entries' fingerprints vouch for. */
  user?: string
  former: FormerCluster[]
  operation?: Operation
  /** The run of its delete hooks. */
  deleting?: Operation
  attempt?: Attempt
  /** A sync was stopped in favour of a newer one, which has yet to end. */
  superseded?: boolean
  /** It has been synced whole at least once. */
  installed?: boolean
  /** What a rollback turned down. */
  rejected?: Target
  healing: Record<ObjectId, Healing>
  holds: Record<ObjectId, Hold>
  /** As last applied. Null if that was none. */
  namespaceMetadata?: NamespaceMetadata | null
  overrides?: Findings
  release?: ReleaseRecord
  /** Until then, a write of a replica that has lost its Lease may turn up among its objects. */
  doubtedUntil?: number
  /** When it was last taken from a replica that had not let go. */
  seizedAt?: number
  /** What has been pruned since, and not been synced again. */
  pruned?: Record<ObjectId, ObjectRef>
  /** Writes nothing if nothing changed. Fails if anyone else has written since it was read. */
  save(): Promise<void>
}
