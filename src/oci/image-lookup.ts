// Does this registry have this image, for a pod with these pull secrets?
import { Failure } from '../delivery/failure.ts'
import type { Image } from '../manifest/image-name.ts'
import type { KubeObject } from '../manifest/object.ts'
import { HttpError } from './answer.ts'
import { Http } from './http.ts'
import { isLoopback } from './proxy.ts'
import { loginsFor, type PullLogin } from './pull-secrets.ts'
import { RegistryClient } from './registry.ts'

/** Which registries may be asked. */
export type RegistryScope = 'all' | 'loopback' | 'none'

export type ImageAnswer =
  | { is: 'there' | 'missing' }
  /** `tried` names the Secrets that hold a login for it. */
  | { is: 'denied'; status: number; tried: string[] }
  /** It said neither yes nor no. `fault` is an HTTP status, or the code of a fault in the network. */
  | { is: 'silent'; fault: number | string; reason: string }

const ANSWER_MS = 10_000

export class ImageLookup {
  readonly #scope: RegistryScope
  readonly #closing = new AbortController()
  readonly #http: Http

  constructor(scope: RegistryScope) {
    this.#scope = scope
    this.#http = new Http({
      listingMs: ANSWER_MS,
      fetchMs: ANSWER_MS,
      closing: this.#closing.signal,
      loopbackOnly: scope !== 'all',
    })
  }

  mayAsk({ registry }: Image): boolean {
    const url = URL.parse(`https://${registry}`)
    return this.#scope === 'all' || (this.#scope === 'loopback' && url !== null && isLoopback(url))
  }

  /** As a kubelet: each login that matches in turn, and none only if none matches. */
  async ask(image: Image, pullSecrets: KubeObject[]): Promise<ImageAnswer> {
    const logins = loginsFor(image, pullSecrets)
    const answers: ImageAnswer[] = []
    for (const login of logins.length > 0 ? logins : [undefined]) {
      const answer = await this.#askAs(login, image)
      if (answer.is === 'there' || answer.is === 'silent') return answer
      answers.push(answer)
    }
    // A login that got in has seen more than one that did not.
    const [first] = answers
    return first?.is === 'denied' && answers.every(({ is }) => is === 'denied')
      ? { ...first, tried: [...new Set(logins.map(({ secret }) => secret))] }
      : { is: 'missing' }
  }

  close(): void {
    this.#closing.abort()
  }

  async #askAs(login: PullLogin | undefined, image: Image): Promise<ImageAnswer> {
    const url = URL.parse(`oci://${image.registry}/${image.repository}`)
    if (!url) return { is: 'silent', fault: 'ENOTFOUND', reason: `${image.registry} is not a valid address.` }
    try {
      const credentials = { username: login?.username, password: login?.password }
      const client = new RegistryClient(this.#http, { url, credentials })
      return { is: (await client.has(image.digest ?? image.tag ?? 'latest')) ? 'there' : 'missing' }
    } catch (error) {
      if (!(error instanceof Failure)) throw error
      const fault = error instanceof HttpError ? error.reason : ''
      if (fault === 401 || fault === 403) return { is: 'denied', status: fault, tried: [] }
      return { is: 'silent', fault, reason: error.message.replace(/^Cannot fetch .*?: /, '') }
    }
  }
}
