import { createHash } from 'node:crypto'
import type { Snapshot, Tree, TreeEntry } from '../delivery/source.ts'
import { blobId, DIRECTORY, inByteOrder, notAFile, splitPath } from './files.ts'

/** A file or link that takes the place of whatever is at its path. */
export interface Laid {
  entry: Exclude<TreeEntry, { type: 'directory' }>
  content: Buffer
}

/** The snapshot as it would be with these files written, or removed where they are null. */
export function withFiles(snapshot: Snapshot, files: ReadonlyMap<string, Buffer | null>): Snapshot {
  const laid = [...files].map(([path, content]): [string, Laid | null] => {
    const before = snapshot.tree.entry(path)
    const executable = before?.type === 'file' && before.executable
    return [
      path,
      content && {
        content,
        entry: { type: 'file', digest: blobId(content), size: content.length, executable },
      },
    ]
  })
  return overlaid(snapshot, new Map(laid))
}

/** Its revision looks like a commit's id, but is none. */
export function overlaid(snapshot: Snapshot, changes: ReadonlyMap<string, Laid | null>): Snapshot {
  if (changes.size === 0) return snapshot
  const content = [snapshot.revision, [...changes].map(([path, laid]) => [path, laid?.entry])]
  const revision = createHash('sha1').update(JSON.stringify(content)).digest('hex')
  return { revision, tree: overlay(snapshot.tree, changes) }
}

function overlay(under: Tree, changes: ReadonlyMap<string, Laid | null>): Tree {
  /** The names that lead to a change, by directory. */
  const touched = new Map<string, Set<string>>()
  const holdingFiles = new Set([''])
  for (const [changed, laid] of changes) {
    for (let path = changed; path;) {
      const [directory, name] = splitPath(path)
      touched.set(directory, (touched.get(directory) ?? new Set<string>()).add(name))
      if (laid) holdingFiles.add(directory)
      path = directory
    }
  }

  const list = (directory: string): string[] => {
    const names = touched.get(directory)
    if (!names) return under.list(directory)
    const isThere = (name: string): boolean =>
      !names.has(name) || !!entry(directory ? `${directory}/${name}` : name)
    return inByteOrder(new Set([...under.list(directory), ...names])).filter(isThere)
  }
  const entry = (path: string): TreeEntry | undefined => {
    // As in Git, a directory lasts as long as it holds a file.
    if (holdingFiles.has(path) || (touched.has(path) && list(path).length > 0)) return DIRECTORY
    return changes.has(path) || touched.has(path) ? changes.get(path)?.entry : under.entry(path)
  }
  const read = async (path: string): Promise<Buffer> => {
    const laid = changes.get(path)
    if (laid === null) throw notAFile(path)
    return laid ? Buffer.from(laid.content) : under.read(path)
  }
  return { entry, list, read }
}
