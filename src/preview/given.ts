// The resources at a path in a tree.
import { posix } from 'node:path'
import type { Tree } from '../delivery/source.ts'
import { type Manifest, parseManifests } from '../manifest/manifests.ts'
import { decodeText } from '../manifest/yaml.ts'
import { readIfPresent } from '../render/peek.ts'
import { prepareRender } from '../render/render.ts'

/**
 * A folder is read as an application would read it, so it may also be a kustomization or a chart.
 * `shown` is the path as the user wrote it. Undefined if nothing is there.
 */
export async function manifestsAt(tree: Tree, path: string, shown: string): Promise<Manifest[] | undefined> {
  if (tree.entry(path)?.type !== 'directory') {
    const content = await readIfPresent(tree, path)
    return content && parseManifests(decodeText(content), shown)
  }
  const recipe = {
    path: path || '.',
    directory: { recurse: true },
    helm: { releaseName: 'release', namespace: '' },
    kustomize: {},
  }
  const manifests = await (await prepareRender({ tree, recipe })).run()
  return manifests.map((manifest) => ({
    ...manifest,
    file: posix.join(shown, posix.relative(`/${path}`, `/${manifest.file}`)),
  }))
}
