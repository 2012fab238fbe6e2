// Every place in a kustomization, or in the configuration of a built-in plugin, that names a file.
import { renderError } from '../../delivery/failure.ts'
import type { FileUse } from '../../delivery/render-hooks.ts'
import { isMap, type Json, type JsonMap } from '../../manifest/json.ts'
import { fieldName } from './kustomization.ts'

export type Role =
  /** A file of objects, or a folder with a kustomization. */
  | 'resource'
  | 'component'
  /** A file or folder of plugin configurations, or one written in place. */
  | 'plugin'
  | 'yaml'
  | 'inlineYaml'
  | 'yamlOrInline'
  /** A file of any content. */
  | 'data'
  /** The same, with an optional `key=` before it. */
  | 'keyedData'

/** Where the references are. A list is looked through, so it has the shape of its entries. */
export interface Shape {
  [field: string]: Role | Shape
}

export interface Reference {
  role: Role
  text: string
  /** For messages: `patches.path`. */
  field: string
}

const PATCH: Shape = { path: 'yaml', patch: 'inlineYaml' }
const GENERATOR: Shape = { files: 'keyedData', envs: 'data', env: 'data' }
/** The chart itself is found by several fields together, before these are followed. */
const CHART: Shape = { valuesFile: 'yaml', additionalValuesFiles: 'yaml' }
const REPLACEMENTS: Shape = { replacements: { path: 'yaml' } }

export const KUSTOMIZATION: Shape = {
  resources: 'resource',
  bases: 'resource',
  components: 'component',
  crds: 'data',
  configurations: 'yaml',
  openapi: { path: 'data' },
  generators: 'plugin',
  transformers: 'plugin',
  validators: 'plugin',
  patches: PATCH,
  patchesJson6902: PATCH,
  patchesStrategicMerge: 'yamlOrInline',
  configMapGenerator: GENERATOR,
  secretGenerator: GENERATOR,
  helmCharts: CHART,
  ...REPLACEMENTS,
}

/** The fields whose files a dialect may open, in lower case. What a ConfigMap is made of is never among them. */
export const USES = new Map<string, FileUse>([
  ['patches.path', 'patch'],
  ['secretgenerator.files', 'secretFile'],
  ['secretgenerator.envs', 'secretEnv'],
  ['secretgenerator.env', 'secretEnv'],
])

export const CHART_PLUGIN = 'HelmChartInflationGenerator'

/** By kind. One that is not listed is refused, as there is no knowing what it reads. */
export const BUILT_IN_PLUGINS = new Map<string, Shape>([
  ['AnnotationsTransformer', {}],
  ['ConfigMapGenerator', GENERATOR],
  ['HashTransformer', {}],
  [CHART_PLUGIN, CHART],
  ['IAMPolicyGenerator', {}],
  ['ImageTagTransformer', {}],
  ['LabelTransformer', {}],
  ['NamespaceTransformer', {}],
  ['PatchJson6902Transformer', { path: 'yaml', jsonOp: 'inlineYaml' }],
  ['PatchStrategicMergeTransformer', { paths: 'yamlOrInline', patches: 'inlineYaml' }],
  ['PatchTransformer', PATCH],
  ['PrefixSuffixTransformer', {}],
  ['PrefixTransformer', {}],
  ['ReplacementTransformer', REPLACEMENTS],
  ['ReplicaCountTransformer', {}],
  ['SecretGenerator', GENERATOR],
  ['SuffixTransformer', {}],
  ['ValueAddTransformer', { targetFilePath: 'yaml' }],
])

/** Visits each reference in turn, and gives the document with each replaced by what `visit` returned. */
export function rewriteReferences(
  document: JsonMap,
  shape: Shape,
  file: string,
  visit: (reference: Reference) => Promise<string>,
): Promise<JsonMap> {
  async function inMap(map: JsonMap, fields: Shape, prefix: string): Promise<JsonMap> {
    // Kustomize writes configurations out and reads them again, and by then this key has lost its quotes.
    if (Object.hasOwn(map, '<<')) throw renderError(`${file}: a quoted "<<" cannot be a field`)
    const names = Object.keys(fields)
    const entries = Object.entries(map)
    for (const entry of entries) {
      const [key, value = null] = entry
      const inner = fields[fieldName(key, names) ?? '']
      if (inner) entry[1] = await inValue(value, inner, `${prefix}${key}`)
    }
    return Object.fromEntries(entries)
  }

  async function inValue(value: Json, expected: Role | Shape, field: string): Promise<Json> {
    if (value === null || value === '') return value
    if (Array.isArray(value)) {
      const entries: Json[] = []
      for (const entry of value) entries.push(await inValue(entry, expected, field))
      return entries
    }
    if (typeof expected === 'string') {
      if (typeof value === 'string') return visit({ role: expected, text: value, field })
      throw renderError(`${file}: ${field} must hold text. Check its indentation and quotes`)
    }
    if (isMap(value)) return inMap(value, expected, `${field}.`)
    throw renderError(`${file}: ${field} must hold maps of fields, such as "${Object.keys(expected)[0]}: …"`)
  }

  return inMap(document, shape, '')
}
