// Turns a download into a list of paths, and one file that holds the bytes of them all.
import { createReadStream, createWriteStream } from 'node:fs'
import { rename, stat } from 'node:fs/promises'
import { pipeline as chain } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { createGunzip } from 'node:zlib'
import type { ReadEntry } from 'tar'
import { type Failure, sourceError } from '../../delivery/failure.ts'
import { DOWNLOAD } from '../../delivery/source.ts'
import { type Bytes, checkSize, collect, limited } from '../../oci/bytes.ts'
import { blobHash, blobId } from '../files.ts'
import type { Limits } from '../limits.ts'
import { Contents, type Item } from './contents.ts'

/** One file as it is; a tar archive, gzipped or not; or such an archive with its top folder as the root. */
export type Form = 'file' | 'archive' | 'chart'

export interface Unpacking {
  from: string
  to: string
  form: Form
  subject: string
  limits: Limits
  signal: AbortSignal
}

const FILE_TYPES = new Set(['File', 'OldFile', 'ContiguousFile'])
const GZIP = Buffer.from([0x1f, 0x8b])

/** The same download always gives the same offsets, so a lost file can be made again for the same Contents. */
export async function unpack({ from, to, form, subject, limits, signal }: Unpacking): Promise<Contents> {
  const contents = new Contents(subject, limits)
  if (form === 'file') {
    const { size } = await stat(from)
    const hash = blobHash(size)
    for await (const chunk of createReadStream(from)) hash.update(chunk)
    const entry = Object.freeze({ type: 'file', digest: hash.digest('hex'), size, executable: false })
    contents.add(DOWNLOAD, { entry, offset: 0 })
    await rename(from, to)
    return contents
  }

  const tar = limited(plainTar(from, subject), limits.expandedBytes, `Unpacked, ${subject}`)
  await pipeline(readTar(tar, contents, subject, limits), createWriteStream(to, { mode: 0o600 }), { signal })
  if (form === 'chart') contents.enterChart()
  return contents
}

/** Goes by the first bytes, since media types and file names are often wrong about compression. */
async function* plainTar(file: string, subject: string): Bytes {
  const start = await collect(createReadStream(file, { end: GZIP.length - 1 }))
  try {
    const stream = createReadStream(file)
    yield* start.equals(GZIP) ? chain(stream, createGunzip({ chunkSize: 2 ** 16 }), () => {}) : stream
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code?.startsWith('Z_') ? notAnArchive(subject) : error
  }
}

/** Fills `contents`, and gives the bytes of its files and links, one after the other. */
async function* readTar(tar: Bytes, contents: Contents, subject: string, limits: Limits): Bytes {
  const { Parser } = await import('tar/parse')
  // Its own decompression is turned off, since that would be out of reach of the limit.
  const parser = new Parser({ strict: true, zstd: false, maxDecompressionRatio: 0 })
  const output: Buffer[] = []
  let offset = 0
  let expanded = 0
  let ended = false

  const grow = (size: number): void =>
    checkSize(`Unpacked, ${subject}`, (expanded += size), limits.expandedBytes)
  const add = (path: string, entry: Item['entry']): void => {
    contents.add(path, { entry: Object.freeze(entry), offset })
    offset += entry.size
  }

  // The parser calls these from within `write` and `end`, so what they throw comes out below.
  parser.on('entry', (entry: ReadEntry) => {
    const { type, path, size, mode = 0, linkpath = '' } = entry
    grow(size)
    if (FILE_TYPES.has(type)) {
      const hash = blobHash(size)
      entry.on('end', () =>
        add(path, { type: 'file', digest: hash.digest('hex'), size, executable: (mode & 0o100) !== 0 }),
      )
      entry.on('data', (chunk) => {
        hash.update(chunk)
        output.push(chunk)
      })
    } else if (type === 'SymbolicLink') {
      const target = Buffer.from(linkpath)
      grow(target.length)
      output.push(target)
      add(path, { type: 'symlink', digest: blobId(target), size: target.length })
    } else if (type === 'Link') {
      // It takes no room here, but will wherever the tree is written out.
      const item = contents.linkTarget(linkpath)
      grow(item.entry.size)
      contents.add(path, item)
    } else {
      contents.add(path, type === 'Directory' ? 'directory' : 'ignored')
    }
    entry.resume()
  })
  // To leave out a file that cannot be read would be to delete what it describes.
  parser.on('ignoredEntry', ({ type }: ReadEntry) => {
    throw sourceError(
      `${subject} holds an entry that Lading cannot read (${type}). Pack it as a plain tar archive.`,
    )
  })
  parser.on('error', () => {
    throw notAnArchive(subject)
  })
  parser.on('eof', () => (ended = true))

  for await (const chunk of tar) {
    // The parser would hoard what follows the end. It is still read, for gzip's checksum.
    if (!ended) parser.write(chunk)
    if (output.length > 0) yield Buffer.concat(output.splice(0))
  }
  parser.end()
  // Without its end marker, an archive that was cut between two files looks whole.
  if (!ended) throw notAnArchive(subject)
}

function notAnArchive(subject: string): Failure {
  return sourceError(`${subject} is not a whole tar or tar.gz archive. Check what was published.`)
}
