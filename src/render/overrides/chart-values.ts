// Asks Helm for the values that a chart sees. Only Helm knows what subcharts, aliases and imports add.
import type { Recipe } from '../../delivery/recipe.ts'
import { dig, isMap, type JsonMap, textAt } from '../../manifest/json.ts'
import type { Trials } from './trials.ts'
import { withTemplate } from './with-template.ts'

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
  const output = await trials.output(recipe, await withTemplate(trials.renders, FILE, TEMPLATE))
  const answer = output?.find(({ object }) => object.kind === KIND)?.object
  const values = dig(answer, 'values')
  return { name: textAt(answer, 'chart') ?? '', values: isMap(values) ? values : {} }
}
