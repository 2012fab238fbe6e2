// How credentials reach Git: in its environment and in short-lived private files, never in arguments.
import type { Credentials } from '../../delivery/source.ts'
import { authorizationOf, proxyOf, tidied } from '../../oci/credentials.ts'
import type { Address } from './address.ts'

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

// Git gives this to a shell, so it holds nothing but these words.
const SSH = [
  'ssh -F /dev/null',
  'NumberOfPasswordPrompts=1',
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

export function endpointOf({ username, password, ...address }: Address, given: Credentials): Endpoint {
  return { address, credentials: tidied(given, { username, password }, address.url) }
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

function overSsh({ sshPrivateKey, sshPassphrase, knownHosts, insecure }: Credentials): Access {
  const batch = sshPassphrase ? 'no' : 'yes'
  return {
    env: {
      GIT_SSH_COMMAND: `${SSH} -o BatchMode=${batch} -o StrictHostKeyChecking=${insecure ? 'no' : 'yes'}`,
      GIT_SSH_VARIANT: 'ssh',
      // ssh takes a passphrase only from a terminal or a program.
      ...(sshPassphrase && { SSH_ASKPASS: './ask', SSH_ASKPASS_REQUIRE: 'force' }),
    },
    files: {
      ...present({ 'ssh-key': sshPrivateKey, 'known-hosts': insecure ? undefined : knownHosts }),
      ...(sshPassphrase && { ask: '#!/bin/sh\nexec cat passphrase\n', passphrase: sshPassphrase }),
    },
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

/** OpenSSH refuses a key with Windows line ends, or without a final newline. */
function present(files: Record<string, string | undefined>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(files).flatMap(([name, text]) =>
      text ? [[name, `${text.trim().replaceAll('\r', '')}\n`]] : [],
    ),
  )
}
