import { readFile } from 'node:fs/promises'
import { Failure, messageOf } from '../delivery/failure.ts'
import type { ClusterConfig, Impersonation } from './config.ts'
import { runExecPlugin } from './exec-plugin.ts'

/** What proves who Lading is, until it expires. */
export interface Proof {
  authorization?: string
  clientCert?: string
  clientKey?: string
  expiresAt: number
}

/** The kubelet replaces a pod's token with minutes to spare. */
const TOKEN_FILE_REREAD_MS = 60_000

/** Keeps one user's credentials fresh. Requests that find them stale share one renewal. */
export class Identity {
  readonly #config: ClusterConfig
  #proof: Proof | undefined
  #renewal: Promise<Proof> | undefined

  constructor(config: ClusterConfig) {
    this.#config = config
  }

  async proof(): Promise<Proof> {
    if (this.#proof && Date.now() < this.#proof.expiresAt) return this.#proof
    this.#renewal ??= obtain(this.#config)
      .then((proof) => (this.#proof = proof))
      .finally(() => (this.#renewal = undefined))
    return this.#renewal
  }

  /** The server refused this proof. Says whether there is now another worth trying. */
  async replace(refused: Proof): Promise<boolean> {
    if (this.#proof === refused) this.#proof = undefined
    const next = await this.proof()
    return next.authorization !== refused.authorization || next.clientCert !== refused.clientCert
  }
}

async function obtain(config: ClusterConfig): Promise<Proof> {
  // Like kubectl, send no credentials over plain HTTP.
  if (!config.server.startsWith('https:')) return { expiresAt: Infinity }
  const { token, tokenFile, username, password, clientCert, clientKey, exec } = config.user
  const fixed = { clientCert, clientKey, expiresAt: Infinity }

  if (tokenFile) {
    const current = await readFile(tokenFile, 'utf8').catch((cause: unknown) => {
      if (token) return token
      throw new Failure(`Cannot read the token: ${messageOf(cause)}`, { cause })
    })
    return {
      ...fixed,
      authorization: `Bearer ${current.trim()}`,
      expiresAt: Date.now() + TOKEN_FILE_REREAD_MS,
    }
  }
  if (token) return { ...fixed, authorization: `Bearer ${token.trim()}` }
  if (username) {
    return {
      ...fixed,
      authorization: `Basic ${Buffer.from(`${username}:${password ?? ''}`).toString('base64')}`,
    }
  }
  if (!exec || clientCert) return fixed

  const answer = await runExecPlugin(exec, config)
  return {
    authorization: answer.token && `Bearer ${answer.token}`,
    clientCert: answer.clientCertificateData,
    clientKey: answer.clientKeyData,
    expiresAt: answer.expirationTimestamp ? Date.parse(answer.expirationTimestamp) : Infinity,
  }
}

export function impersonationHeaders(as: Impersonation | undefined): Record<string, string | string[]> {
  if (!as) return {}
  const extra = Object.entries(as.extra ?? {}).map(([key, values]): [string, string[]] => [
    `impersonate-extra-${encodeURIComponent(key)}`,
    values,
  ])
  return {
    'impersonate-user': as.user,
    ...(as.uid && { 'impersonate-uid': as.uid }),
    ...(as.groups?.length && { 'impersonate-group': as.groups }),
    ...Object.fromEntries(extra),
  }
}
