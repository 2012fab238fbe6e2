// Keeps decrypted and substituted values out of what is said about objects, whoever quotes them: a webhook, a kubelet
// or a condition.
import { isMap } from './json.ts'
import { scrubberOf, secretsOf } from './mask.ts'
import { isSecret, type KubeObject } from './object.ts'

/** These fields hold objects and requests, which are passed on as they are. */
const OPAQUE = new Set(['desired', 'live', 'predicted', 'judged', 'counted', 'hooks', 'request', 'ref'])

/**
 * A Secret's own values are left out: only a refusal of that Secret can quote them, and hiding a user name such as
 * `postgres` everywhere would hide what a message is about. So is whatever an object is called, which is public.
 */
export function secretsAmong(objects: KubeObject[]): string[] {
  const values = new Set(objects.flatMap((object) => (isSecret(object) ? [] : secretsOf(object))))
  const isPublic = (value: string): boolean =>
    objects.some(
      ({ metadata: { name, namespace = '' } }) => name.includes(value) || namespace.includes(value),
    )
  return [...values].filter((value) => !isPublic(value))
}

/** Takes the values out of the text in these fields, at any depth. */
export function scrubFields<T extends object>(said: T, fields: string[], values: string[]): T {
  if (values.length === 0) return said
  const scrub = scrubberOf(values)
  const hide = (value: unknown, field: string): unknown => {
    if (typeof value === 'string') return fields.includes(field) ? scrub(value) : value
    if (OPAQUE.has(field)) return value
    if (Array.isArray(value)) return value.map((item) => hide(item, field))
    if (!isMap(value) || Object.getPrototypeOf(value) !== Object.prototype) return value
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, hide(item, key)]))
  }
  return hide(said, '') as T
}
