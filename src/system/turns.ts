// A few places for costly work, shared so that neither a crowd nor a slow job keeps a person waiting.

export interface TurnsOptions {
  places: number
  /** A job that has run for this long moves to a spare place, if one is free, and leaves its own to the next. */
  slowMs: number
  spares: number
}

/** Whose work it is. If that becomes urgent while it waits, call `hurry`. */
export interface Owner {
  readonly isUrgent: boolean
  /** How long its last job took, if it has had one. */
  readonly lastRunMs?: number
  /** What it does after its job would now have to wait. Unless it is urgent, the job does so in its place. */
  readonly isBackedUp?: boolean
}

/** A job begins this often even then, so that none waits for ever. */
const BACKED_UP = { everyMs: 500, lookAgainMs: 10 }

export class Turns {
  readonly #options: TurnsOptions
  readonly #waiting: { owner?: Owner; begin: () => void }[] = []
  #running = 0
  #slow = 0
  /** Thousands can be waiting, so they are looked through only while this holds. */
  #mayHaveUrgent = false
  #begunAt = -Infinity
  #lookAgain: NodeJS.Timeout | undefined

  constructor(options: TurnsOptions) {
    this.#options = options
  }

  get waiting(): number {
    return this.#waiting.length
  }

  get isIdle(): boolean {
    return this.#running === 0 && this.#waiting.length === 0
  }

  /** Urgent work goes first, and otherwise that which came first. */
  async run<T>(job: () => Promise<T>, owner?: Owner): Promise<T> {
    await new Promise<void>((begin) => {
      this.#waiting.push({ owner, begin })
      this.#mayHaveUrgent ||= owner?.isUrgent === true
      this.#admit()
    })
    let isSlow = false
    const timer = setTimeout(() => {
      isSlow = true
      this.#slow++
      this.#admit()
    }, this.#options.slowMs)
    try {
      return await job()
    } finally {
      clearTimeout(timer)
      this.#running--
      this.#slow -= Number(isSlow)
      this.#admit()
    }
  }

  hurry(): void {
    this.#mayHaveUrgent = true
    this.#admit()
  }

  #admit(): void {
    clearTimeout(this.#lookAgain)
    for (let next; (next = this.#next()) >= 0; this.#running++) {
      const { isBackedUp, isUrgent } = this.#waiting[next]?.owner ?? {}
      if (isBackedUp && !isUrgent && performance.now() < this.#begunAt + BACKED_UP.everyMs) {
        this.#lookAgain = setTimeout(() => this.#admit(), BACKED_UP.lookAgainMs)
        return
      }
      this.#begunAt = performance.now()
      this.#waiting.splice(next, 1)[0]?.begin()
    }
  }

  /** Negative if none may begin. */
  #next(): number {
    const { places, spares, slowMs } = this.#options
    const waiting = this.#waiting
    if (waiting.length === 0) return -1
    if (this.#running < places + Math.min(this.#slow, spares)) {
      const first = this.#mayHaveUrgent ? waiting.findIndex(({ owner }) => owner?.isUrgent) : -1
      this.#mayHaveUrgent = first >= 0
      return Math.max(first, 0)
    }
    if (this.#slow < this.#running || this.#running > places + spares) return -1

    // Slow jobs have every place, so one more opens. A crowd of first jobs never gets it, and so takes no more memory.
    const urgent = waiting.findIndex(({ owner }) => owner?.isUrgent && (owner.lastRunMs ?? 0) < slowMs)
    return urgent >= 0 ? urgent : waiting.findIndex(({ owner }) => (owner?.lastRunMs ?? slowMs) < slowMs)
  }
}
