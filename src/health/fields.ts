// Reads the fields that a verdict rests on. One of the wrong type throws, so that it never passes for an absent one.
import { dig, isMap, type Json, type JsonMap } from '../manifest/json.ts'

/** `status.phase`, where `*` stands for every entry of a list or a map. A list is for keys that have dots. */
export type Path = string | string[]

export type Scalar = string | number | boolean

export const label = (name: string): Path => ['metadata', 'labels', name]
export const annotation = (name: string): Path => ['metadata', 'annotations', name]

export function keysOf(path: Path): string[] {
  return typeof path === 'string' ? path.split('.') : path
}

export class OddField extends Error {}

export function refuse(path: Path, expected: string): never {
  throw new OddField(`${keysOf(path).join('.')} is not ${expected}`)
}

/** One value for each entry that `*` stands for, undefined where the entry lacks the field. */
export function valuesAt(object: JsonMap, path: Path): (Json | undefined)[] {
  const keys = keysOf(path)
  let values: (Json | undefined)[] = [object]
  for (const [depth, key] of keys.entries()) {
    values = values.flatMap((value) => {
      if (value === undefined) return key === '*' ? [] : [undefined]
      if (key === '*' && Array.isArray(value)) return value.map((entry) => entry ?? undefined)
      if (!isMap(value)) return refuse(keys.slice(0, depth), key === '*' ? 'a list' : 'a map')
      return (key === '*' ? Object.values(value) : [dig(value, key)]).map((entry) => entry ?? undefined)
    })
  }
  return values
}

export function valueAt(object: JsonMap, path: Path): Json | undefined {
  return valuesAt(object, path)[0]
}

export function scalarAt(object: JsonMap, path: Path): Scalar | undefined {
  const value = valueAt(object, path)
  return typeof value === 'object' ? refuse(path, 'a single value') : value
}

/** A number, or for a path that ends in `*`, the length of a list. */
export function amountAt(object: JsonMap, path: Path): number | undefined {
  if (keysOf(path).at(-1) === '*') {
    const list = valueAt(object, keysOf(path).slice(0, -1)) ?? []
    return Array.isArray(list) ? list.length : refuse(keysOf(path).slice(0, -1), 'a list')
  }
  const value = valueAt(object, path)
  return value === undefined || typeof value === 'number' ? value : refuse(path, 'a number')
}

export function isEmpty(value: Json | undefined): boolean {
  return value == null || (typeof value === 'object' && Object.keys(value).length === 0)
}

/** Whether the `observedGeneration` of a status or a condition is the object's. Undefined if it does not say. */
export function isCurrent(holder: Json | undefined, object: JsonMap): boolean | undefined {
  const written = dig(holder, 'observedGeneration') ?? undefined
  // Argo Rollouts writes it as text, and used to write a hash there.
  const observed = typeof written === 'string' && /^[\da-f]*$/.test(written) ? Number(written) : written
  if (observed !== undefined && typeof observed !== 'number') return refuse('observedGeneration', 'a number')
  const generation = valueAt(object, 'metadata.generation')
  if (generation !== undefined && typeof generation !== 'number')
    return refuse('metadata.generation', 'a number')
  return observed && generation ? observed >= generation : undefined
}
