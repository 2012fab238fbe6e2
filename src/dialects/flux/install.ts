import { Failure } from '../../delivery/failure.ts'
import type { KubeClient } from '../../kube/client.ts'
import { discover } from '../../kube/discovery.ts'
import { hasStatus } from '../../kube/errors.ts'
import { ensure, untilServed } from '../../kube/install.ts'
import { CRDS, type Resource } from '../../kube/resources.ts'
import { versionOf } from '../../manifest/object.ts'
import type { Log } from '../../system/log.ts'
import { FLUX_KINDS } from './kinds.ts'
import { UPGRADE } from './versions.ts'

/** Flux's kinds that the cluster lacks. Throws if it has any only at another version. */
export async function missingKinds(client: KubeClient): Promise<Resource[]> {
  const discovery = await discover(client.requests)
  const missing = FLUX_KINDS.filter((kind) => !discovery.find(kind))
  const outdated = missing.flatMap((kind) => {
    const served = discovery.locate(kind)
    return served ? `${kind.kind} as ${versionOf(served)} and not ${versionOf(kind)}` : []
  })
  if (outdated.length > 0)
    throw new Failure(
      `Flux's CRDs in this cluster are too old: they serve ${outdated.join(', ')}. ${UPGRADE}`,
    )
  return missing
}

/** Changes no CRD that exists, and needs no right to CRDs where none is missing. */
export async function installFluxCrds(client: KubeClient, namespace: string, log: Log): Promise<void> {
  const missing = await missingKinds(client)
  if (missing.length === 0) return
  const { crdOf } = await import('./crds.ts')
  await Promise.all(missing.map((kind) => ensure(client, CRDS, crdOf(kind), log))).catch((cause: unknown) => {
    if (!hasStatus(cause, 403)) throw cause
    const kinds = missing.map(({ kind }) => kind).join(', ')
    throw new Failure(`The cluster lacks the CRDs of ${kinds}, and Lading may not install them`, { cause })
  })
  await Promise.all(missing.map((kind) => untilServed(client, kind, namespace)))
}
