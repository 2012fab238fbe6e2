// Sources and servers that last for one test.
import { mkdtempSync } from 'node:fs'
import { readdir } from 'node:fs/promises'
import { join } from 'node:path'
import { pino } from 'pino'
import { expect, onTestFinished } from 'vitest'
import { Failure } from '../../src/delivery/failure.ts'
import type { Credentials, GitSource, Keyring, Snapshot } from '../../src/delivery/source.ts'
import { Sources, type SourcesOptions } from '../../src/source/sources.ts'
import { scratchFolder } from '../../src/system/folders.ts'
import { type GitServer, type GitServerOptions, startGitServer } from './git-server.ts'

type Asking = Partial<GitSource> & {
  credentials?: Credentials
  keyring?: Keyring
  since?: number
  signal?: AbortSignal
}

export function openSources(options: Partial<SourcesOptions> = {}) {
  const { cacheDir = newFolder() } = options
  const logged: string[] = []
  const log = pino({ level: 'debug' }, { write: (line) => void logged.push(line) })
  const sources = new Sources({ allowLocalRepos: true, log, ...options, cacheDir })
  onTestFinished(() => sources.close())

  /** Asks the remote afresh, unless `since` says otherwise. */
  function get(url: string, asking: Asking = {}): Promise<Snapshot> {
    const { credentials = {}, keyring = () => credentials, since = Date.now() + 1, signal, ...rest } = asking
    const source: GitSource = { type: 'git', url, revision: 'HEAD', submodules: true, ...rest }
    return sources.snapshot(source, keyring, { since, signal })
  }

  /** The message of the SourceError that must come. */
  async function refusal(url: string, asking?: Asking): Promise<string> {
    const error = await get(url, asking).catch((thrown) => thrown)
    expect(error).toBeInstanceOf(Failure)
    expect(error.code).toBe('SourceError')
    expect(error.message).not.toContain(cacheDir)
    expect(error.message).not.toContain(join(scratchFolder(), 'work-'))
    return error.message
  }

  return { sources, cacheDir, logged, get, refusal }
}

export async function serve(options?: GitServerOptions): Promise<GitServer> {
  const server = await startGitServer(options)
  onTestFinished(() => server.close())
  return server
}

export function newFolder(): string {
  return mkdtempSync(join(scratchFolder(), 'folder-'))
}

export async function textOf({ tree }: Snapshot, path: string): Promise<string> {
  return (await tree.read(path)).toString()
}

/** Absolute paths, at any depth. */
export async function filesUnder(folder: string, ending = ''): Promise<string[]> {
  const items = await readdir(folder, { recursive: true, withFileTypes: true })
  return items
    .filter((item) => item.isFile() && item.name.endsWith(ending))
    .map((item) => join(item.parentPath, item.name))
}
