// The plugins in the folder that the administrator names.
import type { Stats } from 'node:fs'
import { readdir, stat } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { Failure, messageOf, renderError } from '../../../delivery/failure.ts'
import type { Plugin, Plugins } from '../../../render/plugin/plugin.ts'
import type { Log } from '../../../system/log.ts'
import { childPlugin } from './child.ts'
import { PLUGIN_FILE, PLUGIN_KIND, readConfigs } from './config.ts'
import { withoutClusterAccess } from './environment.ts'
import { SOCKET_SUFFIX } from './protocol.ts'
import { sidecarPlugin } from './sidecar.ts'

/** A commit prepares every application at once, and one look at the folder serves them all. */
const LISTING_KEPT_MS = 200

/** Files are read once, now. Sockets are looked for whenever the plugins are asked for. */
export async function loadPlugins(folder: string, log: Log): Promise<Plugins> {
  const names = await namesIn(folder).catch((cause: unknown) => {
    throw new Failure(`cannot read the plugins in ${folder}: ${messageOf(cause)}`, { cause })
  })
  const plugins = await readPlugins(folder, names, log)

  // A sidecar whose socket has gone stays in the list and fails. Were it dropped while it restarts,
  // the folders that it discovers would be read as plain files, and their objects pruned.
  async function addSidecars(): Promise<Plugin[]> {
    const present = await namesIn(folder).catch((cause: NodeJS.ErrnoException) => {
      throw renderError(`cannot read the folder of plugins (${cause.code})`, cause)
    })
    for (const file of present.filter((name) => name.endsWith(SOCKET_SUFFIX))) {
      const stats = await statOf(join(folder, file))
      if (!stats?.isSocket()) continue
      const name = file.slice(0, -SOCKET_SUFFIX.length)
      // A sidecar makes its socket anew when it starts, which is when its definition can change.
      const fingerprint = `${stats.ino}:${stats.ctimeMs}`
      if (plugins.get(name)?.fingerprint === fingerprint) continue
      plugins.set(name, sidecarPlugin(name, resolve(folder, file), fingerprint))
      log.info({ plugin: name }, 'found a plugin sidecar')
    }
    return [...plugins.values()].sort((a, b) => (a.name < b.name ? -1 : 1))
  }

  let last = { at: performance.now(), list: Promise.resolve(await addSidecars()) }
  return () => {
    if (performance.now() - last.at > LISTING_KEPT_MS) last = { at: performance.now(), list: addSidecars() }
    return last.list
  }
}

async function readPlugins(folder: string, names: string[], log: Log): Promise<Map<string, Plugin>> {
  const plugins = new Map<string, Plugin>()
  const origins = new Map<string, string>()
  for (const name of names) {
    const file = join(folder, name, /\.(?:ya?ml|json)$/.test(name) ? '' : PLUGIN_FILE)
    if (!(await statOf(file))?.isFile()) continue
    const configs = await readConfigs(file)
    if (configs.length === 0 && file.endsWith(PLUGIN_FILE))
      throw new Failure(`${file}:1: it holds no ${PLUGIN_KIND}`)
    if (configs.length === 0) log.warn({ file }, 'a file among the plugins defines none')

    for (const config of configs) {
      const first = origins.get(config.name)
      if (first) throw new Failure(`${file}: the plugin "${config.name}" is already defined in ${first}`)
      origins.set(config.name, file)
      plugins.set(config.name, await childPlugin(config, withoutClusterAccess(process.env)))
      log.info({ plugin: config.name, file }, 'loaded a plugin')
    }
  }
  return plugins
}

/** A mounted ConfigMap keeps second copies of its files in folders whose names start with dots. */
async function namesIn(folder: string): Promise<string[]> {
  return (await readdir(folder)).filter((name) => !name.startsWith('.')).sort()
}

async function statOf(path: string): Promise<Stats | undefined> {
  try {
    return await stat(path)
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException
    if (code === 'ENOENT' || code === 'ENOTDIR') return undefined
    throw new Failure(`cannot read ${path}: ${code}`, { cause })
  }
}
