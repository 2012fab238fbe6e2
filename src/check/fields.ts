// Reads fields of manifests that the API server has yet to vouch for.
import { dig, isMap, type Json, type JsonMap } from '../manifest/json.ts'

/** The map at a path; an empty one if anything else is there. */
export function mapAt(value: unknown, ...path: string[]): JsonMap {
  const found = dig(value, ...path)
  return isMap(found) ? found : {}
}

/** Whether it is a list with any of these in it. */
export function includes(list: Json | undefined, ...wanted: string[]): boolean {
  return Array.isArray(list) && wanted.some((each) => list.includes(each))
}
