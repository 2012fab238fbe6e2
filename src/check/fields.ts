// Reads fields of manifests that the API server has yet to vouch for.
import type { Json } from '../manifest/json.ts'

/** Whether it is a list with any of these in it. */
export function includes(list: Json | undefined, ...wanted: string[]): boolean {
  return Array.isArray(list) && wanted.some((each) => list.includes(each))
}
