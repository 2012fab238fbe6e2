import { Failure } from '../../../delivery/failure.ts'
import type { Tree } from '../../../delivery/source.ts'
import { isMap, type Json, type JsonMap } from '../../../manifest/json.ts'
import { decodeText, ManifestError, parseYaml, toYaml } from '../../../manifest/yaml.ts'
import { mergeValues } from '../../../render/overrides/keys.ts'

export async function documentsIn(tree: Tree, path: string): Promise<Json[]> {
  try {
    return parseYaml(decodeText(await tree.read(path)), path).map(({ value }) => value)
  } catch (error) {
    throw error instanceof ManifestError ? new Failure(error.message, { cause: error }) : error
  }
}

/** As Helm merges several files of values: maps deeply, and all else by the last. */
export async function mergedFiles(files: [tree: Tree, path: string][]): Promise<Buffer> {
  let merged: JsonMap = {}
  for (const [tree, path] of files) {
    for (const document of await documentsIn(tree, path)) {
      if (!isMap(document)) throw new Failure(`${path} cannot be merged: it is not a map of values.`)
      merged = mergeValues(merged, document)
    }
  }
  return Buffer.from(toYaml(merged))
}
