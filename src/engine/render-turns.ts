// How many renderers run at once, and who goes first.
import { availableParallelism } from 'node:os'
import pLimit from 'p-limit'
import { pause } from '../system/async.ts'
import { type Owner, Turns } from '../system/turns.ts'

/** A container sees its host's cores, and each renderer takes memory that it does not have. */
const places = Math.min(Math.max(availableParallelism(), 2), 4)
/** A chart's first render is two runs at once, so one slow chart would take two places. */
const foreground = new Turns({ places, slowMs: 2000, spares: 2 })
/** A walk that takes longer is waiting for a remote, and leaves its place to the next. */
const walks = new Turns({ places: 4, slowMs: 50, spares: Infinity })
/** Enough to keep the renderers busy. */
const WALKED_AHEAD = 16
const background = pLimit(1)
const BUSY_POLL_MS = 250

export function inTurn<T>(run: () => Promise<T>, owner?: Owner): Promise<T> {
  return foreground.run(run, owner)
}

/**
 * For the walk over what a first render will read. They come by the thousand, at a start or a takeover, and would all
 * hold their files and take the processor long before a renderer is free.
 */
export function walkInTurn<T>(walk: () => Promise<T>, owner: Owner): Promise<T> {
  return walks.run(walk, {
    get isUrgent() {
      return owner.isUrgent
    },
    get isBackedUp() {
      return foreground.waiting >= WALKED_AHEAD
    },
  })
}

/** Something that may be waiting has become urgent. */
export function hurryTurns(): void {
  for (const turns of [walks, foreground]) turns.hurry()
}

/** For work that no sync waits on. It runs one at a time, and only while nothing else is rendering. */
export function whenIdle<T>(run: () => Promise<T>): Promise<T> {
  return background(async () => {
    while (!foreground.isIdle) await pause(BUSY_POLL_MS)
    return run()
  })
}
