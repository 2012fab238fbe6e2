import { LRUCache } from 'lru-cache'
import { Failure, messageOf, sourceError, toFailure } from '../delivery/failure.ts'
import type { Forge } from '../source/forge/forge.ts'
import { Forges } from '../source/forge/forges.ts'
import { ensurePullRequest } from '../source/forge/pull-request.ts'
import type { Place } from '../source/git/write/place.ts'
import { type Drafter, GitWriter, type WriteOptions, type Written } from '../source/git/write/writer.ts'
import { keyOf } from '../source/remembered.ts'
import type { Sources } from '../source/sources.ts'
import type { Log } from '../system/log.ts'
import { draftAll } from './drafting.ts'
import { type Drafts, outcomeOf, pendingIn, type Requested } from './outcomes.ts'
import { address, bundled, kinOf, type Parcel } from './parcels.ts'
import type { Branch, Draft, Outcome, Proposal } from './proposal.ts'

export interface DeliverOptions<D extends Draft> {
  /** Drafts and gives the diff, but writes nothing. */
  dryRun?: boolean
  /** As for a snapshot: a listing of the branches from this time on is new enough for the first draft. */
  since?: number
  /** Is told each outcome as soon as it is known, however long other branches take. */
  each?: (outcome: Outcome<D>) => void
  signal?: AbortSignal
}

/** How long a pull request is taken to be as it was, while its branch is. A forge's rate limit is soon spent. */
const TRUSTED_MS = 10 * 60_000

/** Takes Proposals to their branches, with one push for each branch. */
export class Courier {
  readonly #sources: Sources
  readonly #log: Log
  readonly #refusal: string | undefined
  readonly #confirm: (() => Promise<void>) | undefined
  readonly #writer: GitWriter
  readonly #forges: Forges
  readonly #requested = new LRUCache<string, Requested & { at: number }>({ max: 10_000 })

  /** With a `refusal`, whatever would be pushed fails with it. So it does if `confirm` rejects. */
  constructor(sources: Sources, log: Log, refusal?: string, confirm?: () => Promise<void>) {
    this.#confirm = confirm
    this.#refusal = refusal
    this.#sources = sources
    this.#log = log
    this.#writer = new GitWriter(sources.git)
    this.#forges = new Forges(sources)
  }

  /** Gives the outcomes in the order of the Proposals. A failure is an outcome too. */
  async deliver<D extends Draft>(
    proposals: Proposal<D>[],
    { each, since = Date.now(), ...options }: DeliverOptions<D> = {},
  ): Promise<Outcome<D>[]> {
    const outcomes = new Map<Proposal<D>, Outcome<D>>()
    const report = (outcome: Outcome<D>): void => {
      outcomes.set(outcome.proposal, outcome)
      each?.(outcome)
    }
    const send = async (parcel: Parcel<D>): Promise<void> =>
      (await this.#send(parcel, { ...options, since })).forEach(report)

    await Promise.all(
      kinOf(proposals).map(async (kin) => {
        const addressed = await Promise.all(
          kin.map((proposal) => address(this.#sources.git, proposal, since)),
        )
        addressed.filter((one) => 'state' in one).forEach(report)
        await Promise.all(bundled(addressed.filter((one) => 'place' in one)).map(send))
      }),
    )
    return proposals.flatMap((proposal) => outcomes.get(proposal) ?? [])
  }

  async #send<D extends Draft>(
    { place, branch, proposals }: Parcel<D>,
    options: WriteOptions,
  ): Promise<Outcome<D>[]> {
    const drafts: Drafts<D> = { onBase: new Map(), last: new Map() }
    const tending = proposals.filter((proposal) => proposal.branch.tendsTarget)
    const tenders = tending.map((proposal) => proposal.branch.author)
    let forge: Forge | undefined
    const drafter: Drafter = async (head, of) => {
      const isAsked = (proposal: Proposal<D>): boolean => {
        const { commit, failure } = drafts.onBase.get(proposal) ?? {}
        return of === 'base' || !!commit || (tending.includes(proposal) && !failure)
      }
      drafts.last = await draftAll(proposals.filter(isAsked), head)
      if (of === 'base') drafts.onBase = drafts.last
      const commits = [...drafts.last.values()].flatMap(({ commit }) => commit ?? [])
      if (commits.length > 0 && this.#refusal && !options.dryRun) throw new Failure(this.#refusal)
      // Before the push, so that no branch is left behind whose pull request can never be opened.
      if (commits.length > 0) forge ??= await this.#forgeOf(place, branch)
      if (commits.length > 0) await this.#confirm?.()
      return commits
    }

    const written = await this.#writer
      .write(place.destination, drafter, { ...options, signing: branch.signing, tenders })
      .catch(toFailure)
    let requested: Requested = {}
    if (!(written instanceof Failure) && !options.dryRun) {
      const fields = { url: place.repository.remote.url, branch: written.branch, commit: written.tip }
      const from = [...drafts.last].flatMap(([proposal, { commit }]) => (commit ? proposal.from : []))
      if (written.state === 'pushed') this.#log.info({ ...fields, from }, 'pushed image updates')
      if (forge && pendingIn(drafts).length > 0)
        requested = await this.#request(forge, place, written, drafts)
    }
    return proposals.map((proposal) => ({
      ...outcomeOf(proposal, drafts, written, requested),
      branch: place.branch,
    }))
  }

  async #forgeOf(
    { branch, baseBranch }: Place,
    { url, keyring, pullRequest }: Branch,
  ): Promise<Forge | undefined> {
    if (!pullRequest) return undefined
    if (!baseBranch || baseBranch === branch)
      throw sourceError(
        'A pull request needs a base that is a branch, and another branch to commit to. Name both.',
      )
    return this.#forges.of(pullRequest.forge, url, keyring, pullRequest.apiUrl)
  }

  async #request<D extends Draft>(
    forge: Forge,
    { repository, baseBranch = '' }: Place,
    { state, branch, tip = '' }: Written,
    drafts: Drafts<D>,
  ): Promise<Requested> {
    const key = keyOf([repository.remote.url, baseBranch, branch, tip])
    const before = this.#requested.get(key)
    if (before?.pullRequest && Date.now() - before.at < TRUSTED_MS) return before

    const pending = pendingIn(drafts)
    const wanted = {
      head: branch,
      base: baseBranch,
      commit: tip,
      // It is about all that the base would get, however many commits that took.
      messages: pending.flatMap((proposal) => drafts.onBase.get(proposal)?.commit?.message ?? []),
      labels: [...new Set(pending.flatMap((proposal) => proposal.branch.pullRequest?.labels ?? []))],
    }
    const refresh = state === 'pushed' || before?.failure !== undefined
    const lead = `The branch ${branch} has the updates, but its pull request could not be opened or updated.`
    const requested = await ensurePullRequest(forge, wanted, refresh).then(
      ({ number, url, state }): Requested => ({ pullRequest: { number, url, state } }),
      (error): Requested => ({ failure: sourceError(`${lead} ${messageOf(error)}`, error) }),
    )
    this.#requested.set(key, { ...requested, at: Date.now() })
    return requested
  }
}
