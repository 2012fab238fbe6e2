// Says when something appears that a pod would have served, and keeps it from holding up deletions.
import type { KubeClient } from '../../kube/client.ts'
import { discover } from '../../kube/discovery.ts'
import { API_SERVICES, CRDS, NAMESPACES, type Resource, resource } from '../../kube/resources.ts'
import { dig, mapsAt, textAt } from '../../manifest/json.ts'
import { describe, type KubeObject } from '../../manifest/object.ts'
import type { Simulation } from '../simulation.ts'

const RECHECK_MS = 2000
const ADMISSION = 'admissionregistration.k8s.io/v1'
const notCalled = (): string => 'is stored but never called: the sandbox runs no admission webhooks.'

const CAVEATS: [Resource, (object: KubeObject) => string | undefined][] = [
  [resource(ADMISSION, 'MutatingWebhookConfiguration', 'mutatingwebhookconfigurations', false), notCalled],
  [
    resource(ADMISSION, 'ValidatingWebhookConfiguration', 'validatingwebhookconfigurations', false),
    notCalled,
  ],
  [CRDS, conversionCaveat],
  [
    API_SERVICES,
    (api) =>
      dig(api, 'spec', 'service')
        ? 'points at a Service. The sandbox answers in its place, with no kinds.'
        : undefined,
  ],
]

export function simulateExtensions(simulation: Simulation): void {
  for (const [kind, caveatFor] of CAVEATS) {
    simulation.watch(kind, {
      keep: (object) => {
        const caveat = caveatFor(object)
        return caveat && `${describe(object)} ${caveat}`
      },
      onChange: (_key, before, after) => {
        if (after && !before) simulation.notice(after)
      },
    })
  }

  simulation.control(NAMESPACES, async (namespace) => {
    if (!namespace || !waitsOnlyForDiscovery(namespace)) return undefined
    // The controller deletes pods first, and until they are gone its conditions say nothing of the rest.
    if (!(await isEmpty(simulation.client, namespace.metadata.name))) return Date.now() + RECHECK_MS
    const released = { ...namespace, spec: { finalizers: [] } }
    await simulation.client.update(NAMESPACES, released, { subresource: 'finalize' })
    return undefined
  })
}

async function isEmpty(client: KubeClient, namespace: string): Promise<boolean> {
  const kinds = (await discover(client.requests))
    .kinds()
    .filter((kind) => kind.namespaced && !kind.unwatchable)
  const lists = await Promise.all(kinds.map((kind) => client.list(kind, { namespace, metadataOnly: true })))
  return lists.flat().length === 0
}

function conversionCaveat(crd: KubeObject): string | undefined {
  const webhook = dig(crd, 'spec', 'conversion', 'webhook')
  if (!webhook) return undefined
  const caveat = 'has a conversion webhook. The sandbox answers in its place, changing only apiVersion.'
  return dig(webhook, 'clientConfig', 'caBundle')
    ? `${caveat} Since it has a caBundle, that needs the webhook's certificate in a Secret beside its Service.`
    : caveat
}

/**
 * An APIService whose Service is down keeps every namespace from being deleted, in case it has objects
 * there. In the sandbox it has none.
 */
export function waitsOnlyForDiscovery(namespace: KubeObject): boolean {
  const holding = mapsAt(namespace, 'status', 'conditions').filter(({ status }) => status === 'True')
  return (
    String(holding.map((condition) => textAt(condition, 'type'))) === 'NamespaceDeletionDiscoveryFailure' &&
    textAt(namespace, 'spec', 'finalizers', 0) === 'kubernetes' &&
    dig(namespace, 'spec', 'finalizers', 1) === undefined
  )
}
