// Builds the whole object that a repair writes: the live one, less some fields, with the source laid over it.
import { isMap, type Json } from '../../manifest/json.ts'
import type { KubeObject } from '../../manifest/object.ts'
import type { Extra } from './extras.ts'
import { type Layout, type Part, partsOf } from './parts.ts'

export function merge(live: KubeObject, leaving: Extra[], source: KubeObject, layout: Layout): KubeObject {
  const places = leaving.map(({ names }) => names)
  return overlay(without(live, places, layout), source, layout) as KubeObject
}

/** A map or a list that this empties goes too. */
function without(value: Json, places: string[][], layout: Layout | undefined): Json | undefined {
  if (places.length === 0) return value
  if (places.some((names) => names.length === 0)) return undefined
  const kept = [...partsOf(value, layout).values()].flatMap((part): Part[] => {
    const below = places.filter(([name]) => name === part.name).map((names) => names.slice(1))
    const rest = without(part.value, below, part.layout)
    return rest === undefined ? [] : [{ ...part, value: rest }]
  })
  return kept.length > 0 ? assemble(kept, value) : undefined
}

function overlay(live: Json | undefined, source: Json, layout: Layout | undefined): Json {
  // Whether a null clears what is there was decided with the other fields that leave.
  if (source === null) return live ?? null
  const merges = isMap(source) ? isMap(live) : Array.isArray(source) && Array.isArray(live) && layout?.list
  if (!merges) return source

  const liveParts = partsOf(live, layout)
  const wantedParts = partsOf(source, layout, live)
  const merged = [...wantedParts.values()].map((part) => ({
    ...part,
    value: overlay(withoutKeys(liveParts.get(part.name)?.value, layout), part.value, part.layout),
  }))
  if (isMap(source)) return assemble([...liveParts.values(), ...merged], source)

  // The source's entries take the source's order, and each of the others stays behind the one that it followed.
  let next = 0
  for (const part of liveParts.values()) {
    if (wantedParts.has(part.name)) next = merged.findIndex(({ name }) => name === part.name) + 1
    else merged.splice(next++, 0, part)
  }
  return assemble(merged, source)
}

/** A key that the source leaves out was only guessed at, so the API server is left to fill it in. */
function withoutKeys(entry: Json | undefined, layout: Layout | undefined): Json | undefined {
  const keys = layout?.list?.keys
  if (!keys || !isMap(entry)) return entry
  return Object.fromEntries(Object.entries(entry).filter(([field]) => !keys.includes(field)))
}

function assemble(parts: Part[], like: Json): Json {
  return Array.isArray(like)
    ? parts.map(({ value }) => value)
    : Object.fromEntries(parts.map(({ at, value }) => [at, value]))
}
