import type { KubeClient } from '../../kube/client.ts'
import { ensure, untilServed } from '../../kube/install.ts'
import { CRDS, NAMESPACES } from '../../kube/resources.ts'
import type { Log } from '../../system/log.ts'
import { argoCrds, defaultProject } from './crds.ts'
import { APPLICATIONS, PROJECTS } from './kinds.ts'

/** Creates the namespace, the CRDs and the `default` project where they are missing. It changes none that exist. */
export async function installMissing(client: KubeClient, namespace: string, log: Log): Promise<void> {
  await ensure(
    client,
    NAMESPACES,
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
    log,
  )
  await Promise.all(argoCrds().map((crd) => ensure(client, CRDS, crd, log)))
  await Promise.all([APPLICATIONS, PROJECTS].map((resource) => untilServed(client, resource, namespace)))
  await ensure(client, PROJECTS, defaultProject(namespace), log)
}
