import type { Compared } from '../delivery/comparison.ts'
import type { Delivery } from '../delivery/delivery.ts'
import type { StepResult } from '../delivery/operation.ts'
import type { DeliveryRecord } from '../delivery/record.ts'
import type { ClusterView } from '../kube/view.ts'
import { describe, type KubeObject, type ObjectId, type ObjectRef } from '../manifest/object.ts'
import type { Fingerprinter } from '../plan/fingerprint.ts'

/** What comparing, syncing and deleting one Delivery need. */
export interface SyncContext {
  delivery: Delivery
  cluster: ClusterView
  record: DeliveryRecord
  peers: Peers
  fingerprint: Fingerprinter
  /** Kept from pass to pass, so that the API server is asked each question once. */
  judgements: Map<ObjectId, Judgement>
  /** Lading's own. */
  homeNamespace: string
}

export interface Heir {
  name: string
  /** How it marks what is its own. */
  mark: (object: KubeObject) => KubeObject
  /** The user to whose rights it is confined. */
  user?: string
}

/** What something that makes Deliveries has to say about one that is being deleted. */
export type Succession =
  /** It will make another under the same name, which then finds the objects marked as its own. */
  | { successor: string }
  /** It may be about to make some that want the objects. */
  | Wait

/** The other Deliveries to the same cluster. */
export interface Peers {
  /** Those whose source has this object. */
  wanting: (ref: ObjectRef) => Heir[]
  /** One that has changed and has yet to be rendered. None is waited for longer than the limit. */
  behind: (limitMs: number) => string | undefined
  /** One that shares a repository, and has been failing to render for less than the limit. */
  failing: (limitMs: number) => string | undefined
  succession: () => Succession | undefined
  /** Asks the other replicas about these, if there are any others. */
  consult?: (refs: ObjectRef[]) => Wait | undefined
  /** With replicas, `wanting` is complete only for what this pass has consulted them about. */
  knows?: (ref: ObjectRef) => boolean
  /** Its marks name a Delivery that another replica holds, and that one has not let it go. */
  isKeptElsewhere?: (live: KubeObject) => Promise<boolean>
  /** Tells of the resource of a Delivery that has just been applied. */
  expect: (applied: KubeObject) => void
}

/** For a command, which deletes nothing. */
export const NO_PEERS: Peers = {
  wanting: () => [],
  behind: () => undefined,
  failing: () => undefined,
  succession: () => undefined,
  expect: () => {},
}

export type Verdict = Pick<Compared, 'state' | 'predicted' | 'judged' | 'changedBy' | 'counted' | 'problem'>

export interface Judgement {
  /** Fingerprints of the two sides. */
  applied: string
  stored: string
  live: KubeObject
  verdict: Verdict
}

/** A step that cannot be taken yet. */
export interface Wait {
  waitingFor: string
  /** Left out, a watch will tell. */
  pollMs?: number
  /** The steps that were sent and have yet to end, if it is for those. */
  steps?: StepResult[]
}

/** For an object that cannot be seen just now. */
export function waitForNews(ref: ObjectRef, problem: string): Wait {
  return { waitingFor: `news of ${describe(ref)}: ${problem}`, pollMs: 1000 }
}

export function isWait(outcome: object): outcome is Wait {
  return 'waitingFor' in outcome
}

export function isSyncing({ record }: SyncContext): boolean {
  return record.operation?.state === 'Running' || record.deleting?.state === 'Running'
}
