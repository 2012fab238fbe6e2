import { renderError } from '../../delivery/failure.ts'
import { type InputFile, type Inputs, joinPath, shown } from '../inputs.ts'

/** By path in the chart, which through a link is not the file's path in the tree. */
export type ChartFiles = Map<string, InputFile>

/** Adds the whole chart, following links as Helm does. Templates can read any file that Helm does not ignore. */
export async function addChartFiles(inputs: Inputs, chart: string): Promise<ChartFiles> {
  const files: ChartFiles = new Map()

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
  return files
}
