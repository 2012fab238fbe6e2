// Tells an object that the cluster will not have from a cluster that cannot answer just now.
import { Failure } from '../delivery/failure.ts'
import type { SyncOptions } from '../delivery/operation.ts'
import { clipped } from '../delivery/words.ts'
import type { Discovery } from '../kube/discovery.ts'
import { ApiError, hasStatus, UnreachableError } from '../kube/errors.ts'
import type { Resource } from '../kube/resources.ts'
import { scrub } from '../manifest/mask.ts'
import { groupKindOf, type KindRef, type KubeObject } from '../manifest/object.ts'
import { immutableFields, isImmutable } from '../plan/fields/immutable.ts'

const LONGEST_MESSAGE = 2000
// The API server answers 500 to these too, though asking again cannot help.
const LASTING = /webhook|typed (?:patch|live) object|failed to convert|field not declared/
const UNQUOTED = /(expected string, got )&value\.valueUnstructured\{Value:([\w.+-]+)\}/g
const ABOUT_KEYS = /duplicate entries for key|omits key field/

export function isTransient(error: unknown): boolean {
  if (error instanceof UnreachableError) return true
  if (!(error instanceof ApiError)) return false
  return error.status >= 500 ? !LASTING.test(error.message) : [401, 408, 409, 429].includes(error.status)
}

/** The object has a field that its kind lacks, or one of the wrong type. */
export function isSchemaError(error: unknown): boolean {
  return error instanceof ApiError && /typed patch object|field not declared/.test(error.message)
}

/** Whether a create or an update might be accepted where a server-side apply was not. */
export function isBeyondApply(error: unknown, { validate }: SyncOptions): boolean {
  if (hasStatus(error, 422)) return true
  if (!(error instanceof ApiError)) return false
  if (!isSchemaError(error)) return /typed live object/.test(error.message)
  // They drop an unknown field without a word, so there must be none.
  const complaints = error.message.split('\n').filter((line) => !line.endsWith('errors:'))
  return !validate || complaints.every((line) => ABOUT_KEYS.test(line))
}

/** The source changes a field that cannot change. */
export class ImmutableError extends Failure {}

/** Any other error is given back as it is. */
export function asImmutable(error: unknown, live: KubeObject, refused: KubeObject): unknown {
  if (!hasStatus(error, 422) || !error.causes.some(isImmutable)) return error
  const fields = immutableFields(error.causes, live, refused)
  return new ImmutableError(`${fields} cannot change: it is immutable`, { cause: error })
}

/** What went wrong, fit to show. Anything but a Failure is a bug, and is thrown on. */
export function explain(error: unknown, ...objects: (KubeObject | undefined)[]): string {
  if (!(error instanceof Failure)) throw error
  const message = scrub(error.message, objects)
    .replace(/^failed to create typed patch object \(.*?\): (?:errors:\s*)?/, '')
    .replaceAll(UNQUOTED, '$1$2, which needs quotes')
  return clipped(message, LONGEST_MESSAGE)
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
