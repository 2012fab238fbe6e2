import type { Compared } from '../delivery/comparison.ts'
import type { Delivery } from '../delivery/delivery.ts'
import type { DeliveryRecord } from '../delivery/record.ts'
import type { ClusterView } from '../kube/view.ts'
import type { KubeObject, ObjectId } from '../manifest/object.ts'
import type { Fingerprinter } from '../plan/fingerprint.ts'

/** What comparing, syncing and deleting one Delivery need. */
export interface SyncContext {
  delivery: Delivery
  cluster: ClusterView
  record: DeliveryRecord
  fingerprint: Fingerprinter
  /** Kept from pass to pass, so that the API server is asked each question once. */
  judgements: Map<ObjectId, Judgement>
  /** Lading's own. */
  homeNamespace: string
}

export type Verdict = Pick<Compared, 'state' | 'predicted' | 'changedBy' | 'counted' | 'problem'>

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
}

export function isWait(outcome: object): outcome is Wait {
  return 'waitingFor' in outcome
}

export function isSyncing({ record }: SyncContext): boolean {
  return record.operation?.state === 'Running'
}
