// Follows an Application's updates into its cluster, and tells its owner: in its record, its conditions and events.
import { follow } from '../../../images/follow.ts'
import type { Rollout } from '../../../images/standing.ts'
import type { EventText } from '../../../kube/events.ts'
import { type JsonMap, mergePatch } from '../../../manifest/json.ts'
import type { KubeObject, Labels } from '../../../manifest/object.ts'
import { statusOf } from '../app-status.ts'
import { subjectOf } from '../events.ts'
import { askingRefresh, refreshIn } from '../refresh.ts'
import { translate } from '../translate.ts'
import { amend, conditionsOn, type Recorded, recordOf, recordPatch } from './record.ts'
import { type ImageResult, problemsIn, type Result } from './result.ts'
import type { Scope } from './scope.ts'
import { changeOf } from './wording.ts'

const ARRIVED = ['running', 'in place']

/** Writes nothing if the Application says all this already. Gives whether an update has yet to arrive. */
export async function tell({ app, images }: Result, scope: Scope): Promise<boolean> {
  const record = nextRecord(recordOf(app), images)
  const underWay = images.filter(({ key, due }) => {
    const entry = record.get(key)
    return entry?.state === 'written' && entry.to === due && !ARRIVED.includes(entry.rollout ?? '')
  })
  const events = await followUp(
    app,
    underWay.filter(({ made }) => !made),
    record,
    scope,
  )

  const failing = underWay.flatMap(({ key }) => {
    const { to, cause } = record.get(key) ?? {}
    return cause ? [{ reason: 'UpdateFailing', message: `UpdateFailing: ${to}: ${cause}` }] : []
  })
  const problems = problemsIn(images)
  const messages = [...problems, ...failing].map(({ message }) => message)
  // Whoever delivers would otherwise see the commit only at its next poll.
  const isCommitted = images.some(({ made }) => made?.commit && made.state === 'written')
  const written = await amend(scope.client, app, (latest) => {
    const patch = recordPatch(latest, record, messages, Date.now())
    if (!isCommitted) return patch
    const annotations = askingRefresh(latest)
    // If it takes the place of a request made since this look began, it must cause a look as that one would have.
    const waiting = refreshIn(latest.metadata.annotations)
    if (waiting === undefined || waiting === refreshIn(app.metadata.annotations))
      scope.onRefresh?.(app, annotations)
    return { ...patch, metadata: mergePatch(patch?.metadata, { annotations }) } as JsonMap
  })
  if (!written) return false
  scope.onWrite?.(written)

  const made = images.filter((image) => image.made)
  if (made.length > 0) scope.events.record(app, ...updatedEvent(app, made))

  const known = new Set(conditionsOn(app).map(subjectOf))
  for (const { reason, message } of problems.filter((problem) => !known.has(subjectOf(problem.message))))
    events.push({ type: 'Warning', reason, message: message.slice(reason.length + 2) })
  for (const event of events) scope.events.record(app, event)
  return underWay.some(({ key }) => !ARRIVED.includes(record.get(key)?.rollout ?? ''))
}

function nextRecord(before: Map<string, Recorded>, images: ImageResult[]): Map<string, Recorded> {
  // A configuration that is broken for a moment must not cost the history.
  if (images.length === 0) return before
  return new Map(
    images.flatMap(({ key, made, due, standing: { update } }): [string, Recorded][] => {
      const last = before.get(key)
      const entry: Recorded | undefined = made ?? (update?.state === 'in review' ? update : last)
      if (!entry) return []
      return [[key, entry.to === due ? { ...entry, state: 'written' } : entry]]
    }),
  )
}

/** Notes in the record how far each has come, and gives the events for those that have arrived or begun to fail. */
async function followUp(
  app: KubeObject,
  images: ImageResult[],
  record: Map<string, Recorded>,
  { configuration, destinations, since }: Scope,
): Promise<EventText[]> {
  const entries = images.flatMap(({ key }) => {
    const entry = record.get(key)
    return entry ? [{ key, entry }] : []
  })
  if (entries.length === 0) return []
  const { delivery } = translate(app, configuration)
  // A cluster that cannot be read is already in the Application's status.
  const cluster = await destinations.of(delivery).catch(() => undefined)
  if (!cluster) return []
  const replaced = entries.flatMap(({ entry }) => entry.from ?? [])
  const rollouts = await follow(
    entries.map(({ entry }) => entry.to),
    delivery.inherited.objects,
    cluster,
    { replaced, since },
  )

  return entries.flatMap(({ key, entry }, index): EventText[] => {
    const rollout = rollouts[index]
    const { state, message } = (rollout?.waitsFor === 'sync' && failedSync(app, entry)) || (rollout ?? {})
    // A container that keeps crashing looks well for a moment after each start, so a failure stands until it arrives.
    if (!state || state === 'unknown' || state === 'on its way' || state === entry.rollout) return []
    const isFailing = state === 'failing'
    record.set(key, { ...entry, rollout: state, cause: isFailing ? message : undefined })
    return isFailing
      ? [{ type: 'Warning', reason: 'UpdateFailing', message: `${entry.to}: ${message}` }]
      : [{ type: 'Normal', reason: 'UpdateArrived', message: `${entry.to} is ${state}: ${message}` }]
  })
}

function failedSync(app: KubeObject, { at = '' }: Recorded): Pick<Rollout, 'state' | 'message'> | undefined {
  const { phase = '', startedAt = '', message } = statusOf(app).operationState ?? {}
  return ['Failed', 'Error'].includes(phase) && startedAt >= at
    ? { state: 'failing', message: `the sync failed: ${message}` }
    : undefined
}

/** With upstream's reason, first sentence and annotations, which notifications are built on. */
function updatedEvent(app: KubeObject, images: ImageResult[]): [EventText, Labels] {
  const annotations = images.flatMap(({ standing: { image }, made }, index) => {
    const { name, oldTag, newTag } = changeOf({ image, from: made?.from ?? '', to: made?.to ?? '' })
    const fields = { 'full-image-name': image, 'image-name': name, 'old-tag': oldTag, 'new-tag': newTag }
    return Object.entries(fields).map(([field, value]) => [
      `argocd-image-updater.image-${index}/${field}`,
      value,
    ])
  })
  const details = images.map(({ made }) => {
    const review =
      made?.state === 'in review' && `to be merged${made.pullRequest ? ` in ${made.pullRequest}` : ''}`
    const notes = [made?.where, made?.commit && `commit ${made.commit.slice(0, 7)}`, review].filter(Boolean)
    return `${made?.to} (${notes.join(', ')})${made?.note ? ` ${made.note}` : ''}`
  })
  const message = `Successfully updated application '${app.metadata.name}': ${details.join('; ')}`
  return [{ type: 'Normal', reason: 'ImagesUpdated', message }, Object.fromEntries(annotations)]
}
