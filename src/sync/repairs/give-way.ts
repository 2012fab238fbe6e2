// Where a field that the source does not set rules out one that it does, the source wins.
import { type ApiError, hasStatus } from '../../kube/errors.ts'
import { sameJson } from '../../manifest/json.ts'
import type { KubeObject } from '../../manifest/object.ts'
import { suspectsOf } from '../../plan/fields/conflicts.ts'
import { type Extra, extrasOf, valueAt } from '../../plan/fields/extras.ts'
import { isImmutable } from '../../plan/fields/immutable.ts'
import type { Layout } from '../../plan/fields/parts.ts'

export interface Drafting {
  source: KubeObject
  layout: Layout
  mayGo: (extra: Extra) => boolean
  /** The object to write, less these fields. */
  draft: (dropped: Extra[]) => KubeObject
  dryRun: (draft: KubeObject) => Promise<KubeObject>
}

export interface Accepted {
  draft: KubeObject
  answer: KubeObject
}

const ROUNDS = 4

/** Finds by dry runs a draft that the API server accepts, and that drops no more than it must. */
export async function giveWay(drafting: Drafting): Promise<Accepted> {
  const { source, layout, mayGo } = drafting
  const dropped: Extra[] = []
  let first: ApiError | undefined
  for (let round = 0; round < ROUNDS; round++) {
    const { draft, answer, refusal } = await attempt(dropped, drafting)
    if (answer) return putBack(dropped, { draft, answer }, drafting)
    first ??= refusal
    if (refusal.causes.some(isImmutable)) break
    const fields = refusal.causes.flatMap(({ field }) => field ?? [])
    const suspects = suspectsOf(fields, extrasOf(draft, source, layout).filter(mayGo))
    if (suspects.length === 0) break
    dropped.push(...suspects)
  }
  // The later refusals are of drafts that nobody asked for.
  throw first
}

async function putBack(suspects: Extra[], accepted: Accepted, drafting: Drafting): Promise<Accepted> {
  const lost = suspects.filter(
    ({ names, value }) => !sameJson(valueAt(accepted.answer, names, drafting.layout), value),
  )
  let dropped = suspects
  let best = accepted
  for (const suspect of lost.length > 1 ? lost : []) {
    const fewer = dropped.filter((other) => other !== suspect)
    const { draft, answer } = await attempt(fewer, drafting)
    if (answer) [dropped, best] = [fewer, { draft, answer }]
  }
  return best
}

async function attempt(
  dropped: Extra[],
  drafting: Drafting,
): Promise<
  (Accepted & { refusal?: undefined }) | { draft: KubeObject; answer?: undefined; refusal: ApiError }
> {
  const draft = drafting.draft(dropped)
  try {
    return { draft, answer: await drafting.dryRun(draft) }
  } catch (error) {
    if (hasStatus(error, 422)) return { draft, refusal: error }
    throw error
  }
}
