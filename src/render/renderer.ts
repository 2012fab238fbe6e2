import type { Capabilities, Recipe } from '../delivery/recipe.ts'
import type { Manifest } from '../manifest/manifests.ts'
import type { Inputs } from './inputs.ts'

export interface Job {
  inputs: Inputs
  /** The recipe's path with its links resolved. */
  folder: string
  recipe: Recipe
  capabilities: Capabilities | undefined
}

export interface Walked {
  /** What shapes the output besides the inputs and the user's options, for the cache key. */
  circumstances: unknown
  run(signal?: AbortSignal): Promise<Manifest[]>
}

/** Adds to the inputs all that its tool will read, and leaves the costly work to `run`. */
export type Renderer = (job: Job) => Promise<Walked>
