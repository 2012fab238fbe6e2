// The one way in which Git is run: with none of the machine's or the user's settings.
import { Failure } from '../../delivery/failure.ts'
import { type Child, run, type RunOptions, type RunResult, start } from '../../system/process.ts'

/** For work that needs no network. */
export const LOCAL_TIMEOUT_MS = 60_000

const SETTINGS = Object.entries({
  'core.hooksPath': '/dev/null',
  'gc.auto': 0,
  'maintenance.auto': false,
  // A pack appears whole or not at all, and is one file to measure.
  'fetch.unpackLimit': 1,
  // Git's defaults suit a workstation, and would let one process take more memory than all of Lading.
  'pack.threads': 1,
  'core.bigFileThreshold': '4m',
  'core.deltaBaseCacheLimit': '16m',
  'core.packedGitWindowSize': '4m',
  'core.packedGitLimit': '16m',
  // Git would send the credentials on to the new host. Remote follows redirects itself.
  'http.followRedirects': false,
}).flatMap(([key, value]) => ['-c', `${key}=${value}`])

/** Git failed for no known fault of the remote or the user, so a fresh copy on disk may cure it. */
export class GitError extends Failure {
  constructor(message: string) {
    super(message, { code: 'SourceError' })
  }
}

export function runGit(args: string[], options: Partial<RunOptions>): Promise<RunResult> {
  return run('git', [...SETTINGS, ...args], {
    cwd: '/',
    timeoutMs: LOCAL_TIMEOUT_MS,
    maxOutputBytes: 2 ** 20,
    ...options,
    env: environment(options.env),
  })
}

export function startGit(args: string[], gitDir: string): Child {
  const child = start('git', [...SETTINGS, ...args], { cwd: '/', env: environment({ GIT_DIR: gitDir }) })
  child.process.stderr?.resume()
  return child
}

function environment(extra: NodeJS.ProcessEnv | undefined): NodeJS.ProcessEnv {
  return {
    PATH: process.env.PATH,
    // With no HOME at all, curl would look the user up and read their .netrc.
    HOME: '/dev/null',
    // Git's messages are matched in English.
    LC_ALL: 'C',
    // Else Git searches upwards for a repository, and obeys its settings.
    GIT_DIR: '/dev/null',
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_CONFIG_GLOBAL: '/dev/null',
    GIT_TERMINAL_PROMPT: '0',
    GIT_NO_REPLACE_OBJECTS: '1',
    // A small pack can describe an enormous object.
    GIT_ALLOC_LIMIT: '256m',
    ...extra,
  }
}
