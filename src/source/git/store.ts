import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { readdir, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { type Failure, messageOf, sourceError } from '../../delivery/failure.ts'
import { inMiB } from '../../oci/bytes.ts'
import { pause } from '../../system/async.ts'
import { type Blob, BlobReader } from './blob-reader.ts'
import { GitError, LOCAL_TIMEOUT_MS, runGit, startGit } from './command.ts'
import type { GitContext } from './context.ts'
import { FileIndex } from './file-index.ts'
import type { Remote } from './remote.ts'

const MEASURE_EVERY_MS = 100
/** The longest record of `ls-tree` that is waited for. No file system allows such a path. */
const LONGEST_RECORD = 2 ** 16

/**
 * One bare repository on disk. It is never repaired or compacted: when it is damaged or has grown,
 * it is discarded and another takes its place.
 */
export class Store {
  /** The commits found here so far, by the full or short id that was asked for. */
  readonly commits = new Map<string, string>()
  readonly #remote: Remote
  readonly #context: GitContext
  readonly #folder: string
  readonly #discarding = new AbortController()
  readonly #signal: AbortSignal
  readonly #reader: BlobReader

  constructor(remote: Remote, context: GitContext) {
    context.closing.throwIfAborted()
    this.#remote = remote
    this.#context = context
    this.#folder = context.cache.create((folder) => {
      // All that `git init` would make that Git needs.
      for (const name of ['objects/pack', 'refs']) mkdirSync(join(folder, name), { recursive: true })
      writeFileSync(join(folder, 'HEAD'), 'ref: refs/heads/unused\n')
      writeFileSync(join(folder, 'config'), '[core]\n\tbare = true\n')
    })
    this.#signal = AbortSignal.any([context.closing, this.#discarding.signal])
    this.#reader = new BlobReader(this.#folder, this.#signal)
  }

  get folder(): string {
    return this.#folder
  }

  get isDiscarded(): boolean {
    return this.#signal.aborted
  }

  /** Stops all work in it and removes it. */
  discard(): Promise<void> {
    this.#discarding.abort(this.#damaged())
    return this.#context.cache.remove(this.#folder)
  }

  keep(): Promise<void> {
    return this.#context.cache.keep(this.#folder)
  }

  async isOvergrown(): Promise<boolean> {
    const { bytes, packs } = await this.#measure()
    return packs >= this.#context.limits.packsKept || bytes > this.#context.limits.downloadBytes
  }

  /** Fetches these commits or tags without their history, or with only so much of it. */
  fetchShallow(ids: string[], depth = 1): Promise<void> {
    // The refs tell the server what is here already, so that the next fetch brings only what changed.
    const refspecs = ids.map((id) => `+${id}:refs/fetched/${id}`)
    return this.#download('The revision', [`--depth=${depth}`], refspecs)
  }

  /** Fetches every branch and tag in full. */
  fetchHistory(): Promise<void> {
    const deepen = existsSync(join(this.#folder, 'shallow')) ? ['--unshallow'] : []
    const refspecs = ['heads', 'tags'].map((kind) => `+refs/${kind}/*:refs/history/${kind}/*`)
    return this.#download(
      'The history that had to be searched for the commit',
      ['--prune', ...deepen],
      refspecs,
    )
  }

  /** The full id of a commit, if it is here. */
  async find(id: string): Promise<string | undefined> {
    const { exitCode, stdout } = await runGit(['rev-parse', '--verify', '--quiet', `${id}^{commit}`], {
      env: { GIT_DIR: this.#folder },
      signal: this.#signal,
    }).catch(() => ({ exitCode: null, stdout: '' }))
    if (exitCode === 1) return undefined
    if (exitCode !== 0) throw this.#damaged()
    const commit = stdout.toString().trim()
    this.commits.set(id, commit).set(commit, commit)
    return commit
  }

  /** Checked as it streams: a few small objects can describe billions of files. */
  async index(commit: string): Promise<FileIndex> {
    const index = new FileIndex(`${this.#remote.url} at ${commit.slice(0, 12)}`, this.#context.limits)
    const { process: git, kill } = startGit(['ls-tree', '-r', '-t', '-l', '-z', commit], this.#folder)
    const exitCode = new Promise((resolve) => git.on('error', resolve).on('close', resolve))
    const stop = (): void => kill()
    const timer = setTimeout(stop, LOCAL_TIMEOUT_MS)
    this.#signal.addEventListener('abort', stop)
    try {
      let rest = Buffer.alloc(0)
      for await (const chunk of git.stdout ?? []) {
        rest = Buffer.concat([rest, chunk as Buffer])
        for (let end; (end = rest.indexOf(0)) !== -1; rest = rest.subarray(end + 1)) {
          index.add(rest.subarray(0, end))
        }
        if (rest.length > LONGEST_RECORD)
          throw sourceError(`${this.#remote.url} holds a path that is too long. Remove it.`)
      }
      // A listing that broke off would make files look deleted.
      if ((await exitCode) !== 0) throw this.#damaged()
      return index
    } finally {
      clearTimeout(timer)
      this.#signal.removeEventListener('abort', stop)
      stop()
    }
  }

  object(type: 'commit' | 'tag' | 'tree' | 'blob', id: string): Promise<Buffer> {
    return this.git(['cat-file', type, id])
  }

  /** What a command prints that only reads, and that ends with one of these codes unless the store is damaged. */
  async git(args: string[], exitCodes = [0]): Promise<Buffer> {
    const options = { env: { GIT_DIR: this.#folder }, signal: this.#signal, maxOutputBytes: 2 ** 24 }
    const read = await runGit(args, options).catch((error: unknown) => {
      if (this.#signal.aborted) throw this.#damaged()
      throw new GitError(`Cannot read Lading's copy of ${this.#remote.url}: ${messageOf(error)}.`)
    })
    if (!exitCodes.includes(read.exitCode ?? -1)) throw this.#damaged()
    return read.stdout
  }

  async read(blob: Blob): Promise<Buffer> {
    const content = await this.#reader.read(blob)
    if (!content) throw this.#damaged()
    return content
  }

  /** Git has no limit of its own on what it fetches, so the disk is watched while it writes. */
  async #download(what: string, flags: string[], refspecs: string[]): Promise<void> {
    const { downloadBytes } = this.#context.limits
    const before = await this.#measure()
    const ended = new AbortController()
    const fetching = this.#remote.fetch(this.#folder, flags, refspecs, this.#signal)
    const end = (): void => ended.abort()
    fetching.then(end, end)

    for (let last = false; !last;) {
      await pause(MEASURE_EVERY_MS, ended.signal)
      last = ended.signal.aborted
      if ((await this.#measure()).bytes - before.bytes > downloadBytes) {
        await this.discard()
        throw sourceError(
          `Cannot fetch ${this.#remote.url}. ${what} is larger than ${inMiB(downloadBytes)}, which is the ` +
            'limit. Name a branch or tag that holds less, or move the manifests to a smaller repository.',
        )
      }
    }
    await fetching
  }

  /** Unfinished packs count too. Files come and go meanwhile, and one that has gone takes no space. */
  async #measure(): Promise<{ bytes: number; packs: number }> {
    const objects = join(this.#folder, 'objects')
    const names = await readdir(objects, { recursive: true }).catch(() => [])
    const files = await Promise.all(names.map((name) => stat(join(objects, name)).catch(() => undefined)))
    return {
      bytes: files.reduce((sum, file) => sum + (file?.isFile() ? file.size : 0), 0),
      packs: names.filter((name) => /\.pack$|tmp_pack/.test(name)).length,
    }
  }

  #damaged(): Failure {
    return new GitError(
      `Lading's copy of ${this.#remote.url} was lost or damaged. If this lasts, check the disk that holds its cache.`,
    )
  }
}
