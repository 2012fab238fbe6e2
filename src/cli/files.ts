// The resources in files that are named on the command line.
import { readFile, stat } from 'node:fs/promises'
import { buffer } from 'node:stream/consumers'
import { Failure, messageOf } from '../delivery/failure.ts'
import { type Manifest, parseManifests } from '../manifest/manifests.ts'
import { decodeText } from '../manifest/yaml.ts'
import { placeOf } from '../preview/checkout.ts'
import { manifestsAt } from '../preview/given.ts'
import { folderSnapshot } from '../source/folder.ts'

export async function readManifests(paths: string[]): Promise<Manifest[]> {
  return (await Promise.all(paths.map(readPath))).flat()
}

export async function readText(path: string): Promise<string> {
  try {
    return decodeText(path === '-' ? await buffer(process.stdin) : await readFile(path))
  } catch (cause) {
    const missing = (cause as NodeJS.ErrnoException).code === 'ENOENT'
    throw new Failure(missing ? `${path} does not exist` : `cannot read ${path}: ${messageOf(cause)}`, {
      cause,
    })
  }
}

export function shownPath(path: string): string {
  return path === '-' ? 'standard input' : path
}

async function readPath(path: string): Promise<Manifest[]> {
  const found = await stat(path).catch(() => undefined)
  if (!found?.isDirectory()) return parseManifests(await readText(path), shownPath(path))

  // Within its whole checkout, so that a kustomization finds a base beside its folder.
  const place = placeOf(path) ?? { root: path, path: '' }
  return (await manifestsAt((await folderSnapshot(place.root)).tree, place.path, path)) ?? []
}
