import type { Tree } from '../../delivery/source.ts'
import { matchesGlob } from '../../manifest/glob.ts'
import { joinPath } from '../inputs.ts'
import { follow } from './whole-tree.ts'

/**
 * Whether any file or folder fits a pattern that starts from the folder. With `deep`, `**` stands for
 * any number of folders; without, it is `*`. Only the tree's listing is read, and its links.
 */
export function holdsMatch(tree: Tree, folder: string, pattern: string, deep: boolean): Promise<boolean> {
  async function search(parent: string, [segment, ...rest]: string[]): Promise<boolean> {
    if (segment === undefined) return true
    if (segment === '..') return parent !== '' && search(joinPath(parent, '..'), rest)

    const anyDepth = deep && segment === '**' && rest.length > 0
    if (anyDepth && (await search(parent, rest))) return true
    const glob = segment.replaceAll('[^', '[!')
    for (const name of tree.list(parent)) {
      if (!matchesGlob(glob, name)) continue
      const path = joinPath(parent, name)
      const type = tree.entry(path)?.type
      if (anyDepth) {
        if (type === 'directory' && (await search(path, [segment, ...rest]))) return true
        continue
      }
      const found = type === 'symlink' ? await follow(tree, parent, name) : { type, path }
      if (found && rest.length === 0) return true
      if (found?.type === 'directory' && (await search(found.path, rest))) return true
    }
    return false
  }
  return search(folder, joinPath('.', pattern).split('/').filter(Boolean))
}
