// `.argocd-source.yaml` and `.argocd-source-<app>.yaml`, which beat the Application's own source.
import { posix } from 'node:path'
import { renderError } from '../../delivery/failure.ts'
import type { Tree } from '../../delivery/source.ts'
import { type JsonMap, mergePatch } from '../../manifest/json.ts'
import { decodeText, ManifestError, parseYaml } from '../../manifest/yaml.ts'
import { readIfPresent } from '../../render/peek.ts'
import { decode, inSchemaCase, showProblems } from './decode.ts'
import { type AppSource, sourceSchema } from './schema.ts'

export async function withOverrides(source: AppSource, instance: string, tree: Tree): Promise<AppSource> {
  let merged = source
  for (const name of ['.argocd-source.yaml', `.argocd-source-${instance}.yaml`]) {
    const file = posix.join(source.path ?? '', name)
    const bytes = await readIfPresent(tree, file)
    if (bytes) merged = overridden(merged, decodeText(bytes), file)
  }
  return merged
}

function overridden(source: AppSource, text: string, file: string): AppSource {
  let patch
  try {
    patch = parseYaml(text, file)[0]?.value ?? {}
  } catch (error) {
    throw error instanceof ManifestError ? renderError(error.message, error) : error
  }
  const { repoURL, path, chart, targetRevision } = source
  const patched = mergePatch(source as JsonMap, inSchemaCase(sourceSchema, patch))
  const { value, errors } = decode(sourceSchema, mergePatch(patched, { repoURL }))
  if (!value) throw renderError(`${file}: ${showProblems(errors)}`)
  return { ...value, repoURL, path, chart, targetRevision }
}
