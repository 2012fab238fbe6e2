import { join } from 'node:path'
import type { Snapshot } from '../delivery/source.ts'
import type { Workshop } from '../engine/prepare.ts'
import { folderSnapshot } from '../source/folder.ts'
import { normalizeGitUrl } from '../source/git/url.ts'
import { Sources } from '../source/sources.ts'
import { scratchFolder } from '../system/folders.ts'
import { createLog, type Log } from '../system/log.ts'
import type { SourceFlags } from './flags.ts'

export function openSources(
  { cacheDir, allowLocalRepos = false }: SourceFlags,
  log: Log = createLog('silent'),
): Sources {
  return new Sources({ cacheDir: cacheDir ?? join(scratchFolder(), 'cache'), allowLocalRepos, log })
}

export async function openPlugins({ plugins }: SourceFlags, log: Log): Promise<Workshop['plugins']> {
  return plugins ? (await import('../dialects/argocd/plugins/load.ts')).loadPlugins(plugins, log) : undefined
}

/** Lends what rendering needs for one command, with the given repositories read from local folders. */
export async function withWorkshop<T>(
  flags: SourceFlags,
  folders: [url: string, folder: string][],
  use: (workshop: Workshop) => Promise<T>,
): Promise<T> {
  const local = new Map<string, Snapshot>()
  for (const [url, folder] of folders) local.set(normalizeGitUrl(url), await folderSnapshot(folder))
  const plugins = await openPlugins(flags, createLog('error'))
  const remote = openSources(flags)
  const snapshot: Sources['snapshot'] = async (source, keyring, options) =>
    local.get(normalizeGitUrl(source.url)) ?? remote.snapshot(source, keyring, options)
  try {
    return await use({ sources: { snapshot }, plugins })
  } finally {
    await remote.close()
  }
}
