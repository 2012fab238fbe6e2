// What Kustomize takes an address in a kustomization to mean.
import type { GitSource } from '../../delivery/source.ts'
import { redactUrl } from '../../source/git/url.ts'

export interface GitAddress {
  source: GitSource
  /** The folder in the repository. */
  path: string
}

export type Way = 'git' | 'download'

const HTTP = /^https?:/i
const WITH_SCHEME = /^(?:git::)?[a-z]+:\/\//i
const WITHOUT_SCHEME = /^(?:git::|[a-z][a-z\d-]*@[^/:]+[/:]|github\.com[/:])/i
const START = /^(?:git::)?((?:https?|ssh|file):\/\/)?([a-z][a-z\d-]*@)?(.*)$/is
const SAYS_GIT = /^https?:\/\/[^/]*(?:[^?]*(?:\/\/|\/_git\/|\.git(?:[/?]|$))|.*[?&](?:ref|version)=)/is
const FALSE = ['0', 'f', 'F', 'false', 'False', 'FALSE']

export function isHttp(text: string): boolean {
  return HTTP.test(text)
}

/** Unlike other addresses, it is never tried as a local file. */
export function isUrl(text: string): boolean {
  return HTTP.test(text) || WITH_SCHEME.test(text)
}

export function isRemote(text: string): boolean {
  return isUrl(text) || WITHOUT_SCHEME.test(text)
}

/** Without a login before its host or a token in its query, even where it is too malformed to be an address. */
export function showReference(text: string): string {
  const [line = ''] = text.split('\n', 1)
  return isRemote(line) || /^[^/\s]*@[^/\s]*\.[^/\s]*[/:]/.test(line) ? redactUrl(line) : line
}

/**
 * What to try for an address that may be a base or a file. Kustomize always downloads first, and clones
 * if that gives no objects. Starting with the likelier saves a request.
 */
export function waysToFetch(text: string): Way[] {
  if (!isHttp(text)) return ['git']
  if (SAYS_GIT.test(text)) return ['git', 'download']
  return /^[^?]*\.(?:ya?ml|json)(?:\?|$)/.test(text) ? ['download'] : ['download', 'git']
}

/** Undefined if it names no repository. `timeout` is passed over: a fetch has Lading's own limits. */
export function parseGitAddress(text: string): GitAddress | undefined {
  const [address = '', ...queries] = text.split('?')
  const host = splitHost(address)
  const parts = host && splitPath(host.rest, host.start === 'file://')
  if (!host || !parts?.[0]) return undefined

  const query = new URLSearchParams(queries.join('?'))
  return {
    source: {
      type: 'git',
      url: host.start + parts[0],
      revision: query.get('ref') || query.get('version') || 'HEAD',
      submodules: !FALSE.includes(query.get('submodules') ?? ''),
    },
    path: parts[1].replace(/^\/+/, ''),
  }
}

function splitHost(address: string): { start: string; rest: string } | undefined {
  const [, written = '', user = '', after = ''] = START.exec(address) ?? []
  const scheme = written.toLowerCase()
  if (scheme === 'file://') return { start: scheme, rest: user + after }

  const [, host, rest = ''] =
    (scheme ? /^(github\.com(?=:\D)|[^/]+)[/:](.*)$/is : /^([^/:]+)[/:](.*)$/s).exec(after) ?? []
  if (!host) return undefined
  if (host.toLowerCase() === 'github.com') {
    const overSsh = scheme === 'ssh://' || (!scheme && user)
    return { start: overSsh ? `${user || 'git@'}github.com:` : `https://${user}github.com/`, rest }
  }
  if (scheme) return { start: `${scheme}${user}${host}/`, rest }
  return user ? { start: `${user}${host}:`, rest } : undefined
}

/** The repository, and the folder in it. With nothing to mark the end of the first, it is `owner/name`. */
function splitPath(path: string, isLocal: boolean): [string, string] | undefined {
  const unmarked = isLocal ? /^(.*)()$/s : /^([^/]*\/[^/]*)(.*)$/s
  for (const form of [/^(.*?_git\/[^/]*)(.*)$/s, /^(.*?)\/\/(.*)$/s, /^(.*?\.git)(\/.*|)$/s, unmarked]) {
    const [, repository, folder = ''] = form.exec(path) ?? []
    if (repository !== undefined) return [repository, folder]
  }
  return undefined
}
