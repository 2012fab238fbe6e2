import pLimit from 'p-limit'
import type { KubeObject } from '../manifest/object.ts'
import type { KubeClient } from './client.ts'
import { discover } from './discovery.ts'
import { hasStatus } from './errors.ts'
import { NAMESPACES, type Resource } from './resources.ts'

export interface Readable {
  items: KubeObject[]
  /** Set unless every namespace could be read: those that could. */
  onlyIn?: string[]
}

/** All objects of a kind that the user may list. `guesses` are tried if the namespaces cannot be listed either. */
export async function listReadable(
  client: KubeClient,
  resource: Resource,
  guesses: string[],
): Promise<Readable> {
  // A kind that is not served has no objects.
  const list = (namespace?: string): Promise<KubeObject[] | undefined> =>
    unlessForbidden(client.list(resource, { namespace })).catch((error: unknown) => {
      if (hasStatus(error, 404)) return []
      throw error
    })
  const all = await list()
  if (all) return { items: all }
  if (!(await discover(client.requests)).locate(resource)) return { items: [] }

  const known = await unlessForbidden(client.list(NAMESPACES, { metadataOnly: true }))
  const namespaces = [...new Set(known?.map(({ metadata }) => metadata.name) ?? guesses)]
  const lists = await pLimit(8).map(namespaces, (namespace) => list(namespace))
  const items = lists.flatMap((found) => found ?? [])
  const onlyIn = namespaces.filter((_, index) => lists[index])
  return known && onlyIn.length === namespaces.length ? { items } : { items, onlyIn }
}

export function unlessForbidden<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((error: unknown) => {
    if (hasStatus(error, 403)) return undefined
    throw error
  })
}
