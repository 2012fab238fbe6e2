// Asks Helm for the values that a chart sees. Only Helm knows what subcharts, aliases and imports add.
import type { Recipe } from '../../delivery/recipe.ts'
import type { Tree } from '../../delivery/source.ts'
import { digestOf, dig, isMap, type JsonMap, textAt } from '../../manifest/json.ts'
import { joinPath } from '../inputs.ts'
import type { Trials } from './trials.ts'

export interface ChartValues {
  name: string
  values: JsonMap
}

const FILE = 'lading-chart-values.yaml'
const KIND = 'LadingChartValues'
const TEMPLATE = `apiVersion: v1
kind: ${KIND}
metadata: {name: values}
chart: {{ .Chart.Name | quote }}
values: {{ toJson .Values }}
`

/** Empty if the chart cannot be rendered with this recipe, or ignores the template that asks. */
export async function chartValues(trials: Trials, recipe: Recipe): Promise<ChartValues> {
  const { inputs, folder } = await trials.renders.job()
  const templates =
    (await inputs.find(folder, 'templates', 'templates'))?.path ?? joinPath(folder, 'templates')
  const output = await trials.output(recipe, withTemplate(trials.renders.request.tree, templates))
  const answer = output?.find(({ object }) => object.kind === KIND)?.object
  const values = dig(answer, 'values')
  return { name: textAt(answer, 'chart') ?? '', values: isMap(values) ? values : {} }
}

/** The folder is made if the chart has no templates of its own. */
function withTemplate(tree: Tree, folder: string): Tree {
  const content = Buffer.from(TEMPLATE)
  const file = joinPath(folder, FILE)
  const parent = joinPath(folder, '..')
  const isNew = !tree.entry(folder)
  return {
    entry(path) {
      if (path === file)
        return { type: 'file', executable: false, digest: digestOf(TEMPLATE), size: content.length }
      return path === folder ? { type: 'directory' } : tree.entry(path)
    },
    list(path) {
      if (path === folder) return [...new Set([...(isNew ? [] : tree.list(path)), FILE])].sort()
      return isNew && path === parent ? [...tree.list(path), 'templates'].sort() : tree.list(path)
    },
    read: (path) => (path === file ? Promise.resolve(content) : tree.read(path)),
  }
}
