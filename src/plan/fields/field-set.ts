// Sets of fields, in the notation of `metadata.managedFields`, and who holds which.
import { canonicalJson, isMap, type Json, textAt } from '../../manifest/json.ts'
import type { KubeObject } from '../../manifest/object.ts'

/** A tree of names: `f:image` for a field, `k:{"name":"web"}` for a list's entry, `v:"x"` for a member of a set. */
export interface FieldSet {
  [name: string]: FieldSet | undefined
}

export interface Holding {
  manager: string
  /** By server-side apply, and so on purpose. Any other write also holds the defaults that it brought about. */
  applied: boolean
  /** Through a subresource, as `kubectl scale` writes. */
  indirect?: boolean
  fields: FieldSet
}

export function holdingsOf({ metadata }: KubeObject): Holding[] {
  return (metadata.managedFields ?? []).map((entry) => ({
    manager: textAt(entry, 'manager') ?? '',
    applied: entry.operation === 'Apply',
    indirect: Boolean(entry.subresource),
    fields: toFieldSet(entry.fieldsV1),
  }))
}

/** kubectl names its manager for the command: `kubectl-edit`, `kubectl-patch`. */
export function isByHand({ manager }: Holding): boolean {
  return /^kubectl(?:-|$)/.test(manager)
}

/** The part of a set at these names. Undefined if it has nothing at or below them. */
export function within(set: FieldSet | undefined, names: string[]): FieldSet | undefined {
  return names.reduce((part, name) => part?.[name], set)
}

export function union(sets: (FieldSet | undefined)[]): FieldSet {
  const given = sets.filter((set) => set !== undefined)
  if (given.length <= 1) return given[0] ?? {}
  const names = new Set(given.flatMap((set) => Object.keys(set)))
  return Object.fromEntries([...names].map((name) => [name, union(given.map((set) => set[name]))]))
}

/** Go and JavaScript escape JSON differently, so the names are spelt afresh. */
function toFieldSet(fieldsV1: Json | undefined): FieldSet {
  const respelt = (name: string): string =>
    /^[kv]:/.test(name) ? name.slice(0, 2) + canonicalJson(JSON.parse(name.slice(2))) : name
  return Object.fromEntries(
    Object.entries(isMap(fieldsV1) ? fieldsV1 : {}).map(([name, below]) => [
      respelt(name),
      toFieldSet(below),
    ]),
  )
}
