// What a sync does about a root cause among the objects that it waits for.
import { type Cause, type CauseCode, sufferersOf } from '../delivery/cause.ts'
import { DEFAULT_GRACE_MS, type Operation, type StepResult } from '../delivery/operation.ts'
import { idOf, type ObjectRef } from '../manifest/object.ts'

const HELD_UP = ', held up by '

/** Someone can put these right with no new commit, and Kubernetes then goes on by itself. */
const CURED_FROM_OUTSIDE = new Set<CauseCode>([
  'ImageNotFound',
  'ImagePullDenied',
  'RegistryUnreachable',
  'MissingConfig',
  'Unschedulable',
  'VolumeUnbound',
  'PodRejected',
])

export const ABOUT_KIND =
  /has no kind|the cluster serves \S+ as|no matches for kind|could not find \S+ for requested resource|could not find the requested resource/

/** What lies behind the refusal of an object in this namespace. */
export function codeOfRefusal(
  message: string,
  namespace: string | undefined,
): 'MissingNamespace' | 'MissingCRD' | 'AdmissionDenied' {
  if (message.includes(`namespaces "${namespace}" not found`)) return 'MissingNamespace'
  return ABOUT_KIND.test(message) ? 'MissingCRD' : 'AdmissionDenied'
}

/** A step that is Degraded for such a cause is still waited for. Trying the sync again would change nothing. */
export function awaitsCure(ref: ObjectRef, causes: Cause[]): boolean {
  return suffers(
    ref,
    causes.filter(({ code }) => CURED_FROM_OUTSIDE.has(code)),
  )
}

export function suffers(ref: ObjectRef, causes: Cause[]): boolean {
  return causes.some((cause) => sufferersOf(cause).includes(idOf(ref)))
}

/** For a running sync's message, from which a command learns that the cause is in this sync's way. */
export function describeHoldUp(waitingFor: string, { code }: Cause): string {
  return `${waitingFor}${HELD_UP}${code}`
}

export function isHeldUp(message = ''): boolean {
  return message.includes(HELD_UP)
}

export interface Obstruction {
  /** Since when a cause that waiting cannot cure has stood. */
  blockedSince?: number
  stopAt?: number
  cause?: Cause
}

/** `busy`: the hooks among the awaited steps that have a container running. */
export function obstructionOf(
  { request, blockedSince, waitingSince }: Operation,
  causes: Cause[],
  busy: StepResult[],
  now: number,
): Obstruction {
  const cause = causes.find(({ terminal }) => terminal) ?? causes[0]
  // A migration that is getting on with it is seen to its end.
  const isWorking = busy.some(({ ref }) => !suffers(ref, causes))
  if (!cause || isWorking) return {}
  // Stopping for it at the limit of the wait, in place of giving up, lets the sync carry on when it clears.
  if (!cause.terminal) return { cause, stopAt: (waitingSince ?? now) + request.waitLimitMs }
  const since = blockedSince ?? now
  return { cause, blockedSince: since, stopAt: since + (request.graceMs ?? DEFAULT_GRACE_MS) }
}

/** Takes up a stopped sync where it was, so that no hook runs twice. What has vanished meanwhile is made again. */
export function resumed(
  fresh: Operation,
  stopped: Operation,
  uidOf: (ref: ObjectRef) => string | undefined,
): Operation {
  const stands = ({ phase, action, state, ref, uid }: StepResult): boolean =>
    phase !== 'SyncFail' &&
    action !== 'prune' &&
    ((action === 'hook' && state === 'succeeded') || uidOf(ref) === uid)
  return { ...fresh, id: stopped.id, retries: stopped.retries, results: stopped.results.filter(stands) }
}
