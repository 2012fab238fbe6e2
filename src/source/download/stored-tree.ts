import { open } from 'node:fs/promises'
import { sourceError } from '../../delivery/failure.ts'
import type { Tree, TreeEntry } from '../../delivery/source.ts'
import { blobId, notAFile } from '../files.ts'
import { fileTooLarge, type Limits } from '../limits.ts'
import type { Contents, Item } from './contents.ts'

/** Paths in memory and bytes on a disk that may lose or change them at any moment. */
export class StoredTree implements Tree {
  readonly #contents: Contents
  readonly #limits: Limits
  readonly #restore: (lost: string) => Promise<string>
  #file: string
  #restoring: Promise<string> | undefined

  /** `restore` fetches the same content again, and gives the file that now holds it. */
  constructor(contents: Contents, file: string, limits: Limits, restore: (lost: string) => Promise<string>) {
    this.#contents = contents
    this.#file = file
    this.#limits = limits
    this.#restore = restore
  }

  get file(): string {
    return this.#file
  }

  entry(path: string): TreeEntry | undefined {
    return this.#contents.entry(path)
  }

  list(directory: string): string[] {
    return this.#contents.list(directory)
  }

  async read(path: string): Promise<Buffer> {
    const item = this.#contents.item(path)
    if (!item) throw notAFile(path)
    if (item.entry.size > this.#limits.fileBytes) throw fileTooLarge(path, item.entry.size, this.#limits)
    const file = this.#file
    const content = (await intact(file, item)) ?? (await intact(await this.#replace(file), item))
    if (!content)
      throw sourceError(`Lading's copy of ${path} is damaged again after a new download. Check its disk.`)
    return content
  }

  /** One download serves all the reads that found the same file wanting. */
  async #replace(lost: string): Promise<string> {
    if (this.#file !== lost) return this.#file
    this.#restoring ??= this.#restore(lost)
      .then((file) => (this.#file = file))
      .finally(() => (this.#restoring = undefined))
    return this.#restoring
  }
}

async function intact(file: string, { entry, offset }: Item): Promise<Buffer | undefined> {
  const content = Buffer.alloc(entry.size)
  try {
    const handle = await open(file)
    await handle.read(content, 0, entry.size, offset).finally(() => handle.close())
  } catch {
    return undefined
  }
  return blobId(content) === entry.digest ? content : undefined
}
