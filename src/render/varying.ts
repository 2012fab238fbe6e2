// Which fields differ between two renders of the same thing, and how to hold them steady.
import { childPath } from '../manifest/changes.ts'
import { dig, isMap, type Json, sameJson, textAt } from '../manifest/json.ts'
import type { Manifest } from '../manifest/manifests.ts'
import { groupKindOf, idOf, type KubeObject } from '../manifest/object.ts'

/** A key, a position, or the entry of a list that has this name, which survives a new entry before it. */
export type Segment = string | number | { name: string }

export interface Field {
  /** The object's id as rendered, or its place in its file if its name is what varies. */
  object: string
  path: Segment[]
}

/** Finds the objects that fields name, in one render. */
export class Addresses {
  readonly #objects = new Map<string, KubeObject>()
  /** Of each manifest, in order: its id, then its place. */
  readonly keys: [id: string, place: string][]

  constructor(manifests: Manifest[]) {
    const seen = new Map<string, number>()
    const numbered = (key: string): string => `${key}#${seen.set(key, (seen.get(key) ?? -1) + 1).get(key)}`
    this.keys = manifests.map(({ object, file }) => {
      const keys: [string, string] = [numbered(idOf(object)), numbered(`${file}:${groupKindOf(object)}`)]
      for (const key of keys) this.#objects.set(key, object)
      return keys
    })
  }

  get(key: string): KubeObject | undefined {
    return this.#objects.get(key)
  }
}

/** An object that only one of them has is not a field, and is passed over. */
export function varyingFields(first: Manifest[], second: Manifest[]): Field[] {
  const [ours, theirs] = [new Addresses(first), new Addresses(second)]
  const idsAt = new Map(theirs.keys.map(([id, place]) => [place, id]))
  return ours.keys.flatMap(([id, place]) => {
    const renamed = !theirs.get(id) && !ours.get(idsAt.get(place) ?? id)
    const object = renamed ? place : id
    return theirs.get(object)
      ? differences(ours.get(object), theirs.get(object), []).map((path) => ({ object, path }))
      : []
  })
}

/** The manifests with these fields as `valueOf` gives them. One for which it gives nothing is left as rendered. */
export function withFields(
  manifests: Manifest[],
  fields: Field[],
  valueOf: (field: Field, rendered: KubeObject) => Json | undefined,
): Manifest[] {
  const { keys } = new Addresses(manifests)
  return manifests.map((manifest, index) => {
    const own = fields.filter(({ object }) => keys[index]?.includes(object))
    const object = own.reduce<Json>((held, field) => {
      const value = valueOf(field, manifest.object)
      return value === undefined ? held : replaceAt(held, field.path, value)
    }, manifest.object)
    return object === manifest.object ? manifest : { ...manifest, object: object as KubeObject }
  })
}

export function valueAt(root: Json | undefined, path: Segment[]): Json | undefined {
  return path.reduce<Json | undefined>((value, segment) => dig(value, keyIn(value, segment)), root)
}

export function distinctFields(fields: Field[]): Field[] {
  return [...new Map(fields.map((field) => [JSON.stringify(field), field])).values()]
}

/** As a diff shows it, given the object that it is in. */
export function showPath(root: Json | undefined, path: Segment[]): string {
  return path.reduce<string>(
    (shown, segment, index) => childPath(shown, keyIn(valueAt(root, path.slice(0, index)), segment)),
    '',
  )
}

function differences(a: Json | undefined, b: Json | undefined, path: Segment[]): Segment[][] {
  if (a === b) return []
  // Where keys or entries come and go, it is the whole collection that varies.
  if (isMap(a) && isMap(b) && sameJson(Object.keys(a).sort(), Object.keys(b).sort())) {
    return Object.keys(a).flatMap((key) => differences(a[key], b[key], [...path, key]))
  }
  if (Array.isArray(a) && Array.isArray(b) && a.length === b.length) {
    const [names = [], others] = [a, b].map((list) => list.map((entry) => textAt(entry, 'name')))
    if (!sameJson(names, others)) return [path]
    const byName = new Set(names).size === names.length
    return a.flatMap((entry, index) => {
      const name = names[index]
      return differences(entry, b[index], [...path, byName && name !== undefined ? { name } : index])
    })
  }
  return [path]
}

function keyIn(container: Json | undefined, segment: Segment): string | number {
  if (typeof segment !== 'object') return segment
  return Array.isArray(container)
    ? container.findIndex((entry) => textAt(entry, 'name') === segment.name)
    : -1
}

/** A path that the value no longer has is left alone. */
function replaceAt(value: Json, [segment, ...rest]: Segment[], replacement: Json): Json {
  if (segment === undefined) return replacement
  const key = keyIn(value, segment)
  const child = dig(value, key)
  if (child === undefined) return value
  const replaced = replaceAt(child, rest, replacement)
  return Array.isArray(value) ? value.with(Number(key), replaced) : { ...(value as object), [key]: replaced }
}

/** Notes on each manifest the paths, as a diff shows them, of its generated fields. */
export function withGeneratedPaths(
  manifests: Manifest[],
  fields: Field[],
): (Manifest & { generated?: string[] })[] {
  if (fields.length === 0) return manifests
  const { keys } = new Addresses(manifests)
  return manifests.map((manifest, index) => {
    const present = fields.filter(
      ({ object, path }) => keys[index]?.includes(object) && valueAt(manifest.object, path) !== undefined,
    )
    return present.length > 0
      ? { ...manifest, generated: present.map(({ path }) => showPath(manifest.object, path)) }
      : manifest
  })
}
