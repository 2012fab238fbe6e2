// Goes through resources and those that they deliver, in an order that lets each find what it refers to.
import { Failure } from '../delivery/failure.ts'
import type { Readiness } from '../dialects/live-reader.ts'

export interface Walker<Item, Translated> {
  translate: (item: Item) => Promise<Translated>
  /** Gives those that it delivers. */
  visit: (item: Item, translated: Translated) => Promise<Item[]>
  describe: (item: Item) => string
}

/** A chart that names its child after itself would never repeat. */
const DEEPEST = 100

export async function walk<Item, Translated extends Readiness>(
  first: Item[],
  { translate, visit, describe }: Walker<Item, Translated>,
): Promise<void> {
  let pending = first.map((item) => ({ item, depth: 1 }))
  while (pending.length > 0) {
    const tooDeep = pending.find(({ depth }) => depth > DEEPEST)
    if (tooDeep)
      throw new Failure(`${describe(tooDeep.item)} is more than ${DEEPEST} levels deep, which is the limit`)
    const all = await Promise.all(
      pending.map(async (entry) => ({ ...entry, translated: await translate(entry.item) })),
    )
    const ids = new Set(all.map(({ translated }) => translated.id))
    const ranks = all.map(({ translated }) => rankOf(translated, ids))
    const best = ranks.reduce((a, b) => Math.min(a, b))
    const children = await Promise.all(
      all
        .filter((_, index) => ranks[index] === best)
        .map(async ({ item, translated, depth }) =>
          (await visit(item, translated)).map((child) => ({ item: child, depth: depth + 1 })),
        ),
    )
    pending = [...pending.filter((_, index) => ranks[index] !== best), ...children.flat()]
  }
}

/** One goes ahead without something only when none of a lower rank is left that could deliver it. */
function rankOf({ lacks, after = [] }: Readiness, pending: Set<string>): number {
  if (!lacks) return 0
  if (lacks === 'its source') return 3
  return after.some((id) => pending.has(id)) ? 2 : 1
}
