const UNITS: Record<string, number> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  // The Greek letter, as well as the micro sign above.
  μs: 1e-3,
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
}
const PART = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|μs|ms|s|m|h)/gy

/** Milliseconds in a duration written for Go, such as `1h30m`; undefined if it is not one. */
export function parseDuration(text: string): number | undefined {
  if (text === '0') return 0
  let total = 0
  let length = 0
  for (const [part, amount, unit = ''] of text.matchAll(PART)) {
    total += Number(amount) * (UNITS[unit] ?? 0)
    length += part.length
  }
  return length > 0 && length === text.length ? total : undefined
}
