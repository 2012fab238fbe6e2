import { createHash } from 'node:crypto'
import { posix } from 'node:path'
import { sourceError } from '../delivery/failure.ts'
import type { Tree, TreeEntry } from '../delivery/source.ts'
import { blobId, DIRECTORY, inByteOrder, isForbidden, notAFile, splitPath } from './files.ts'
import { LIMITS, tooManyFiles } from './limits.ts'

interface File {
  entry: Extract<TreeEntry, { type: 'file' }>
  /** Where its content is. */
  tree: Pick<Tree, 'read'>
  path: string
}

/** Says of a path in the tree that is copied from whether to take it, or for a folder to look no further. */
export type Choice = (path: string, isFolder: boolean) => 'take' | 'leave' | 'prune'

/** A path as a user wrote it, as a Tree takes it. `..` stops at the root. */
export function treePath(...parts: string[]): string {
  return posix.join('/', ...parts).replace(/^\/|\/$/g, '')
}

/**
 * A tree put together from parts of others, without reading their files. It holds no links.
 * It must not be added to once it has been handed on.
 */
export class Assembly implements Tree {
  /** A subfolder's name leads to null. */
  readonly #folders = new Map<string, Map<string, File | null>>([['', new Map()]])
  #count = 0
  #summary: { digest: string; size: number } | undefined

  entry(path: string): TreeEntry | undefined {
    return this.#folders.has(path) ? DIRECTORY : this.#file(path)?.entry
  }

  list(directory: string): string[] {
    return inByteOrder(this.#folders.get(directory)?.keys() ?? [])
  }

  async read(path: string): Promise<Buffer> {
    const file = this.#file(path)
    if (!file) throw notAFile(path)
    return file.tree.read(file.path)
  }

  /** Copies a file, or the contents of a folder, over what is here. */
  copy(tree: Tree, from: string, to: string, choose?: Choice): this {
    const entry = tree.entry(from)
    if (entry?.type === 'file') this.#put(to, { entry, tree, path: from })
    if (entry?.type !== 'directory') return this
    this.#folder(to)
    this.#copyContents(tree, from, to, choose)
    return this
  }

  write(path: string, content: Buffer): this {
    const entry = { type: 'file', digest: blobId(content), size: content.length, executable: false } as const
    this.#put(path, { entry, tree: { read: async () => Buffer.from(content) }, path })
    return this
  }

  /** The digest is of the paths and of the files' own digests. */
  summary(): { digest: string; size: number } {
    if (this.#summary) return this.#summary
    const hash = createHash('sha256')
    let size = 0
    for (const folder of [...this.#folders.keys()].sort()) {
      const files = this.#folders.get(folder)
      const lines = [...(files?.keys() ?? [])].sort().map((name) => {
        const entry = files?.get(name)?.entry
        size += entry?.size ?? 0
        return [name, entry?.digest, entry?.executable]
      })
      hash.update(JSON.stringify([folder, lines]))
    }
    return (this.#summary = { digest: `sha256:${hash.digest('hex')}`, size })
  }

  #copyContents(tree: Tree, from: string, to: string, choose: Choice | undefined): void {
    for (const name of tree.list(from)) {
      const [path, target] = [from ? `${from}/${name}` : name, to ? `${to}/${name}` : name]
      const entry = tree.entry(path)
      const isFolder = entry?.type === 'directory'
      const choice = choose?.(path, isFolder) ?? 'take'
      if (choice === 'take' && entry?.type === 'file') this.#put(target, { entry, tree, path })
      if (choice === 'take' && isFolder) this.#folder(target)
      if (choice !== 'prune' && isFolder) this.#copyContents(tree, path, target, choose)
    }
  }

  #file(path: string): File | undefined {
    const [folder, name] = splitPath(path)
    return this.#folders.get(folder)?.get(name) ?? undefined
  }

  #put(path: string, file: File): void {
    if (this.#folders.has(path))
      throw sourceError(`${path || 'The root'} is a folder, so no file can go there.`)
    this.#add(path, file)
  }

  #folder(path: string): Map<string, File | null> {
    const known = this.#folders.get(path)
    if (known) return known
    if (this.#file(path)) throw sourceError(`${path} is a file, so no folder can go there.`)
    const folder = new Map<string, File | null>()
    this.#add(path, null)
    this.#folders.set(path, folder)
    return folder
  }

  #add(path: string, file: File | null): void {
    const [folder, name] = splitPath(path)
    if (isForbidden(name))
      throw sourceError(`The path ${JSON.stringify(path)} is not allowed. Choose another.`)
    if (++this.#count > LIMITS.files) throw tooManyFiles('The artifact', LIMITS)
    this.#folder(folder).set(name, file)
    this.#summary = undefined
  }
}
