import type { ObjectId, ObjectRef } from '../manifest/object.ts'
import type { Operation, Target } from './operation.ts'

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

/** The last sync that covered the whole Delivery, or healed it. */
export interface Attempt {
  target: Target
  failure?: string
  finishedAt: number
  heals: number
}

/** What was found out about the inputs that have this key. */
export interface Findings {
  key: string
  messages: string[]
}

/** What Lading remembers of one Delivery. Changes last only once they are saved. */
export interface DeliveryRecord {
  readonly entries: Map<ObjectId, Entry>
  operation?: Operation
  attempt?: Attempt
  overrides?: Findings
  /** Writes nothing if nothing changed. Fails if anyone else has written since it was read. */
  save(): Promise<void>
}
