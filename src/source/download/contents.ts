import { type Failure, sourceError } from '../../delivery/failure.ts'
import type { TreeEntry } from '../../delivery/source.ts'
import { clipped } from '../../delivery/words.ts'
import { DIRECTORY, inByteOrder, isForbidden } from '../files.ts'
import { type Limits, tooManyFiles } from '../limits.ts'

/** A file or link, and where its bytes start among those of all the others. */
export interface Item {
  entry: Exclude<TreeEntry, { type: 'directory' }>
  offset: number
}

type Directory = Map<string, Directory | Item>

/** What file systems allow, so that whatever is accepted can be written out for a renderer. */
const LONGEST_PATH = 4096
const LONGEST_NAME = 255

/** The paths in one download. They are only ever keys in memory: nothing is unpacked under its own name. */
export class Contents {
  readonly #subject: string
  readonly #limits: Limits
  #root: Directory = new Map()
  #size = 0

  constructor(subject: string, limits: Limits) {
    this.#subject = subject
    this.#limits = limits
  }

  /** The number of entries. A very long path counts as several, for the memory that it takes. */
  get size(): number {
    return this.#size
  }

  entry(path: string): TreeEntry | undefined {
    const found = this.#find(path)
    return found instanceof Map ? DIRECTORY : found?.entry
  }

  item(path: string): Item | undefined {
    const found = this.#find(path)
    return found instanceof Map ? undefined : found
  }

  list(directory: string): string[] {
    const found = this.#find(directory)
    return found instanceof Map ? inByteOrder(found.keys()) : []
  }

  /** Takes a path as an archive wrote it. Of two files with one name the later wins, as with `tar`. */
  add(written: string, what: Item | 'directory' | 'ignored'): void {
    const names = this.#namesIn(written)
    this.#count(Math.ceil(written.length / 512))
    // A packed checkout brings its `.git` along.
    if (what === 'ignored' || names.some(isForbidden)) return
    const name = names.pop()
    if (name === undefined) {
      if (what === 'directory') return
      throw this.#unsafe(written)
    }

    let directory = this.#root
    for (const parent of names) {
      if (!directory.has(parent)) this.#count(1)
      directory = this.#enter(directory, parent, written)
    }
    if (what === 'directory') this.#enter(directory, name, written)
    else if (directory.get(name) instanceof Map) throw this.#unsafe(written)
    else directory.set(name, what)
  }

  /** A hard link is a second name for an earlier file. */
  linkTarget(written: string): Item {
    const item = this.item(this.#namesIn(written).join('/'))
    if (item) return item
    throw sourceError(`${this.#subject} holds a hard link to ${quoted(written)}, which is not in it.`)
  }

  /** Makes the one folder that a chart is packed in the root. */
  enterChart(): void {
    const [chart, ...others] = [...this.#root.values()].filter((found) => found instanceof Map)
    if (!chart?.has('Chart.yaml') || others.length > 0) {
      throw sourceError(
        `${this.#subject} is not a chart: it must hold one folder, with Chart.yaml in it. Pack it with helm package.`,
      )
    }
    this.#root = chart
  }

  #find(path: string): Directory | Item | undefined {
    let found: Directory | Item | undefined = this.#root
    for (const name of path ? path.split('/') : []) found = found instanceof Map ? found.get(name) : undefined
    return found
  }

  #enter(parent: Directory, name: string, written: string): Directory {
    const directory = parent.get(name) ?? new Map()
    // One name for both a link and a directory is the classic way to write outside a folder.
    if (!(directory instanceof Map)) throw this.#unsafe(written)
    parent.set(name, directory)
    return directory
  }

  #namesIn(written: string): string[] {
    if (written.length > LONGEST_PATH || written.startsWith('/') || written.includes('\0'))
      throw this.#unsafe(written)
    const names = written.split('/').filter((name) => name !== '' && name !== '.')
    if (names.some((name) => name.split('\\').includes('..') || Buffer.byteLength(name) > LONGEST_NAME)) {
      throw this.#unsafe(written)
    }
    return names
  }

  #count(entries: number): void {
    if ((this.#size += entries) > this.#limits.files) throw tooManyFiles(this.#subject, this.#limits)
  }

  #unsafe(written: string): Failure {
    return sourceError(
      `${this.#subject} holds the path ${quoted(written)}, which leaves the archive, passes through ` +
        'a link or file, or is too long. Remove it.',
    )
  }
}

function quoted(path: string): string {
  return JSON.stringify(clipped(path, 200))
}
