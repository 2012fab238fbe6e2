// Finds the files of values that a recipe names.
import { renderError } from '../../delivery/failure.ts'
import type { HelmOptions } from '../../delivery/recipe.ts'
import { expandGlob, isGlob } from '../expand-glob.ts'
import { type InputFile, type Inputs, joinPath } from '../inputs.ts'

const URL_START = /^([a-z][a-z\d+.-]*):\/\//i

/** Adds the values files, and gives them weakest first. */
export async function addValueFiles(
  inputs: Inputs,
  chart: string,
  options: HelmOptions,
): Promise<InputFile[]> {
  const matches: { file: InputFile; byName: boolean }[] = []
  for (const entry of options.valueFiles ?? []) {
    const { folder, path, subject } = locate(chart, entry, 'the values file')
    const byName = !isGlob(path)
    const before = matches.length
    for (const match of byName ? [path] : await expandGlob(inputs, folder, path, subject)) {
      const file = await inputs.find(folder, match, subject)
      if (file?.type === 'file') matches.push({ file, byName })
      else if (file && byName) throw renderError(`${subject} is a folder, not a file`)
    }
    if (matches.length === before && !options.ignoreMissingValueFiles) {
      throw renderError(
        `${subject} ${byName ? 'does not exist' : 'matches nothing'} (${joinPath(folder, path)})`,
      )
    }
  }

  // Each file is used once, and one that is named keeps that position even if a glob matches it earlier.
  const named = new Set(matches.filter(({ byName }) => byName).map(({ file }) => file.path))
  const placed = matches.filter(({ file, byName }) => byName || !named.has(file.path))
  const files = [...new Map(placed.map(({ file }) => [file.path, file])).values()]
  for (const file of files) inputs.add(file)
  return files
}

/** Adds the files whose content is the value of a parameter, and gives them by the parameter's name. */
export async function addParameterFiles(
  inputs: Inputs,
  chart: string,
  { fileParameters = [] }: HelmOptions,
): Promise<Map<string, InputFile>> {
  const files = new Map<string, InputFile>()
  for (const [name, entry] of new Map(fileParameters.map(({ name, path }) => [name, path]))) {
    const { folder, path, subject } = locate(chart, entry, `the parameter ${name}'s file`)
    const file = await inputs.find(folder, path, subject)
    if (file?.type !== 'file') throw renderError(`${subject} ${file ? 'is a folder' : 'does not exist'}`)
    inputs.add(file)
    files.set(name, file)
  }
  return files
}

function locate(
  chart: string,
  entry: string,
  what: string,
): { folder: string; path: string; subject: string } {
  // The rest of a URL may hold a login or a token.
  const scheme = URL_START.exec(entry)?.[1]
  if (scheme) {
    throw renderError(
      `${what} "${scheme}://…" is a URL, which is not supported yet. Copy it into the repository`,
    )
  }
  return {
    folder: entry.startsWith('/') ? '' : chart,
    path: entry.replace(/^\/+/, ''),
    subject: `${what} "${entry}"`,
  }
}
