// Deletes an object and creates it again. Nothing is deleted until its successor is known to be valid.
import type { Desired } from '../../delivery/comparison.ts'
import { Failure } from '../../delivery/failure.ts'
import type { Operation, SyncOptions } from '../../delivery/operation.ts'
import { hasStatus } from '../../kube/errors.ts'
import { readFresh } from '../../kube/view.ts'
import { mapsAt, mergePatch } from '../../manifest/json.ts'
import { describe, groupKindOf, type KubeObject, withAnnotations } from '../../manifest/object.ts'
import { holdsData, whyNotRecreated } from '../../plan/fields/immutable.ts'
import { withoutIdleNulls } from '../../plan/fields/nulls.ts'
import type { SyncContext, Wait } from '../context.ts'
import { type ImmutableError, resourceFor } from '../refusals.ts'
import { deleteExactly } from '../remove.ts'
import { fieldsFor } from './propose.ts'
import { remember } from './remember.ts'

/** Ties an object to the try that made it, so that a restart in mid-sync does not run a Job twice. */
const MADE_BY = 'lading.dev/created-by-sync'

export function obstacleTo({ hints }: Desired, live: KubeObject, context: SyncContext): string | undefined {
  const { claimOn, forceMark } = context.delivery.rules
  return whyNotRecreated(live, claimOn(live), hints.options, forceMark)
}

/** Whether every sync makes it anew, which is how a Job is run again. */
export function isAlwaysRecreated(
  desired: Desired,
  live: KubeObject | undefined,
  { replace, force }: SyncOptions,
  context: SyncContext,
): boolean {
  if (!replace || !force || (holdsData(desired.ref) && !desired.hints.options.replace)) return false
  return !live || obstacleTo(desired, live, context) === undefined
}

/** What to do about a field that cannot change. */
export function wayOut(obstacle: string | undefined, { delivery }: SyncContext): string {
  const mark = delivery.rules.forceMark ?? 'the sync option Force=true'
  return obstacle
    ? `Revert the change: ${obstacle}`
    : `Revert the change, or give the object ${mark} to have it deleted and created again`
}

export function withWayOut(
  error: ImmutableError,
  obstacle: string | undefined,
  context: SyncContext,
): Failure {
  return new Failure(`${error.message}. ${wayOut(obstacle, context)}`, { cause: error })
}

export async function recreate(
  desired: Desired,
  operation: Operation,
  context: SyncContext,
): Promise<KubeObject | Wait> {
  const { cluster } = context
  const { ref } = desired
  const { dryRun } = operation.request
  const run = `${operation.id}.${operation.retries}`
  const source = withoutIdleNulls(desired.object)
  const resource = resourceFor(ref, cluster.discovery)

  const live = await readFresh(cluster, ref)
  if (live && !live.metadata.deletionTimestamp) {
    if (live.metadata.annotations?.[MADE_BY] === run) {
      cluster.absorb(live)
      return live
    }
    const obstacle = obstacleTo(desired, live, context)
    if (obstacle) throw new Failure(obstacle)
    await cluster.client
      .create(resource, besideItself(source, live), { dryRun: true })
      .catch((error: unknown) => {
        // The name is checked last, after validation and admission.
        if (!hasStatus(error, 409) || error.reason !== 'AlreadyExists') throw error
      })
    // A Job's pods go first, so that two runs never overlap.
    const propagation = groupKindOf(ref) === 'batch/Job' ? 'Foreground' : 'Background'
    await deleteExactly(live, { propagation, dryRun }, context)
  }
  if (live && dryRun) return live
  if (live && (await readFresh(cluster, ref))) return { waitingFor: `deletion of ${describe(ref)}` }

  // Not by apply, or the next apply would want the annotation gone.
  const made = await cluster.client.create(resource, withAnnotations(source, { [MADE_BY]: run }), { dryRun })
  if (!dryRun) remember(desired, made, { fields: fieldsFor(source, made) }, context)
  return made
}

/** A Service cannot be tried out with the node ports that its predecessor still holds. */
function besideItself(source: KubeObject, live: KubeObject): KubeObject {
  if (groupKindOf(source) !== '/Service') return source
  const held = new Set(mapsAt(live, 'spec', 'ports').map(({ nodePort }) => nodePort))
  const ports = mapsAt(source, 'spec', 'ports').map((port) =>
    held.has(port.nodePort) ? { ...port, nodePort: undefined } : port,
  )
  return mergePatch(source, { spec: { ports } }) as KubeObject
}
