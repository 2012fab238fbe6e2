import { readFile, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { LimitFunction } from 'p-limit'
import { type Failure, messageWithoutPath, sourceError } from '../../delivery/failure.ts'
import { scrub } from '../../oci/credentials.ts'
import { withScratch } from '../../system/folders.ts'
import { gitRequests } from '../../system/measures.ts'
import type { RunOptions } from '../../system/process.ts'
import type { Limits } from '../limits.ts'
import { accessTo, type Endpoint, redirected } from './access.ts'
import { parseAddress } from './address.ts'
import { GitError, runGit } from './command.ts'
import { explain, gist } from './explain.ts'
import { Refs } from './refs.ts'

/** Bounds the programs that talk to one host at once. Long fetches do not hold up listings. */
export interface Turns {
  list: LimitFunction
  fetch: LimitFunction
  push: LimitFunction
}

/** Why a push did not go through, and what the server said besides. Both are fit to show. */
export interface Rejection {
  reason: string
  remark: string
}

type Answer = { output: Buffer } | { said: string; printed?: string; location?: string }

const MOST_REDIRECTS = 5
/** How a push ends that is turned away before any ref is named. */
const NO_RIGHT_TO_PUSH =
  /(?:error:|HTTP) 403|permission to .* denied|marked as read only|not allowed to (?:push|upload)|write access/i

/** The network side of one repository, under one set of credentials. */
export class Remote {
  readonly url: string
  readonly #given: Endpoint
  readonly #limits: Limits
  readonly #turns: Turns
  /** Where the last listing was found, after redirects. */
  #current: Endpoint
  readonly #logIn: (() => Promise<Endpoint>) | undefined

  /** `logIn` is for credentials that run out. */
  constructor(endpoint: Endpoint, limits: Limits, turns: Turns, logIn?: () => Promise<Endpoint>) {
    this.#logIn = logIn
    this.url = endpoint.address.url
    this.#given = this.#current = endpoint
    this.#limits = limits
    this.#turns = turns
  }

  async list(signal: AbortSignal): Promise<Refs> {
    const options = { timeoutMs: this.#limits.listingMs, maxOutputBytes: this.#limits.listingBytes, signal }
    await this.#renew()
    let endpoint = this.#given
    for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
      const answer = await this.#turns.list(() => ask(endpoint, ['ls-remote'], options))
      if ('output' in answer) {
        this.#current = endpoint
        return this.#refsIn(answer.output)
      }
      if (!answer.location) throw this.#failure(answer.said, endpoint)
      endpoint = this.#follow(answer.location, endpoint)
    }
    throw sourceError(`Cannot fetch ${this.url}: it redirects too often. Use the URL that it has moved to.`)
  }

  async fetch(gitDir: string, flags: string[], refspecs: string[], signal: AbortSignal): Promise<void> {
    await this.#renew()
    const endpoint = this.#current
    const args = [
      'fetch',
      '--stdin',
      '--no-tags',
      '--no-recurse-submodules',
      '--no-write-fetch-head',
      '--quiet',
    ]
    const answer = await this.#turns.fetch(() =>
      ask(endpoint, [...args, ...flags], {
        env: { GIT_DIR: gitDir },
        input: `${refspecs.join('\n')}\n`,
        timeoutMs: this.#limits.fetchMs,
        signal,
      }),
    )
    if ('said' in answer) throw this.#failure(answer.said.replaceAll(gitDir, '<cache>'), endpoint)
  }

  async defaultBranch(signal: AbortSignal): Promise<string | undefined> {
    await this.#renew()
    const endpoint = this.#current
    const options = { timeoutMs: this.#limits.listingMs, signal }
    const answer = await this.#turns.list(() => ask(endpoint, ['ls-remote', '--symref'], options, ['HEAD']))
    if ('said' in answer) throw this.#failure(answer.said, endpoint)
    return /^ref: refs\/heads\/(.*)\tHEAD$/m.exec(answer.output.toString())?.[1]
  }

  /** Gives nothing if it went through, and throws if the server gave no verdict. */
  async push(
    gitDir: string,
    flags: string[],
    refspec: string,
    signal: AbortSignal,
  ): Promise<Rejection | undefined> {
    await this.#renew()
    const endpoint = this.#current
    const options = { env: { GIT_DIR: gitDir }, timeoutMs: this.#limits.fetchMs, signal }
    const answer = await this.#turns.push(() =>
      ask(endpoint, ['push', '--porcelain', ...flags], options, [refspec]),
    )
    if ('output' in answer) return undefined
    const said = answer.said.replaceAll(gitDir, '<cache>')
    const isAtHome = endpoint.credentials === this.#given.credentials
    const reason =
      /^!\t.*\t\[(?:remote )?rejected\] \((.*)\)$/m.exec(answer.printed ?? '')?.[1] ??
      (isAtHome && NO_RIGHT_TO_PUSH.test(said) ? 'no right to write' : undefined)
    if (reason) return { reason: gist(this.#scrub(reason)), remark: this.#remarkIn(said) }
    throw this.#failure(said, endpoint, 'push to')
  }

  /** In place, since an endpoint is known to get these credentials by holding this very object. */
  async #renew(): Promise<void> {
    if (this.#logIn) Object.assign(this.#given.credentials, (await this.#logIn()).credentials)
  }

  #refsIn(listing: Buffer): Refs {
    const refs = new Refs(listing)
    if (refs.usesSha256) throw sourceError(`${this.url} uses SHA-256 object ids, which Lading cannot read.`)
    return refs
  }

  #follow(location: string, from: Endpoint): Endpoint {
    const target = URL.parse(location, `${from.address.url.replace(/\/$/, '')}/info/refs`)
    const path = target && /^(.*)\/info\/refs$/.exec(target.pathname)?.[1]
    if (!target || path == null) {
      throw sourceError(
        `Cannot fetch ${this.url}: it redirects to a page that is no repository, such as a sign-in form. ` +
          'Check the URL and the credentials.',
      )
    }
    if (target.protocol !== 'https:' && target.protocol !== `${from.address.transport}:`) {
      throw sourceError(
        `Cannot fetch ${this.url}: it redirects to a less secure scheme, which is not followed.`,
      )
    }
    const shown = this.#scrub(target.origin + path)
    // It is about to become an argument, and a part of messages.
    if (shown.includes('***') && !this.#scrub(this.url).includes('***')) {
      throw sourceError(`Cannot fetch ${this.url}: it redirects to a URL that holds its credentials.`)
    }
    return redirected(from, parseAddress(target.origin + path, false))
  }

  #failure(said: string, endpoint: Endpoint, verb = 'fetch'): Failure {
    const moved =
      endpoint.credentials === this.#given.credentials
        ? ''
        : ` (it redirects to ${endpoint.address.url}, where its credentials are not sent; use that URL)`
    const lead = `Cannot ${verb} ${this.url}${moved}`
    const cause = explain(said, endpoint)
    if (!cause) return new GitError(`${lead}. Git said: ${gist(this.#scrub(said))}`)
    const remark = this.#remarkIn(said)
    return sourceError(`${lead}: ${cause}${remark && ` The server said: ${remark}`}`)
  }

  /** A host's own words often hold the remedy, such as a token that needs approving. */
  #remarkIn(said: string): string {
    return gist(this.#scrub(said.match(/(?<=^remote: |^ERROR: ).*/gm)?.join('\n') ?? ''))
  }

  #scrub(text: string): string {
    return scrub(text, this.#given.credentials, process.env)
  }
}

async function ask(
  endpoint: Endpoint,
  args: string[],
  options: Partial<RunOptions>,
  refs: string[] = [],
): Promise<Answer> {
  const began = performance.now()
  const answer = await runAgainst(endpoint, args, options, refs)
  const hasFailed = 'said' in answer && !answer.location
  gitRequests.note({
    url: endpoint.address.url,
    command: args[0] ?? '',
    tookMs: performance.now() - began,
    hasFailed,
  })
  return answer
}

/** Runs Git against the remote, in a private folder that holds the keys for just that long. */
async function runAgainst(
  endpoint: Endpoint,
  args: string[],
  options: Partial<RunOptions>,
  refs: string[],
): Promise<Answer> {
  try {
    return await withScratch(async (folder) => {
      const { env, files } = accessTo(endpoint, process.env)
      for (const [name, text] of Object.entries(files))
        await writeFile(join(folder, name), text, { mode: text.startsWith('#!') ? 0o700 : 0o600 })
      // The trace of the headers is the only place where Git tells where a redirect leads.
      const trace = join(folder, 'headers')
      const { exitCode, stdout, stderr } = await runGit([...args, '--', endpoint.address.url, ...refs], {
        ...options,
        cwd: folder,
        env: { ...env, ...options.env, GIT_TRACE_CURL: trace, GIT_TRACE_CURL_NO_DATA: '1' },
      })
      if (exitCode === 0) return { output: stdout }

      const headers = /returned error: 30[12378]/.test(stderr) ? await readFile(trace, 'utf8') : ''
      const location = /Recv header: location: *(\S+)/i.exec(headers)?.[1]
      return { said: stderr.replaceAll(folder, '.'), printed: stdout.toString(), location }
    })
  } catch (error) {
    options.signal?.throwIfAborted()
    return { said: messageWithoutPath(error) }
  }
}
