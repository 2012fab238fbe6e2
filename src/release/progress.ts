import type { Cause } from '../delivery/cause.ts'
import type { Drift, HelmAction, ReleaseReport, Revision } from '../delivery/release.ts'
import type { Wanted } from '../plan/desired.ts'
import type { Corrections } from './drift.ts'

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

export const NOTHING: Wanted = { objects: [], hooks: [], repeated: [], excluded: [], skipped: [], digest: '' }
export const AGAIN: Standing = { state: 'again' }
