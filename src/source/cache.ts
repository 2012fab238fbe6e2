import { randomBytes } from 'node:crypto'
import { mkdirSync, realpathSync } from 'node:fs'
import { readdir, rm, stat, utimes } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { type Failure, sourceError } from '../delivery/failure.ts'
import type { Log } from '../system/log.ts'
import { removeOnExit } from '../system/warden.ts'

/** A download that nobody has asked about for this long is removed. */
export const UNUSED_MS = 3_600_000

const OWNER_FOLDER = /^sources-[0-9a-f]{16}$/

/**
 * Disk space for downloads, as `sources-<random>/<random>`. A folder is only ever written by the
 * process that made it, so there is nothing to lock and nothing to trust from a process that was
 * killed. Removing one is always safe: its owner fetches again.
 */
export class Cache {
  readonly #root: string
  readonly #own: string
  readonly #log: Log
  readonly #release: () => void
  readonly #timer: NodeJS.Timeout

  constructor(cacheDir: string, log: Log) {
    this.#root = resolve(cacheDir)
    this.#own = join(this.#root, `sources-${randomName()}`)
    this.#log = log
    this.#release = removeOnExit(this.#own)
    this.#timer = setInterval(() => void this.#sweep(), UNUSED_MS / 6).unref()
    void this.#sweep()
  }

  /** Makes a private folder and lets `fill` set it up. Synchronous, so that it cannot cross a `close`. */
  create(fill: (folder: string) => void): string {
    const folder = join(this.#own, randomName())
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 })
      fill(folder)
      // As programs will name it, so that it can be kept out of messages.
      return realpathSync(folder)
    } catch (error) {
      throw cannotWrite(error)
    }
  }

  /** Marks a folder as still in use. */
  async keep(folder: string): Promise<void> {
    const now = new Date()
    // If it has gone, that shows when it is next read.
    await utimes(folder, now, now).catch(() => {})
  }

  async remove(folder: string): Promise<void> {
    // A program that was just killed may yet finish a write.
    await rm(folder, { recursive: true, force: true, maxRetries: 3 }).catch((error: NodeJS.ErrnoException) =>
      this.#log.warn({ code: error.code }, 'cannot remove a folder from the cache'),
    )
  }

  async close(): Promise<void> {
    clearInterval(this.#timer)
    await this.remove(this.#own)
    this.#release()
  }

  /** Clears out repositories that are no longer used, and what dead processes left behind. */
  async #sweep(): Promise<void> {
    for (const name of (await namesIn(this.#root)).filter((name) => OWNER_FOLDER.test(name))) {
      const owner = join(this.#root, name)
      const downloads = (await namesIn(owner)).map((download) => join(owner, download))
      const unused = await Promise.all(downloads.map(isUnused))
      const abandoned = unused.every(Boolean) && (await isUnused(owner))
      for (const folder of abandoned ? [owner] : downloads.filter((_, index) => unused[index])) {
        await this.remove(folder)
      }
    }
  }
}

export function cannotWrite(error: unknown): Failure {
  const { code } = error as NodeJS.ErrnoException
  return sourceError(`Lading cannot write to its cache folder (${code}). Give it a writable disk.`, error)
}

function randomName(): string {
  return randomBytes(8).toString('hex')
}

function namesIn(folder: string): Promise<string[]> {
  return readdir(folder).catch(() => [])
}

function isUnused(folder: string): Promise<boolean> {
  return stat(folder).then(
    ({ mtimeMs }) => Date.now() - mtimeMs > UNUSED_MS,
    () => false,
  )
}
