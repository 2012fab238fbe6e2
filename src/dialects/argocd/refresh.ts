// The annotations that ask for a refresh. The controller takes them off once it has answered that very request.
import { randomInt } from 'node:crypto'
import type { KubeObject, Labels } from '../../manifest/object.ts'
import { REFRESH, REFRESH_TIMESTAMP } from './kinds.ts'

export type Depth = 'normal' | 'hard'

export function depthOf(app: KubeObject | undefined): Depth | undefined {
  const asked = app?.metadata.annotations?.[REFRESH]
  return asked === undefined ? undefined : asked === 'hard' ? 'hard' : 'normal'
}

/** Tells one request from the next. Undefined if none is waiting. */
export function refreshIn(annotations: Labels = {}): string | undefined {
  return REFRESH in annotations
    ? `${annotations[REFRESH]} ${annotations[REFRESH_TIMESTAMP] ?? ''}`
    : undefined
}

/**
 * The annotations of a new request. A refresh that is under way may have read its sources already, so this one is
 * stamped to outlast it. A hard one that is still waiting stays hard.
 */
export function askingRefresh(app: KubeObject | undefined, depth: Depth = 'normal'): Labels {
  // The clock has only milliseconds, which two requests can share.
  const nanoseconds = String(randomInt(1_000_000)).padStart(6, '0')
  return {
    [REFRESH]: depthOf(app) === 'hard' ? 'hard' : depth,
    [REFRESH_TIMESTAMP]: new Date().toISOString().replace('Z', `${nanoseconds}Z`),
  }
}
