// Creates what is missing, and changes nothing that exists.
import { Failure } from '../delivery/failure.ts'
import type { JsonMap } from '../manifest/json.ts'
import { describe, groupOf, type KubeObject, versionOf } from '../manifest/object.ts'
import { pause } from '../system/async.ts'
import type { Log } from '../system/log.ts'
import type { KubeClient } from './client.ts'
import { hasStatus, isTerminating } from './errors.ts'
import { CRDS, type Resource } from './resources.ts'

const ESTABLISH_LIMIT_MS = 60_000

/** A CRD of Lading's own making, for a namespaced kind with one version. */
export function definitionOf(
  resource: Resource,
  shortNames: string[] | undefined,
  version: JsonMap,
): KubeObject {
  const { kind, plural } = resource
  const group = groupOf(resource)
  return {
    apiVersion: CRDS.apiVersion,
    kind: CRDS.kind,
    metadata: { name: `${plural}.${group}`, labels: { 'app.kubernetes.io/managed-by': 'lading' } },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural, shortNames, singular: kind.toLowerCase(), listKind: `${kind}List` },
      versions: [{ name: versionOf(resource), served: true, storage: true, ...version }],
    },
  }
}

export async function ensure(
  client: KubeClient,
  resource: Resource,
  object: KubeObject,
  log: Log,
): Promise<void> {
  if (await client.get(resource, object.metadata)) return
  try {
    await client.create(resource, object)
    log.info({ object: describe(object) }, 'installed')
  } catch (error) {
    if (!hasStatus(error, 409) && !isTerminating(error)) throw error
  }
}

export async function untilServed(client: KubeClient, resource: Resource, namespace: string): Promise<void> {
  for (const deadline = Date.now() + ESTABLISH_LIMIT_MS; Date.now() < deadline; await pause(25)) {
    try {
      await client.get(resource, { namespace, name: 'default' })
      return
    } catch (error) {
      if (!hasStatus(error, 404)) throw error
    }
  }
  throw new Failure(
    `The cluster does not serve ${resource.kind}. See why with: kubectl describe crd ${resource.plural}.${groupOf(resource)}`,
  )
}
