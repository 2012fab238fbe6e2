import type { Rig } from './rig/rig.ts'

export interface Figure {
  what: string
  /** Undefined if this system cannot measure it. */
  value: number | undefined
  /** Left out for a count. */
  unit?: 's' | 'ms' | 'MiB' | 'times'
  bound?: { atMost: number } | { exactly: number }
}

export interface Case {
  name: string
  summary: string
  /** Left to `npm run bench:full`. */
  long?: boolean
  /** Throws if the work does not complete. What it starts through the rig is stopped afterwards. */
  run: (rig: Rig) => Promise<Figure[]>
}
