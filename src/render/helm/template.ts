import { renderError } from '../../delivery/failure.ts'
import type { Capabilities, HelmOptions } from '../../delivery/recipe.ts'
import { digestOf } from '../../manifest/json.ts'
import type { Manifest } from '../../manifest/manifests.ts'
import { decodeText, parseYaml, toYaml } from '../../manifest/yaml.ts'
import { joinPath } from '../inputs.ts'
import { manifestsFrom } from '../output.ts'
import type { Job, RunOptions, Walked } from '../renderer.ts'
import { inWorkspace, runTool, versionOf } from '../workspace.ts'
import { templateArguments } from './arguments.ts'
import { addChartFiles } from './chart-files.ts'
import { type Chart, inspectChart, pathInTree } from './chart.ts'
import { explainComplaint } from './complaint.ts'
import { addParameterFiles, addValueFiles } from './values.ts'

/** One layer of values, and what to call it in a message. */
interface Values {
  origin: string
  content: Buffer
}

const SOURCE_LINE = /^---\n# Source: (.*)\n/m

export async function prepareHelm(job: Job): Promise<Walked> {
  const { inputs, folder, recipe, capabilities } = job
  const options = recipe.helm
  const chartFiles = await addChartFiles(inputs, folder)
  const valueFiles = await addValueFiles(job)
  const parameterFiles = await addParameterFiles(job)
  const visible = visibleCapabilities(options, capabilities)

  async function run({ signal }: RunOptions): Promise<Manifest[]> {
    const chart = await inspectChart(inputs, folder, chartFiles, !options.skipSchemaValidation)
    const values: Values[] = []
    for (const { origin, read } of valueFiles) values.push({ origin, content: await read() })
    values.push(...inlineValues(options))

    const extras = new Map<string, Buffer>()
    const beside = (content: Buffer): string => {
      const name = `values-${extras.size}`
      extras.set(name, content)
      return name
    }
    const locations = {
      chart: inWorkspace(folder),
      values: values.map(({ content }) => beside(content)),
      parameterFiles: new Map<string, string>(),
    }
    for (const [name, file] of parameterFiles) locations.parameterFiles.set(name, beside(await file.read()))

    const args = templateArguments(options, visible, locations)
    const outcome = await runTool({ program: 'helm', args, inputs, extras }, signal)
    if ('output' in outcome) return manifestsByTemplate(outcome.output, chart)

    const unreadable = values.find((_, index) =>
      outcome.complaint.startsWith(`failed to parse ${locations.values[index]}:`),
    )
    throw unreadable ? explainValues(unreadable) : renderError(explainComplaint(outcome.complaint, chart))
  }

  const circumstances = [await versionOf('helm'), visible.kubeVersion, digestOfList(visible.apiVersions)]
  return { circumstances, run }
}

function visibleCapabilities(options: HelmOptions, cluster: Capabilities | undefined): Partial<Capabilities> {
  return {
    kubeVersion: options.kubeVersion || cluster?.kubeVersion,
    apiVersions: options.apiVersions?.length ? options.apiVersions : cluster?.apiVersions,
  }
}

const listDigests = new WeakMap<string[], string>()

/** A cluster's list is long, and the same one comes with each of its applications. */
function digestOfList(list: string[] | undefined): string | undefined {
  if (list && !listDigests.has(list)) listDigests.set(list, digestOf(list))
  return list && listDigests.get(list)
}

function inlineValues({ values }: HelmOptions): Values[] {
  if (!values) return []
  return [
    { origin: 'inline values', content: Buffer.from(typeof values === 'string' ? values : toYaml(values)) },
  ]
}

/** Helm's own message may quote the values. */
function explainValues({ origin, content }: Values): Error {
  parseYaml(decodeText(content), origin)
  return renderError(`${origin}: Helm cannot read this as a YAML map of values`)
}

function manifestsByTemplate(output: string, chart: Chart): Manifest[] {
  const [untitled = '', ...parts] = output.split(SOURCE_LINE)
  const byTemplate = [manifestsFrom(joinPath(chart.path, 'Chart.yaml'), untitled)]
  for (let index = 0; index < parts.length; index += 2) {
    byTemplate.push(manifestsFrom(pathInTree(chart, parts[index] ?? ''), parts[index + 1] ?? ''))
  }
  return byTemplate.flat()
}
