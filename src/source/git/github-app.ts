// Trades a GitHub App's key for a token that Git can use.
import { sign } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import { sourceError } from '../../delivery/failure.ts'
import type { Credentials, GithubApp } from '../../delivery/source.ts'
import { dig, type Json, numberAt, textAt } from '../../manifest/json.ts'
import { collect, jsonIn } from '../../oci/bytes.ts'
import { shown } from '../../oci/credentials.ts'
import type { Http } from '../../oci/http.ts'
import { keyOf } from '../remembered.ts'

/** A token lasts an hour, and must outlive the fetch that it is taken for. */
const REUSED_MS = 45 * 60_000
const PER_PAGE = 100
const MOST_PAGES = 100

export class GithubApps {
  readonly #http: Http
  readonly #tokens = new LRUCache<string, Promise<string>>({ max: 1000, ttl: REUSED_MS })

  constructor(http: Http) {
    this.#http = http
  }

  /** The same, with a login in place of the app if they have one. */
  async loggedIn({ githubApp: app, ...rest }: Credentials): Promise<Credentials> {
    if (!app) return rest
    const key = keyOf([app, rest])
    let token = this.#tokens.get(key)
    if (!token) {
      this.#tokens.set(key, (token = this.#newToken(app, rest)))
      token.catch(() => this.#tokens.delete(key))
    }
    return { ...rest, username: 'x-access-token', password: await token }
  }

  async #newToken(app: GithubApp, route: Credentials): Promise<string> {
    const installation = encodeURIComponent(app.installation ?? (await this.#installationOf(app, route)))
    const token = textAt(await this.#ask(app, route, 'POST', `/${installation}/access_tokens`), 'token')
    if (!token) throw sourceError(`GitHub gave no token for the app ${app.id}. Check the URL of its API.`)
    return token
  }

  async #installationOf(app: GithubApp, route: Credentials): Promise<number> {
    for (let page = 1; page <= MOST_PAGES; page++) {
      const listed = await this.#ask(app, route, 'GET', `?per_page=${PER_PAGE}&page=${page}`)
      const installations = Array.isArray(listed) ? (listed as Json[]) : []
      const isOwners = (entry: Json): boolean =>
        textAt(entry, 'account', 'login')?.toLowerCase() === app.owner?.toLowerCase()
      const id = numberAt(installations.find(isOwners), 'id')
      if (id !== undefined) return id
      if (dig(installations, PER_PAGE - 1) === undefined) break
    }
    throw sourceError(`The GitHub App ${app.id} is not installed for ${app.owner}. Install it there.`)
  }

  async #ask(app: GithubApp, route: Credentials, method: 'GET' | 'POST', path: string): Promise<unknown> {
    const url = URL.parse(`${app.apiUrl.replace(/\/$/, '')}/app/installations${path}`)
    if (!url) throw sourceError(`The URL of the API for the GitHub App ${app.id} is not valid.`)
    const bearerToken = webToken(app)
    const request = {
      url,
      method,
      credentials: { ...route, bearerToken },
      subject: shown(url),
      authorization: `Bearer ${bearerToken}`,
      headers: { accept: 'application/vnd.github+json' },
    }
    return this.#http.fetch(request, async (answer) => jsonIn(await collect(answer.body(2 ** 22))))
  }
}

function webToken({ id, privateKey }: GithubApp): string {
  // Dated back, since GitHub refuses one from the future.
  const iat = Math.floor(Date.now() / 1000) - 60
  const signed = [
    { alg: 'RS256', typ: 'JWT' },
    { iat, exp: iat + 300, iss: id },
  ]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.')
  try {
    return `${signed}.${sign('sha256', Buffer.from(signed), privateKey).toString('base64url')}`
  } catch {
    throw sourceError(`The private key of the GitHub App ${id} cannot be read. Give it as PEM.`)
  }
}
