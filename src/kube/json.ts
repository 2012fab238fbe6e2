import { type Json, longInteger, toJson } from '../manifest/json.ts'

const MAY_HOLD_LONG = /[:,[]\s*-?\d{16}/
/** Strings are matched too, so that digits inside one are passed over. */
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g

/** As `JSON.parse`, but an integer that JavaScript would round is marked, for `toJson` to write back whole. */
export function parseJson(text: string): Json {
  if (!MAY_HOLD_LONG.test(text)) return JSON.parse(text) as Json
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    /^-?\d{16,19}$/.test(token) ? JSON.stringify(longInteger(BigInt(token))) : token,
  )
  return JSON.parse(marked) as Json
}

export function jsonIn(text: string): Json | undefined {
  try {
    return parseJson(text)
  } catch {
    return undefined
  }
}

/** The parser's own message would quote the answer, which may be part of a Secret. */
export function parseAnswer(text: string): Json {
  const value = jsonIn(text)
  if (value === undefined)
    throw new Error('the answer was cut short, or did not come from a Kubernetes API server')
  return value
}

/** The API server reads an apply as YAML, which refuses some of these characters and folds others into spaces. */
const UNSAFE_IN_YAML = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g

export function toRequestBody(value: unknown): string {
  return toJson(value).replace(
    UNSAFE_IN_YAML,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
}
