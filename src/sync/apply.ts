import type { Desired } from '../delivery/comparison.ts'
import { sameJson } from '../manifest/json.ts'
import { LAST_APPLIED } from '../manifest/mask.ts'
import type { KubeObject } from '../manifest/object.ts'
import { withoutIdleNulls } from '../plan/fields/nulls.ts'
import type { SyncContext } from './context.ts'
import type { Ruling } from './judge.ts'
import { resourceFor } from './refusals.ts'
import { create } from './repairs/create.ts'
import { type Manner, optionsFor } from './repairs/manner.ts'
import { changesNothing, fieldsFor, type Proposal, propose } from './repairs/propose.ts'
import { remember } from './repairs/remember.ts'

/** Writes a delivered object, unless that would change nothing. It must be in the saved record already. */
export async function applyObject(
  desired: Desired,
  context: SyncContext,
  dryRun: boolean,
  manner: Manner = mannerOfSync(desired, context),
): Promise<KubeObject> {
  const { cluster, record } = context
  const { id, ref } = desired
  if (!dryRun && !record.entries.has(id)) throw new Error(`${id} was not recorded before being applied`)

  const cached = cluster.look(ref).live
  const proposal =
    cached &&
    (provenApply(desired, cached, manner, context) ?? (await propose(desired, cached, manner, context)))
  if (!proposal) {
    const body = withoutIdleNulls(desired.object)
    const made = await create(body, manner.options, context, dryRun)
    return dryRun ? made : remember(desired, made, { fields: fieldsFor(body, made) }, context)
  }

  if (dryRun) return proposal.predicted
  if (changesNothing(proposal) && !proposal.isDue) return remember(desired, proposal.live, proposal, context)
  const resource = resourceFor(ref, cluster.discovery)
  const written = await cluster.client[proposal.verb](resource, proposal.body)
  // Left stale, it would mislead the next client-side apply, and keep a Secret's old values.
  const live =
    desired.hints.undoesAdditions && written.metadata.annotations?.[LAST_APPLIED] !== undefined
      ? await cluster.client.patch(resource, ref, { metadata: { annotations: { [LAST_APPLIED]: null } } })
      : written
  return remember(desired, live, { ...proposal, isDue: false }, context)
}

function mannerOfSync(desired: Desired, context: SyncContext): Manner {
  const given = context.record.operation?.request.options ?? context.delivery.options
  return { options: optionsFor(desired, given, context) }
}

/** What comparing has just found by a dry run need not be tried again. */
function provenApply(
  desired: Desired,
  cached: KubeObject,
  { options, autoscaler }: Manner,
  { judgements, delivery }: SyncContext,
): Proposal | undefined {
  const ruling: Ruling | undefined = judgements.get(desired.id)
  const { takeOverFields } = { ...delivery.options, ...desired.hints.options }
  const isAlike = !options.replace && !autoscaler && options.takeOverFields === takeOverFields
  const isFresh = ruling?.live === cached && sameJson(ruling.plain?.source, desired.object)
  return isAlike && isFresh ? ruling.plain?.proposal : undefined
}
