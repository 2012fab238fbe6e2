// Finds, by reads and dry runs alone, the one write that brings a live object to its source.
// That is a server-side apply where one ends right, and otherwise an update with the repairs made in it.
import type { Desired } from '../../delivery/comparison.ts'
import type { SyncOptions } from '../../delivery/operation.ts'
import { FIELD_MANAGER } from '../../kube/client.ts'
import { hasStatus } from '../../kube/errors.ts'
import { contentOf } from '../../manifest/content.ts'
import { isMap, sameJson } from '../../manifest/json.ts'
import { type KubeObject, type ObjectRef, withMetadata } from '../../manifest/object.ts'
import { type FieldSet, holdingsOf, within } from '../../plan/fields/field-set.ts'
import { hasLastApplied, lastAppliedTo, withLastApplied } from '../../plan/fields/last-applied.ts'
import { type History, isBorneOut, sortExtras } from '../../plan/fields/leaving.ts'
import { merge } from '../../plan/fields/merge.ts'
import { withoutIdleNulls } from '../../plan/fields/nulls.ts'
import { fieldsOf, layoutOf } from '../../plan/fields/parts.ts'
import { appliedPart } from '../../plan/fingerprint.ts'
import type { SyncContext } from '../context.ts'
import { asImmutable, isBeyondApply, resourceFor } from '../refusals.ts'
import { keeperOfCount, REPLICAS, replicasOf } from './autoscaler.ts'
import { type Accepted, giveWay } from './give-way.ts'
import type { Manner } from './manner.ts'

export interface Proposal {
  verb: 'apply' | 'update'
  body: KubeObject
  /** The state that it starts from, and the one that it would bring about. */
  live: KubeObject
  predicted: KubeObject
  /** For the record's entry. */
  fields: string
  /** It keeps the live replica count for the sake of this one. */
  autoscaler?: ObjectRef
  /** The next sync should write it even if only the last-applied annotation would change. */
  isDue?: boolean
}

const TRIES = 3

/** Undefined if the object has gone. `cached` need not have the records of who applied what. */
export async function propose(
  desired: Desired,
  cached: KubeObject,
  manner: Manner,
  context: SyncContext,
): Promise<Proposal | undefined> {
  const { client, discovery } = context.cluster
  const resource = resourceFor(desired.ref, discovery)
  for (let tries = 1; ; tries++) {
    const answer = await client
      .apply(resource, withoutIdleNulls(desired.object), { dryRun: true })
      .catch((error: unknown) => {
        if (!isBeyondApply(error, manner.options)) throw error
        return undefined
      })
    const plain = answer && withoutReading(desired, cached, answer, manner, context)
    if (plain) return plain

    const live = await client.get(resource, desired.ref)
    if (!live) return undefined
    const isCurrent = answer?.metadata.resourceVersion === live.metadata.resourceVersion
    if (answer && !isCurrent && tries < TRIES) continue
    try {
      return await withRepairs(desired, live, isCurrent ? answer : undefined, manner, context)
    } catch (error) {
      if (!hasStatus(error, 409) || tries >= TRIES) throw error
    }
  }
}

export function changesNothing({ live, predicted }: Pick<Proposal, 'live' | 'predicted'>): boolean {
  return sameJson(contentOf(live), contentOf(predicted))
}

/** The common case: the answer to the dry run shows by itself that no repair is needed. */
function withoutReading(
  desired: Desired,
  cached: KubeObject,
  answer: KubeObject,
  { options }: Manner,
  context: SyncContext,
): Proposal | undefined {
  if (options.replace || cached.metadata.resourceVersion !== answer.metadata.resourceVersion) return undefined
  if (replicasOf(answer) !== replicasOf(cached)) {
    const { stored } = context.record.entries.get(desired.id) ?? {}
    const isUntouched = stored === context.fingerprint(appliedPart(cached, desired))
    if (!isUntouched || replicasOf(desired.object) === undefined) return undefined
  }
  const history = historyOf(desired, answer, undefined, options, context)
  if (!isBorneOut(sortExtras(cached, desired.object, history), answer, history.layout)) return undefined
  const body = bodyFor(desired, answer, history, options)
  return { verb: 'apply', body, live: cached, predicted: answer, fields: fieldsFor(body, answer, history) }
}

async function withRepairs(
  desired: Desired,
  live: KubeObject,
  answer: KubeObject | undefined,
  manner: Manner,
  context: SyncContext,
): Promise<Proposal> {
  const { options } = manner
  const history = historyOf(desired, live, answer, options, context)
  const body = bodyFor(desired, live, history, options)
  const sorted = sortExtras(live, desired.object, history)
  const applied = answer && { verb: 'apply' as const, body, live, predicted: answer }

  const { keepsCount, autoscaler } = await countOf(desired, live, history, manner, context)
  const source = keepsCount ? withReplicasOf(live, body) : body
  const countHolds = !keepsCount || replicasOf(answer) === replicasOf(live)
  const finish = (write: Omit<Proposal, 'fields'>): Proposal => ({
    ...write,
    fields: fieldsFor(body, write.predicted, history),
    autoscaler,
    // The next client-side apply would take the count away from its autoscaler.
    isDue: keepsCount && replicasOf(body) === undefined && replicasOf(history.lastApplied) !== undefined,
  })
  if (applied && !options.replace && countHolds && isBorneOut(sorted, answer, history.layout)) {
    return finish(applied)
  }

  const { client, discovery } = context.cluster
  const base = withMetadata(live, { managedFields: undefined })
  const dryRun = (draft: KubeObject): Promise<KubeObject> =>
    client.update(resourceFor(desired.ref, discovery), draft, { dryRun: true })
  const merged = (): Promise<Accepted> =>
    giveWay({
      source,
      layout: history.layout,
      mayGo: ({ names, path }) =>
        path[0] !== 'status' && path[0] !== 'metadata' && !within(sorted.protectedFields, names),
      draft: (dropped) => merge(base, [...sorted.leaving, ...dropped], source, history.layout),
      dryRun,
    }).catch((error: unknown) => {
      throw asImmutable(error, live, merge(base, sorted.leaving, source, history.layout))
    })
  const whole = options.replace ? await replacing(live, source, dryRun) : undefined
  const { draft, answer: predicted } = whole ?? (await merged())

  // What seemed to survive the apply may have been a default.
  if (applied && changesNothing({ live: answer, predicted })) return finish(applied)
  return finish({ verb: 'update', body: draft, live, predicted })
}

/** Undefined if it is refused: the cluster may have filled in what cannot change, such as a Job's selector. */
async function replacing(
  live: KubeObject,
  source: KubeObject,
  dryRun: (draft: KubeObject) => Promise<KubeObject>,
): Promise<Accepted | undefined> {
  const { resourceVersion, finalizers: held = [] } = live.metadata
  // A controller's finalizer stands for something outside the cluster that it has yet to clean up.
  const finalizers = [...new Set([...held, ...(source.metadata.finalizers ?? [])])]
  const draft = withMetadata({ ...source, status: live.status }, { resourceVersion, finalizers })
  try {
    return { draft, answer: await dryRun(draft) }
  } catch (error) {
    if (hasStatus(error, 422)) return undefined
    throw error
  }
}

async function countOf(
  desired: Desired,
  live: KubeObject,
  { managers, recorded }: History,
  manner: Manner,
  context: SyncContext,
): Promise<{ keepsCount: boolean; autoscaler?: ObjectRef }> {
  const wanted = replicasOf(desired.object)
  if (replicasOf(live) === undefined || replicasOf(live) === wanted) return { keepsCount: false }
  // It was handed over earlier, though an old claim to it may linger in `managedFields`.
  if (wanted === undefined && recorded && !within(recorded, REPLICAS)) return { keepsCount: true }
  const autoscaler = await keeperOfCount(desired, live, { managers, planned: manner.autoscaler }, context)
  return { keepsCount: autoscaler !== undefined, autoscaler }
}

function withReplicasOf(live: KubeObject, source: KubeObject): KubeObject {
  return { ...source, spec: { ...(isMap(source.spec) && source.spec), replicas: replicasOf(live) } }
}

/** `answer` can tell the layout of what the live object lacks. */
function historyOf(
  { id, hints }: Desired,
  live: KubeObject,
  answer: KubeObject | undefined,
  { takeOverFields }: SyncOptions,
  { record, delivery }: SyncContext,
): History {
  const entry = record.entries.get(id)
  const fields = entry?.uid === live.metadata.uid ? entry?.fields : undefined
  const holdings = holdingsOf(live)
  return {
    layout: layoutOf(answer ? [...holdings, ...holdingsOf(answer)] : holdings),
    holdings,
    undoesAdditions: hints.undoesAdditions && delivery.rules.hintsOf(live).undoesAdditions,
    managers: [
      FIELD_MANAGER,
      delivery.destination.fieldManager ?? FIELD_MANAGER,
      ...(takeOverFields ? delivery.rules.formerManagers(live) : []),
    ],
    recorded: fields === undefined ? undefined : (JSON.parse(fields) as FieldSet),
    lastApplied: takeOverFields ? lastAppliedTo(live) : undefined,
  }
}

function bodyFor(
  { object }: Desired,
  live: KubeObject,
  { recorded, undoesAdditions }: History,
  { takeOverFields }: SyncOptions,
): KubeObject {
  const source = withoutIdleNulls(object)
  return takeOverFields && !undoesAdditions && hasLastApplied(live, recorded)
    ? withLastApplied(source)
    : source
}

/** The fields that `body` sets, for the record. `stored` is what the API server made of it. */
export function fieldsFor(body: KubeObject, stored: KubeObject, history?: History): string {
  return JSON.stringify(
    fieldsOf(body, stored, layoutOf([...holdingsOf(stored), ...(history?.holdings ?? [])])),
  )
}
