// Takes values apart as the API server does. Which lists merge, and by what keys, is read from the
// `managedFields` of the object itself, so no schema is fetched and custom kinds need no special case.
import { canonicalJson, dig, isMap, type Json, type JsonMap } from '../../manifest/json.ts'
import type { FieldSet, Holding } from './field-set.ts'

export interface Layout {
  /** Of a map. None are known for one that is only ever written whole. */
  fields: Map<string, Layout>
  /** Of a list that merges. */
  list?: ListLayout
}

interface ListLayout {
  /** The fields that tell its entries apart, or none if it is a set. */
  keys: string[]
  /** Of those keys, as far as they are known. */
  defaults: JsonMap
  entry: Layout
}

export interface Part {
  /** As in a FieldSet. */
  name: string
  at: string | number
  value: Json
  layout: Layout | undefined
}

export function layoutOf(holdings: Holding[]): Layout {
  const root: Layout = { fields: new Map() }
  for (const { fields, applied } of holdings) learn(root, fields, applied)
  return root
}

function learn(layout: Layout, set: FieldSet, applied: boolean): void {
  for (const [name, below = {}] of Object.entries(set)) {
    if (name.startsWith('f:')) {
      const field = layout.fields.get(name) ?? { fields: new Map() }
      layout.fields.set(name, field)
      learn(field, below, applied)
    } else if (name !== '.') {
      const key = name.startsWith('k:') ? (JSON.parse(name.slice(2)) as JsonMap) : {}
      const keys = Object.keys(key)
      const isPorts = keys.includes('port') || keys.includes('containerPort')
      layout.list ??= { keys, defaults: isPorts ? { protocol: 'TCP' } : {}, entry: { fields: new Map() } }
      // An applier holds every key that it spelt out.
      const unspelt = applied && below['.'] ? keys.filter((field) => !below[`f:${field}`]) : []
      for (const field of unspelt) layout.list.defaults[field] = key[field]
      learn(layout.list.entry, below, applied)
    }
  }
}

/**
 * By name, in order. Empty for a scalar and for a list that is only written whole.
 * `stored` is the same value as the API server has it, from which to guess the defaults of keys that are left out.
 */
export function partsOf(value: Json | undefined, layout?: Layout, stored?: Json): Map<string, Part> {
  const parts = new Map<string, Part>()
  if (isMap(value)) {
    for (const [at, child] of Object.entries(value)) {
      const name = `f:${at}`
      if (child !== undefined) parts.set(name, { name, at, value: child, layout: layout?.fields.get(name) })
    }
  } else if (Array.isArray(value) && layout?.list) {
    const { keys, entry } = layout.list
    for (const [at, child] of value.entries()) {
      const first =
        keys.length > 0
          ? `k:${canonicalJson(keyOf(child, layout.list, value, stored))}`
          : `v:${canonicalJson(child)}`
      // Entries with equal keys are told apart by their order.
      let name = first
      for (let count = 2; parts.has(name); count++) name = `${first}#${count}`
      parts.set(name, { name, at, value: child, layout: entry })
    }
  }
  return parts
}

/** The name of the first entry that has the same key as this one. */
export function firstOfKey(name: string): string {
  return name.replace(/^(k:.*\})#\d+$/, '$1')
}

function keyOf(entry: Json, { keys, defaults }: ListLayout, list: Json[], stored: Json | undefined): JsonMap {
  const given = keys.filter((key) => dig(entry, key) != null)
  const agree = (a: Json, b: Json, on: string[]): boolean => on.every((key) => dig(a, key) === dig(b, key))
  const guess = (key: string): Json | undefined => {
    const twin = (Array.isArray(stored) ? stored : []).find(
      (other) => agree(other, entry, given) && !list.some((spelt) => agree(spelt, other, keys)),
    )
    return dig(twin, key)
  }
  return Object.fromEntries(keys.map((key) => [key, dig(entry, key) ?? dig(defaults, key) ?? guess(key)]))
}

/** The fields that a source sets. The only values in it are the keys of list entries and the members of sets. */
export function fieldsOf(source: Json, stored: Json | undefined, layout: Layout | undefined): FieldSet {
  const storedParts = partsOf(stored, layout)
  const set: FieldSet = {}
  for (const { name, value, layout: below } of partsOf(source, layout, stored).values()) {
    const kept = storedParts.get(name)?.value
    if (value !== null || kept === null) set[name] = fieldsOf(value, kept, below)
  }
  // Tells a map that was empty from one whose keys are not known.
  return isMap(source) && Object.keys(set).length === 0 ? { '.': {} } : set
}
