// Where text that users wrote becomes Kubernetes objects.
import { dig, isMap, type Json, type JsonMap, longDigits, textAt } from './json.ts'
import type { KindRef, KubeObject, Labels } from './object.ts'
import { ManifestError, parseYaml, type YamlDocument } from './yaml.ts'

/** An object and where it was written. Its name is empty if it has only `generateName`. */
export interface Manifest {
  object: KubeObject
  file: string
  line: number
  /** Values in it that were decrypted or taken from a Secret, and must never be shown. */
  secrets?: string[]
  /** What the user should know of how it was made. */
  warnings?: string[]
}

export interface Reading {
  /** Names may hold variables such as `${domain/./-}`. Whoever replaces them must read the object again. */
  templated?: boolean
}

/** The objects in a YAML or JSON stream, with lists flattened. */
export function parseManifests(text: string, file: string, options?: Reading): Manifest[] {
  return parseYaml(text, file).flatMap((document) => manifestsIn(document, file, options))
}

export function manifestsIn(
  { value, line }: YamlDocument,
  file: string,
  { templated }: Reading = {},
): Manifest[] {
  const fail = (problem: string): never => {
    throw new ManifestError(file, line, problem)
  }
  return flatten(value).map((item) => ({ object: toObject(item, fail, templated), file, line }))
}

/**
 * The objects in saved `kubectl get` output, which are only read and never sent. Each needs just
 * apiVersion and kind: its name is empty if it has none.
 */
export function parseSavedObjects(text: string, file: string): KubeObject[] {
  const documents = parseYaml(text, file)
  // What a failed `kubectl get` leaves in a pipe must not pass for a cluster with nothing wrong.
  if (documents.length === 0) throw new ManifestError(file, 1, 'it is empty: expected Kubernetes objects')
  return documents.flatMap(({ value, line }) => {
    const fail = (problem: string): never => {
      throw new ManifestError(file, line, problem)
    }
    // kubectl writes a list's kind after its items.
    if (dig(value, 'items') !== undefined && !textAt(value, 'kind')?.endsWith('List'))
      fail('the list has items but not the kind List. Is the file cut short?')
    return flatten(value).map((item) => {
      const object = withType(item, fail)
      const text = (field: string): string | undefined => {
        const found = dig(object, 'metadata', field)
        return typeof found === 'number' ? String(found) : textAt(object, 'metadata', field)
      }
      const metadata = isMap(object.metadata) ? object.metadata : {}
      return { ...object, metadata: { ...metadata, name: text('name') ?? '', namespace: text('namespace') } }
    })
  })
}

function flatten(value: Json): Json[] {
  if (!isMap(value)) return [value]
  if (Object.keys(value).length === 0) return []
  if (!textAt(value, 'kind')?.endsWith('List') || value.items === undefined) return [value]
  if (value.items === null) return []
  return Array.isArray(value.items) ? value.items.flatMap((item) => flatten(typed(item, value))) : [value]
}

/** The API server leaves the type out of the items of a list such as a PodList. */
function typed(item: Json, list: JsonMap): Json {
  if (!isMap(item) || item.apiVersion || item.kind || Object.keys(item).length === 0) return item
  return { ...item, apiVersion: list.apiVersion, kind: textAt(list, 'kind')?.slice(0, -'List'.length) }
}

function withType(value: Json, fail: (problem: string) => never): JsonMap & KindRef {
  if (!isMap(value)) return fail('expected a Kubernetes object, with apiVersion, kind and metadata')
  const apiVersion = textAt(value, 'apiVersion') || fail('the object has no apiVersion')
  const kind = textAt(value, 'kind') || fail('the object has no kind')
  if (
    !/^(?:[a-zA-Z0-9][a-zA-Z0-9.-]*\/)?[a-zA-Z0-9-]+$/.test(apiVersion) ||
    !/^[a-zA-Z][a-zA-Z0-9-]*$/.test(kind)
  ) {
    return fail('apiVersion or kind is not a valid name')
  }
  return { ...value, apiVersion, kind }
}

function toObject(item: Json, fail: (problem: string) => never, templated = false): KubeObject {
  const value = withType(item, fail)
  const { kind } = value

  const text = (field: string): string | undefined => {
    const found = dig(value, 'metadata', field) ?? ''
    if (!isText(found)) return fail(`metadata.${field} of the ${kind} must be a string. Quote it`)
    // Names become parts of request paths.
    if (/[/%]|^\.\.?$/.test(found) && !(templated && found.includes('${')))
      return fail(`metadata.${field} of the ${kind} is not a valid name`)
    return found || undefined
  }
  const strings = (field: string): Labels | undefined => {
    const found = dig(value, 'metadata', field)
    if (found == null) return undefined
    if (!isMap(found)) return fail(`metadata.${field} of the ${kind} must be a map`)
    const entries = Object.entries(found).map(([key, entry = null]) =>
      entry === null || isText(entry)
        ? [key, entry ?? '']
        : fail(`metadata.${field}["${key}"] of the ${kind} must be a string. Quote it`),
    )
    return Object.fromEntries(entries) as Labels
  }

  const name = text('name') ?? (text('generateName') ? '' : fail(`the ${kind} has no metadata.name`))
  const checked = {
    name,
    namespace: text('namespace'),
    labels: strings('labels'),
    annotations: strings('annotations'),
  }
  const metadata = Object.entries({ ...(value.metadata as JsonMap), ...checked })
  return {
    ...value,
    metadata: { ...Object.fromEntries(metadata.filter(([, entry]) => entry != null)), name },
  }
}

function isText(value: Json): value is string {
  return typeof value === 'string' && longDigits(value) === undefined
}
