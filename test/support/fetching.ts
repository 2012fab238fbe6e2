// Renders that may fetch.
import { sourceError } from '../../src/delivery/failure.ts'
import type { Source } from '../../src/delivery/source.ts'
import { prepareRender } from '../../src/render/render.ts'
import { type Files, memoryTree } from './memory-tree.ts'

/** Serves trees by URL, and a file where there is text. A chart is under `<url>/<name>`. */
export function fetchFrom(remotes: Record<string, Files | string>, asked: Source[] = []) {
  return async (source: Source) => {
    asked.push(source)
    const found = remotes[source.type === 'helm' ? `${source.url}/${source.chart}` : source.url]
    if (found === undefined || (typeof found === 'string') !== (source.type === 'url'))
      throw sourceError('not found')
    return { revision: 'any', tree: memoryTree(typeof found === 'string' ? { download: found } : found) }
  }
}

/** Prepares the kustomization in `app`. */
export function prepareFetching(files: Files, fetch, kustomize = {}, capabilities?) {
  const recipe = { path: 'app', directory: {}, helm: { releaseName: 'demo', namespace: 'web' }, kustomize }
  return prepareRender({ tree: memoryTree(files), recipe, fetch, capabilities })
}

export async function objectsFetching(...request: Parameters<typeof prepareFetching>) {
  return (await (await prepareFetching(...request)).run()).map(({ object }) => object)
}

export function failureFetching(...request: Parameters<typeof prepareFetching>) {
  return objectsFetching(...request).then(
    () => 'it did not fail',
    (error) => error.message,
  )
}
