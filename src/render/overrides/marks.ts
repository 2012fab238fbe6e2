// Values that nobody would write, so that one render can show which of many keys reach the output.
import type { Json } from '../../manifest/json.ts'
import type { Manifest } from '../../manifest/manifests.ts'

const MARK = /zq[\da-z]{4}xj7k/gi
const BASE64 = /[a-z\d+/]{12,}={0,2}/gi
const NOT_TEXT = /[^\P{Cc}\s]|\uFFFD/u
/** A registry login in a Secret is encoded twice. */
const ENCODINGS = 2

/** Valid as a name, a label and a tag, and short enough to survive `trunc`. */
export function markFor(index: number): string {
  return `zq${index.toString(36).padStart(4, '0')}xj7k`
}

export function marksIn(manifests: Manifest[]): Set<string> {
  const text = manifests.map(({ object }) => readable(object)).join('\n')
  return new Set(text.match(MARK)?.map((mark) => mark.toLowerCase()))
}

/** All the keys and scalars in a value, with base64 decoded where it stands for text. */
export function readable(value: Json | undefined): string {
  if (typeof value === 'string') return decoded(value, ENCODINGS)
  if (typeof value !== 'object' || value === null) return String(value)
  const parts = Array.isArray(value) ? value : Object.entries(value).flat()
  return parts.map(readable).join('\n')
}

function decoded(text: string, depth: number): string {
  if (depth === 0) return text
  return text.replace(BASE64, (run) => {
    const plain = Buffer.from(run, 'base64').toString()
    return NOT_TEXT.test(plain) ? run : decoded(plain, depth - 1)
  })
}
