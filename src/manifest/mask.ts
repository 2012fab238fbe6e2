// The one place that knows what of an object must never be shown.
import { dig, isMap, type Json, longDigits, sameJson } from './json.ts'
import { isSecret, type KubeObject, withAnnotations } from './object.ts'

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration'

export const HIDDEN = '(hidden)'
const CHANGED = '(hidden, changed)'
/** All else is hidden, so that a misspelt `stringdata` or a value indented too little is too. */
const PUBLIC_FIELDS = new Set(['apiVersion', 'kind', 'metadata', 'type', 'immutable'])
/** Replacing every `1` or `no` would garble a message and hide nothing worth hiding. */
const SHORTEST_SCRUBBED = 3

/** Hides a Secret's values. Given its earlier state, says which of them changed, and nothing more. */
export function mask(object: KubeObject, before?: KubeObject): KubeObject {
  if (!isSecret(object)) return object
  // Tools keep copies of the whole object in annotations.
  const copies = Object.entries(object.metadata.annotations ?? {}).filter(
    ([key, value]) => key === LAST_APPLIED || /"(?:data|stringData)"\s*:/.test(value),
  )
  const masked =
    copies.length > 0
      ? withAnnotations(object, Object.fromEntries(copies.map(([key]) => [key, HIDDEN])))
      : { ...object }

  for (const field of secretFields(object)) {
    const values = object[field]
    if (values == null) continue
    const hide = ([key, value]: [string, Json | undefined]): [string, string] => {
      const earlier = dig(before, field, key)
      return [key, earlier === undefined || sameJson(earlier, value) ? HIDDEN : CHANGED]
    }
    masked[field] = isMap(values) ? Object.fromEntries(Object.entries(values).map(hide)) : HIDDEN
  }
  return masked
}

/** Takes the values of these Secrets, plain or in base64, out of what a server or a program said. */
export function scrub(text: string, objects: (KubeObject | undefined)[]): string {
  const values = objects
    .filter((object) => object !== undefined)
    .filter(isSecret)
    .flatMap((secret) => secretFields(secret).flatMap((field) => scalarsIn(secret[field])))
    .flatMap((value) => [
      value,
      Buffer.from(value).toString('base64'),
      Buffer.from(value, 'base64').toString(),
    ])
    .flatMap((value) => [value, value.trim(), JSON.stringify(value).slice(1, -1)])
    .filter((value) => value.length >= SHORTEST_SCRUBBED)

  // Marking first, and replacing after, leaves no part of values that overlap.
  const covered = new Uint8Array(text.length)
  for (const value of new Set(values)) {
    for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + 1)) {
      covered.fill(1, at, at + value.length)
    }
  }
  return text.replaceAll(/./gs, (character, at: number) => {
    if (!covered[at]) return character
    return covered[at - 1] ? '' : HIDDEN
  })
}

function secretFields(secret: KubeObject): string[] {
  return Object.keys(secret).filter((field) => !PUBLIC_FIELDS.has(field))
}

function scalarsIn(value: Json | undefined): string[] {
  if (value == null) return []
  return typeof value === 'object'
    ? Object.values(value).flatMap(scalarsIn)
    : [longDigits(value) ?? String(value)]
}
