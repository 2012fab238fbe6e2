// One step towards the wanted release: read what Helm has stored, decide, act and take note.
import { readFresh } from '../kube/view.ts'
import { isDoubted } from '../plan/strays.ts'
import { enterRevived } from '../sync/revived.ts'
import type { ReleaseContext } from './context.ts'
import { decide, type Facts } from './decide.ts'
import { tendDrift } from './drift.ts'
import { sweep } from './guard.ts'
import {
  chartOf,
  contentOf,
  type Ending,
  noteCure,
  noteDone,
  noteInherited,
  noteRemoval,
  noteRequests,
  noteSync,
} from './memory.ts'
import { enter } from './oversight.ts'
import { conclude, perform } from './perform.ts'
import { AGAIN, NOTHING, type Progress, type Standing } from './progress.ts'
import { ailingAmong, causesAmong } from './waiting.ts'

const INTERRUPTED: Ending = { failure: 'it was interrupted', interrupted: true }

export async function drive(progress: Progress, context: ReleaseContext): Promise<Standing> {
  const { release, memory, delivery, fingerprint } = context
  await catchUp(progress, context)
  if (delivery.invalid || !release.content) {
    // An object may be moving here, so others wait a while before they delete it.
    if (!release.awaitsChart) context.publish(progress.wanted ?? NOTHING)
    return { state: 'invalid' }
  }

  const facts: Facts = {
    release,
    memory,
    history: progress.history,
    content: contentOf(release, fingerprint),
    now: Date.now(),
  }
  noteRequests(facts, delivery.generation)
  noteInherited(facts, fingerprint(release.content.values))
  await noticeCure(progress, context)

  const step = decide(facts)
  const isRollout = step.action === 'install' || step.action === 'upgrade'
  // A rollout tells what it wants once Helm has rendered it.
  if (!isRollout || delivery.hold) context.publish(progress.wanted ?? NOTHING)
  const isReinstall = step.action === 'uninstall' && step.purpose === 'reinstall'
  if (delivery.hold && (isRollout || isReinstall)) return { state: 'waiting' }
  switch (step.action) {
    case 'unlock':
      await context.storage.markFailed(
        step.revision,
        `Lading found it ${step.revision.status}`,
        memory.place,
        context,
      )
      progress.news.push(step)
      return AGAIN
    case 'move':
      // Its storage may only have been moved. What it really left behind is swept once the new release stands.
      noteRemoval(memory)
      Object.assign(memory, { place: release.place, claimed: false, released: undefined, undone: undefined })
      return AGAIN
    case 'none':
      return step.state === 'done' ? keepUp(progress, facts, context) : step
    default:
      return perform(step, facts.content, progress, context)
  }
}

/** For a resource that is being deleted. `done` once nothing is left. */
export async function takeDown(progress: Progress, context: ReleaseContext): Promise<Standing> {
  const { memory, release, signal } = context
  if (!memory.claimed) return { state: 'done' }
  await catchUp(progress, context)
  const [latest] = progress.history
  if (!latest || (latest.status === 'uninstalled' && release.uninstall.keepHistory))
    return {
      state: (await sweep({ staying: new Set(), why: 'uninstall' }, context, signal)) ? 'done' : 'held',
    }

  if (latest.uid !== memory.own?.uid && (await isAnothers(progress, context))) return { state: 'done' }

  const until = memory.tries.uninstalling ? memory.tries.notBefore : undefined
  if (until && Date.now() < until) return { state: 'retrying', until }
  return perform({ action: 'uninstall', purpose: 'deletion' }, undefined, progress, context)
}

/** Another resource has upgraded the same release, as after a rename. Uninstalling would run its hooks and erase its history. */
async function isAnothers(
  { wanted = NOTHING }: Progress,
  { cluster, delivery }: ReleaseContext,
): Promise<boolean> {
  const lives = await Promise.all(
    wanted.objects.map(async ({ ref, fault }) => (fault ? undefined : readFresh(cluster, ref))),
  )
  return lives.some((live) => live && delivery.rules.claimOn(live)?.ours === false)
}

/** Reads the storage, and closes an action that was under way when Lading last stopped. */
async function catchUp(progress: Progress, context: ReleaseContext): Promise<void> {
  const { memory, storage } = context
  if (memory.running) await conclude(memory.running.action, INTERRUPTED, progress, context)
  else progress.history = await storage.history(memory.place, context)
  const [latest] = progress.history
  progress.wanted =
    latest && latest.status !== 'uninstalled'
      ? await storage.objectsOf(latest, memory.place, context)
      : undefined
}

async function noticeCure(progress: Progress, context: ReleaseContext): Promise<void> {
  const { stoppedAt = [] } = context.memory.tries
  if (stoppedAt.length === 0 || progress.history[0]?.status !== 'failed') return
  if ((await ailingAmong(stoppedAt, context)).length === 0) noteCure(context.memory, Date.now())
  else progress.causes = await causesAmong(stoppedAt, true, context)
}

async function keepUp(progress: Progress, facts: Facts, context: ReleaseContext): Promise<Standing> {
  const {
    history: [latest],
    wanted = NOTHING,
    corrections,
  } = progress
  if (latest) noteDone(latest, facts)
  enter(wanted, context)
  const staying = new Set(wanted.objects.map(({ id }) => id))
  await enterRevived(staying, context)
  if (!(await sweep({ staying, why: 'upgrade' }, context, context.signal))) return { state: 'held' }
  if (context.release.drift === 'ignore' && !isDoubted(context.record, Date.now())) return { state: 'done' }

  const { found, corrected, problems } = (progress.drift = await tendDrift(wanted, corrections, context))
  if (latest && corrected.length > 0) {
    const sync = {
      action: 'correction',
      trigger: 'self-heal',
      revision: { number: latest.number, uid: latest.uid },
      chart: chartOf(latest),
      source: context.delivery.inputs[0]?.source,
      content: facts.content,
      corrected: corrected.length,
    } as const
    noteSync(context.memory, sync, Date.now(), Date.now() - facts.now)
  }
  const isLeft = context.release.drift === 'correct' && corrected.length < found.length
  return {
    state: 'done',
    until: isLeft || problems.length > 0 ? Math.max(corrections.nextAt, Date.now() + 5000) : undefined,
  }
}
