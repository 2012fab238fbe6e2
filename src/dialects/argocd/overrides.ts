// `.argocd-source.yaml` and `.argocd-source-<app>.yaml`, which beat the Application's own source.
import { posix } from 'node:path'
import { renderError } from '../../delivery/failure.ts'
import type { Recipe } from '../../delivery/recipe.ts'
import type { Tree } from '../../delivery/source.ts'
import { type JsonMap, mergePatch, sameJson } from '../../manifest/json.ts'
import { decodeText, ManifestError, parseYaml } from '../../manifest/yaml.ts'
import { readIfPresent } from '../../render/peek.ts'
import { decode, inSchemaCase, showProblems } from './decode.ts'
import { type AppSource, sourceSchema } from './schema.ts'

/** `origins` says where the lists of overrides that are in force were written. */
export async function withOverrides(
  written: AppSource,
  instance: string,
  tree: Tree,
): Promise<{ source: AppSource; origins: Recipe['origins'] }> {
  let source = written
  const origins = {
    parameters: "the Application's helm.parameters",
    images: "the Application's kustomize.images",
  }
  for (const name of ['.argocd-source.yaml', `.argocd-source-${instance}.yaml`]) {
    const file = posix.join(source.path ?? '', name)
    const bytes = await readIfPresent(tree, file)
    if (!bytes) continue
    const before = source
    source = overridden(source, decodeText(bytes), file)
    if (!sameJson(before.helm?.parameters, source.helm?.parameters)) origins.parameters = file
    if (!sameJson(before.kustomize?.images, source.kustomize?.images)) origins.images = file
  }
  return { source, origins }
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
