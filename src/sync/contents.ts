import { Failure, messageOf } from '../delivery/failure.ts'
import type { Reader } from '../kube/view.ts'
import { textAt } from '../manifest/json.ts'
import type { KubeObject } from '../manifest/object.ts'

/** The metadata of everything in a namespace. It fails unless every kind that discovery knows could be listed. */
export async function contentsOf(namespace: string, { client, discovery }: Reader): Promise<KubeObject[]> {
  const kinds = discovery
    .kinds()
    .filter(({ namespaced, unwatchable, kind }) => namespaced && !unwatchable && kind !== 'Event')
  const lists = kinds.map((resource) =>
    client.list(resource, { namespace, metadataOnly: true }).catch((cause: unknown) => {
      throw new Failure(`its ${resource.plural} cannot be listed: ${messageOf(cause)}`, { cause })
    }),
  )
  return (await Promise.all(lists)).flat()
}

/** The metadata of every object of the kind that a CRD defines. */
export async function instancesOf(crd: KubeObject, { client, discovery }: Reader): Promise<KubeObject[]> {
  const kind = textAt(crd, 'spec', 'names', 'kind') ?? ''
  const resource = discovery.locate({ apiVersion: `${textAt(crd, 'spec', 'group')}/v1`, kind })
  if (!resource) throw new Failure(`the cluster does not serve ${kind}`)
  return client.list(resource, { metadataOnly: true }).catch((cause: unknown) => {
    throw new Failure(`its ${resource.plural} cannot be listed: ${messageOf(cause)}`, { cause })
  })
}
