// Folders of manifests also hold values files and other YAML. Those are passed over, but a manifest
// with a typo must never be taken for one: its objects would leave the desired state and be pruned.
import { isMap, type Json } from '../manifest/json.ts'
import { type Manifest, manifestsIn } from '../manifest/manifests.ts'
import { parseYaml, type YamlDocument } from '../manifest/yaml.ts'

const TELLTALES = ['apiversion', 'kind', 'metadata']

/** All of a file's objects; none if it is plainly something else; or a ManifestError. */
export function manifestsInFile(text: string, file: string): Manifest[] {
  let documents: YamlDocument[]
  try {
    documents = parseYaml(text, file)
  } catch (error) {
    if (readsLikeManifest(text)) throw error
    return []
  }
  if (!documents.some(({ value }) => looksLikeManifest(value))) return []
  return documents.flatMap((document) => manifestsIn(document, file))
}

/** One telltale is not enough: `Chart.yaml` has `apiVersion`, and many values files have `kind`. */
function looksLikeManifest(value: Json): boolean {
  if (Array.isArray(value)) return value.some(looksLikeManifest)
  if (!isMap(value)) return typeof value === 'string' && readsLikeManifest(value)
  const keys = new Set(Object.keys(value).map((key) => key.toLowerCase()))
  return TELLTALES.filter((key) => keys.has(key)).length >= 2 || (keys.has('kind') && keys.has('spec'))
}

/** For text with no structure to go by: a telltale that starts a line, or two anywhere. */
function readsLikeManifest(text: string): boolean {
  // Without its zero bytes, UTF-16 can be recognised too.
  const plain = text.replaceAll('\0', '').toLowerCase()
  const mentioned = TELLTALES.filter((key) => new RegExp(`\\b${key}["']? ?:`).test(plain))
  return mentioned.length >= 2 || mentioned.some((key) => new RegExp(`^${key}\\b`, 'm').test(plain))
}
