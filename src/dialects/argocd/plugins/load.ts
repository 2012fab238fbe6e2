import type { Plugins } from '../../../render/plugin/plugin.ts'
import type { Log } from '../../../system/log.ts'

export function loadPlugins(folder: string, log: Log): Promise<Plugins> {
  log.warn({ folder }, 'plugins are not loaded yet')
  return Promise.resolve(() => Promise.resolve([]))
}
