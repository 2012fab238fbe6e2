// A tree as the gzipped tar that a sidecar is sent.
import { createHash } from 'node:crypto'
import { posix } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { pipeline } from 'node:stream/promises'
import { promisify } from 'node:util'
import { createGzip, gunzip } from 'node:zlib'
import { LRUCache } from 'lru-cache'
import { messageOf, renderError } from '../../../delivery/failure.ts'
import type { Tree, TreeEntry } from '../../../delivery/source.ts'
import { MAX_TREE_BYTES, MAX_TREE_ENTRIES, membersOf } from '../../../render/plugin/whole-tree.ts'
import { inByteOrder, notAFile, splitPath } from '../../../source/files.ts'

const BLOCK = 512
const TYPES = { directory: 'Directory', file: 'File', symlink: 'SymbolicLink' } as const
/** Each entry adds a header, padding, and perhaps a long name. */
export const MAX_ARCHIVE_BYTES = MAX_TREE_BYTES + MAX_TREE_ENTRIES * 4 * BLOCK

/** Every application of a repository, and every sidecar, wants the same archive at about the same time. */
const recent = new LRUCache<Tree, Promise<Buffer>>({ max: 2, ttl: 30_000, ttlAutopurge: true })

export function pack(tree: Tree): Promise<Buffer> {
  let archive = recent.get(tree)
  if (!archive) {
    const gzip = createGzip({ level: 1 })
    archive = Promise.all([pipeline(blocksOf(tree), gzip), buffer(gzip)]).then(([, bytes]) => bytes)
    recent.set(tree, archive)
    archive.catch(() => recent.delete(tree))
  }
  return archive
}

async function* blocksOf(tree: Tree): AsyncGenerator<Buffer> {
  const { Header, Pax } = await import('tar')
  for await (const member of membersOf(tree)) {
    const content = member.type === 'file' ? member.content : Buffer.alloc(0)
    const names = { path: member.path, linkpath: member.type === 'symlink' ? member.target : undefined }
    const mode = member.type === 'file' && !member.executable ? 0o644 : 0o755
    const block = Buffer.alloc(BLOCK)
    const header = new Header({
      ...names,
      type: TYPES[member.type],
      mode,
      size: content.length,
      mtime: new Date(0),
    })
    const tooLong = header.encode(block)
    const padding = Buffer.alloc((BLOCK - (content.length % BLOCK)) % BLOCK)
    yield Buffer.concat([...(tooLong ? [new Pax(names).encode()] : []), block, content, padding])
  }
  yield Buffer.alloc(2 * BLOCK)
}

/** Nothing is written to disk, so both routes lay a tree out by the same rules. */
export async function unpack(archive: Buffer): Promise<Tree> {
  const { Parser } = await import('tar')
  const entries = new Map<string, TreeEntry>([['', { type: 'directory' }]])
  const contents = new Map<string, Buffer>()
  const children = new Map<string, string[]>()

  function add(path: string, entry: TreeEntry): void {
    const known = entries.get(path)
    if (known?.type === 'directory' && entry.type === 'directory') return
    const [parent, name] = splitPath(path)
    if (known || name === '..' || name === '')
      throw new Error(`${path} is repeated, or outside the repository`)
    add(parent, { type: 'directory' })
    entries.set(path, entry)
    if (!children.get(parent)?.push(name)) children.set(parent, [name])
  }

  try {
    const tar = await promisify(gunzip)(archive, { maxOutputLength: MAX_ARCHIVE_BYTES })
    const members: { path: string; type: string; mode: number; parts: Buffer[] }[] = []
    await new Promise((resolve, reject) => {
      const parser = new Parser({
        strict: true,
        onReadEntry(member) {
          const { path, type, mode = 0, linkpath } = member
          const parts: Buffer[] = linkpath ? [Buffer.from(linkpath)] : []
          members.push({ path: posix.join('.', path, '.').replace(/^\.$/, ''), type, mode, parts })
          member.on('data', (part) => parts.push(part))
        },
      })
      parser.on('error', reject).on('end', resolve).end(tar)
    })

    for (const { path, type, mode, parts } of members) {
      const content = Buffer.concat(parts)
      const facts = { digest: createHash('sha1').update(content).digest('hex'), size: content.length }
      if (type === TYPES.directory) add(path, { type: 'directory' })
      else if (type === TYPES.symlink) add(path, { type: 'symlink', ...facts })
      else if (type === TYPES.file) add(path, { type: 'file', executable: (mode & 0o100) !== 0, ...facts })
      contents.set(path, content)
    }
  } catch (error) {
    throw renderError(`cannot unpack the repository: ${messageOf(error)}`, error)
  }

  return {
    entry: (path) => entries.get(path),
    list: (folder) => inByteOrder(children.get(folder) ?? []),
    read: (path) => {
      const content = contents.get(path)
      return content ? Promise.resolve(content) : Promise.reject(notAFile(path))
    },
  }
}
