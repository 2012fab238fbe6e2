// What of an object is its author's to say, as opposed to the cluster's.
import { isMap, type Json, mapsAt, textAt } from './json.ts'
import { LAST_APPLIED } from './mask.ts'
import { isSecret, type KubeObject, withMetadata } from './object.ts'

const SERVER_METADATA = new Set([
  'uid',
  'resourceVersion',
  'generation',
  'creationTimestamp',
  'deletionTimestamp',
  'deletionGracePeriodSeconds',
  'managedFields',
  'selfLink',
])

/** Without its status and the metadata that the API server keeps. */
export function contentOf(object: KubeObject): KubeObject {
  const { status: _status, ...content } = withoutBookkeeping(object)
  const metadata = Object.entries(content.metadata).filter(([key]) => !SERVER_METADATA.has(key))
  return { ...content, metadata: { ...Object.fromEntries(metadata), name: object.metadata.name } }
}

/** Without the two records of who applied what, which are often half of an object's size. */
export function withoutBookkeeping(object: KubeObject): KubeObject {
  const { managedFields: _managedFields, annotations = {}, ...metadata } = object.metadata
  const { [LAST_APPLIED]: _lastApplied, ...rest } = annotations
  return withMetadata({ ...object, metadata }, Object.keys(rest).length > 0 ? { annotations: rest } : {})
}

/** Moves a Secret's `stringData` into `data`. Applied as it is, a key removed from it would never go. */
export function foldStringData(object: KubeObject): KubeObject {
  if (!isSecret(object)) return object
  const { stringData, ...secret } = object
  const data = object.data ?? {}
  if (!isMap(stringData) || !isMap(data)) return object
  // A value that is not text is left for the API server to refuse.
  const encoded = Object.entries(stringData).map(([key, value = null]): [string, Json] => [
    key,
    typeof value === 'string' || value === null ? Buffer.from(value ?? '').toString('base64') : value,
  ])
  return { ...secret, data: { ...data, ...Object.fromEntries(encoded) } }
}

/** What a Secret or a ConfigMap holds as text. One that is read from a file may still have `stringData`. */
export function textValuesOf(object: KubeObject): Record<string, string> {
  const { data } = foldStringData(object)
  const decode = (text = ''): string => (isSecret(object) ? Buffer.from(text, 'base64').toString() : text)
  return Object.fromEntries(
    Object.keys(isMap(data) ? data : {}).map((key) => [key, decode(textAt(data, key))]),
  )
}

/** The images of every container described in an object, whatever its kind. */
export function containerImages(value: Json | undefined): string[] {
  if (typeof value !== 'object' || value === null) return []
  const own = ['initContainers', 'containers'].flatMap((list) =>
    mapsAt(value, list).flatMap((container) => textAt(container, 'image') ?? []),
  )
  return [...new Set(own.length > 0 ? own : Object.values(value).flatMap(containerImages))]
}
