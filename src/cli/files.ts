// The resources in files that are named on the command line.
import { readFile, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { Failure, messageOf } from '../delivery/failure.ts'
import { type Manifest, parseManifests } from '../manifest/manifests.ts'
import { decodeText } from '../manifest/yaml.ts'
import { prepareRender } from '../render/render.ts'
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

async function readPath(path: string): Promise<Manifest[]> {
  const found = await stat(path).catch(() => undefined)
  if (!found?.isDirectory())
    return parseManifests(await readText(path), path === '-' ? 'standard input' : path)

  // A folder is read as an Application would read it, so it may also be a kustomization or a chart.
  const { tree } = await folderSnapshot(path)
  const recipe = {
    path: '.',
    directory: { recurse: true },
    helm: { releaseName: 'release', namespace: '' },
    kustomize: {},
  }
  const manifests = await (await prepareRender({ tree, recipe })).run()
  return manifests.map((manifest) => ({ ...manifest, file: join(path, manifest.file) }))
}
