import { Failure } from '../../delivery/failure.ts'
import type { KubeClient } from '../../kube/client.ts'
import { hasStatus, isTerminating } from '../../kube/errors.ts'
import { CRDS, NAMESPACES, type Resource } from '../../kube/resources.ts'
import { describe, type KubeObject } from '../../manifest/object.ts'
import { pause } from '../../system/async.ts'
import type { Log } from '../../system/log.ts'
import { argoCrds, defaultProject } from './crds.ts'
import { APPLICATIONS, PROJECTS } from './kinds.ts'

const ESTABLISH_LIMIT_MS = 60_000

/** Creates the namespace, the CRDs and the `default` project where they are missing. It changes none that exist. */
export async function installMissing(client: KubeClient, namespace: string, log: Log): Promise<void> {
  const ensure = async (resource: Resource, object: KubeObject): Promise<void> => {
    if (await client.get(resource, object.metadata)) return
    try {
      await client.create(resource, object)
      log.info({ object: describe(object) }, 'installed')
    } catch (error) {
      if (!hasStatus(error, 409) && !isTerminating(error)) throw error
    }
  }

  await ensure(NAMESPACES, { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } })
  await Promise.all(argoCrds().map((crd) => ensure(CRDS, crd)))
  await Promise.all([APPLICATIONS, PROJECTS].map((resource) => untilServed(client, resource, namespace)))
  await ensure(PROJECTS, defaultProject(namespace))
}

async function untilServed(client: KubeClient, resource: Resource, namespace: string): Promise<void> {
  for (const deadline = Date.now() + ESTABLISH_LIMIT_MS; Date.now() < deadline; await pause(25)) {
    try {
      await client.get(resource, { namespace, name: 'default' })
      return
    } catch (error) {
      if (!hasStatus(error, 404)) throw error
    }
  }
  throw new Failure(
    `The cluster does not serve ${resource.kind}. See why with: kubectl describe crd ${resource.plural}.argoproj.io`,
  )
}
