import type { Log } from '../../system/log.ts'
import type { Cache } from '../cache.ts'
import type { Limits } from '../limits.ts'

/** What all Git repositories share. */
export interface GitContext {
  cache: Cache
  limits: Limits
  allowLocalRepos: boolean
  log: Log
  /** Aborts when Lading shuts down. */
  closing: AbortSignal
}
