// One step of a generated artifact. Where Flux's code and its documentation differ, this follows the code.
import { posix } from 'node:path'
import { Failure } from '../../../../delivery/failure.ts'
import type { Tree } from '../../../../delivery/source.ts'
import { isValidGlob, matchesGlob } from '../../../../manifest/glob.ts'
import { type Assembly, treePath } from '../../../../source/assembly.ts'
import { extract } from '../../../../source/extract.ts'
import { matchesName } from '../ignore.ts'
import type { Copy } from '../schema.ts'
import { mergedFiles } from '../values.ts'
import { splitAlias } from './outputs.ts'

const GLOB = /[*?[\]]/
const TARBALL = /\.(?:tar\.gz|tgz)$/i

export async function copyInto(artifact: Assembly, source: Tree, step: Copy): Promise<void> {
  const { strategy, exclude = [] } = step
  const [[, written], [, destination]] = [splitAlias(step.from), splitAlias(step.to)]
  if ([written, destination].some((path) => /^\.\.(?:\/|$)/.test(posix.normalize(path))))
    throw new Failure('a path leads out of its source or of the artifact.')
  const malformed = exclude.find((pattern) => !isValidGlob(pattern))
  if (malformed) throw new Failure(`${malformed} is not a valid pattern to exclude.`)

  const [from, to] = [treePath(written), treePath(destination)]
  const isGlob = GLOB.test(from)
  const isFolder = source.entry(from)?.type === 'directory'
  const base = isGlob ? fixedPart(from) : isFolder ? from : ''
  const isLeftOut = (path: string): boolean => exclude.some((pattern) => excludes(pattern, path, base))

  async function place(path: string, target: string): Promise<void> {
    if (strategy === 'Extract') artifact.copy(await extract(source, path, 'archive'), '', to)
    else if (strategy === 'Merge' && source.entry(path)?.type === 'file' && artifact.entry(target))
      artifact.write(
        target,
        await mergedFiles([
          [artifact, target],
          [source, path],
        ]),
      )
    else artifact.copy(source, path, target, (inner) => (isLeftOut(inner) ? 'prune' : 'take'))
  }

  if (!isGlob) {
    if (!source.entry(from)) throw new Failure(`${from} does not exist, or is ignored.`)
    if (!isFolder && isLeftOut(from)) return
    if (strategy === 'Extract' && (isFolder || !TARBALL.test(from)))
      throw new Failure(`the strategy Extract needs a .tar.gz or .tgz file, and ${from} is not one.`)
    const isInto = isFolder || step.to.endsWith('/') || artifact.entry(to)?.type === 'directory'
    return place(from, isInto ? treePath(to, posix.basename(from)) : to)
  }

  const matches = strategy === 'Extract' ? matchesAtAnyDepth(source, from) : matchesByLevel(source, from)
  if (matches.length === 0) throw new Failure(`nothing matches ${from}.`)
  const wanted = matches.filter((path) => !isLeftOut(path))
  if (wanted.length === 0) throw new Failure(`all that matches ${from} is excluded.`)
  // Only `folder/**` drops its folder. `folder/*.yaml` keeps it.
  const dropped = from === `${base}/**` ? base.length : 0
  for (const path of wanted) {
    const isUsable = strategy !== 'Extract' || (TARBALL.test(path) && source.entry(path)?.type === 'file')
    if (isUsable) await place(path, treePath(to, path.slice(dropped)))
  }
}

function fixedPart(pattern: string): string {
  const parts = pattern.split('/')
  return parts
    .slice(
      0,
      parts.findIndex((part) => GLOB.test(part)),
    )
    .join('/')
}

/** Here `**` is no more than `*`. It seems to be more, since a folder that matches is copied whole. */
function matchesByLevel(tree: Tree, pattern: string): string[] {
  return pattern
    .split('/')
    .reduce(
      (folders, part) =>
        folders.flatMap((folder) =>
          tree.list(folder).flatMap((name) => (matchesName(part, name) ? treePath(folder, name) : [])),
        ),
      [''],
    )
}

function matchesAtAnyDepth(tree: Tree, pattern: string): string[] {
  return pathsBelow(tree, fixedPart(pattern)).filter((path) => matchesPath(pattern, path))
}

/** Of files and folders. */
export function pathsBelow(tree: Tree, folder: string): string[] {
  return tree
    .list(folder)
    .flatMap((name) => [treePath(folder, name), ...pathsBelow(tree, treePath(folder, name))])
}

/** A pattern may be written from the source's root, or from the folder that is copied, or as a name alone. */
function excludes(pattern: string, path: string, base: string): boolean {
  const forms = [
    path,
    ...(base ? [path.slice(base.length + 1)] : []),
    ...(pattern.includes('/') ? [] : [posix.basename(path)]),
  ]
  return forms.some((form) => matchesPath(pattern, form))
}

/** `**` as a whole part stands for any number of folders, or none. */
function matchesPath(pattern: string, path: string): boolean {
  const glob = pattern
    .split('/')
    .map((part) => (part === '**' ? part : part.replaceAll(/\*+/g, '*')))
    .join('/')
    .replaceAll('**/', '{,**/}')
    .replace(/\/\*\*$/, '{,/**}')
  return matchesGlob(glob, path, { separator: '/' })
}
