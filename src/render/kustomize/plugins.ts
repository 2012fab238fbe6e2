// What `generators`, `transformers` and `validators` name.
import { loadAll, Type } from 'js-yaml'
import { renderError } from '../../delivery/failure.ts'
import type { Json, JsonMap } from '../../manifest/json.ts'
import { manifestsIn } from '../../manifest/manifests.ts'
import type { KubeObject } from '../../manifest/object.ts'
import { READ_SCHEMA } from '../../manifest/yaml-schema.ts'
import { parseYaml } from '../../manifest/yaml.ts'
import { fieldName } from './kustomization.ts'
import { BUILT_IN_PLUGINS, type Shape } from './references.ts'

/** Unlike in a kustomization, `yes` and `off` are text here. */
const PLUGIN_SCHEMA = READ_SCHEMA.extend({
  implicit: [
    new Type('tag:yaml.org,2002:bool', {
      kind: 'scalar',
      resolve: (text: string) => /^(?:true|True|TRUE|false|False|FALSE)$/.test(text),
      construct: (text: string) => text.toLowerCase() === 'true',
    }),
  ],
})

/** None of these can reach a field of a configuration that names a file. */
const GATHERING_FIELDS = [
  'apiVersion',
  'kind',
  'metadata',
  'resources',
  'bases',
  'namespace',
  'namePrefix',
  'nameSuffix',
  'commonLabels',
  'commonAnnotations',
]

export function parsePlugins(text: string, file: string): KubeObject[] {
  // The first reading enforces the limits on YAML, and knows the lines.
  const documents = parseYaml(text, file)
  const values = loadAll(text, null, { schema: PLUGIN_SCHEMA, json: true }).filter((value) => value != null)
  return documents
    .flatMap(({ line }, index) => manifestsIn({ value: values[index] as Json, line }, file))
    .map(({ object }) => object)
}

export function shapeOfPlugin({ apiVersion, kind }: KubeObject, file: string): Shape {
  const shape = apiVersion === 'builtin' ? BUILT_IN_PLUGINS.get(kind) : undefined
  if (shape) return shape
  throw renderError(
    `${file}: ${kind} (${apiVersion}) is not built into Kustomize, and other plugins are not run: ` +
      '--enable-alpha-plugins and --enable-exec are not supported. Run Kustomize from a config management plugin',
  )
}

/** A folder of plugin configurations may gather them. If it could patch them, they could name any file. */
export function checkOnlyGathers(kustomization: JsonMap, file: string): void {
  const field = Object.keys(kustomization).find((key) => !fieldName(key, GATHERING_FIELDS))
  if (field === undefined) return
  throw renderError(
    `${file}: ${field} cannot be used in a folder of plugin configurations, because it could change which ` +
      'files they read. List the finished configurations under resources',
  )
}
