import type { Compared } from '../../delivery/comparison.ts'
import { childPath } from '../../manifest/changes.ts'
import { contentOf } from '../../manifest/content.ts'
import { type Json, sameJson } from '../../manifest/json.ts'
import type { KubeObject } from '../../manifest/object.ts'
import { holdingsOf, within } from './field-set.ts'
import { type Layout, layoutOf, partsOf } from './parts.ts'

interface Place {
  names: string[]
  path: string
}

/** Who holds the fields that applying would change, other than these managers. Nobody holds a field that was deleted. */
export function blame(
  live: KubeObject,
  predicted: KubeObject,
  except: string[],
): NonNullable<Compared['changedBy']> {
  const holdings = holdingsOf(live)
  const changed = changes(contentOf(live), predicted, layoutOf(holdings), { names: [], path: '' })
  const managers = new Set(holdings.map(({ manager }) => manager).filter((name) => !except.includes(name)))
  return [...managers].flatMap((manager) => {
    const own = holdings.filter((holding) => holding.manager === manager)
    const held = changed.filter(({ names }) => own.some(({ fields }) => within(fields, names)))
    return held.length > 0 ? [{ manager, paths: held.map(({ path }) => path) }] : []
  })
}

function changes(live: Json, predicted: Json | undefined, layout: Layout | undefined, place: Place): Place[] {
  if (sameJson(live, predicted)) return []
  if (predicted === undefined || !(layout?.list ?? layout?.fields.size)) return [place]
  const predictedParts = partsOf(predicted, layout)
  return [...partsOf(live, layout).values()].flatMap((part) =>
    changes(part.value, predictedParts.get(part.name)?.value, part.layout, {
      names: [...place.names, part.name],
      path: childPath(place.path, part.at),
    }),
  )
}
