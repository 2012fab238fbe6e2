// One step towards the wanted release: read what Helm has stored, decide, act and take note.
import type { Cause } from '../delivery/cause.ts'
import type { Drift, HelmAction, ReleaseReport, Revision } from '../delivery/release.ts'
import type { Wanted } from '../plan/desired.ts'
import { act } from './act.ts'
import type { ReleaseContext } from './context.ts'
import { type Action, decide, type Facts } from './decide.ts'
import { type Corrections, tendDrift } from './drift.ts'
import { Held, sweep, vet } from './guard.ts'
import {
  chartOf,
  contentOf,
  type Ending,
  noteCure,
  noteDone,
  noteEnding,
  noteFallback,
  noteInherited,
  noteRemoval,
  noteRequests,
} from './memory.ts'
import { enter } from './oversight.ts'
import { ailingAmong, causesAmong } from './waiting.ts'

/** What there is to report so far in a pass. */
export interface Progress {
  history: Revision[]
  /** The objects of the latest revision. */
  wanted?: Wanted
  running?: HelmAction
  drift?: Drift
  causes: Cause[]
  /** These two outlast the pass. */
  news: ReleaseReport['news']
  corrections: Corrections
}

/** `again`: something was done, and the next pass is due at once. */
export type Standing = { state: Exclude<ReleaseReport['state'], 'running'> | 'again'; until?: number }

const NOTHING: Wanted = { objects: [], hooks: [], repeated: [], excluded: [], skipped: [], digest: '' }
const AGAIN: Standing = { state: 'again' }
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
      if (memory.claimed && !(await sweep({ staying: new Set(), why: 'reinstall' }, context, context.signal)))
        return { state: 'held' }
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

  const until =
    memory.undone?.action === 'uninstall' && memory.undone.failure ? memory.tries.notBefore : undefined
  if (until && Date.now() < until) return { state: 'retrying', until }
  return perform({ action: 'uninstall', purpose: 'deletion' }, undefined, progress, context)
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
  if (!(await sweep({ staying, why: 'upgrade' }, context, context.signal))) return { state: 'held' }
  if (context.release.drift === 'ignore') return { state: 'done' }

  const { found, corrected, problems } = (progress.drift = await tendDrift(wanted, corrections, context))
  const isLeft = context.release.drift === 'correct' && corrected.length < found.length
  return {
    state: 'done',
    until: isLeft || problems.length > 0 ? Math.max(corrections.nextAt, Date.now() + 5000) : undefined,
  }
}

async function perform(
  step: Action,
  wanted: string | undefined,
  progress: Progress,
  context: ReleaseContext,
): Promise<Standing> {
  const { memory, release, signal } = context
  const { history } = progress
  const { tries } = memory
  if (step.action === 'upgrade') {
    noteFallback({ release, memory, history })
    if (memory.own && history[0]?.uid !== memory.own.uid && !tries.held) memory.reclaimedAt = Date.now()
  }
  let ending: Ending | undefined
  try {
    // What was held back is not rendered again until it could go ahead.
    if (tries.held && step.action !== 'uninstall')
      await vet(
        { leaving: tries.held.leaving, staying: new Set(tries.held.staying), why: 'upgrade' },
        context,
        signal,
      )
    progress.running = step.action
    ending = await act(step, step.action === 'rollback' ? memory.fallback?.content : wanted, history, context)
  } catch (error) {
    if (!(error instanceof Held)) throw error
    const { leaving, staying } = error.departure
    if (step.action !== 'uninstall') tries.held = { leaving, staying: [...staying] }
    memory.reclaimedAt = undefined
    context.publish(progress.wanted ?? NOTHING)
    return { state: 'held' }
  } finally {
    progress.running = undefined
  }
  if (!ending) return AGAIN

  tries.held = undefined
  // A request for one release is used up by trying, unless the try was cut short.
  if (!ending.interrupted && (step.action === 'install' || step.action === 'upgrade'))
    memory.handled.force = release.requests.force ?? memory.handled.force
  await conclude(step.action, ending, progress, context, step)
  return AGAIN
}

async function conclude(
  action: HelmAction,
  ending: Ending,
  progress: Progress,
  context: ReleaseContext,
  step?: Action,
): Promise<void> {
  const { memory, release, storage } = context
  const [before] = progress.history
  let history = await storage.history(memory.place, context)
  const [latest] = history
  if (latest?.number === memory.running?.revision && latest?.status.startsWith('pending')) {
    await storage.markFailed(latest, ending.failure ?? '', memory.place, context)
    history = await storage.history(memory.place, context)
  }
  progress.history = history

  const isRollout = action === 'install' || action === 'upgrade'
  const subject = (isRollout ? release.content : step?.action === 'rollback' ? step.to : before) ?? latest
  const isRemoved = action === 'uninstall' && (!latest || latest.status === 'uninstalled')
  const facts = { release, memory, history, now: Date.now() }
  const result = noteEnding(
    action,
    isRemoved && ending.interrupted ? {} : ending,
    subject ? chartOf(subject) : '',
    facts,
  )
  if (isRemoved) noteRemoval(memory)
  if (!result) return
  if (step?.action === 'rollback') result.revision = step.to.number
  const isReinstall = step?.action === 'uninstall' && step.purpose === 'reinstall'
  if (action === 'rollback' || action === 'uninstall')
    memory.undone = isReinstall && !result.failure ? undefined : result
  progress.news.push(result)
  context.log.info({ delivery: context.delivery.id, ...result }, 'helm ended')
}
