import { sourceError } from '../../delivery/failure.ts'
import type { TreeEntry } from '../../delivery/source.ts'
import { DIRECTORY, inByteOrder, isForbidden, splitPath } from '../files.ts'
import { type Limits, tooManyFiles } from '../limits.ts'
import { GitError } from './command.ts'

const RECORD = /^(\d{6}) (\w+) ([\da-f]{40}) +(\d+|-)\t/

/** The paths in one commit. */
export class FileIndex {
  /** The commit of each submodule, by path. Here they are empty directories, as in a checkout. */
  readonly submodules = new Map<string, string>()
  readonly #directories = new Map<string, Map<string, TreeEntry>>([['', new Map()]])
  readonly #subject: string
  readonly #limits: Limits
  #size = 0

  /** `subject` names the commit in messages. */
  constructor(subject: string, limits: Limits) {
    this.#subject = subject
    this.#limits = limits
  }

  /** The number of entries. A very long path counts as several, for the memory that it takes. */
  get size(): number {
    return this.#size
  }

  entry(path: string): TreeEntry | undefined {
    const [directory, name] = splitPath(path)
    return path === '' ? DIRECTORY : this.#directories.get(directory)?.get(name)
  }

  list(directory: string): string[] {
    return inByteOrder(this.#directories.get(directory)?.keys() ?? [])
  }

  /** Takes one record of `git ls-tree -r -t -l -z`. */
  add(record: Buffer): void {
    const [head, mode, kind, id, size] = RECORD.exec(record.toString('latin1')) ?? []
    if (!head || !id) throw new GitError(`Lading's copy of ${this.#subject} is incomplete.`)
    this.#size += Math.ceil(record.length / 512)
    if (this.#size > this.#limits.files) throw tooManyFiles(this.#subject, this.#limits)

    // Decoded one by one: a slice of a string would keep the whole record in memory.
    const path = record.toString('utf8', head.length)
    const name = record.toString('utf8', Math.max(record.lastIndexOf('/') + 1, head.length))
    const digest = record.toString('latin1', head.indexOf(id), head.indexOf(id) + id.length)

    // One name for both a link and a directory is the classic way to write outside a checkout.
    const siblings = this.#directories.get(splitPath(path)[0])
    if (!siblings || siblings.has(name) || path.startsWith('/') || isForbidden(name)) {
      throw sourceError(
        `${this.#subject} holds the path ${JSON.stringify(path)}, which is unsafe or occurs twice. Remove it.`,
      )
    }

    if (kind === 'tree') this.#directories.set(path, new Map())
    if (kind === 'commit') this.submodules.set(path, digest)
    if (kind !== 'blob') siblings.set(name, DIRECTORY)
    else if (mode === '120000') siblings.set(name, { type: 'symlink', digest, size: Number(size) })
    else siblings.set(name, { type: 'file', digest, size: Number(size), executable: mode === '100755' })
  }
}
