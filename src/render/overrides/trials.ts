// Tries changed recipes against the unchanged one.
import { Failure } from '../../delivery/failure.ts'
import type { Recipe } from '../../delivery/recipe.ts'
import type { Tree } from '../../delivery/source.ts'
import { digestOf } from '../../manifest/json.ts'
import type { Manifest } from '../../manifest/manifests.ts'
import { differs } from './compare.ts'
import { marksIn } from './marks.ts'
import type { Renders } from './renders.ts'

export type Outcome = 'same' | 'changed' | 'failed'

export class Trials {
  readonly renders: Renders
  readonly recipe: Recipe
  readonly #emptyCluster: boolean
  readonly #outcomes = new Map<string, Outcome>()
  #first: { manifests: Manifest[]; second: number } | undefined
  /** More renders of the unchanged recipe, which show what is generated. */
  readonly #repeats: Manifest[][] = []
  #repeatedInSecond = 0

  constructor(renders: Renders, recipe: Recipe, emptyCluster = false) {
    this.renders = renders
    this.recipe = recipe
    this.#emptyCluster = emptyCluster
  }

  /** The output of the unchanged recipe. Throws if it has none. */
  async baseline(): Promise<Manifest[]> {
    this.#first ??= {
      manifests: await this.renders.run(this.recipe, { emptyCluster: this.#emptyCluster }),
      second: thisSecond(),
    }
    return this.#first.manifests
  }

  /** Undefined if the change breaks the render. */
  async output(recipe: Recipe, tree?: Tree): Promise<Manifest[] | undefined> {
    try {
      return await this.renders.run(recipe, { tree, emptyCluster: this.#emptyCluster })
    } catch (error) {
      if (!isRefusal(error)) throw error
      // Only if the unchanged recipe renders is the change to blame.
      await this.baseline()
      return undefined
    }
  }

  async outcome(recipe: Recipe): Promise<Outcome> {
    const key = digestOf(recipe)
    const outcome = this.#outcomes.get(key) ?? (await this.#judge(recipe))
    this.#outcomes.set(key, outcome)
    return outcome
  }

  async #judge(recipe: Recipe): Promise<Outcome> {
    const baseline = await this.baseline()
    const output = await this.output(recipe)
    if (!output) return 'failed'
    if (marksIn(output).size > 0) return 'changed'
    while (differs(baseline, this.#repeats, output)) {
      if (!this.#mayHaveMissedNoise()) return 'changed'
      this.#repeatedInSecond = thisSecond()
      const conditions = { skewClock: true, emptyCluster: this.#emptyCluster }
      this.#repeats.push(await this.renders.run(this.recipe, conditions))
    }
    return 'same'
  }

  /** No time zone moves a Unix time, so it shows only in a repeat from a later second than the first render. */
  #mayHaveMissedNoise(): boolean {
    const first = this.#first?.second ?? 0
    return this.#repeats.length === 0 || (this.#repeatedInSecond <= first && thisSecond() > first)
  }
}

/** The tool would not render this, as opposed to a source being out of reach, an abort or a bug. */
export function isRefusal(error: unknown): boolean {
  return error instanceof Failure && error.code !== 'SourceError'
}

function thisSecond(): number {
  return Math.floor(Date.now() / 1000)
}
