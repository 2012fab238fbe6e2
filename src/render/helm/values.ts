// Finds the files of values that a recipe names.
import { renderError } from '../../delivery/failure.ts'
import type { FileReference } from '../../delivery/recipe.ts'
import { DOWNLOAD } from '../../delivery/source.ts'
import { redactUrl } from '../../source/git/url.ts'
import { expandGlob, isGlob } from '../expand-glob.ts'
import { type InputFile, type Inputs, joinPath } from '../inputs.ts'
import type { Job } from '../renderer.ts'

export interface ValuesFile {
  /** For messages. */
  origin: string
  read: () => Promise<Buffer>
}

/** Where a reference starts from. */
interface Start {
  inputs: Inputs
  folder: string
  path: string
  subject: string
  originOf: (path: string) => string
}

const URL_START = /^([a-z][a-z\d+.-]*):\/\//i

/** Adds the values files, and gives them weakest first. */
export async function addValueFiles(job: Job): Promise<ValuesFile[]> {
  const { valueFiles = [], ignoreMissingValueFiles } = job.recipe.helm
  const matches: { start: Start; file: InputFile; key: string; byName: boolean }[] = []
  for (const entry of valueFiles) {
    const start = await locate(job, entry, 'the values file')
    const { inputs, folder, path, subject } = start
    const byName = !isGlob(path)
    const before = matches.length
    for (const match of byName ? [path] : await expandGlob(inputs, folder, path, subject)) {
      const file = await inputs.find(folder, match, subject)
      if (file?.type === 'file') matches.push({ start, file, key: `${inputs.root}/${file.path}`, byName })
      else if (file && byName) throw renderError(`${subject} is a folder, not a file`)
    }
    if (matches.length === before && !ignoreMissingValueFiles) {
      throw renderError(
        `${subject} ${byName ? 'does not exist' : 'matches nothing'} (${joinPath(folder, path)})`,
      )
    }
  }

  // Each file is used once, and one that is named keeps that position even if a glob matches it earlier.
  const named = new Set(matches.filter(({ byName }) => byName).map(({ key }) => key))
  const placed = matches.filter(({ key, byName }) => byName || !named.has(key))
  return [...new Map(placed.map((match) => [match.key, match])).values()].map(({ start, file }) => {
    start.inputs.markUse(file, 'values')
    return add(start, file)
  })
}

/** Adds the files whose content is the value of a parameter, and gives them by the parameter's name. */
export async function addParameterFiles(job: Job): Promise<Map<string, ValuesFile>> {
  const { fileParameters = [] } = job.recipe.helm
  const files = new Map<string, ValuesFile>()
  for (const [name, entry] of new Map(fileParameters.map(({ name, path }) => [name, path]))) {
    const start = await locate(job, entry, `the parameter ${name}'s file`)
    const file = await start.inputs.find(start.folder, start.path, start.subject)
    if (file?.type !== 'file')
      throw renderError(`${start.subject} ${file ? 'is a folder' : 'does not exist'}`)
    files.set(name, add(start, file))
  }
  return files
}

function add({ inputs, originOf }: Start, file: InputFile): ValuesFile {
  inputs.add(file)
  return { origin: originOf(file.path), read: () => inputs.read(file) }
}

async function locate(
  { inputs, recipe, named, fetch }: Job,
  entry: FileReference,
  what: string,
): Promise<Start> {
  if (typeof entry !== 'string') {
    const originOf = (path: string): string => `$${entry.input}/${path}`
    const subject = `${what} "${originOf(entry.path)}"`
    const tree = named?.get(entry.input)
    if (!tree) throw renderError(`${subject} needs a source whose ref is "${entry.input}", and there is none`)
    return {
      inputs: inputs.another(tree),
      folder: '',
      path: entry.path.replace(/^\/+/, ''),
      subject,
      originOf,
    }
  }

  const scheme = URL_START.exec(entry)?.[1]
  if (scheme) {
    // The rest of a URL may hold a login or a token.
    if (!/^https?$/i.test(scheme))
      throw renderError(`${what} "${scheme}://…" is a URL, and only http and https are fetched`)
    const { tree } = await fetch({ type: 'url', url: entry, revision: '' })
    const originOf = (): string => redactUrl(entry)
    return {
      inputs: inputs.another(tree),
      folder: '',
      path: DOWNLOAD,
      subject: `${what} "${originOf()}"`,
      originOf,
    }
  }
  // `..` is taken from the chart's path as written, even if that is a link.
  const folder = entry.startsWith('/') ? '' : joinPath('', recipe.path)
  return {
    inputs,
    folder,
    path: entry.replace(/^\/+/, ''),
    subject: `${what} "${entry}"`,
    originOf: (path) => path,
  }
}
