// Follows imports to the files that Jsonnet would choose for them.
import { renderError } from '../../delivery/failure.ts'
import type { JsonnetOptions } from '../../delivery/recipe.ts'
import { type InputFile, type Inputs, joinPath } from '../inputs.ts'
import { MIB } from '../limits.ts'
import { rememberByDigest } from '../remember.ts'
import { type Import, importsIn } from './scan.ts'

/** `path` is where it was asked for. Its own imports start from there, even if that is a link. */
export interface Reached {
  path: string
  file: InputFile
}

/** By the importing file's folder, or null for code in a variable, and then by the path as written. */
export type ImportTable = Map<string | null, Map<string, string>>

const scanned = rememberByDigest<Import[]>(64 * MIB)

/** An import that leads to nothing is left out: it is an error only if it comes to be evaluated. */
export async function walkImports(
  inputs: Inputs,
  folder: string,
  entries: Reached[],
  { extVars = [], tlas = [], libs = [] }: JsonnetOptions,
): Promise<ImportTable> {
  const searched = [folder]
  for (const lib of libs) {
    const path = joinPath('', lib.replace(/^\/+/, ''))
    if (await inputs.find('', path, `the Jsonnet library "${lib}"`)) searched.unshift(path)
  }

  const table: ImportTable = new Map()
  // Grows while it is gone through.
  const code = new Map(entries.map(({ path, file }) => [path, file]))

  async function follow({ path, isCode }: Import, from: string | null, subject: string): Promise<void> {
    const found = await resolve(inputs, from === null ? searched : [from, ...searched], path, subject)
    if (!found) return
    inputs.add(found.file)
    table.set(from, (table.get(from) ?? new Map<string, string>()).set(path, found.path))
    if (isCode) code.set(found.path, found.file)
  }

  for (const { name, value } of [...extVars, ...tlas].filter((variable) => variable.code)) {
    for (const wanted of importsIn(value)) await follow(wanted, null, `an import in the variable "${name}"`)
  }
  for (const [path, file] of code) {
    for (const wanted of await scanned(file, async () => importsIn(String(await inputs.read(file))))) {
      await follow(wanted, joinPath(path, '..'), `${path}:${wanted.line}: the import "${wanted.path}"`)
    }
  }
  return table
}

async function resolve(
  inputs: Inputs,
  folders: string[],
  path: string,
  subject: string,
): Promise<Reached | undefined> {
  // A path may climb too far from one folder and still be right from another.
  const inside = folders.filter((folder) => !/^\.\.(?:\/|$)/.test(joinPath(folder, path)))
  for (const folder of inside) {
    const file = await inputs.find(folder, path, subject)
    if (file?.type === 'file') return { path: joinPath(folder, path), file }
  }
  if (inside[0] !== folders[0]) throw renderError(`${subject} leads outside the repository`)
  return undefined
}
