import { renderError } from '../delivery/failure.ts'
import type { DirectoryOptions } from '../delivery/recipe.ts'
import { isValidGlob, matchesGlob } from '../manifest/glob.ts'
import type { Manifest } from '../manifest/manifests.ts'
import { decodeText } from '../manifest/yaml.ts'
import { type InputFile, type Inputs, joinPath, shown } from './inputs.ts'
import { MAX_OUTPUT_BYTES, MIB, pastLimit } from './limits.ts'
import { manifestsInFile } from './plain-file.ts'
import type { Job, Walked } from './renderer.ts'

/** `path` is where the folder lists it, which for a link is not where the file is. */
interface Listed {
  path: string
  file: InputFile
}

const MANIFEST_NAME = /\.(?:ya?ml|json|jsonnet)$/
/** These hold options for the render, and are applied before it is asked for. */
const OVERRIDE_NAME = /^\.argocd-source.*\.yaml$/

export async function prepareDirectory({ inputs, folder, recipe }: Job): Promise<Walked> {
  const options = recipe.directory
  for (const pattern of [options.include, options.exclude]) {
    if (pattern && !isValidGlob(pattern)) {
      throw renderError(`"${pattern}" is not a valid glob. Check its brackets and braces`)
    }
  }

  const listed: Listed[] = []
  for (const path of selectedPaths(inputs, folder, '', options)) {
    const file = await inputs.find('', path, path)
    // A link to a folder, or to nothing, holds no manifest.
    if (file?.type !== 'file') continue
    inputs.add(file)
    listed.push({ path, file })
  }
  if (listed.reduce((total, { file }) => total + file.size, 0) > MAX_OUTPUT_BYTES) {
    throw pastLimit(`the manifests in "${shown(folder)}" hold more than ${MAX_OUTPUT_BYTES / MIB} MiB`)
  }

  return { circumstances: null, run: ({ signal }) => readManifests(inputs, listed, options, signal) }
}

function* selectedPaths(
  inputs: Inputs,
  top: string,
  below: string,
  options: DirectoryOptions,
): Generator<string> {
  for (const { name, type } of inputs.list(joinPath(top, below))) {
    const relative = joinPath(below, name)
    if (type === 'directory') {
      if (options.recurse) yield* selectedPaths(inputs, top, relative, options)
    } else if (isSelected(name, relative, options)) yield joinPath(top, relative)
  }
}

function isSelected(name: string, relative: string, options: DirectoryOptions): boolean {
  if (OVERRIDE_NAME.test(name)) return false
  if (!options.anyExtension && !MANIFEST_NAME.test(name)) return false
  if (options.exclude && matchesGlob(options.exclude, relative)) return false
  return !options.include || matchesGlob(options.include, relative)
}

async function readManifests(
  inputs: Inputs,
  listed: Listed[],
  { skipMarker }: DirectoryOptions,
  signal: AbortSignal | undefined,
): Promise<Manifest[]> {
  const byFile: Manifest[][] = []
  for (const { path, file } of listed) {
    signal?.throwIfAborted()
    const text = decodeText(await inputs.read(file))
    if (skipMarker && text.includes(skipMarker)) continue
    if (path.endsWith('.jsonnet')) {
      throw renderError(`${path}: Jsonnet is not supported yet. Commit its output, and exclude this file`)
    }
    byFile.push(manifestsInFile(text, path))
  }
  return byFile.flat()
}
