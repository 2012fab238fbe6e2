import { join } from 'node:path'
import type { Snapshot } from '../delivery/source.ts'
import { folderSnapshot } from '../source/folder.ts'
import { normalizeGitUrl } from '../source/git/url.ts'
import { Sources } from '../source/sources.ts'
import { scratchFolder } from '../system/folders.ts'
import { createLog, type Log } from '../system/log.ts'
import type { SourceFlags } from './flags.ts'

export type SourceReader = Pick<Sources, 'snapshot'>

export function openSources(
  { cacheDir, allowLocalRepos = false }: SourceFlags,
  log: Log = createLog('silent'),
): Sources {
  return new Sources({ cacheDir: cacheDir ?? join(scratchFolder(), 'cache'), allowLocalRepos, log })
}

/** Lends sources for one command, with the given repositories read from local folders. */
export async function withSources<T>(
  flags: SourceFlags,
  folders: [url: string, folder: string][],
  use: (sources: SourceReader) => Promise<T>,
): Promise<T> {
  const local = new Map<string, Snapshot>()
  for (const [url, folder] of folders) local.set(normalizeGitUrl(url), await folderSnapshot(folder))
  const remote = openSources(flags)
  try {
    return await use({
      snapshot: async (source, keyring, options) =>
        local.get(normalizeGitUrl(source.url)) ?? remote.snapshot(source, keyring, options),
    })
  } finally {
    await remote.close()
  }
}
