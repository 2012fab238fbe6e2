import type { Desired } from '../../delivery/comparison.ts'
import type { KubeObject } from '../../manifest/object.ts'
import { appliedPart } from '../../plan/fingerprint.ts'
import type { SyncContext } from '../context.ts'
import type { Proposal } from './propose.ts'

/** Notes in the record that `live` matches its source. */
export function remember(
  desired: Desired,
  live: KubeObject,
  { fields, autoscaler, isDue }: Pick<Proposal, 'fields' | 'autoscaler' | 'isDue'>,
  { cluster, record, judgements, fingerprint }: SyncContext,
): KubeObject {
  cluster.absorb(live)
  judgements.delete(desired.id)
  // A match that rests on an autoscaler ends with the autoscaler, which no fingerprint would show.
  const fingerprints =
    autoscaler || isDue
      ? {}
      : { applied: desired.fingerprint, stored: fingerprint(appliedPart(live, desired)) }
  record.entries.set(desired.id, { ref: desired.ref, uid: live.metadata.uid, fields, ...fingerprints })
  return live
}
