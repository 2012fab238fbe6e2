import type { KindRef, KubeObject, ObjectRef } from '../manifest/object.ts'
import type { Input } from './delivery.ts'
import type { Health } from './health.ts'
import type { Phase, SyncOptions } from './operation.ts'
import type { Recipe } from './recipe.ts'
import type { Keyring, Snapshot } from './source.ts'

/** The questions that only a dialect can answer, since they rest on its files, annotations and settings. */
export interface Rules {
  /** Changes whenever any answer below might. */
  version: string
  keyring: Keyring
  /** Undefined for an input that only lends its files to others. */
  recipeOf: (input: Input, snapshot: Snapshot) => Promise<Recipe | undefined>
  /** Adds the marks of ownership. */
  mark: (object: KubeObject) => KubeObject
  unmark: (live: KubeObject) => KubeObject
  claimOn: (live: KubeObject) => Claim | undefined
  hintsOf: (object: KubeObject) => Hints
  /** Undefined for an object that has no health. It never fails: what cannot be judged is Unknown. */
  healthOf: (live: KubeObject) => Promise<Health | undefined>
  hasHealth: (kind: KindRef) => boolean
  ignoredFields: (object: KubeObject) => IgnoredFields | undefined
  /** Why this Delivery may not read, write or delete an object, in its destination or in another cluster. */
  refusal: (ref: ObjectRef, server?: string) => string | undefined
  /** Kinds that the administrator keeps out of Lading's hands altogether. */
  excludes: (kind: KindRef) => boolean
  /** Present if objects in the destination namespace that nobody delivers are to be reported. */
  reportsOrphan?: (ref: ObjectRef) => boolean
  /** The field managers under which the dialect's own controller applied this live object. */
  formerManagers: (live: KubeObject) => string[]
  /** Holds a running hook, so that it cannot vanish before its result is read. */
  hookFinalizer: string
}

/** Fields whose differences do not count. */
export interface IgnoredFields {
  pointers: string[]
  /** In jq. */
  expressions: string[]
  /** All that these field managers own. */
  managers: string[]
  /** A sync leaves them alone, whatever its options. */
  alwaysRespected?: boolean
}

/** Whose marks a live object carries. */
export interface Claim {
  /** For messages. */
  by: string
  ours: boolean
  /** The mark names this very object. A label, which controllers copy, never does. */
  proven: boolean
}

/** What an object says about how it is to be handled. */
export interface Hints {
  wave: number
  hook?: Hook
  /** Never applied. */
  skip?: boolean
  /** Applied but not owned, and so never deleted. */
  unowned?: boolean
  /** It has some tool's marker against being deleted. */
  precious?: boolean
  /** It is itself the resource of a Delivery. */
  declaresDelivery?: boolean
  ignoreHealth?: boolean
  /** As a leftover it does not make the Delivery out of sync. */
  ignoreLeftover?: boolean
  /** These beat the Delivery's. */
  options: Partial<SyncOptions>
}

export interface Hook {
  phases: Phase[]
  /** The phases in which it is meant only for the first sync, or only for later ones. */
  only?: Partial<Record<Phase, 'install' | 'upgrade'>>
  deleteWhen: ('beforeCreation' | 'succeeded' | 'failed')[]
}
