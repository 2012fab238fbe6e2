import { sourceError } from '../delivery/failure.ts'
import { parseRange } from '../manifest/semver.ts'

export function checkRange(range: string): void {
  if (!parseRange(range))
    throw sourceError(
      `${JSON.stringify(range)} is not a range of versions. Write one such as 1.x or >=1.2.0.`,
    )
}
