interface Attempt<T> {
  startedAt: number
  outcome: Promise<T>
}

/**
 * Work whose outcome, good or bad, serves every caller for whom it is new enough. One attempt runs
 * at a time, and one more waits behind it for all who found the running one too old.
 */
export class SharedWork<T> {
  readonly #work: () => Promise<T>
  #finished: Attempt<T> | undefined
  #running: Attempt<T> | undefined
  #queued: Promise<T> | undefined

  constructor(work: () => Promise<T>) {
    this.#work = work
  }

  /** The outcome of an attempt that started at or after this time, in epoch milliseconds. */
  since(time: number): Promise<T> {
    // A start in the future means that the clock was set back, and says nothing about age.
    const fresh = [this.#finished, this.#running].find(
      (attempt) => attempt && attempt.startedAt >= time && attempt.startedAt <= Date.now(),
    )
    if (fresh) return fresh.outcome
    if (this.#queued) return this.#queued
    if (!this.#running) return this.#start()

    const next = (): Promise<T> => {
      this.#queued = undefined
      return this.#start()
    }
    this.#queued = this.#running.outcome.then(next, next)
    return this.#queued
  }

  #start(): Promise<T> {
    const attempt: Attempt<T> = {
      startedAt: Date.now(),
      outcome: this.#work().finally(() => {
        this.#finished = attempt
        this.#running = undefined
      }),
    }
    this.#running = attempt
    return attempt.outcome
  }
}
