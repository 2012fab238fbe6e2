import { pause } from '../../src/system/async.ts'

/** In milliseconds. */
export async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now()
  await work()
  return performance.now() - began
}

/** Says when a step has ended, so that a long case shows where it is. */
export async function step<T>(name: string, work: Promise<T>): Promise<T> {
  const seconds = (await timed(() => work)) / 1000
  console.error(`  ${name} (${seconds.toFixed(0)} s)`)
  return work
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b)
  const middle = (sorted.length - 1) / 2
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2
}

/** The limit only ends a run that is stuck. */
export const WAIT_LIMIT_MS = 300_000

/** Polls, so it is not for waits that are timed. */
export async function eventually(what: string, holds: () => boolean | Promise<boolean>): Promise<void> {
  const deadline = Date.now() + WAIT_LIMIT_MS
  while (!(await holds())) {
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${what}`)
    await pause(25)
  }
}
