import { renderError } from '../../delivery/failure.ts'
import { type InputFile, type Inputs, joinPath, shown } from '../inputs.ts'
import { MIB } from '../limits.ts'
import { rememberByDigest } from '../remember.ts'

/** By path in the chart, which through a link is not the file's path in the tree. */
export type ChartFiles = Map<string, InputFile>

/** What Helm itself gives a meaning to. A template can reach any other file only through `.Files`. */
const HELMS_OWN =
  /^(?:(?:Chart|requirements)\.(?:yaml|lock)$|values\.(?:yaml|schema\.json)$|\.helmignore$|(?:templates|charts|crds)\/)/
/** For people and other tools, even beside templates that read files. */
const NOT_FOR_TEMPLATES = /^(?:\.[^/]*|README[^/]*|CHANGELOG[^/]*)$/i

const mentions = rememberByDigest<{ ofFiles: boolean }>(MIB)

/** Adds the whole chart, following links as Helm does. Templates can read any file that Helm does not ignore. */
export async function addChartFiles(inputs: Inputs, chart: string): Promise<ChartFiles> {
  const files: ChartFiles = new Map()
  const knownBefore = new Set(inputs.files.keys())

  async function addFolder(folder: string, below: string, trail: string[]): Promise<void> {
    for (const { name } of inputs.list(folder)) {
      const path = joinPath(folder, name)
      const found = await inputs.find('', path, path)
      if (!found) throw renderError(`${path} is a link to nothing. Helm cannot load a chart that holds one`)
      if (found.type === 'file') {
        inputs.add(found)
        files.set(joinPath(below, name), found)
      } else if (trail.includes(found.path)) {
        throw renderError(`${path} is part of a loop: a link in the chart leads to a folder that holds it`)
      } else await addFolder(found.path, joinPath(below, name), [...trail, found.path])
    }
  }

  await addFolder(chart, '', [chart])
  if (!files.has('Chart.yaml')) throw renderError(`the folder "${shown(chart)}" has no Chart.yaml`)

  const others = [...files].filter(
    ([name, file]) =>
      !HELMS_OWN.test(name) && file.path === joinPath(chart, name) && !knownBefore.has(file.path),
  )
  const readsFiles =
    others.some(([name]) => !NOT_FOR_TEMPLATES.test(name)) && (await mentionsFiles(inputs, files))
  // Another environment's values often lie in the chart, and editing them must not rotate this one's passwords.
  const linkedTo = new Set([...files].filter(([name]) => HELMS_OWN.test(name)).map(([, file]) => file.path))
  for (const [name, file] of others) {
    if (!linkedTo.has(file.path) && (!readsFiles || NOT_FOR_TEMPLATES.test(name))) inputs.markBystander(file)
  }
  return files
}

async function mentionsFiles(inputs: Inputs, files: ChartFiles): Promise<boolean> {
  for (const [name, file] of files) {
    if (!/(?:^|\/)templates\/|^values\.yaml$/.test(name)) continue
    const { ofFiles } = await mentions(file, async () => ({
      ofFiles: (await inputs.read(file)).includes('.Files'),
    }))
    if (ofFiles) return true
  }
  return false
}
