// How many renderers run at once, and who goes first.
import { availableParallelism } from 'node:os'
import pLimit from 'p-limit'
import { pause } from '../system/async.ts'

/** A container sees its host's cores, and each renderer takes memory that it does not have. */
const foreground = pLimit(Math.min(Math.max(availableParallelism(), 2), 4))
const background = pLimit(1)
const BUSY_POLL_MS = 250

export function inTurn<T>(run: () => Promise<T>): Promise<T> {
  return foreground(run)
}

/** For work that no sync waits on. It runs one at a time, and only while nothing else is rendering. */
export function whenIdle<T>(run: () => Promise<T>): Promise<T> {
  return background(async () => {
    while (foreground.activeCount > 0) await pause(BUSY_POLL_MS)
    return run()
  })
}
