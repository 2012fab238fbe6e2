// A Delivery as its resource tells of it, to a command that only looks.
import type { KubeObject, ObjectId } from '../manifest/object.ts'
import type { Source } from './source.ts'

/** In the order in which a Delivery goes through them. */
export const STAGES = ['spec', 'source', 'render', 'compare', 'sync', 'health', 'deletion'] as const
export type Stage = (typeof STAGES)[number]

/**
 * From worst to best. `Stuck`: it will not get there by itself. `Working`: it is on its way.
 * `Waiting`: it is held on purpose, as for a manual sync.
 */
export const STATES = ['Stuck', 'Working', 'Waiting', 'Ready'] as const
export type State = (typeof STATES)[number]

export interface Progress {
  state: State
  /** Absent once it is ready. */
  stage?: Stage
  /** Its text holds no secret. */
  cause?: { code?: string; object?: ObjectId; message: string; fix?: string }
}

export interface Standing extends Progress {
  resource: KubeObject
  /** In the dialect's own words. */
  sync?: string
  health?: string
  sources: SourceUse[]
  /** Its status gives no root cause, but its live objects may. */
  needsDiagnosis: boolean
}

/** One Delivery's view of a source. */
export interface SourceUse {
  source: Source
  path?: string
  /** What it was last found to be. */
  revision?: string
  /** Why it cannot be fetched. */
  problem?: string
}

/** The stage that a root cause holds up. */
export function stageOfCause(code = ''): Stage {
  if (code === 'SourceError') return 'source'
  if (code === 'RenderError') return 'render'
  return /^(?:AdmissionDenied|MissingCRD|MissingNamespace|FieldFight)$/.test(code) ? 'sync' : 'health'
}
