// Pushes, and tells a lost race from a refusal.
import { type Failure, messageOf, sourceError, toFailure } from '../../../delivery/failure.ts'
import type { Rejection } from '../remote.ts'
import type { Store } from '../store.ts'
import { PushRefused } from './change.ts'
import type { Place } from './place.ts'

/** A server's words for trouble of its own, as opposed to a rule. */
const PASSING =
  /lock|fetch first|failed to update ref|unpack|transaction|internal (server )?error|missing necessary objects|shallow update/i

/** False if the branch is no longer where the commit was drafted for. */
export async function pushBranch(
  store: Store,
  place: Place,
  commit: string,
  signal: AbortSignal,
): Promise<boolean> {
  const { repository, branch, tip = '' } = place
  const ref = `refs/heads/${branch}`
  // The commit descends from `tip`, so the lease forces nothing. It is stricter than a plain push, which would
  // also go through after someone had taken a commit off the branch, and bring that back.
  const flags = [`--force-with-lease=${ref}:${tip}`]
  const rejection = await send(store, place, flags, `${commit}:${ref}`, signal).catch(toFailure)
  if (!rejection) return true

  // Servers word a race in many ways, and an answer can be lost after the push went through. The branch tells.
  const now = await repository.refs(Date.now() + 1).then(
    (refs) => refs.find(ref)?.commit ?? '',
    () => tip,
  )
  if (now === commit) return true
  if (now !== tip) return false
  if (rejection instanceof Error) throw rejection
  if (rejection.reason === 'stale info') return false
  throw failureOf(rejection, branch, place)
}

export async function pushRefspec(
  store: Store,
  place: Place,
  commit: string,
  signal: AbortSignal,
): Promise<void> {
  const { repository, alsoTo } = place
  if (!alsoTo) return
  // Judged here, since Git with push options can die without a word when it turns a push down by itself.
  const there = (await repository.refs(place.since)).find(alsoTo)?.commit
  if (there === commit) return
  if (there && !(await descends(store, commit, there))) {
    throw new PushRefused(
      `Cannot push to ${alsoTo} of ${repository.remote.url}: it has commits that ${place.branch} lacks, and Lading ` +
        'never forces a push. Merge or delete it.',
    )
  }
  const rejection = await send(store, place, [], `${commit}:${alsoTo}`, signal)
  if (rejection) throw failureOf(rejection, alsoTo, place)
}

/** A server that takes no push options gets the push without them. Git would refuse it. */
function send(
  { folder }: Store,
  place: Place,
  flags: string[],
  refspec: string,
  signal: AbortSignal,
): Promise<Rejection | undefined> {
  const { remote } = place.repository
  return remote.push(folder, [...flags, ...optionsOf(place)], refspec, signal).catch((error: unknown) => {
    if (!messageOf(error).includes('does not support push options')) throw error
    return remote.push(folder, flags, refspec, signal)
  })
}

async function descends(store: Store, commit: string, ancestor: string): Promise<boolean> {
  const isSeen = async (): Promise<boolean> =>
    !!(await store.find(ancestor)) &&
    (await store.git(['rev-list', '-1', `${commit}..${ancestor}`])).length === 0
  return (await isSeen()) || store.fetchHistory().then(isSeen)
}

function optionsOf({ destination: { pushOptions = {} } }: Place): string[] {
  return Object.entries(pushOptions).map(([key, value]) => `--push-option=${value ? `${key}=${value}` : key}`)
}

function failureOf({ reason, remark }: Rejection, ref: string, { repository, baseBranch }: Place): Failure {
  const said = remark && ` The server said: ${remark}`
  const where = `${ref} of ${repository.remote.url}`
  if (PASSING.test(reason) && !/declined|block/.test(reason))
    return sourceError(`Cannot push to ${where}: the server could not store it (${reason}).${said}`)
  const other = ref === baseBranch ? ', or write to a separate branch and merge that' : ''
  return new PushRefused(
    `The push to ${where} was refused (${reason}), and trying again will not help. Allow these credentials to push there${other}.${said}`,
  )
}
