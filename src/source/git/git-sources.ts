import { LRUCache } from 'lru-cache'
import pLimit from 'p-limit'
import { Failure, sourceError } from '../../delivery/failure.ts'
import type { GitSource, Keyring, Snapshot } from '../../delivery/source.ts'
import type { Http } from '../../oci/http.ts'
import { tooManyFiles } from '../limits.ts'
import { accessKey, keyOf, recall, whileUsed } from '../remembered.ts'
import { type Endpoint, endpointOf } from './access.ts'
import { parseAddress, submoduleUrl } from './address.ts'
import type { GitContext } from './context.ts'
import { GithubApps } from './github-app.ts'
import { Remote, type Turns } from './remote.ts'
import { type Commit, type Memory, Repository } from './repository.ts'
import { checkRevision, isFullId, resolveRevision, tagInRange } from './revision.ts'
import { graft, submodulesOf } from './submodules.ts'
import { redactUrl } from './url.ts'

/** One caller's snapshot in the making. */
interface Request {
  keyring: Keyring
  since: number
  /** Totals over all levels of submodules. */
  submodules: number
  files: number
}

const LISTINGS_PER_HOST = 4
const FETCHES_PER_HOST = 2
const PUSHES_PER_HOST = 8
/** What a remembered commit costs besides its entries, counted in entries. */
const COMMIT_OVERHEAD = 20

export class GitSources {
  readonly context: GitContext
  readonly #memory: Memory
  readonly #githubApps: GithubApps
  readonly #repositories = whileUsed<Repository>()
  readonly #turns = whileUsed<Turns>()

  constructor(context: GitContext, http: Http) {
    this.#githubApps = new GithubApps(http)
    this.context = context
    this.#memory = {
      // Room for one snapshot of the largest size, or very many ordinary ones.
      commits: new LRUCache({
        maxSize: context.limits.files + 1000 * COMMIT_OVERHEAD,
        sizeCalculation: ({ size }) => size + COMMIT_OVERHEAD,
      }),
      blobs: new LRUCache({
        maxSize: 8 * 2 ** 20,
        maxEntrySize: 2 ** 18,
        sizeCalculation: ({ length }) => length + 512,
      }),
    }
  }

  async snapshot(source: GitSource, keyring: Keyring, since: number): Promise<Snapshot> {
    const request = { keyring, since, submodules: 0, files: 0 }
    const tag = source.isRange ? await this.#tagInRange(source, request) : undefined
    const { commit, verified, repository } = await this.#commit(
      tag ? { ...source, revision: `refs/tags/${tag}` } : source,
      request,
    )
    const { tree } = source.submodules ? await this.#withSubmodules(commit, source.url, request, 1) : commit
    return { revision: commit.id, tree, tag, verified, noteOf: (id) => repository.noteOf(id) }
  }

  async #tagInRange({ url, revision }: GitSource, { keyring, since }: Request): Promise<string> {
    return tagInRange(revision, await (await this.repository(url, keyring)).refs(since), redactUrl(url))
  }

  async #commit(
    source: Omit<GitSource, 'type' | 'submodules'>,
    request: Request,
  ): Promise<{ commit: Commit; verified: string | undefined; repository: Repository }> {
    checkRevision(source)
    const repository = await this.repository(source.url, request.keyring)
    const refs = await repository.refs(request.since)
    const url = redactUrl(source.url)
    const want = resolveRevision(source, refs, url)
    const tag = /^refs\/tags\/(.*)/.exec(source.revision)?.[1]
    const verified = source.signers && (await repository.verify(want, tag, source.signers))
    const commit = await repository.commit(want, request.since)
    if (!isFullId(source.revision)) repository.noteHead(source.revision, commit)

    request.files += commit.size
    if (request.files > this.context.limits.files)
      throw tooManyFiles('With it, the source', this.context.limits)
    return { commit, verified, repository }
  }

  /** Every submodule is asked for anew, since the right to its parent gives no right to it. */
  async #withSubmodules(parent: Commit, parentUrl: string, request: Request, depth: number): Promise<Commit> {
    const submodules = await submodulesOf(parent)
    if (submodules.length === 0) return parent
    const { limits } = this.context
    request.submodules += submodules.length
    if (request.submodules > limits.submodules || depth > limits.submoduleDepth) {
      throw sourceError(
        `The limit for submodules is ${limits.submodules}, nested ${limits.submoduleDepth} deep, and ` +
          `${redactUrl(parentUrl)} goes past it. Remove some, or turn submodules off.`,
      )
    }

    const branches = await Promise.all(
      submodules.map(async ({ path, url: written, commit: revision }) => {
        try {
          const url = submoduleUrl(parentUrl, written)
          const { commit } = await this.#commit({ url, revision }, request)
          return { path, ...(await this.#withSubmodules(commit, url, request, depth + 1)) }
        } catch (error) {
          throw error instanceof Failure ? sourceError(`Submodule ${path}: ${error.message}`, error) : error
        }
      }),
    )
    const key = keyOf([parent, ...branches].map((part) => part.key))
    const whole = this.#memory.commits.get(key) ?? {
      id: parent.id,
      key,
      tree: graft(parent.tree, new Map(branches.map(({ path, tree }) => [path, tree]))),
      size: branches.reduce((sum, { size }) => sum + size, parent.size),
      submodules: new Map(),
    }
    this.#memory.commits.set(key, whole)
    return whole
  }

  async endpoint(url: string, keyring: Keyring): Promise<Endpoint> {
    const parsed = parseAddress(url, this.context.allowLocalRepos)
    return endpointOf(parsed, await this.#githubApps.loggedIn(keyring(url)))
  }

  async repository(url: string, keyring: Keyring): Promise<Repository> {
    const endpoint = await this.endpoint(url, keyring)
    const { address, credentials } = endpoint
    const turns = recall(this.#turns, address.host, () => ({
      list: pLimit(LISTINGS_PER_HOST),
      fetch: pLimit(FETCHES_PER_HOST),
      push: pLimit(PUSHES_PER_HOST),
    }))

    // An app's token is replaced within the hour, and its copy of the repository stays.
    const given = keyring(url)
    const logIn = given.githubApp && ((): Promise<Endpoint> => this.endpoint(url, () => given))
    // The URL is taken as written: to some servers, another case or suffix is another repository.
    const key = accessKey(address.url, logIn ? given : credentials)
    const remote = (): Remote => new Remote(endpoint, this.context.limits, turns, logIn)
    return recall(this.#repositories, key, () => new Repository(remote(), this.context, this.#memory))
  }
}
