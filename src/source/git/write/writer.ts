import { LRUCache } from 'lru-cache'
import pLimit, { type LimitFunction } from 'p-limit'
import { type Failure, sourceError, toFailure } from '../../../delivery/failure.ts'
import { backoff, pause } from '../../../system/async.ts'
import { overlaid, withFiles } from '../../overlay.ts'
import { keyOf, recall, whileUsed } from '../../remembered.ts'
import type { GitSources } from '../git-sources.ts'
import type { Store } from '../store.ts'
import { normalizeGitUrl } from '../url.ts'
import { build } from './build.ts'
import { findStart, type Start } from './catch-up.ts'
import type { Author, Destination, Files, NewCommit, SigningKey } from './change.ts'
import { changesOf, type Head } from './commit.ts'
import { headAt, locate, type Place } from './place.ts'
import { pushBranch, pushRefspec } from './push.ts'
import { withStore } from './workbench.ts'

/**
 * Gives the commits to put on a head, or none. It is asked about the base first. If it has commits for that and the
 * target differs, it is asked about the target too. After a rejected push it is asked all over again.
 */
export type Drafter = (head: Head, of: 'base' | 'target') => Promise<NewCommit[]>

export interface WriteOptions {
  signing?: SigningKey
  dryRun?: boolean
  /** For these, a target with commits of its own is asked about even if the base needs nothing. */
  tenders?: Author[]
  /** As for a snapshot. A push that rests on an old listing is rejected and redone. */
  since?: number
  /** Ends it before the next push. One that is under way is seen through, so that its outcome is known. */
  signal?: AbortSignal
}

export interface Written {
  /** `waiting`: the target has it all, and the base does not. */
  state: 'unchanged' | 'waiting' | 'previewed' | 'pushed'
  branch: string
  base: string
  /** The branch's head now, if it exists. */
  tip: string | undefined
  /** The ids of the commits that were pushed, in the order of the last draft. */
  commits: string[]
  /** The target lacks commits of the base, and is left so because it has someone else's. */
  behind?: boolean
  /** The branch has the commits, but the refspec could not be pushed. */
  failure?: Failure
}

const MOST_ATTEMPTS = 8

/** Commits to branches of remote repositories. It only ever adds to a branch's history. */
export class GitWriter {
  readonly #git: GitSources
  readonly #turns = whileUsed<LimitFunction>()
  readonly #starts = new LRUCache<string, Start>({ maxSize: 2 ** 24, sizeCalculation: sizeOf })
  /** Commits that reached their branch but not their refspec. */
  readonly #owed = new LRUCache<string, true>({ max: 1000 })

  constructor(git: GitSources) {
    this.#git = git
  }

  /** Throws PushRefused where the server's rules forbid it, and otherwise a Failure or what `draft` threw. */
  async write(destination: Destination, draft: Drafter, options: WriteOptions = {}): Promise<Written> {
    let { since = Date.now() } = options
    const { branch, repository } = await locate(this.#git, destination, since)
    // Our own writes to one branch would only reject each other.
    const inTurn = recall(this.#turns, keyOf([normalizeGitUrl(destination.url), branch]), () => pLimit(1))
    return inTurn(async () => {
      for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        options.signal?.throwIfAborted()
        const written = await this.#attempt(await locate(this.#git, destination, since), draft, options)
        if (written) return written
        if (attempt > 0) await pause(backoff(attempt - 1, 50, 2000), options.signal)
        since = Date.now()
      }
      throw sourceError(
        `Cannot push to ${branch} of ${repository.remote.url}: others pushed first, ${MOST_ATTEMPTS} times in a row. ` +
          'Nothing was lost. If this lasts, use a branch of its own.',
      )
    })
  }

  /** Undefined if the branch has moved meanwhile. */
  async #attempt(
    place: Place,
    draft: Drafter,
    { dryRun, signing, signal, tenders = [] }: WriteOptions,
  ): Promise<Written | undefined> {
    const { base, tip, branch } = place
    const baseHead = await headAt(this.#git, place, base)
    let commits = effective(await draft(baseHead, 'base'), baseHead)
    const state = commits.length > 0 ? 'waiting' : 'unchanged'

    let start: Start = { on: 'base' }
    const authors = [...commits.map(({ author }) => author), ...tenders]
    if (authors.length > 0 && tip && tip !== base) {
      start = await this.#startOf(place, tip, authors)
      if (start.on !== 'base') {
        const head =
          start.on === 'target'
            ? await headAt(this.#git, place, tip)
            : { ...baseHead, ...overlaid(baseHead, start.changes) }
        commits = effective(await draft(head, 'target'), head)
      }
    }
    const found = { branch, base, tip, commits: [], behind: start.on === 'target' && start.behind }
    if (commits.length === 0)
      return { ...found, state, failure: dryRun ? undefined : await this.#settle(place) }
    if (dryRun) return { ...found, state: 'previewed' }

    return this.#withStore(place, start.on === 'base' ? [base] : [base, tip ?? base], async (store) => {
      const mergeMessage = `Merge ${place.baseBranch ?? base} into ${branch}`
      const ids = await build(store, { start, base, tip, mergeMessage }, commits, signing)
      const last = ids.at(-1) ?? base
      signal?.throwIfAborted()
      if (!(await pushBranch(store, place, last, this.#git.context.closing))) return undefined
      return {
        ...found,
        state: 'pushed',
        tip: last,
        commits: ids,
        failure: await this.#pushOn(store, place, last),
      }
    })
  }

  async #startOf(place: Place, tip: string, authors: Author[]): Promise<Start> {
    const emails = [...new Set(authors.map(({ email }) => email.trim()))]
    const key = keyOf([place.repository.id, place.base, tip, emails])
    const start =
      this.#starts.get(key) ??
      (await this.#withStore(place, [place.base, tip], (store) => findStart(store, place.base, tip, emails)))
    this.#starts.set(key, start)
    return start
  }

  async #pushOn(store: Store, place: Place, commit: string): Promise<Failure | undefined> {
    const failure = await pushRefspec(store, place, commit, this.#git.context.closing).catch(toFailure)
    if (failure) this.#owed.set(debt(place, commit), true)
    else this.#owed.delete(debt(place, commit))
    return failure ?? undefined
  }

  async #settle(place: Place): Promise<Failure | undefined> {
    const { tip } = place
    if (!tip || !this.#owed.has(debt(place, tip))) return undefined
    return this.#withStore(place, [tip], (store) => this.#pushOn(store, place, tip)).catch(toFailure)
  }

  #withStore<T>({ repository }: Place, commits: string[], use: (store: Store) => Promise<T>): Promise<T> {
    return withStore(repository.remote, this.#git.context, commits, use)
  }
}

/** Without what changes nothing. */
function effective(commits: NewCommit[], head: Head): NewCommit[] {
  let written: Files = new Map()
  return commits.flatMap((commit) => {
    const files = changesOf(commit, { ...head, ...withFiles(head, written) })
    written = new Map([...written, ...files])
    return files.size > 0 ? [{ ...commit, files }] : []
  })
}

function debt({ repository, alsoTo }: Place, commit: string): string {
  return keyOf([repository.remote.url, alsoTo, commit])
}

function sizeOf(start: Start): number {
  const laid = start.on === 'merge' ? [...start.changes.values()] : []
  return laid.reduce((sum, file) => sum + (file?.content.length ?? 0) + 256, 1024)
}
