import { gzipSync } from 'node:zlib'
import type { ArchivedFile } from './archive.ts'

const BLOCK = 512

/** A chart's archive, in memory. As a folder in `charts/` its files would be subject to its parent's `.helmignore`. */
export function pack(files: ArchivedFile[]): Buffer {
  const entries = files.flatMap(({ name, content }) => [
    ...entry('L', Buffer.from(`chart/${name}\0`)),
    ...entry('0', content),
  ])
  return gzipSync(Buffer.concat([...entries, Buffer.alloc(2 * BLOCK)]), { level: 1 })
}

/** Type `L` gives the name of the entry after it, with no limit on its length. */
function entry(type: '0' | 'L', content: Buffer): Buffer[] {
  const header = Buffer.alloc(BLOCK)
  header.write('entry', 0)
  header.write('0000644', 100)
  header.write(content.length.toString(8).padStart(11, '0'), 124)
  header.write(' '.repeat(8) + type, 148)
  header.write('ustar  ', 257)
  header.write(
    `${header
      .reduce((sum, byte) => sum + byte, 0)
      .toString(8)
      .padStart(6, '0')}\0`,
    148,
  )
  return [header, content, Buffer.alloc((BLOCK - (content.length % BLOCK)) % BLOCK)]
}
