import type { CauseCode } from './cause.ts'

/**
 * Something that a user can put right, as opposed to a bug in Lading. The message says what failed,
 * where, and what to do, and is fit to show: it holds no secret and no path on Lading's own disk.
 */
export class Failure extends Error {
  readonly code: CauseCode | undefined

  constructor(message: string, options: { code?: CauseCode; cause?: unknown } = {}) {
    super(message, { cause: options.cause })
    this.code = options.code
  }
}

export function sourceError(message: string, cause?: unknown): Failure {
  return new Failure(message, { code: 'SourceError', cause })
}

export function renderError(message: string, cause?: unknown): Failure {
  return new Failure(message, { code: 'RenderError', cause })
}

/** Anything else is a bug, and goes on up. */
export function asFailure(error: unknown): Failure {
  if (error instanceof Failure) return error
  throw error
}

/** For work that is done for several at once, each of whom must hear how it ended. */
export function toFailure(error: unknown): Failure {
  return error instanceof Failure ? error : new Failure(messageOf(error), { cause: error })
}

/** Node ends its message with the path that it could not use, which is on Lading's own disk. */
export function messageWithoutPath(error: unknown): string {
  return messageOf(error).replace(/, \w+ '.*'$/, '')
}

export function messageOf(error: unknown): string {
  // Node reports a host with several refused addresses as one error with an empty message.
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0])
  return error instanceof Error ? error.message : String(error)
}
