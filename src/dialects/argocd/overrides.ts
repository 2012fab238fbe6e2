import { parseImage } from '../../manifest/images.ts'
// `.argocd-source.yaml` and `.argocd-source-<app>.yaml`, which beat the Application's own source.
import { posix } from 'node:path'
import { renderError } from '../../delivery/failure.ts'
import type { Recipe } from '../../delivery/recipe.ts'
import type { Tree } from '../../delivery/source.ts'
import { type Json, type JsonMap, mergePatch, sameJson } from '../../manifest/json.ts'
import { decodeText, ManifestError, parseYaml } from '../../manifest/yaml.ts'
import { readIfPresent } from '../../render/peek.ts'
import { decode, inSchemaCase, showPath, showProblems } from '../decode.ts'
import { type AppSource, sourceSchema } from './schema.ts'

type Discarded = NonNullable<Recipe['discarded']>

/** The lists that a file replaces whole, each with the names in it. */
const LISTS = {
  parameters: (source: AppSource) => source.helm?.parameters?.map(({ name = '' }) => name),
  images: (source: AppSource) =>
    source.kustomize?.images?.map((image) => parseImage(image.replace(/=.*/, ''))?.name ?? image),
}

/** `origins` says where the lists of overrides that are in force were written. */
export async function withOverrides(
  written: AppSource,
  instance: string,
  tree: Tree,
): Promise<{ source: AppSource } & Pick<Recipe, 'origins' | 'discarded'>> {
  let source = written
  const discarded: Discarded = []
  const origins = {
    parameters: "the Application's helm.parameters",
    images: "the Application's kustomize.images",
  }
  for (const name of ['.argocd-source.yaml', `.argocd-source-${instance}.yaml`]) {
    const file = posix.join(source.path ?? '', name)
    const bytes = await readIfPresent(tree, file)
    if (!bytes) continue
    const before = source
    const { value, unknown } = inSchemaCase(sourceSchema, readPatch(bytes, file))
    source = patched(source, value, file)

    for (const field of unknown.map(showPath))
      discarded.push({
        name: field,
        origin: file,
        message: `${file}: "${field}" is no field of a source, and is ignored.`,
      })
    for (const list of ['parameters', 'images'] as const) {
      const origin = origins[list]
      for (const lost of new Set(LISTS[list](before)?.filter((one) => !LISTS[list](source)?.includes(one)))) {
        const message = `"${lost}" from ${origin} is not used, because ${file} replaces the whole list. Add it there.`
        discarded.push({ name: lost, origin, message })
      }
    }
    if (!sameJson(before.helm?.parameters, source.helm?.parameters)) origins.parameters = file
    if (!sameJson(before.kustomize?.images, source.kustomize?.images)) origins.images = file
  }
  const isBack = ({ name }: Discarded[number]): boolean =>
    Object.values(LISTS).some((names) => names(source)?.includes(name))
  return { source, origins, discarded: discarded.filter((one) => !isBack(one)) }
}

function readPatch(bytes: Buffer, file: string): Json {
  try {
    return parseYaml(decodeText(bytes), file)[0]?.value ?? {}
  } catch (error) {
    throw error instanceof ManifestError ? renderError(error.message, error) : error
  }
}

function patched(source: AppSource, patch: Json, file: string): AppSource {
  const { repoURL, path, chart, targetRevision } = source
  const { value, errors } = decode(
    sourceSchema,
    mergePatch(mergePatch(source as JsonMap, patch), { repoURL }),
  )
  if (!value) throw renderError(`${file}: ${showProblems(errors)}`)
  return { ...value, repoURL, path, chart, targetRevision }
}
