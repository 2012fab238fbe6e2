import { Failure, renderError } from '../../delivery/failure.ts'
import { shown } from '../inputs.ts'
import type { Plugin, PluginRequest } from './plugin.ts'

/** The first plugin whose rules fit the folder. */
export async function discover(plugins: Plugin[], request: PluginRequest): Promise<Plugin | undefined> {
  for (const plugin of plugins) if (await matches(plugin, request)) return plugin
  return undefined
}

/** The plugin for a source that asks for one, by name or not. */
export async function requirePlugin(plugins: Plugin[], request: PluginRequest): Promise<Plugin> {
  const { name } = request.options
  const folder = `"${shown(request.folder)}"`
  const installed =
    plugins.length > 0
      ? `The plugins are: ${plugins.map((plugin) => plugin.name).join(', ')}`
      : 'No plugin is installed: see --plugins'

  if (!name) {
    const found = await discover(plugins, request)
    if (found) return found
    throw renderError(`no plugin is named, and no plugin's discovery rule matches ${folder}. ${installed}`)
  }

  const named = plugins.find((plugin) => plugin.name === name)
  if (!named) throw renderError(`there is no plugin named "${name}". ${installed}`)
  if ((await matches(named, request)) === false) {
    throw renderError(
      `the plugin "${name}" has a discovery rule that does not match ${folder}. ` +
        'The rule must match even when the plugin is named',
    )
  }
  return named
}

/** Names the plugin in a RenderError, and adds what may be its cause. */
export function blame(plugin: Plugin, error: unknown, warnings: string[] = []): never {
  if (!(error instanceof Failure) || error.code !== 'RenderError') throw error
  throw renderError([`the plugin "${plugin.name}" failed: ${error.message}`, ...warnings].join('\n'), error)
}

function matches(plugin: Plugin, request: PluginRequest): Promise<boolean | undefined> {
  return plugin.matches(request).catch((error: unknown) => blame(plugin, error))
}
