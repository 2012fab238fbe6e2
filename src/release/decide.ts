// What to do next about a release. Pure.
import type { Release, ReleaseRecord, Remedy, Revision, Tries } from '../delivery/release.ts'
import { sameJson } from '../manifest/json.ts'

export interface Facts {
  release: Release
  memory: ReleaseRecord
  /** Of the release that the record names, newest first. */
  history: Revision[]
  /** The fingerprint of the wanted chart, values and post-rendering. */
  content: string
  now: number
}

export type Action =
  | { action: 'install' | 'upgrade' | 'test' }
  | { action: 'rollback'; to: Revision }
  | { action: 'uninstall'; purpose: 'reinstall' | 'remedy' | 'deletion' }

export type Step =
  | Action
  | { action: 'unlock'; revision: Revision }
  /** Nothing is left where the release was, so the record can follow the spec. */
  | { action: 'move' }
  | { action: 'none'; state: 'done' | 'retrying' | 'exhausted' | 'no fallback'; until?: number }

/** Two resources that name one release must not upgrade it in turn without a pause. */
const RECLAIM_PAUSE_MS = 30_000

export function decide(facts: Facts): Step {
  const { release, memory, history, now } = facts
  const step = dueStep(facts)
  if (step.action === 'none' || step.action === 'unlock' || step.action === 'move') return step
  const isForeign = step.action === 'upgrade' && history[0]?.uid !== memory.own?.uid
  const until = Math.max(
    memory.tries.notBefore ?? 0,
    isForeign ? (memory.reclaimedAt ?? 0) + RECLAIM_PAUSE_MS : 0,
  )
  return now < until && !isForced(release, memory) ? { action: 'none', state: 'retrying', until } : step
}

function dueStep(facts: Facts): Step {
  const { release, memory, history, content } = facts
  const [latest] = history
  const isAbsent = !latest || latest.status === 'uninstalled'
  const hasMoved = !sameJson(memory.place, release.place)
  if (hasMoved && (isAbsent || !memory.claimed)) return { action: 'move' }
  if (latest?.status.startsWith('pending')) return { action: 'unlock', revision: latest }

  const attempt = (action: 'install' | 'upgrade'): Step =>
    isExhausted(action, release, memory.tries) && !isForced(release, memory)
      ? { action: 'none', state: 'exhausted' }
      : { action }
  if (isAbsent) return attempt('install')

  // Taking a release over never reinstalls it, so only a chart that was delivered from here can be renamed.
  const isOwn = latest.uid === memory.own?.uid
  const isRenamed =
    release.reinstallsNewChart &&
    isOwn &&
    memory.own?.content !== undefined &&
    latest.chartName !== release.content?.chartName
  if (hasMoved || isRenamed) return { action: 'uninstall', purpose: 'reinstall' }
  if (latest.status === 'uninstalling') return { action: 'uninstall', purpose: 'remedy' }
  if (!isOwn || isForced(release, memory)) return { action: 'upgrade' }
  if (latest.status !== 'deployed') return afterFailure(facts)
  if (memory.own?.content !== content) return attempt('upgrade')

  const verdict = testVerdict(latest, release, memory)
  if (verdict === 'untested') return { action: 'test' }
  if (verdict === 'failed' && !remedyOf(release, memory.tries).ignoreTests) return afterFailure(facts)
  return { action: 'none', state: 'done' }
}

function afterFailure({ release, memory, history }: Facts): Step {
  const { tries, fallback, undone } = memory
  const { action = 'upgrade' } = tries
  const remedy = remedyOf(release, tries)
  // An install that is taken up again is still an install, so that its own hooks run.
  if (tries.interrupted) return { action }
  if (tries.failures[action] === 0 || remedy.retryEveryMs !== undefined) return { action: 'upgrade' }
  if (isExhausted(action, release, tries) && (!remedy.undoLast || undone?.failure))
    return { action: 'none', state: 'exhausted' }
  if (remedy.undo === 'uninstall') return { action: 'uninstall', purpose: 'remedy' }
  const to = history.slice(1).find(({ number }) => number === fallback?.revision)
  return to ? { action: 'rollback', to } : { action: 'none', state: 'no fallback' }
}

export function isForced({ requests }: Release, { handled }: ReleaseRecord): boolean {
  return requests.force !== undefined && requests.force !== handled.force
}

export function remedyOf(release: Release, { action = 'upgrade' }: Tries): Remedy {
  return release[action].remedy
}

function isExhausted(action: 'install' | 'upgrade', release: Release, { failures }: Tries): boolean {
  const { retries, retryEveryMs } = release[action].remedy
  return retryEveryMs === undefined && retries >= 0 && failures[action] > retries
}

export function selectedTests({ tests }: Revision, { test }: Release): Revision['tests'] {
  const { include = [], exclude = [] } = test ?? {}
  return tests.filter(
    ({ name }) => !exclude.includes(name) && (include.length === 0 || include.includes(name)),
  )
}

export function testVerdict(
  revision: Revision,
  release: Release,
  { tested }: ReleaseRecord,
): 'passed' | 'failed' | 'untested' {
  if (!release.test) return 'passed'
  if (tested?.revision === revision.number) return tested.failure ? 'failed' : 'passed'
  const phases = selectedTests(revision, release).map(({ phase }) => phase)
  if (phases.includes('Failed')) return 'failed'
  return phases.every((phase) => phase === 'Succeeded') ? 'passed' : 'untested'
}
