import type { SyncOptions } from '../../delivery/operation.ts'
import { type KubeObject, refOf } from '../../manifest/object.ts'
import type { SyncContext } from '../context.ts'
import { isBeyondApply, resourceFor } from '../refusals.ts'

/** A plain create takes what server-side apply does not, such as two variables of one name. */
export async function create(
  body: KubeObject,
  options: SyncOptions,
  { cluster }: SyncContext,
  dryRun: boolean,
): Promise<KubeObject> {
  const resource = resourceFor(refOf(body), cluster.discovery)
  try {
    return await cluster.client.apply(resource, body, { dryRun })
  } catch (error) {
    if (!isBeyondApply(error, options)) throw error
    return cluster.client.create(resource, body, { dryRun })
  }
}
