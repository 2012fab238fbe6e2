import { readFile, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { Tree } from '../delivery/source.ts'
import { withScratch } from '../system/folders.ts'
import { unpack } from './download/unpack.ts'
import { notAFile } from './files.ts'
import { LIMITS } from './limits.ts'

/** What an archive inside a tree holds. It is kept in memory, so it may expand to no more than one file may. */
export async function extract(tree: Tree, path: string, form: 'archive' | 'chart'): Promise<Tree> {
  const limits = { ...LIMITS, expandedBytes: LIMITS.fileBytes }
  const archive = await tree.read(path)
  return withScratch(async (folder) => {
    const [from, to] = [join(folder, 'archive'), join(folder, 'content')]
    await writeFile(from, archive)
    const contents = await unpack({
      from,
      to,
      form,
      subject: path,
      limits,
      signal: new AbortController().signal,
    })
    const bytes = await readFile(to)
    return {
      entry: (name) => contents.entry(name),
      list: (name) => contents.list(name),
      async read(name) {
        const item = contents.item(name)
        if (!item) throw notAFile(name)
        return Buffer.from(bytes.subarray(item.offset, item.offset + item.entry.size))
      },
    }
  })
}
