import type { KubeObject, ObjectId, ObjectRef } from '../manifest/object.ts'
import type { Health } from './health.ts'
import type { Hints } from './rules.ts'

/** A rendered object as it will be applied: placed in its namespace and marked. */
export interface Desired {
  id: ObjectId
  ref: ObjectRef
  object: KubeObject
  hints: Hints
  fingerprint: string
  /** Where in the source it comes from. */
  file: string
  /** The paths of the fields that differ from one render to the next. */
  generated?: string[]
  /** Why it cannot be applied as it stands. */
  fault?: string
}

/** One object, in the source, in the cluster or in both. */
export interface Compared {
  ref: ObjectRef
  /**
   * `leftover`: ours, and no longer in the source. `hook`: what a hook left behind.
   * `invalid`: see `problem`; it was not looked for. `unknown`: could not find out.
   */
  state: 'same' | 'differs' | 'missing' | 'leftover' | 'hook' | 'invalid' | 'unknown'
  hints: Hints
  desired?: Desired
  live?: KubeObject
  /** Of the live object, if it has any. */
  health?: Health
  /** For one that differs: what applying would make of it. */
  predicted?: KubeObject
  /** The content from which `predicted` was made, which the cache may trail. */
  judged?: KubeObject
  /** For one that differs: who changed the fields that applying would change back, and which they are. */
  changedBy?: { manager: string; paths: string[] }[]
  /** For one that differs and has ignored fields: both sides without them. */
  counted?: { before: KubeObject; after: KubeObject }
  /** For a leftover: it was pruned, and a late write of another replica has made it again. */
  isRevived?: boolean
  /** No sync writes it, whatever it is like. */
  leftAlone?: boolean
  problem?: string
}

export type SyncStatus = 'Synced' | 'OutOfSync' | 'Unknown'

export function isOutOfSync({ state, hints }: Compared): boolean {
  if (state === 'leftover') return !hints.ignoreLeftover
  return state === 'differs' || state === 'missing' || state === 'invalid'
}

export function syncStatusOf(objects: Compared[]): SyncStatus {
  if (objects.some(isOutOfSync)) return 'OutOfSync'
  return objects.some(({ state }) => state === 'unknown') ? 'Unknown' : 'Synced'
}

/** The objects that the source has. */
export function wantedIn(objects: Compared[]): Set<ObjectId> {
  return new Set(objects.flatMap(({ desired }) => desired?.id ?? []))
}
