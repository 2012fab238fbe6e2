import { parseDuration } from '../../../manifest/duration.ts'
import { textAt } from '../../../manifest/json.ts'
import type { KubeObject } from '../../../manifest/object.ts'
import { backoff } from '../../../system/async.ts'
import { REQUESTED_AT } from '../kinds.ts'

const SHORTEST_INTERVAL_MS = 1000
const LONGEST_RETRY_MS = 300_000
/** For the kinds that have none. They follow their sources, so this only repairs. */
const HOURLY = 3_600_000

/** When one source asks its remote. A pass for any other reason reuses the last answer. */
export class Schedule {
  #trigger: string | undefined
  #since = 0
  #dueAt = 0
  #failures = 0

  /** How new an answer must be for this pass. */
  since(object: KubeObject, now: number): number {
    const { generation, annotations } = object.metadata
    const trigger = `${generation} ${annotations?.[REQUESTED_AT]}`
    if (trigger !== this.#trigger) this.#failures = 0
    // A timer may fire a moment before its time.
    if (trigger !== this.#trigger || now >= this.#dueAt - 10) {
      this.#since = now
      this.#dueAt = 0
    }
    this.#trigger = trigger
    return this.#since
  }

  /** When to ask next. */
  next(object: KubeObject, hasFailed: boolean, now: number): number {
    const written = textAt(object, 'spec', 'interval') ?? (object.kind === 'HelmRepository' ? '1m' : '')
    const interval = Math.max(parseDuration(written) || HOURLY, SHORTEST_INTERVAL_MS)
    // Spread, so that sources that were made together do not poll together for ever.
    const wait = hasFailed
      ? backoff(this.#failures, SHORTEST_INTERVAL_MS, Math.min(interval, LONGEST_RETRY_MS))
      : interval * (1 - Math.random() / 20)
    const hasAsked = this.#dueAt === 0
    if (hasAsked || hasFailed) this.#dueAt = Math.min(this.#dueAt || Infinity, now + wait)
    this.#failures = hasFailed ? this.#failures + Number(hasAsked) : 0
    return this.#dueAt
  }
}
