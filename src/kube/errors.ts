import { Failure, messageOf } from '../delivery/failure.ts'
import { dig, type Json, mapsAt, numberAt, textAt } from '../manifest/json.ts'

/** The API server said no. Its message can quote the object that was sent, so scrub it before showing it. */
export class ApiError extends Failure {
  readonly status: number
  /** Such as `NotFound`, `Conflict`, `Invalid`. Empty if something other than an API server answered. */
  readonly reason: string
  /** The name of the object that it is about, if it is about one. */
  readonly subject: string | undefined
  readonly causes: { reason?: string; field?: string; message?: string }[]

  constructor(httpStatus: number, body: Json, server?: string) {
    const isStatus = dig(body, 'kind') === 'Status'
    const status = (isStatus && numberAt(body, 'code')) || httpStatus
    const said = typeof body === 'string' && !body.startsWith('<') ? `: ${body.trim().slice(0, 200)}` : ''
    super(
      status === 401
        ? `The cluster${server ? ` at ${new URL(server).origin}` : ''} did not accept the credentials. Log in again, or check the kubeconfig.`
        : (textAt(body, 'message') ?? `the server answered ${status}${said}`),
    )
    this.status = status
    this.reason = (isStatus && textAt(body, 'reason')) || ''
    this.subject = textAt(body, 'details', 'name')
    this.causes = mapsAt(body, 'details', 'causes').map((cause) => ({
      reason: textAt(cause, 'reason'),
      field: textAt(cause, 'field'),
      message: textAt(cause, 'message'),
    }))
  }
}

/** No answer came, so a write may or may not have happened. */
export class UnreachableError extends Failure {
  constructor(server: string, cause: unknown) {
    super(`cannot reach the cluster at ${new URL(server).origin}: ${messageOf(cause)}`, { cause })
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status)
}

/** True only when the API server says that this very object is absent. Any other 404 proves nothing. */
export function isAbsent(error: unknown, name: string): boolean {
  return error instanceof ApiError && error.reason === 'NotFound' && error.subject === name
}

/** Nothing can be created, because its namespace or its CRD is being deleted. */
export function isTerminating(error: unknown): boolean {
  return hasStatus(error, 403, 405) && /is (?:being terminated|terminating)/.test(error.message)
}
