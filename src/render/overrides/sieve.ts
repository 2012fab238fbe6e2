// Decides which of many overrides act, in few renders. One trial that changes or breaks the output
// clears an override; to be called dead it must come through them all.
import type { Recipe } from '../../delivery/recipe.ts'
import { marksIn } from './marks.ts'
import { unlessSpent } from './renders.ts'
import { isRefusal, Trials } from './trials.ts'
import type { Variant, Variants } from './variants.ts'

export interface Subject {
  mark: string
  variants: Variants
}

/** The recipe with these overrides at this variant, and all others as they were written. */
export type Vary<T> = (subjects: T[], variant: Variant) => Recipe

export interface Sifted<T> {
  dead: T[]
  undecided: T[]
}

/** Most overrides act, and then four parts cost fewer renders than two. When few do, the cost is the same. */
const PARTS = 4
/** Of the renders left, the share that clearing overrides may use up before the suspects get their turn. */
const SHARE_FOR_CLEARING = 2 / 3
const THOROUGH: Variant[] = ['other', 'mistyped', 'empty', 'removed', 'extreme']

export async function sift<T extends Subject>(
  subjects: T[],
  trials: Trials,
  vary: Vary<T>,
): Promise<Sifted<T>> {
  const found = await new Sieve(subjects, trials, vary).sift()
  if (found.dead.length === 0 || !trials.renders.lookedUp) return found

  // A chart may prefer the password that it finds in the cluster. The override still made that password.
  try {
    const { dead, undecided } = await new Sieve(
      found.dead,
      new Trials(trials.renders, trials.recipe, true),
      vary,
    ).sift()
    return { dead, undecided: [...found.undecided, ...undecided] }
  } catch (error) {
    // This chart cannot be rendered without what it looks up.
    if (isRefusal(error)) return found
    throw error
  }
}

export function split<T>(group: T[]): T[][] {
  const size = Math.ceil(group.length / PARTS)
  return Array.from({ length: Math.ceil(group.length / size) }, (_, part) =>
    group.slice(part * size, (part + 1) * size),
  )
}

class Sieve<T extends Subject> {
  readonly #open: Set<T>
  readonly #dead: T[] = []
  readonly #trials: Trials
  readonly #vary: Vary<T>
  readonly #reserve: number

  constructor(subjects: T[], trials: Trials, vary: Vary<T>) {
    this.#open = new Set(subjects)
    this.#trials = trials
    this.#vary = vary
    this.#reserve = trials.renders.left * (1 - SHARE_FOR_CLEARING)
  }

  async sift(): Promise<Sifted<T>> {
    await unlessSpent(this.#decide())
    return { dead: this.#dead, undecided: [...this.#open] }
  }

  async #decide(): Promise<void> {
    // One mark can hide another, as a digest hides a tag, so go on for as long as it pays.
    for (let before = Infinity; this.#open.size < before;) {
      before = this.#open.size
      await this.#clearByMarks(having([...this.#open], 'marked'))
    }
    await this.#settle(await this.#suspectsAmong([...this.#open]))
  }

  async #clearByMarks(group: T[]): Promise<void> {
    if (!this.#mayClear(group)) return
    const output = await this.#trials.output(this.#vary(group, 'marked'))
    if (output) {
      const seen = marksIn(output)
      for (const subject of group) if (seen.has(subject.mark)) this.#open.delete(subject)
    } else {
      for (const part of this.#narrow(group)) await this.#clearByMarks(part)
    }
  }

  /** Those that change nothing at one other value. */
  async #suspectsAmong(group: T[]): Promise<T[]> {
    if (!this.#mayClear(group)) return []
    if (await this.#changesNothing(group, 'other')) return group
    const suspects: T[] = []
    for (const part of this.#narrow(group)) suspects.push(...(await this.#suspectsAmong(part)))
    return suspects
  }

  async #settle(group: T[], variants = THOROUGH): Promise<void> {
    const trials = [
      ...variants.map((variant) => [having(group, variant), variant] as const),
      ...separations(group.filter(({ variants }) => typeof variants.other === 'boolean')).map(
        (some) => [some, 'other'] as const,
      ),
    ]
    for (const [some, variant] of trials) {
      if (some.length === 0 || (await this.#changesNothing(some, variant))) continue
      const tellingFirst = [variant, ...variants.filter((other) => other !== variant)]
      if (some.length > 1) for (const part of split(group)) await this.#settle(part, tellingFirst)
      else await this.#settle(this.#without(some, group), tellingFirst)
      return
    }
    for (const subject of group) this.#open.delete(subject)
    this.#dead.push(...group)
  }

  #without(cleared: T[], group: T[]): T[] {
    for (const subject of cleared) this.#open.delete(subject)
    return group.filter((subject) => this.#open.has(subject))
  }

  /** Given a group that had an effect, the parts to try next. One that stood alone is cleared. */
  #narrow(group: T[]): T[][] {
    return group.length > 1 ? split(group) : [this.#without(group, group)]
  }

  #mayClear(group: T[]): boolean {
    return group.length > 0 && this.#trials.renders.left > this.#reserve
  }

  async #changesNothing(group: T[], variant: Variant): Promise<boolean> {
    return (await this.#trials.outcome(this.#vary(group, variant))) === 'same'
  }
}

function having<T extends Subject>(group: T[], variant: Variant): T[] {
  return group.filter(({ variants }) => variant === 'removed' || variants[variant] !== undefined)
}

/** Two switches flipped together can cancel out. For any two, one of these holds the first and not the second. */
function separations<T>(switches: T[]): T[][] {
  const subsets: T[][] = []
  for (let bit = 1; bit < switches.length; bit *= 2) {
    subsets.push(
      switches.filter((_, index) => index & bit),
      switches.filter((_, index) => !(index & bit)),
    )
  }
  return subsets
}
