import { vi } from 'vitest'

/** Retries until the function stops throwing, and gives its result. The limit only ends a failing test. */
export function eventually(check, timeout = Number(process.env.LADING_TEST_WAIT_MS ?? 60_000)) {
  return vi.waitFor(check, { timeout, interval: 50 })
}
