// Which Proposals go in one push.
import { toFailure } from '../delivery/failure.ts'
import type { GitSources } from '../source/git/git-sources.ts'
import { headAt, locate, locateBase, type Place } from '../source/git/write/place.ts'
import { accessKey, keyOf } from '../source/remembered.ts'
import { draftAll } from './drafting.ts'
import type { Branch, Draft, Outcome, Proposal } from './proposal.ts'

export interface Parcel<D extends Draft> {
  place: Place
  /** The first Proposal's. The others differ from it in author, sign-off and labels at most. */
  branch: Branch
  proposals: Proposal<D>[]
}

/** Those that might share a push, as far as can be told without asking anyone. */
export function kinOf<D extends Draft>(proposals: Proposal<D>[]): Proposal<D>[][] {
  return groupBy(proposals, ({ branch: { url, keyring, target } }) => {
    try {
      return `${typeof target === 'function'} ${accessKey(url, keyring(url))}`
    } catch {
      // It fails again when it is addressed, and is reported then.
      return url
    }
  })
}

/** Finds the branch that a Proposal is for. One that is named after its Updates has none while there are none. */
export async function address<D extends Draft>(
  git: GitSources,
  proposal: Proposal<D>,
  since: number,
): Promise<Parcel<D> | Outcome<D>> {
  const { branch } = proposal
  let { target } = branch
  try {
    if (typeof target === 'function') {
      const found = await locateBase(git, branch, since)
      const drafted = await draftAll([proposal], await headAt(git, found, found.base))
      const { draft, commit, failure } = drafted.get(proposal) ?? {}
      if (!draft || !commit)
        return {
          proposal,
          state: failure ? 'failed' : 'unchanged',
          draft,
          failure,
          base: found.base,
          diff: '',
        }
      target = target(draft.updates)
    }
    return { place: await locate(git, { ...branch, target }, since), branch, proposals: [proposal] }
  } catch (error) {
    return { proposal, state: 'failed', diff: '', failure: toFailure(error) }
  }
}

/** Nobody's commit travels on another's credentials, or is signed with another's key. */
export function bundled<D extends Draft>(parcels: Parcel<D>[]): Parcel<D>[] {
  const groups = groupBy(
    parcels,
    ({ place, branch: { signing, pushOptions = {}, submodules = false, pullRequest } }) => {
      const where = [place.repository.id, place.baseBranch ?? place.base, place.branch, place.alsoTo]
      return keyOf([where, pushOptions, signing, submodules, pullRequest?.forge, pullRequest?.apiUrl])
    },
  )
  return groups.map((group) => ({ ...group[0], proposals: group.flatMap(({ proposals }) => proposals) }))
}

function groupBy<T>(items: T[], keyFor: (item: T) => string): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>()
  for (const item of items) {
    const key = keyFor(item)
    const group = groups.get(key)
    if (group) group.push(item)
    else groups.set(key, [item])
  }
  return [...groups.values()]
}
