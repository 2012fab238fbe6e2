// The three ways to name a chart as one, with nothing left that could make Helm do more than fill in templates.
import { renderError } from '../../delivery/failure.ts'
import { isMap, type Json, type JsonMap } from '../../manifest/json.ts'
import { respell } from './kustomization.ts'

export interface ChartFields extends JsonMap {
  name: string
  repo?: string
  version?: string
  chartHome?: string
  additionalValuesFiles?: string[]
}

/** Kustomize makes arguments of these, and Helm would take one that starts with a dash for a flag. */
const ARGUMENTS = ['releaseName', 'namespace', 'nameTemplate', 'kubeVersion']
const TEXTS = ['name', 'repo', 'version', 'chartHome', 'valuesFile', ...ARGUMENTS]
const LISTS = ['additionalValuesFiles', 'apiVersions']
const FIELDS = [...TEXTS, ...LISTS, 'configHome', 'debug', 'devel']

/** The old form's other fields are accepted and unused, as in Kustomize. */
const OLD_NAMES = {
  chartName: 'name',
  chartVersion: 'version',
  chartRepoUrl: 'repo',
  chartHome: 'chartHome',
  values: 'valuesFile',
  valuesLocal: 'valuesInline',
  valuesMerge: 'valuesMerge',
  releaseName: 'releaseName',
}

/** A kustomization's charts and their folder, and the rest of it. Undefined if it has no charts. */
export function chartsIn(
  kustomization: JsonMap,
  file: string,
): { charts: ChartFields[]; home?: string; rest: JsonMap } | undefined {
  const names = ['helmCharts', 'helmChartInflationGenerator', 'helmGlobals']
  const { helmCharts, helmChartInflationGenerator, helmGlobals, ...rest } = respell(
    kustomization,
    names,
    file,
  )
  const old = maps(helmChartInflationGenerator, `${file}: helmChartInflationGenerator`).map((entry) => {
    const fields = respell(entry, Object.keys(OLD_NAMES), file)
    return Object.fromEntries(Object.entries(OLD_NAMES).map(([from, to]) => [to, fields[from]]))
  })
  const charts = [
    ...maps(helmCharts, `${file}: helmCharts`),
    ...old.map((entry) => ({ ...entry, chartHome: undefined })),
  ].map((entry) => checkChart(entry, file))
  if (charts.length === 0) return undefined

  if (helmGlobals != null && !isMap(helmGlobals)) throw renderError(`${file}: helmGlobals must be a map`)
  const globals = helmGlobals
    ? respell(helmGlobals, ['chartHome'], file)
    : old.findLast((entry) => entry.chartHome)
  return { charts, home: textOf(globals?.chartHome, `${file}: chartHome`), rest }
}

export function checkChart(entry: JsonMap, file: string): ChartFields {
  const fields = respell(entry, FIELDS, file)
  const subject = (field: string): string => `${file}: a chart's ${field}`
  const text = (field: string): string => textOf(fields[field], subject(field)) ?? ''
  const list = (field: string): string[] =>
    listOf(fields[field], subject(field)).map((value) => textOf(value, subject(field)) ?? '')

  TEXTS.forEach(text)
  LISTS.forEach(list)
  for (const field of ARGUMENTS) checkNoFlag(text(field), subject(field))
  for (const version of list('apiVersions')) checkNoFlag(version, subject('apiVersions'))

  // These two become parts of paths, one of which Helm splits at commas.
  const name = text('name').replace(/^\.\/(?=.)/, '')
  if (!/^(?!\.\.$)[\w.+@-]+$/.test(name)) {
    throw renderError(`${subject('name')} must be given, and be a plain name. Put its folder in chartHome`)
  }
  if (/[/\\]/.test(text('version'))) throw renderError(`${subject('version')} cannot hold a slash`)
  // Unlike a chart's own templates, Helm gives this one the environment and DNS.
  if (/\{\{.*\b(?:env|expandenv|getHostByName)\b/s.test(text('nameTemplate'))) {
    throw renderError(`${subject('nameTemplate')} may not use env, expandenv or getHostByName`)
  }
  // Helm would load plugins from `configHome`, and `debug` puts values in errors.
  return { ...fields, name, configHome: undefined, debug: undefined }
}

export function checkNoFlag(value: string, subject: string): void {
  if (value.startsWith('-')) throw renderError(`${subject} cannot start with a dash`)
}

function textOf(value: Json | undefined, subject: string): string | undefined {
  if (value == null || typeof value === 'string') return value ?? undefined
  throw renderError(`${subject} must be text. Check its indentation and quotes`)
}

function listOf(value: Json | undefined, subject: string): Json[] {
  if (value == null || Array.isArray(value)) return value ?? []
  throw renderError(`${subject} must be a list`)
}

function maps(value: Json | undefined, subject: string): JsonMap[] {
  const entries = listOf(value, subject)
  if (entries.every((entry) => isMap(entry))) return entries
  throw renderError(`${subject} must hold maps of fields`)
}
