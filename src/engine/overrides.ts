// Tests a Delivery's overrides once for each input key, in the background, and keeps the answer in its record.
import { messageOf } from '../delivery/failure.ts'
import type { Findings } from '../delivery/record.ts'
import { digestOf } from '../manifest/json.ts'
import { findIneffectiveOverrides, hasOverrides } from '../render/overrides/overrides.ts'
import type { SyncContext } from '../sync/context.ts'
import type { Log } from '../system/log.ts'
import { lookupFor } from './lookup.ts'
import { whenIdle } from './render-turns.ts'
import type { Part, Rendering } from './renders.ts'

export class OverrideCheck {
  readonly #log: Log
  readonly #onDone: () => void
  #running: { key: string; stop: AbortController; findings?: Findings } | undefined

  constructor(log: Log, onDone: () => void) {
    this.#log = log
    this.#onDone = onDone
  }

  /** What is known for this rendering. If nothing is yet, finding out begins. */
  messages({ parts }: Rendering, context: SyncContext): string[] {
    const { record } = context
    const tested = parts
      .filter((part) => part !== undefined)
      .filter(({ request, tool }) => hasOverrides(request.recipe, tool))
    const key =
      tested.length > 0
        ? digestOf(
            tested.map(({ generation, request }) => [
              generation.inputKey,
              request.recipe.origins,
              request.recipe.discarded,
            ]),
          )
        : undefined
    if (this.#running?.key !== key) this.stop()
    if (record.overrides?.key !== key) record.overrides = this.#running?.findings
    if (key && !record.overrides && !this.#running) this.#start(key, tested, context)
    return record.overrides?.messages ?? []
  }

  stop(): void {
    this.#running?.stop.abort()
    this.#running = undefined
  }

  #start(key: string, parts: Part[], context: SyncContext): void {
    const running: { key: string; stop: AbortController; findings?: Findings } = {
      key,
      stop: new AbortController(),
    }
    this.#running = running
    const options = { signal: running.stop.signal, lookup: lookupFor(context), inTurn: whenIdle }
    Promise.all(parts.map(({ request }) => findIneffectiveOverrides(request, options))).then(
      (results) => {
        running.findings = {
          key,
          messages: results.flatMap(({ ineffective }) => ineffective.map(({ message }) => message)),
        }
        this.#log.info(
          { delivery: context.delivery.id, unchecked: results.flatMap(({ unchecked }) => unchecked) },
          'tested overrides',
        )
        this.#onDone()
      },
      (error: unknown) => {
        if (running.stop.signal.aborted) return
        this.#log.warn(
          { delivery: context.delivery.id, error: messageOf(error) },
          'overrides could not be tested',
        )
        // The next pass tries again.
        this.stop()
      },
    )
  }
}
