import { idOf } from '../manifest/object.ts'
import { describeStruggle, noteRivals } from '../plan/automatic.ts'
import { isDoubted } from '../plan/strays.ts'
import { isSyncing } from '../sync/context.ts'
import { abandonHooks } from '../sync/hooks.ts'
import { judgeRefusal, judgeStop } from './cure.ts'
import { decide } from './decide.ts'
import { explainHealth } from './explain.ts'
import { tendFormerClusters } from './former-clusters.ts'
import { type Observation, observe, observeAgain, observeLive } from './observe.ts'
import { operate } from './operate.ts'
import { earliest, type Pass, RECHECK_MS } from './pass.ts'
import { assess } from './readiness.ts'
import { operationSubject } from './receipts/of-operation.ts'
import { isAsked } from './renders.ts'
import { problems, toReport } from './report.ts'
import { keepUp } from './upkeep.ts'

/** Compares, syncs if it should, and reports. Gives the time of the next pass, if one is needed without a change. */
export async function reconcile(pass: Pass): Promise<number | undefined> {
  const { context, assignment, state } = pass
  const { delivery, record } = context
  const before = await observeCurrent(pass).finally(() => (state.renders.isUrgent = false))
  pass.publish(before.rendered?.wanted)
  noteRivals(record.healing, before.objects)
  await judgeStop(pass)
  await pass.receipts?.recall(operationSubject(before, pass), pass)
  const progress = await operate(before, pass)
  const after = progress ? await observeAgain(before, context) : before
  const { rendered, objects } = after
  // With no sync to wait for it, a hook that is held has come of a late write.
  if (isDoubted(record, Date.now()) && !isSyncing(context) && !record.operation?.stoppedAt)
    await abandonHooks(context, { stop: true })

  const isApplied =
    !isSyncing(context) && objects.every(({ desired, state: standing }) => !desired || standing === 'same')
  if (rendered && isApplied) await state.renders.keep(rendered, delivery, true)
  const overrides = rendered ? state.overrides.messages(rendered, context) : []
  const upkeep = rendered ? await keepUp(objects, pass) : {}
  const former = await tendFormerClusters(pass)
  const gate = await judgeRefusal(after, pass)
  const next = decide(after, context)
  await record.save()

  const assessed = delivery.awaited && (await assess(after, next, delivery.awaited, pass))
  const now = Date.now()
  const struggles = objects.map((object) => describeStruggle(object, record.healing[idOf(object.ref)], now))
  const found = [
    ...problems('cause', gate.objections),
    ...(assessed ? [] : await explainHealth(objects, pass)),
    ...(next.action === 'none' && next.problem ? [next.problem] : []),
    ...problems(
      'sync',
      struggles.flatMap(({ failure }) => failure ?? []),
    ),
    ...problems(
      'cause',
      struggles.flatMap(({ fight }) => fight ?? []),
    ),
    ...problems('held', former.held),
    ...problems('orphaned', upkeep.orphans ? [upkeep.orphans] : []),
    ...problems('override', overrides),
  ]
  await assignment.report({ ...toReport(after, found, context), readiness: assessed?.readiness })
  const receiptDueAt = await pass.receipts?.tend(operationSubject(after, pass, assessed?.readiness), pass)

  const inTrouble =
    objects.some(({ state: standing, problem }) => problem && standing !== 'invalid') ||
    (after.revisions.length > 0 && !rendered)
  return earliest(
    progress?.wakeAt,
    rendered?.recheckAt,
    upkeep.dueAt,
    gate.dueAt,
    receiptDueAt,
    assessed?.dueAt,
    state.causes.dueAt,
    ...struggles.flatMap(({ until }) => until ?? []),
    next.action === 'sync' ? now : next.until,
    inTrouble ? now + RECHECK_MS : undefined,
    former.busy ? now + RECHECK_MS / 5 : undefined,
  )
}

export async function observeCurrent({
  context,
  state,
  polling,
  startedAt,
  signal,
}: Pass): Promise<Observation> {
  const { delivery } = context
  if (delivery.invalid) {
    polling.forget(delivery.id)
    return observeLive(context)
  }
  if (delivery.refresh === 'hard') state.judgements.clear()
  const fetched = await polling.follow(delivery, isAsked(delivery) ? startedAt : undefined, signal)
  return observe(delivery.inputs, fetched, state.renders, context, signal)
}
