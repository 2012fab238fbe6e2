// Kustomize can note on each object which file it came from.
import { posix } from 'node:path'
import { dig, type JsonMap, textAt } from '../../manifest/json.ts'
import type { Manifest } from '../../manifest/manifests.ts'
import { parseYaml } from '../../manifest/yaml.ts'
import type { Build } from './walk.ts'

const ORIGIN = 'config.kubernetes.io/origin'

/** The kustomizations, with the top one asking for origins. */
export function askingForOrigins({ documents, top }: Build): Map<string, JsonMap[]> {
  const asking = (document: JsonMap): JsonMap => ({
    ...document,
    buildMetadata: [...new Set([dig(document, 'buildMetadata') ?? [], 'originAnnotations'].flat())],
  })
  return new Map([...documents, [top, (documents.get(top) ?? []).map(asking)]])
}

/** With the file of objects that it is written in, or the kustomization that generates it. */
export function withOrigin(manifest: Manifest, folder: string, { layout }: Build): Manifest {
  const origin = parseYaml(manifest.object.metadata.annotations?.[ORIGIN] ?? '', ORIGIN)[0]?.value
  const path = textAt(origin, 'path') ?? textAt(origin, 'configuredIn')
  if (!path) return manifest
  const address = layout.withAddresses(path)
  return { ...manifest, file: address === path ? posix.join(folder, path) : address }
}
