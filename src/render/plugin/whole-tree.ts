// A plugin may read anything, so it gets the whole tree and not only what a walk of references finds.
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Failure, renderError } from '../../delivery/failure.ts'
import type { Tree, TreeEntry } from '../../delivery/source.ts'
import { type Found, Inputs } from '../inputs.ts'
import { MIB, pastLimit } from '../limits.ts'

export const MAX_TREE_BYTES = 512 * MIB
export const MAX_TREE_ENTRIES = 200_000
const READ_AT_ONCE = 16

export type Member =
  | { type: 'directory'; path: string }
  | { type: 'file'; path: string; content: Buffer; executable: boolean }
  | { type: 'symlink'; path: string; target: string }

/** Everything below a folder, parents first. Links are not followed. */
export function* entriesBelow(tree: Tree, folder: string): Generator<[path: string, entry: TreeEntry]> {
  for (const name of tree.list(folder)) {
    const path = folder ? `${folder}/${name}` : name
    const entry = tree.entry(path)
    if (entry) yield [path, entry]
    if (entry?.type === 'directory') yield* entriesBelow(tree, path)
  }
}

/** What a path leads to. A link that leaves the tree, or loops, leads to nothing. */
export async function follow(tree: Tree, folder: string, path: string): Promise<Found | undefined> {
  try {
    return await new Inputs(tree).find(folder, path, path)
  } catch (error) {
    if (error instanceof Failure && error.code === 'RenderError') return undefined
    throw error
  }
}

/**
 * Folders, then files, then links, so that no write passes through a link. A link to nothing is left
 * out too: once a plugin has made the folder that it lacks, it could lead anywhere.
 */
export async function* membersOf(tree: Tree): AsyncGenerator<Member> {
  const entries = withinLimits(entriesBelow(tree, ''))
  for (const [path, { type }] of entries) if (type === 'directory') yield { type, path }

  const files = entries.flatMap(([path, entry]) => (entry.type === 'file' ? { path, ...entry } : []))
  for (let from = 0; from < files.length; from += READ_AT_ONCE) {
    const batch = files.slice(from, from + READ_AT_ONCE)
    yield* await Promise.all(batch.map(async (file) => ({ ...file, content: await tree.read(file.path) })))
  }

  for (const [path, { type }] of entries) {
    if (type !== 'symlink' || !(await follow(tree, '', path))) continue
    yield { type, path, target: (await tree.read(path)).toString() }
  }
}

function withinLimits(entries: Iterable<[string, TreeEntry]>): [string, TreeEntry][] {
  const all: [string, TreeEntry][] = []
  let bytes = 0
  for (const [path, entry] of entries) {
    if (entry.type !== 'directory') bytes += entry.size
    if (bytes > MAX_TREE_BYTES) throw pastLimit(`the repository holds more than ${MAX_TREE_BYTES / MIB} MiB`)
    if (all.push([path, entry]) > MAX_TREE_ENTRIES) {
      throw pastLimit(`the repository holds more than ${MAX_TREE_ENTRIES} files and folders`)
    }
  }
  return all
}

/** Writes a tree into an empty folder. No write is still under way when this fails. */
export async function layOut(
  tree: Tree,
  root: string,
  { keepModes, signal }: { keepModes: boolean; signal?: AbortSignal },
): Promise<void> {
  for await (const member of membersOf(tree)) {
    signal?.throwIfAborted()
    const path = join(root, member.path)
    try {
      if (member.type === 'directory') mkdirSync(path)
      else if (member.type === 'symlink') symlinkSync(member.target, path)
      else {
        const mode = keepModes && member.executable ? 0o755 : 0o644
        writeFileSync(path, member.content, { flag: 'wx', mode })
      }
    } catch (error) {
      throw renderError(`cannot lay out ${member.path}: ${(error as NodeJS.ErrnoException).code}`, error)
    }
  }
}
