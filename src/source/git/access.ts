// How credentials reach Git: in its environment and in short-lived private files, never in arguments.
import { escape, unescape } from 'node:querystring'
import { sourceError } from '../../delivery/failure.ts'
import type { Credentials } from '../../delivery/source.ts'
import type { Address } from './address.ts'
import { splitLogin } from './url.ts'

/** A repository and the means to reach it. */
export interface Endpoint {
  address: Address
  credentials: Credentials
}

export interface Access {
  env: NodeJS.ProcessEnv
  /** To be written to the folder that Git runs in. */
  files: Record<string, string>
}

const PROXY_VARIABLES = ['http_proxy', 'https_proxy', 'all_proxy', 'no_proxy']

// Git gives this to a shell, so it holds nothing but these words.
const SSH = [
  'ssh -F /dev/null',
  'BatchMode=yes',
  'IdentityFile=ssh-key',
  'IdentitiesOnly=yes',
  'IdentityAgent=none',
  'PreferredAuthentications=publickey',
  'UserKnownHostsFile=known-hosts',
  'GlobalKnownHostsFile=/dev/null',
  'UpdateHostKeys=no',
  'CheckHostIP=no',
  'ConnectTimeout=20',
  'ServerAliveInterval=20',
].join(' -o ')

/** A login written in the URL counts only where the keyring has none. */
export function endpointOf({ username, password, ...address }: Address, given: Credentials): Endpoint {
  // `echo token | base64` leaves a newline at the end of many a Secret.
  const line = (text: string | undefined): string | undefined => text?.replace(/\r?\n$/, '') || undefined
  const credentials = {
    ...given,
    username: line(given.username) ?? username,
    password: line(given.password) ?? password,
    bearerToken: line(given.bearerToken),
    proxy: line(given.proxy),
    noProxy: line(given.noProxy),
  }
  const { bearerToken, proxy, noProxy } = credentials
  if (/\p{Cc}/u.test([bearerToken, proxy, noProxy].join(''))) {
    throw sourceError(`The bearer token or proxy for ${address.url} holds a control character. Remove it.`)
  }
  return { address, credentials }
}

/** Where a redirect leads. What proves who we are stays with the scheme, host and port it was given for. */
export function redirected({ address, credentials }: Endpoint, target: Address): Endpoint {
  const { ca, insecure, proxy, noProxy } = credentials
  const sameOrigin = new URL(target.url).origin === new URL(address.url).origin
  return { address: target, credentials: sameOrigin ? credentials : { ca, insecure, proxy, noProxy } }
}

/** `own` is Lading's environment, of which only the proxy and certificate settings are passed on. */
export function accessTo({ address, credentials }: Endpoint, own: NodeJS.ProcessEnv): Access {
  const { env, files } = address.transport === 'ssh' ? overSsh(credentials) : overHttp(credentials, own)
  return { env: { ...env, GIT_ALLOW_PROTOCOL: address.transport }, files }
}

export function authorizationOf({ username, password, bearerToken }: Credentials): string | undefined {
  if (bearerToken) return `Bearer ${bearerToken}`
  if (!username && !password) return undefined
  // Hosts that take a token as the password want some user, but do not mind which.
  return `Basic ${Buffer.from(`${username ?? 'x-access-token'}:${password ?? ''}`).toString('base64')}`
}

/** Takes the secrets out of what Git or a remote said, in each form in which they were handed over. */
export function scrub(text: string, credentials: Credentials, own: NodeJS.ProcessEnv): string {
  const { username = '', password, bearerToken, sshPrivateKey, clientKey } = credentials
  const proxyLogins = Object.values(proxyOf(credentials, own)).map((proxy = '') => splitLogin(proxy).login)
  const secrets = [
    password,
    bearerToken,
    authorizationOf(credentials)?.split(' ')[1],
    // Tokens are also used as the user. Short names are left, or `git` would vanish from every message.
    !password || username.length >= 16 ? username : undefined,
    ...proxyLogins.flatMap((login) => [login, login.slice(login.indexOf(':') + 1)]),
    ...[sshPrivateKey, clientKey].flatMap((key) => key?.match(/[\w+/=]{16,}/g) ?? []),
  ]
  return secrets
    .flatMap((secret) => (secret ? [secret, unescape(secret), escape(secret)] : []))
    .sort((a, b) => b.length - a.length)
    .reduce((scrubbed, secret) => scrubbed.replaceAll(secret, '***'), text)
}

function overSsh({ sshPrivateKey, knownHosts, insecure }: Credentials): Access {
  return {
    env: {
      GIT_SSH_COMMAND: `${SSH} -o StrictHostKeyChecking=${insecure ? 'no' : 'yes'}`,
      GIT_SSH_VARIANT: 'ssh',
    },
    files: present({ 'ssh-key': sshPrivateKey, 'known-hosts': insecure ? undefined : knownHosts }),
  }
}

function overHttp(credentials: Credentials, own: NodeJS.ProcessEnv): Access {
  const { ca, clientCert, clientKey, insecure } = credentials
  const authorization = authorizationOf(credentials)
  const trust = ca
    ? // curl also trusts the system's folder of certificates, unless it is told to look elsewhere.
      { GIT_SSL_CAINFO: 'ca.pem', GIT_SSL_CAPATH: '/dev/null' }
    : {
        GIT_SSL_CAINFO: own.GIT_SSL_CAINFO || own.SSL_CERT_FILE || own.CURL_CA_BUNDLE || undefined,
        GIT_SSL_CAPATH: own.GIT_SSL_CAPATH || own.SSL_CERT_DIR || undefined,
      }
  return {
    env: {
      ...proxyOf(credentials, own),
      ...trust,
      ...(insecure && { GIT_SSL_NO_VERIFY: '1' }),
      ...(clientCert && { GIT_SSL_CERT: 'client.pem' }),
      ...(clientKey && { GIT_SSL_KEY: 'client-key.pem' }),
      ...(authorization && {
        GIT_CONFIG_COUNT: '1',
        GIT_CONFIG_KEY_0: 'http.extraHeader',
        GIT_CONFIG_VALUE_0: `Authorization: ${authorization}`,
      }),
    },
    files: present({ 'ca.pem': ca, 'client.pem': clientCert, 'client-key.pem': clientKey }),
  }
}

/** In lower case, since curl ignores `HTTP_PROXY`. */
function proxyOf({ proxy, noProxy }: Credentials, own: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  if (proxy) return { http_proxy: proxy, https_proxy: proxy, no_proxy: noProxy }
  return Object.fromEntries(PROXY_VARIABLES.map((name) => [name, own[name] || own[name.toUpperCase()]]))
}

/** OpenSSH refuses a key with Windows line ends, or without a final newline. */
function present(files: Record<string, string | undefined>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(files).flatMap(([name, text]) =>
      text ? [[name, `${text.trim().replaceAll('\r', '')}\n`]] : [],
    ),
  )
}
