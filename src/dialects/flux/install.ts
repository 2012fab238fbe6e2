import type { KubeClient } from '../../kube/client.ts'
import { ensure, untilServed } from '../../kube/install.ts'
import { CRDS } from '../../kube/resources.ts'
import type { Log } from '../../system/log.ts'
import { fluxCrds } from './crds.ts'
import { FLUX_KINDS } from './kinds.ts'

export async function installFluxCrds(client: KubeClient, namespace: string, log: Log): Promise<void> {
  await Promise.all(fluxCrds().map((crd) => ensure(client, CRDS, crd, log)))
  await Promise.all(FLUX_KINDS.map((resource) => untilServed(client, resource, namespace)))
}
