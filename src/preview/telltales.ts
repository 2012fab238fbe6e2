// Tells, without rendering, that a render cannot give resources that lead to more objects.
// Like a chart's habits, the answer may be wrongly yes, which only costs a render.
import { gunzipSync } from 'node:zlib'
import pLimit from 'p-limit'
import type { Tree } from '../delivery/source.ts'
import { MAX_INPUT_BYTES } from '../render/limits.ts'

const READ_AT_ONCE = 16

/** Notes the files that go into a key, which are those whose digests are asked for. */
export class KeyedFiles {
  /** How to read each, by digest. */
  readonly files = new Map<string, () => Promise<Buffer>>()
  readonly #watched = new Map<Tree, Tree>()

  get trees(): Tree[] {
    return [...this.#watched.keys()]
  }

  watch(tree: Tree): Tree {
    const { files } = this
    const watched: Tree = this.#watched.get(tree) ?? {
      list: (directory) => tree.list(directory),
      read: (path) => tree.read(path),
      entry(path) {
        const entry = tree.entry(path)
        if (entry?.type !== 'file') return entry
        return {
          type: 'file',
          size: entry.size,
          executable: entry.executable,
          get digest() {
            files.set(entry.digest, () => tree.read(path))
            return entry.digest
          },
        }
      },
    }
    this.#watched.set(tree, watched)
    return watched
  }
}

export class Telltales {
  readonly #sets: RegExp[][]
  readonly #patterns: RegExp[]
  readonly #byDigest = new Map<string, Promise<RegExp[]>>()
  readonly #inTurn = pLimit(READ_AT_ONCE)

  constructor(sets: RegExp[][]) {
    this.#sets = sets
    this.#patterns = sets.flat()
  }

  /** Whether every pattern of some set is in one of the files or in the render's options. */
  async areIn({ files }: KeyedFiles, options: string): Promise<boolean> {
    const inFiles = await Promise.all(
      [...files].map(([digest, read]) => {
        const found = this.#byDigest.get(digest) ?? this.#inTurn(async () => this.#inFile(await read()))
        this.#byDigest.set(digest, found)
        return found
      }),
    )
    const found = new Set([...inFiles.flat(), ...this.#inText(options)])
    return this.#sets.some((set) => set.every((pattern) => found.has(pattern)))
  }

  #inFile(content: Buffer): RegExp[] {
    if (content[0] !== 0x1f || content[1] !== 0x8b) return this.#inText(content.toString('latin1'))
    try {
      // A packed chart.
      const unpacked = gunzipSync(content, { maxOutputLength: MAX_INPUT_BYTES }).toString('latin1')
      return unpacked.includes('.tgz\0') ? this.#patterns : this.#inText(unpacked)
    } catch {
      return this.#patterns
    }
  }

  #inText(text: string): RegExp[] {
    return this.#patterns.filter((pattern) => pattern.test(text))
  }
}
