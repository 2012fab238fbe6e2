// The annotation in which client-side apply remembers what it set.
import { contentOf, foldStringData } from '../../manifest/content.ts'
import { dig, isMap, toJson } from '../../manifest/json.ts'
import { LAST_APPLIED } from '../../manifest/mask.ts'
import { type KubeObject, withAnnotations } from '../../manifest/object.ts'
import { type FieldSet, within } from './field-set.ts'

/** All of an object's annotations together may hold 256 KiB. This leaves room for those that others add. */
const MOST_BYTES = 240 * 1024

export function lastAppliedTo(live: KubeObject): KubeObject | undefined {
  let applied: unknown
  try {
    applied = JSON.parse(live.metadata.annotations?.[LAST_APPLIED] ?? '')
  } catch {
    return undefined
  }
  // Operators copy annotations to the objects that they make.
  const isOwn = dig(applied, 'kind') === live.kind && dig(applied, 'metadata', 'name') === live.metadata.name
  if (!isOwn) return undefined
  const annotations = dig(applied, 'metadata', 'annotations')
  const object = applied as KubeObject
  const metadata = isMap(annotations) ? object.metadata : { ...object.metadata, annotations: {} }
  return foldStringData(contentOf({ ...object, metadata }))
}

/** `recorded` tells of one that Lading holds, which the answer to a dry run without it no longer shows. */
export function hasLastApplied(live: KubeObject, recorded: FieldSet | undefined): boolean {
  return (
    live.metadata.annotations?.[LAST_APPLIED] !== undefined ||
    within(recorded, ['f:metadata', 'f:annotations', `f:${LAST_APPLIED}`]) !== undefined
  )
}

/** Left stale, it would make the next client-side apply remove and keep the wrong fields. */
export function withLastApplied(source: KubeObject): KubeObject {
  const text = `${toJson(source)}\n`
  const bytes = Buffer.byteLength(text + toJson(source.metadata.annotations ?? {}))
  return withAnnotations(source, { [LAST_APPLIED]: bytes > MOST_BYTES ? '' : text })
}
