// Tells an object that the cluster will not have from a cluster that cannot answer just now.
import { Failure } from '../delivery/failure.ts'
import type { Discovery } from '../kube/discovery.ts'
import { ApiError, UnreachableError } from '../kube/errors.ts'
import type { Resource } from '../kube/resources.ts'
import { scrub } from '../manifest/mask.ts'
import { groupKindOf, type KindRef, type KubeObject } from '../manifest/object.ts'

const LONGEST_MESSAGE = 2000
// The API server answers 500 to these too, though asking again cannot help.
const LASTING = /webhook|typed (?:patch|live) object|failed to convert|field not declared/

export function isTransient(error: unknown): boolean {
  if (error instanceof UnreachableError) return true
  if (!(error instanceof ApiError)) return false
  return error.status >= 500 ? !LASTING.test(error.message) : [401, 408, 409, 429].includes(error.status)
}

/** The object has a field that its kind lacks, or one of the wrong type. */
export function isSchemaError(error: unknown): boolean {
  return error instanceof ApiError && /typed patch object|field not declared/.test(error.message)
}

/** What went wrong, fit to show. Anything but a Failure is a bug, and is thrown on. */
export function explain(error: unknown, ...objects: (KubeObject | undefined)[]): string {
  if (!(error instanceof Failure)) throw error
  const message = scrub(error.message, objects).replace(
    /^failed to create typed patch object \(.*?\): (?:errors:\s*)?/,
    '',
  )
  return message.length > LONGEST_MESSAGE ? `${message.slice(0, LONGEST_MESSAGE)}…` : message
}

/** Where to write this kind, at exactly the version that it was written for. */
export function resourceFor(kind: KindRef, discovery: Discovery): Resource {
  const resource = discovery.locate(kind)
  if (resource?.apiVersion === kind.apiVersion) return resource
  throw new Failure(
    resource
      ? `the cluster serves ${kind.kind} as ${resource.apiVersion}, not ${kind.apiVersion}. Change the apiVersion`
      : `the cluster has no kind ${groupKindOf(kind).replace(/^\//, '')}. Install its CRD first, or check the spelling`,
    { code: 'MissingCRD' },
  )
}
