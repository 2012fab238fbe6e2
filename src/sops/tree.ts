// A document as SOPS sees it: keys in order, comments kept, and every value as the bytes that are encrypted.
import { isMap, type Json, longDigits, longInteger } from '../manifest/json.ts'

export const LEAF_TYPES = ['str', 'int', 'float', 'bool', 'time', 'bytes', 'comment', 'null'] as const

export interface Leaf {
  type: (typeof LEAF_TYPES)[number]
  bytes: Buffer
}

/** A comment has no key. */
export interface Item {
  key?: string
  value: Node
}

export interface Branch {
  type: 'map' | 'list'
  items: Item[]
}

export type Node = Leaf | Branch

/** Its message completes "cannot decrypt …: ", and never quotes a value. */
export class SopsError extends Error {}

export function leaf(type: Leaf['type'], text: string): Leaf {
  return { type, bytes: Buffer.from(text) }
}

export function isBranch(node: Node): node is Branch {
  return 'items' in node
}

export function withoutComments({ items }: Branch): Item[] {
  return items.filter(({ value }) => value.type !== 'comment')
}

/** Visits leaves in order. A list adds nothing to the path. */
export function mapLeaves(
  branch: Branch,
  change: (leaf: Leaf, path: string[]) => Leaf,
  path: string[] = [],
): Branch {
  const items = branch.items.map(({ key, value }) => {
    const below = key === undefined ? path : [...path, key]
    return { key, value: isBranch(value) ? mapLeaves(value, change, below) : change(value, below) }
  })
  return { ...branch, items }
}

export function fromJson(value: Json | bigint | undefined): Node {
  if (Array.isArray(value)) return { type: 'list', items: value.map((item) => ({ value: fromJson(item) })) }
  if (isMap(value)) {
    const entries = Object.entries(value).filter(([, item]) => item !== undefined)
    return { type: 'map', items: entries.map(([key, item]) => ({ key, value: fromJson(item) })) }
  }
  if (value == null) return leaf('null', '')
  if (typeof value === 'boolean') return leaf('bool', value ? 'True' : 'False')
  if (typeof value === 'bigint') return leaf('int', String(value))
  if (typeof value === 'number') {
    const digits = value.toLocaleString('en', { useGrouping: false, maximumSignificantDigits: 21 })
    return leaf(Number.isSafeInteger(value) ? 'int' : 'float', digits)
  }
  const long = longDigits(value)
  return long ? leaf('int', long) : leaf('str', value)
}

export function toJsonValue(node: Node): Json {
  if (isBranch(node)) {
    const items = withoutComments(node)
    return node.type === 'list'
      ? items.map(({ value }) => toJsonValue(value))
      : Object.fromEntries(items.map(({ key = '', value }) => [key, toJsonValue(value)]))
  }
  const text = node.bytes.toString()
  if (node.type === 'null') return null
  if (node.type === 'bool') return /^[t1]/i.test(text)
  if (node.type === 'int' && /^-?\d+$/.test(text)) return longInteger(BigInt(text))
  return node.type === 'float' ? Number(text) : text
}
