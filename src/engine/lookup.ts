// What a Delivery's charts may read: its own namespace, and the cluster-scoped kinds that it may deliver.
import { messageOf, renderError, sourceError } from '../delivery/failure.ts'
import { isSecret } from '../manifest/object.ts'
import type { Lookup, Question } from '../render/lookup.ts'
import type { SyncContext } from '../sync/context.ts'

type Scope = Pick<SyncContext, 'delivery' | 'cluster' | 'homeNamespace'>

export function lookupFor(scope: Scope): Lookup | undefined {
  const { delivery, cluster } = scope
  if (!delivery.lookup.allowed) return undefined
  return {
    kindsIn: (apiVersion) => cluster.discovery.kindsIn(apiVersion),
    async ask(question) {
      const { resource, namespace, name } = question
      const { apiVersion, kind } = resource
      const what = `a chart looks up ${kind} ${[namespace, name || '*'].filter(Boolean).join('/')}`
      // Helm answers a named question about a namespaced kind in no namespace with nothing.
      if (resource.namespaced && !namespace && name) return undefined
      const refusal = refusalOf(question, scope)
      if (refusal)
        throw renderError(`${what}, which is not permitted: ${refusal}. ${delivery.lookup.howToTurnOff}`)
      try {
        if (name) return await cluster.client.get(resource, { namespace, name })
        const items = await cluster.client.list(resource, { namespace })
        const permitted = items.filter(
          ({ metadata }) => !delivery.rules.refusal({ apiVersion, kind, namespace, name: metadata.name }),
        )
        return { apiVersion, kind: `${kind}List`, metadata: {}, items: permitted }
      } catch (error) {
        // Like a source that does not answer, it is tried again soon.
        throw sourceError(`${what}, which cannot be read: ${messageOf(error)}`)
      }
    },
  }
}

function refusalOf(
  { resource, namespace, name }: Question,
  { delivery, homeNamespace }: Scope,
): string | undefined {
  const own = delivery.destination.namespace
  if (resource.namespaced && (namespace !== own || !own))
    return `it may read only its destination namespace, "${own}"`
  if (isSecret(resource) && namespace === homeNamespace) return "Lading's own namespace holds its credentials"
  return delivery.rules.refusal({
    apiVersion: resource.apiVersion,
    kind: resource.kind,
    namespace,
    name: name || '*',
  })
}
