// What an Application says to its plugin, as the variables that the plugin will see.
import type { PluginOptions } from '../../../delivery/recipe.ts'
import type { Labels } from '../../../manifest/object.ts'
import { expand } from '../build-environment.ts'
import type { AppSource } from '../schema.ts'
import { CLUSTER_PLACEHOLDERS, PARAMETER_PREFIX, USER_PREFIX } from './environment.ts'

type Parameter = NonNullable<NonNullable<AppSource['plugin']>['parameters']>[number]

export function toPluginOptions(plugin: AppSource['plugin'], buildEnvironment: Labels): PluginOptions {
  if (!plugin) return { environment: {} }
  const { name, env = [], parameters = [] } = plugin
  const known = { ...buildEnvironment, ...CLUSTER_PLACEHOLDERS }
  return {
    name: name || undefined,
    environment: Object.fromEntries([
      ...env.map((entry) => [`${USER_PREFIX}${entry.name}`, expand(entry.value ?? '', known)]),
      ['ARGOCD_APP_PARAMETERS', asJson(parameters)],
      ...parameters.flatMap(variablesOf),
    ]) as Labels,
  }
}

/** With keys in Go's order, and `null` for none, since scripts may hash or search the text. */
function asJson(parameters: Parameter[]): string {
  const ordered = parameters.map(({ array, map, name = '', string }) => ({
    array,
    map: map && Object.fromEntries(Object.entries(map).sort(([a], [b]) => (a < b ? -1 : 1))),
    name,
    string,
  }))
  return JSON.stringify(ordered.length > 0 ? ordered : null)
}

function variablesOf({ name = '', string, map = {}, array = [] }: Parameter): [string, string][] {
  const base = `${PARAMETER_PREFIX}${asVariable(name)}`
  const members = [...Object.entries(map), ...Object.entries(array)]
  const variables = members.map(([key, value]): [string, string] => [`${base}_${asVariable(key)}`, value])
  return string === undefined ? variables : [[base, string], ...variables]
}

function asVariable(name: string): string {
  return name.replaceAll(/\W/gu, '_').toUpperCase()
}
