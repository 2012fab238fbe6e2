// What a live object has and its source does not set: defaults, additions, and fields that have left the source.
import { isMap, type Json } from '../../manifest/json.ts'
import { type Layout, partsOf } from './parts.ts'

export interface Extra {
  /** Its place as in a FieldSet, which holds when entries move. */
  names: string[]
  /** Its place by keys and indexes. */
  path: (string | number)[]
  value: Json
  /** What the source has in place of the map or list that holds it. */
  beside: Json | undefined
  /** No manager holds single keys of the map that it is in. */
  inWholeMap: boolean
}

/** Maps that several writers fill, so each key stands alone even when the source has no such map. */
const SHARED_MAPS = new Set(['f:metadata', 'f:labels', 'f:annotations', 'f:data', 'f:binaryData'])

/** Only the outermost: of a probe that the source lacks, the probe and not its fields. */
export function extrasOf(live: Json, source: Json, layout: Layout): Extra[] {
  const extras: Extra[] = []
  const visit = (
    { names, path, value, beside }: Omit<Extra, 'inWholeMap'>,
    here: Layout | undefined,
    keys: string[],
  ): void => {
    const wantedParts = partsOf(beside, here, value)
    for (const part of partsOf(value, here).values()) {
      const wanted = wantedParts.get(part.name)?.value
      if (keys.includes(String(part.at)) || (wanted === null && part.value === null)) continue
      const place = { names: [...names, part.name], path: [...path, part.at], value: part.value }
      const divides = isMap(part.value) ? SHARED_MAPS.has(part.name) : part.layout?.list !== undefined
      if (wanted == null && !divides) {
        extras.push({ ...place, beside, inWholeMap: isMap(value) && !here?.fields.size })
      } else if (wanted == null || isSameSort(wanted, part.value)) {
        visit({ ...place, beside: wanted }, part.layout, here?.list?.keys ?? [])
      }
    }
  }
  visit({ names: [], path: [], value: live, beside: source }, layout, [])
  return extras
}

function isSameSort(a: Json, b: Json): boolean {
  return (isMap(a) && isMap(b)) || (Array.isArray(a) && Array.isArray(b))
}

export function valueAt(object: Json, names: string[], layout: Layout): Json | undefined {
  let here: { value: Json; layout?: Layout } | undefined = { value: object, layout }
  for (const name of names) here = here && partsOf(here.value, here.layout).get(name)
  return here?.value
}

/** Whether it is still there in another state of the object. A default that takes its place does not count. */
export function survivesIn(object: Json, { names, value }: Extra, layout: Layout): boolean {
  const now = valueAt(object, names, layout)
  return typeof value === 'object' && value !== null ? now != null : now === value
}
