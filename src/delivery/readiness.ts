// For a Delivery that is judged as a whole: first applied, then healthy, and so ready.
import type { ObjectRef } from '../manifest/object.ts'
import type { Health } from './health.ts'
import type { StepResult } from './operation.ts'

export interface Awaited {
  /** `applied`: all of its own, but for those that it leaves alone. The others need not be its own. */
  objects: 'applied' | ObjectRef[]
  /** Each new token starts the wait again. */
  token: string
}

export interface Unready {
  ref: ObjectRef
  health: Health
}

export type Readiness =
  | { stage: 'syncing'; message?: string }
  | { stage: 'held back'; message: string }
  | { stage: 'failed'; message: string; steps: Pick<StepResult, 'ref' | 'action' | 'message'>[] }
  | HealthCheck

export interface HealthCheck {
  /** A check that has failed still passes as soon as its objects are healthy. */
  stage: 'checking' | 'unhealthy' | 'timed out' | 'ready'
  /** How many objects are awaited. */
  count: number
  since: number
  unready: Unready[]
  /** The root causes that hold the awaited objects up, in words. */
  causes: string[]
  /** What else its owner should know, though it does not stand in the way. */
  remarks: string[]
}
