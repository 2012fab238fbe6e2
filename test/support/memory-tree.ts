import { createHash } from 'node:crypto'
import type { Tree, TreeEntry } from '../../src/delivery/source.ts'

export type Files = Record<string, string | Uint8Array | { link: string }>

/** A Tree from paths and their contents. Folders are implied: `{ 'a/b.yaml': '…', c: { link: 'a' } }`. */
export function memoryTree(files: Files): Tree {
  const entries = new Map<string, TreeEntry>([['', { type: 'directory' }]])
  const contents = new Map<string, Buffer>()
  const children = new Map<string, Set<string>>()

  for (const [path, value] of Object.entries(files)) {
    const isLink = typeof value === 'object' && 'link' in value
    const content = Buffer.from(isLink ? value.link : value)
    const facts = { digest: createHash('sha1').update(content).digest('hex'), size: content.length }
    contents.set(path, content)
    entries.set(path, isLink ? { type: 'symlink', ...facts } : { type: 'file', executable: false, ...facts })

    let folder = ''
    for (const name of path.split('/')) {
      entries.set(folder, { type: 'directory' })
      children.set(folder, (children.get(folder) ?? new Set<string>()).add(name))
      folder = folder ? `${folder}/${name}` : name
    }
  }

  return {
    entry: (path) => entries.get(path),
    list: (folder) =>
      [...(children.get(folder) ?? [])].sort((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b))),
    async read(path) {
      const content = contents.get(path)
      if (!content) throw new Error(`${path} is not a file or a link`)
      return content
    },
  }
}
