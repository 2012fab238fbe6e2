import { setTimeout } from 'node:timers/promises'

/** Whether the condition came true in time. Vitest's own waiting works only inside a test. */
export async function until(condition: () => unknown, limitMs: number, everyMs = 20): Promise<boolean> {
  const deadline = Date.now() + limitMs
  while (!(await condition())) {
    if (Date.now() > deadline) return false
    await setTimeout(everyMs)
  }
  return true
}
