// Choices that a seed repeats.
import { createHash } from 'node:crypto'

export class Random {
  readonly #seed: string
  #draws = 0

  constructor(seed: string) {
    this.#seed = seed
  }

  /** Its draws change none of this one's. */
  fork(name: string): Random {
    return new Random(`${this.#seed}/${name}`)
  }

  /** Both ends included. */
  between(least: number, most: number): number {
    const bits = createHash('sha256')
      .update(`${this.#seed}/${this.#draws++}`)
      .digest()
      .readUInt32BE()
    return least + (bits % (most - least + 1))
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.between(0, choices.length - 1)]
  }
}
