// Fetches Flux's sources with no cluster, as the commands do.
import { pino } from 'pino'
import { afterAll } from 'vitest'
import type { Tree } from '../../src/delivery/source.ts'
import type { Lookup } from '../../src/dialects/flux/lookup.ts'
import { DEFAULT_OPTIONS } from '../../src/dialects/flux/options.ts'
import { fetchSource } from '../../src/dialects/flux/sources/fetch.ts'
import { idOf } from '../../src/manifest/object.ts'
import { Sources } from '../../src/source/sources.ts'
import { newFolder } from './sources.ts'

/** For the tests of one file. The first object is fetched, and the others are there for it to refer to. */
export function useFetching() {
  const sources = new Sources({ allowLocalRepos: true, log: pino({ enabled: false }), cacheDir: newFolder() })
  afterAll(() => sources.close())

  function fetch(...given) {
    const objects = given.map((object) => ({
      ...object,
      metadata: { namespace: 'team', ...object.metadata },
    }))
    const find = (ref) => objects.find((object) => idOf(object) === idOf(ref))
    const since = Date.now() + 1
    const lookup: Lookup = {
      options: DEFAULT_OPTIONS,
      find,
      all: ({ kind }) => objects.filter((object) => object.kind === kind),
      read: async (ref) => find(ref),
      artifactOf: (source) => fetchSource(source, { lookup, sources, since }),
    }
    return fetchSource(objects[0], { lookup, sources, since })
  }

  /** Flux's reason, and the message. */
  const refusal = (...objects): Promise<string> =>
    fetch(...objects).then(
      () => 'it did not fail',
      (error) => `${error.trouble?.reason}: ${error.message}`,
    )
  return { fetch, refusal }
}

export function pathsIn(tree: Tree, folder = ''): string[] {
  return tree.list(folder).flatMap((name) => {
    const path = folder ? `${folder}/${name}` : name
    return tree.entry(path)?.type === 'directory' ? pathsIn(tree, path) : [path]
  })
}

export async function filesIn(tree: Tree): Promise<Record<string, string>> {
  return Object.fromEntries(
    await Promise.all(pathsIn(tree).map(async (path) => [path, String(await tree.read(path))])),
  )
}

export function pullSecret(name, host, { username, password }) {
  const auth = Buffer.from(`${username}:${password}`).toString('base64')
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    type: 'kubernetes.io/dockerconfigjson',
    metadata: { name },
    stringData: { '.dockerconfigjson': JSON.stringify({ auths: { [host]: { auth } } }) },
  }
}

export function chartFiles(name, version, files = {}, more = '') {
  return { 'Chart.yaml': `apiVersion: v2\nname: ${name}\nversion: ${version}\n${more}`, ...files }
}

export function under(folder, files) {
  return Object.fromEntries(Object.entries(files).map(([path, content]) => [`${folder}/${path}`, content]))
}
