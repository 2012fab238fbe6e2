import type { Unchecked } from '../../../delivery/cause.ts'
import type { KubeClient } from '../../../kube/client.ts'
import { discover, type Discovery } from '../../../kube/discovery.ts'
import { listReadable } from '../../../kube/list-readable.ts'
import { withoutBookkeeping } from '../../../manifest/content.ts'
import type { KubeObject } from '../../../manifest/object.ts'
import { FLUX_KINDS } from '../kinds.ts'

export interface Listing {
  objects: KubeObject[]
  /** Where there may be more. */
  unchecked: Unchecked[]
  sees: (namespace: string) => boolean
  /** The user may list none of them anywhere. */
  isClosed: boolean
  discovery: Discovery
}

/** All of Flux's resources that the user may list, at whichever version the cluster serves. */
export async function listFlux(client: KubeClient, guesses: string[]): Promise<Listing> {
  const discovery = await discover(client.requests)
  const kinds = FLUX_KINDS.flatMap((kind) => discovery.locate(kind) ?? [])
  const lists = await Promise.all(
    kinds.map((kind) => listReadable(client, kind, [...guesses, 'flux-system'])),
  )
  const hidden = kinds.filter((_, index) => lists[index]?.onlyIn).map(({ plural }) => plural)
  const reason = `you have no permission to list them in every namespace. Ask for "list" on ${hidden.join(', ')}`
  return {
    objects: lists.flatMap(({ items }) => items.map(withoutBookkeeping)),
    unchecked: hidden.length > 0 ? [{ check: "Flux's resources", reason }] : [],
    sees: (namespace) => lists.every(({ onlyIn }) => onlyIn?.includes(namespace) ?? true),
    isClosed: lists.length > 0 && lists.every(({ onlyIn }) => onlyIn?.length === 0),
    discovery,
  }
}
