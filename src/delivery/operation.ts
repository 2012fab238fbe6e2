import type { JsonMap } from '../manifest/json.ts'
import type { ObjectRef } from '../manifest/object.ts'
import type { Destination, Input } from './delivery.ts'

/** Long enough for an image that is still being pushed, or a Secret that an operator is about to make. */
export const DEFAULT_GRACE_MS = 10_000

export type Phase = 'PreSync' | 'Sync' | 'PostSync' | 'SyncFail' | 'PreDelete' | 'PostDelete'

export interface SyncOptions {
  createNamespace: boolean
  /** A kind that the cluster lacks fails when its turn comes, not before the sync starts. */
  allowMissingKind: boolean
  failOnShared: boolean
  /** Off, a field that the kind lacks is dropped and not refused. */
  validate: boolean
  /** Creates or replaces the whole object, in place of applying it. */
  replace: boolean
  /** Lets an object be deleted and created again: always with `replace`, and otherwise when a field cannot change. */
  force: boolean
  /** Takes over the fields that `kubectl apply` and the dialect's own controller set, so that they can be removed. */
  takeOverFields: boolean
  /** Leaves the live values of ignored fields alone when applying. */
  respectIgnored: boolean
  /** What becomes of an object that has left the source. */
  onPrune: 'delete' | 'keep' | 'confirm'
  /** What becomes of an object when its Delivery is deleted. */
  onCascade: 'delete' | 'keep' | 'confirm'
  /** Writes nothing of a wave unless all of it passes a dry run. A first sync has nothing to spoil, and is let off. */
  rehearse?: boolean
  pruneLast: boolean
  prunePropagation: 'Foreground' | 'Background' | 'Orphan'
}

export const DEFAULT_OPTIONS: SyncOptions = {
  createNamespace: false,
  allowMissingKind: false,
  failOnShared: false,
  validate: true,
  replace: false,
  force: false,
  takeOverFields: true,
  respectIgnored: false,
  onPrune: 'delete',
  onCascade: 'delete',
  pruneLast: false,
  prunePropagation: 'Foreground',
}

export interface Selector {
  group: string
  kind: string
  name: string
  /** Left out, any. */
  namespace?: string
}

export interface Retry {
  /** Negative for no limit. */
  limit: number
  firstMs: number
  factor: number
  longestMs: number
  /** Each retry takes the latest revision. */
  refresh?: boolean
}

/** Plain data, so that it can be stored and an interrupted sync resumed. */
export interface SyncRequest {
  trigger: 'manual' | 'automatic' | 'self-heal'
  /** The person, as the request names them. */
  askedBy?: string
  /** The token of the person's request that was open when an automatic sync began. */
  answers?: string
  /** It puts right a late write of another replica, whatever the policy says of syncing and pruning. */
  mends?: boolean
  inputs: Input[]
  prune: boolean
  dryRun: boolean
  hooks: boolean
  /** Runs install-only hooks at the first sync alone, and upgrade-only ones at the others. */
  hooksByOccasion?: boolean
  /** Runs the hooks of this phase, and nothing else. */
  phase?: 'PreDelete' | 'PostDelete'
  /** Left out, every object. */
  only?: Selector[]
  options: SyncOptions
  retry: Retry
  /** The longest that any one wait may last. */
  waitLimitMs: number
  /** How long a wait goes on once its cause is one that waiting cannot cure. */
  graceMs?: number
  /** Whatever the dialect wants back when it reports on this sync. */
  echo: JsonMap
}

/** What one step of a sync came to. */
export interface StepResult {
  ref: ObjectRef
  phase: Phase
  action: 'apply' | 'prune' | 'hook'
  /** `running`: sent, and not yet healthy, gone or finished. `skipped`: a prune that was not done. */
  state: 'running' | 'succeeded' | 'failed' | 'skipped'
  /** The API server refused it, as opposed to its going wrong afterwards. */
  refused?: boolean
  /** A root cause has held it up. Its status trails the cure, so being Degraded no longer fails it. */
  heldUp?: boolean
  message: string
  uid?: string
  images?: string[]
}

export interface Operation {
  id: string
  request: SyncRequest
  /** What each input resolved to when it started. It keeps to these whatever is committed meanwhile. */
  revisions: string[]
  destination: Destination
  /** Absent if the inputs could not be rendered. */
  target?: Target
  /** The Delivery had never been synced whole when it began. */
  isFirst: boolean
  /** `Failed`: something was tried and went wrong. `Error`: it could not be tried. */
  state: 'Running' | 'Succeeded' | 'Failed' | 'Error'
  message: string
  /** In whole seconds, as a status shows it. */
  startedAt: number
  finishedAt?: number
  results: StepResult[]
  /** Set once this try has failed, while its failure hooks run. */
  failure?: string
  /** When the present wait began. */
  waitingSince?: number
  /** When a cause that waiting cannot cure was first seen in it. */
  blockedSince?: number
  /** What it was waiting for when a root cause stopped it. */
  stoppedAt?: ObjectRef[]
  /** What the check had against it, a line each. Nothing was applied. */
  objections?: string[]
  retries: number
  retryAt?: number
  /** How many self-heals in quick succession this one makes. */
  heals: number
}

/** What a sync aims at, by digest. */
export interface Target {
  /** The inputs, their revisions and the destination. */
  inputs: string
  /** The objects. Unknown for a sync that another tool made. */
  rendered?: string
}
