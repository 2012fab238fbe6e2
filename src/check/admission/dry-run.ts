// Sends an attempt to the API server. Nothing here can change the cluster.
import { Failure } from '../../delivery/failure.ts'
import { clipped } from '../../delivery/words.ts'
import { FIELD_MANAGER, type KubeClient } from '../../kube/client.ts'
import { ApiError } from '../../kube/errors.ts'
import { CRDS, pathOf } from '../../kube/resources.ts'
import { scrub } from '../../manifest/mask.ts'
import type { KubeObject } from '../../manifest/object.ts'
import type { Trial } from '../planned.ts'
import type { Attempt } from './attempts.ts'

const LONGEST_MESSAGE = 2000

export async function tryToCreate(
  client: KubeClient,
  { planned, resource, way, body }: Attempt,
): Promise<Trial> {
  try {
    const object = await client.requests.json<KubeObject>({
      method: 'POST',
      path: pathOf(way === 'schema' ? CRDS : resource, { namespace: body.metadata.namespace }),
      query: {
        dryRun: 'All',
        fieldManager: FIELD_MANAGER,
        fieldValidation: planned.validate ? 'Strict' : 'Ignore',
      },
      body,
    })
    return { is: 'accepted', object }
  } catch (error) {
    // The name is looked at last, after validation and admission.
    if (error instanceof ApiError && error.reason === 'AlreadyExists') return { is: 'accepted', object: body }
    return toTrial(error, planned.object)
  }
}

/** What a failed dry run shows. The values of any Secrets among `objects` are taken out. */
export function toTrial(error: unknown, ...objects: (KubeObject | undefined)[]): Trial {
  if (!(error instanceof Failure)) throw error
  const said = scrub(error.message, objects).replace(
    /^failed to create typed patch object \(.*?\): (?:errors:\s*)?/,
    '',
  )
  const isRefusal =
    error instanceof ApiError &&
    (error.status >= 500
      ? /webhook|typed (?:patch|live) object/.test(error.message)
      : ![401, 408, 409, 429].includes(error.status))
  return {
    is: isRefusal ? 'refused' : 'unknown',
    said: clipped(said, LONGEST_MESSAGE),
  }
}
