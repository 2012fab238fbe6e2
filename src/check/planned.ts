// What a check is asked about.
import type { Phase } from '../delivery/operation.ts'
import type { KubeObject } from '../manifest/object.ts'

/** An object that a sync would write, or leave as it is. */
export interface Planned {
  /** Placed in its namespace. */
  object: KubeObject
  live?: KubeObject
  /** `create` is also for what is deleted and made again, such as a hook. */
  change: 'create' | 'update' | 'none'
  /** Why Lading itself would not write it. */
  fault?: string
  /** Why nobody knows what is in its place now. */
  problem?: string
  /** Several Deliveries may be checked together, and only within one is there an order. */
  delivery: string
  phase: Phase
  /** Its wave among all those of the sync, counted from 0. */
  turn: number
  isHook: boolean
  /** The next wave waits until it is healthy. */
  isAwaited: boolean
  /** Fields that its kind lacks are refused, and not dropped. */
  validate: boolean
  /** Its kind is expected to be added by something that the sync starts. */
  allowMissingKind: boolean
}

/** What a dry run came to. The text holds no secret. */
export type Trial =
  | { is: 'accepted'; object: KubeObject }
  | { is: 'refused'; said: string; fix?: string }
  | { is: 'unknown'; said: string }
