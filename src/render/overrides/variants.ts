// The other values that an override is tried at.
import { isMap, type Json, longDigits } from '../../manifest/json.ts'

export interface Variants {
  /** Carries the mark, whatever the type was, to be looked for in the output. */
  marked?: Json
  /** Of the same type, so that a schema has no cause to refuse it but its value. */
  other: Json
  empty?: Json
  /** Past any likely threshold. */
  extreme?: Json
  /** Breaks a template that compares or hashes the value, which shows that it is read. */
  mistyped?: Json
}

export type Variant = keyof Variants | 'removed'

const LARGE = 100_000

export function variantsOf(value: Json, mark: string): Variants {
  // A mark in a switch would turn things on, and show keys that do nothing as things stand.
  if (typeof value === 'boolean') return { other: !value, empty: false, mistyped: [mark] }
  if (value === null) return { marked: mark, other: mark, empty: false, extreme: true, mistyped: [mark] }
  if (typeof value === 'number') {
    // The mark counts as zero. A large number is kept for last, since a template may loop up to it.
    return {
      marked: mark,
      other: value + 1,
      empty: 0,
      extreme: LARGE + Math.abs(value) * 2,
      mistyped: [mark],
    }
  }
  if (typeof value === 'string') return variantsOfText(value, mark)
  const marked = withMark(value, mark)
  return { marked, other: marked, empty: Array.isArray(value) ? [] : undefined, mistyped: mark }
}

function variantsOfText(text: string, mark: string): Variants {
  const always = { marked: mark, empty: '', mistyped: [mark] }
  if (/^(?:true|false)$/.test(text)) return { ...always, other: String(text === 'false') }
  if (/^\d{1,15}$/.test(text)) {
    return { ...always, other: String(Number(text) + 1), extreme: String(LARGE + Number(text) * 2) }
  }
  return { ...always, other: longDigits(text) === undefined ? mark : 1 }
}

/** Keeps a collection's shape, which templates rely on. */
function withMark(value: Json | undefined, mark: string): Json {
  if (Array.isArray(value)) {
    return value.length === 0 ? [{ name: mark }] : value.with(0, withMark(value[0], mark))
  }
  if (!isMap(value)) return mark
  const [key = mark] = Object.keys(value)
  return { ...value, [key]: withMark(value[key], mark) }
}
