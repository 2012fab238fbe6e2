import type { ObjectId } from '../manifest/object.ts'
import type { Sources } from '../source/sources.ts'
import type { Judgement, SyncContext } from '../sync/context.ts'
import type { Log } from '../system/log.ts'
import type { Assignment } from './dialect.ts'
import type { OverrideCheck } from './overrides.ts'
import type { Polling } from './polling.ts'
import type { Renders } from './renders.ts'

/** What is remembered of a Delivery between passes. Losing it costs only time. */
export interface DeliveryState {
  renders: Renders
  /** For a sync whose revisions are not the latest. */
  pinned?: Renders
  overrides: OverrideCheck
  judgements: Map<ObjectId, Judgement>
}

/** One look at one Delivery, from present state. */
export interface Pass {
  assignment: Assignment
  context: SyncContext
  state: DeliveryState
  sources: Pick<Sources, 'snapshot'>
  polling: Polling
  log: Log
  startedAt: number
  /** The start of the operation that the status shows as running, as of the last report. */
  shownRunning: number | undefined
  /** Ends waits for sources and renders. Writes are never cut short. */
  signal: AbortSignal
}
