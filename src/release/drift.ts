// Sets the stored manifest beside the cluster, and puts back what differs. It makes no new revision.
import type { Compared } from '../delivery/comparison.ts'
import type { Drift } from '../delivery/release.ts'
import { describe } from '../manifest/object.ts'
import type { Wanted } from '../plan/desired.ts'
import { isDoubted, isStray } from '../plan/strays.ts'
import { applyObject } from '../sync/apply.ts'
import { compare } from '../sync/compare.ts'
import { respectIgnored } from '../sync/ignored.ts'
import { explain } from '../sync/refusals.ts'
import type { ReleaseContext } from './context.ts'
import { fitToShow } from './secrecy.ts'

/** The corrections made in quick succession. */
export interface Corrections {
  count: number
  nextAt: number
}

const FREE_CORRECTIONS = 3
const CALM_AFTER_MS = 60_000
const LONGEST_PAUSE_MS = 300_000

export async function tendDrift(
  wanted: Wanted,
  corrections: Corrections,
  context: ReleaseContext,
): Promise<Drift> {
  const { release, delivery } = context
  const { rules, options } = delivery
  const isWatched = ({ desired, live }: Compared): boolean =>
    desired !== undefined &&
    ![desired.object, live].some((object) => object && rules.ignoredFields(object)?.pointers.includes(''))
  const isMended = (object: Compared): boolean => isDoubted(context.record, Date.now()) && isStray(object)
  const objects = (await compare(wanted, context)).filter(
    (object) => isWatched(object) && (release.drift !== 'ignore' || isMended(object)),
  )
  const drifted = objects.filter(({ state }) => state === 'differs' || state === 'missing')
  const problems = objects.flatMap(({ ref, problem }) => (problem ? `${describe(ref)}: ${problem}` : []))

  const corrected: Compared[] = []
  const now = Date.now()
  const due = release.drift === 'correct' ? drifted : drifted.filter(isMended)
  if (due.length > 0 && now >= corrections.nextAt) {
    // Something that keeps changing it back must not set the pace.
    corrections.count = now > corrections.nextAt + CALM_AFTER_MS ? 1 : corrections.count + 1
    const excess = corrections.count - FREE_CORRECTIONS
    corrections.nextAt = now + (excess > 0 ? Math.min(1000 * 2 ** excess, LONGEST_PAUSE_MS) : 0)
    for (const object of due) {
      if (!object.desired || object.problem) continue
      try {
        await applyObject(await respectIgnored(object.desired, options, context), context, false)
        corrected.push(object)
      } catch (error) {
        problems.push(`${describe(object.ref)}: ${explain(error, object.desired.object, object.live)}`)
      }
    }
  }
  const show = (lines: string[]): string[] => lines.map((line) => fitToShow(line, release))
  return {
    found: show(drifted.map(describeDrift)),
    corrected: show(corrected.map(describeDrift)),
    problems: show(problems),
  }
}

function describeDrift({ ref, state, changedBy = [] }: Compared): string {
  const culprits = changedBy.map(({ manager, paths }) => `${paths.join(', ')} by ${manager}`).join('; ')
  return `${describe(ref)} ${state === 'missing' ? 'removed' : 'changed'}${culprits && ` (${culprits})`}`
}
