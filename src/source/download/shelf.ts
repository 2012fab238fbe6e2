import { createHash } from 'node:crypto'
import { createWriteStream } from 'node:fs'
import { rm, stat } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { LRUCache } from 'lru-cache'
import pLimit from 'p-limit'
import { Failure } from '../../delivery/failure.ts'
import type { Tree } from '../../delivery/source.ts'
import type { Bytes } from '../../oci/bytes.ts'
import { type Cache, cannotWrite } from '../cache.ts'
import type { Limits } from '../limits.ts'
import { recall } from '../remembered.ts'
import { SharedWork } from '../shared-work.ts'
import type { Contents } from './contents.ts'
import { StoredTree } from './stored-tree.ts'
import { type Form, unpack } from './unpack.ts'

export interface ShelfOptions {
  cache: Cache
  limits: Limits
  closing: AbortSignal
}

/** Where content comes from. */
export interface Origin {
  /** The URL and credentials. Anyone can claim a digest, so one counts only within these. */
  access: string
  form: Form
  subject: string
  /** Lends the content with this digest, which throws at its end if it has another. */
  fetch<T>(digest: string, use: (bytes: Bytes) => Promise<T>): Promise<T>
}

interface Unpacked {
  contents: Contents
  file: string
  bytes: number
}

/** One budget bounds both memory and disk: it is counted in entries, and this much disk costs as one. */
const BYTES_PER_ENTRY = 2 ** 14
const TREE_OVERHEAD = 20

/** Keeps downloads as Trees. It checks no rights: callers first make sure that the remote still accepts them. */
export class Shelf {
  readonly #options: ShelfOptions
  readonly #trees: LRUCache<string, StoredTree>
  /** Downloads that are under way or have failed. */
  readonly #loads = new LRUCache<string, SharedWork<Tree>>({ max: 1000 })
  readonly #unpackInTurn = pLimit(2)

  constructor(options: ShelfOptions) {
    const { cache, limits } = (this.#options = options)
    const largest =
      limits.files + Math.ceil(Math.max(limits.expandedBytes, limits.fileBytes) / BYTES_PER_ENTRY)
    this.#trees = new LRUCache({
      maxSize: largest + limits.archivesKept * TREE_OVERHEAD,
      // Whoever still holds the tree fetches again on the next read.
      dispose: (tree) => void cache.remove(dirname(tree.file)),
    })
  }

  has(origin: Origin, digest: string): boolean {
    return this.#trees.has(keyOf(origin, digest))
  }

  async tree(origin: Origin, digest: string, since: number): Promise<Tree> {
    const key = keyOf(origin, digest)
    const known = this.#trees.get(key)
    if (known) {
      await this.#options.cache.keep(dirname(known.file))
      return known
    }
    const load = async (): Promise<Tree> => this.#shelve(origin, digest, await this.#download(origin, digest))
    const tree = await recall(this.#loads, key, () => new SharedWork(load)).since(since)
    this.#loads.delete(key)
    return tree
  }

  /** Takes content whose digest was not known beforehand, and gives that digest. */
  async add(origin: Origin, bytes: Bytes): Promise<string> {
    const hash = createHash('sha256')
    async function* hashed(): Bytes {
      for await (const chunk of bytes) {
        hash.update(chunk)
        yield chunk
      }
    }
    return this.#saved(hashed(), async (file) => {
      const digest = `sha256:${hash.digest('hex')}`
      if (this.has(origin, digest)) await this.#options.cache.remove(dirname(file))
      else this.#shelve(origin, digest, await this.#unpack(origin, file))
      return digest
    })
  }

  #shelve(origin: Origin, digest: string, { contents, file, bytes }: Unpacked): Tree {
    const { cache, limits } = this.#options
    const key = keyOf(origin, digest)
    const known = this.#trees.get(key)
    if (known) {
      void cache.remove(dirname(file))
      return known
    }
    const tree = new StoredTree(contents, file, limits, async (lost) => {
      await cache.remove(dirname(lost))
      return (await this.#download(origin, digest)).file
    })
    this.#trees.set(key, tree, { size: TREE_OVERHEAD + contents.size + Math.ceil(bytes / BYTES_PER_ENTRY) })
    return tree
  }

  #download(origin: Origin, digest: string): Promise<Unpacked> {
    return origin.fetch(digest, (bytes) => this.#saved(bytes, (file) => this.#unpack(origin, file)))
  }

  /** All is on disk before any is parsed, so no parser sees bytes that fail their digest. */
  async #saved<T>(bytes: Bytes, use: (file: string) => Promise<T>): Promise<T> {
    const { cache, closing } = this.#options
    closing.throwIfAborted()
    const folder = cache.create(() => {})
    try {
      const file = join(folder, 'download')
      await pipeline(bytes, createWriteStream(file, { mode: 0o600 }))
      return await use(file)
    } catch (error) {
      await cache.remove(folder)
      closing.throwIfAborted()
      throw error instanceof Failure || !(error as NodeJS.ErrnoException).syscall ? error : cannotWrite(error)
    }
  }

  async #unpack({ form, subject }: Origin, from: string): Promise<Unpacked> {
    const { limits, closing: signal } = this.#options
    const file = join(dirname(from), 'content')
    const contents = await this.#unpackInTurn(() => unpack({ from, to: file, form, subject, limits, signal }))
    await rm(from, { force: true })
    return { contents, file, bytes: (await stat(file)).size }
  }
}

function keyOf({ access, form }: Origin, digest: string): string {
  return `${access}/${form}/${digest}`
}
