// Root causes in a pass: which objects to ask about, and when a stopped sync may carry on.
import { type CauseCode, describeCause } from '../delivery/cause.ts'
import type { Compared } from '../delivery/comparison.ts'
import { healthOfCompared } from '../health/health.ts'
import { idOf, type KubeObject, type ObjectRef } from '../manifest/object.ts'
import { codeOfRefusal } from '../plan/obstacles.ts'
import { abandonHooks } from '../sync/hooks.ts'
import type { Problem } from './dialect.ts'
import type { Pass } from './pass.ts'
import { problems } from './report.ts'

/** Marks the sync that a cause stopped as free to go on, once no cause is left on what it waited for. */
export async function noticeCure(pass: Pass): Promise<void> {
  const { delivery, record } = pass.context
  const { attempt } = record
  if (!attempt?.stoppedAt || record.operation?.state === 'Running') return
  if (!delivery.automatic) return abandonHooks(pass.context, { stop: false })
  await pass.context.cluster.load(attempt.stoppedAt)
  if (attempt.stoppedAt.some((ref) => pass.context.cluster.look(ref).problem)) return
  const subjects = livesOf(attempt.stoppedAt, pass)
  const { causes, isSure } =
    subjects.length > 0 ? await pass.causesOf(subjects, true) : { causes: [], isSure: true }
  attempt.cured = (isSure && causes.length === 0) || undefined
}

/** Marks a failed sync as free to go again, once a namespace or a kind that it lacked has come. */
export async function noticeArrival({ context: { record, cluster } }: Pass): Promise<void> {
  const { attempt, operation } = record
  if (attempt?.failure === undefined || operation?.state !== 'Failed') return
  const lacking = (code: CauseCode): ObjectRef[] =>
    operation.results.flatMap(({ state, message, ref }) =>
      state === 'failed' && codeOfRefusal(message, ref.namespace) === code ? ref : [],
    )
  const namespaces = lacking('MissingNamespace').map(({ namespace: name }) => ({
    apiVersion: 'v1',
    kind: 'Namespace',
    namespace: '',
    name,
  }))
  await cluster.load(namespaces)
  const hasCome =
    namespaces.some((ref) => cluster.look(ref).live) ||
    lacking('MissingCRD').some((ref) => cluster.discovery.find(ref))
  if (hasCome) attempt.cured = true
}

/** Why its objects, and the hooks that its last sync waits for or failed on, are not healthy. */
export async function explainHealth(objects: Compared[], pass: Pass): Promise<Problem[]> {
  const { operation } = pass.context.record
  const hooks = (operation?.results ?? []).filter(
    ({ action, state }) => action === 'hook' && state !== 'succeeded',
  )
  const ailing = objects.filter(
    (object) =>
      object.state !== 'hook' &&
      !object.hints.ignoreHealth &&
      ['Progressing', 'Degraded'].includes(healthOfCompared(object)?.status ?? ''),
  )
  const subjects = livesOf(
    [...ailing, ...hooks].map(({ ref }) => ref),
    pass,
  )
  pass.state.causes.narrowTo(subjects)
  if (subjects.length === 0) return []
  const hasFailed =
    hooks.some(({ state }) => state === 'failed') ||
    ailing.some((object) => healthOfCompared(object)?.status === 'Degraded')
  const { causes } = await pass.causesOf(subjects, hasFailed)
  return problems('cause', causes.map(describeCause))
}

function livesOf(refs: ObjectRef[], { context }: Pass): KubeObject[] {
  const distinct = new Map(refs.map((ref) => [idOf(ref), ref]))
  return [...distinct.values()].flatMap((ref) => context.cluster.look(ref).live ?? [])
}
