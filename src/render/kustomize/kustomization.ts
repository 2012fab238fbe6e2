// Lading and Kustomize parse YAML with different code. So that they cannot disagree about which files
// are named, Kustomize is handed what Lading parsed, never the text that the user wrote.
import { renderError } from '../../delivery/failure.ts'
import { isMap, type JsonMap, toJson } from '../../manifest/json.ts'
import { ManifestError, parseYaml } from '../../manifest/yaml.ts'

export const KUSTOMIZATION_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization']

/** Like Kustomize, reads the first document only. */
export function parseKustomization(text: string, file: string): JsonMap {
  const [{ value, line } = { value: {}, line: 1 }] = parseYaml(text, file)
  if (!isMap(value)) throw new ManifestError(file, line, 'a kustomization must be a map of fields')
  return value
}

/**
 * Documents as JSON, which leaves a YAML parser nothing to interpret. Slashes are escaped too, since
 * Kustomize tries inline text that it cannot use as a path.
 */
export function handOver(documents: JsonMap[]): string {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
  const lines = documents.map((document) => toJson(document))
  return lines.join('\n---\n').replace(/[/\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g, escape)
}

/** The name that Go takes a key for. It ignores case, and reads `ſ` as `s`. */
export function fieldName(key: string, names: string[]): string | undefined {
  const folded = key.toUpperCase().toLowerCase()
  return names.find((name) => name.toLowerCase() === folded)
}

/** The map with these fields spelt the usual way. */
export function respell(map: JsonMap, names: string[], file: string): JsonMap {
  const respelt = new Map<string, JsonMap[string]>()
  for (const [key, value] of Object.entries(map)) {
    const name = fieldName(key, names) ?? key
    if (respelt.has(name)) throw renderError(`${file}: ${name} is given twice, in different case. Keep one`)
    respelt.set(name, value)
  }
  return Object.fromEntries(respelt)
}
