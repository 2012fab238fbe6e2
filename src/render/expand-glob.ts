import { posix } from 'node:path'
import { matchesGlob } from '../manifest/glob.ts'
import { type Inputs, joinPath } from './inputs.ts'

export function isGlob(path: string): boolean {
  return /[*?[]/.test(path)
}

/**
 * The paths that fit a pattern, relative to the folder. `**` stands for any number of folders, and a
 * folder's own matches come before those of its subfolders. That order is the precedence of values files.
 */
export async function expandGlob(
  inputs: Inputs,
  folder: string,
  pattern: string,
  subject: string,
): Promise<string[]> {
  const matches = new Set<string>()

  async function expand(path: string, [segment, ...rest]: string[]): Promise<void> {
    if (segment === undefined) {
      if (await inputs.find(folder, path, subject)) matches.add(path)
      return
    }
    if (!/[*?[{]/.test(segment)) return expand(joinPath(path, segment), rest)

    const parent = await inputs.find(folder, path, subject)
    if (parent?.type !== 'directory') return
    const listing = inputs.list(parent.path)
    if (segment === '**') {
      await expand(path, rest.length > 0 ? rest : ['*'])
      const subfolders = listing.filter(({ type }) => type === 'directory')
      for (const { name } of subfolders) await expand(joinPath(path, name), [segment, ...rest])
    } else {
      // Patterns for files may negate a class either way.
      const glob = segment.replaceAll('[^', '[!')
      for (const { name } of listing) if (matchesGlob(glob, name)) await expand(joinPath(path, name), rest)
    }
  }

  await expand(pattern.startsWith('/') ? '/' : '', posix.normalize(pattern).split('/'))
  return [...matches]
}
