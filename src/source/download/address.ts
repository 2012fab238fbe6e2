// Which URLs may be fetched, and with whose credentials.
import { sourceError } from '../../delivery/failure.ts'
import type { Keyring } from '../../delivery/source.ts'
import { forStranger, shown, type Target, targetOf } from '../../oci/credentials.ts'
import { redactUrl } from '../git/url.ts'
import type { ChartVersion } from './helm-index.ts'

export const WEB = ['https:', 'http:']
export const REGISTRY = ['oci:']

export function parseTarget(written: string, schemes: string[], keyring: Keyring): Target {
  const url = /\p{Cc}/u.test(written.trim()) ? null : URL.parse(written)
  if (!url?.host || !schemes.includes(url.protocol)) {
    const starts = schemes.map((scheme) => `${scheme}//`).join(' or ')
    throw sourceError(`${JSON.stringify(redactUrl(written))} is not a valid URL that starts with ${starts}.`)
  }
  return targetOf(url, keyring(written))
}

/** A copy whose path ends in one slash. */
export function folderOf(url: URL): URL {
  const folder = new URL(url)
  folder.pathname = `${url.pathname.replace(/(?<!\/)\/+$/, '')}/`
  return folder
}

/** Where an index says that a chart is. The repository's login goes to another origin only with `passCredentials`. */
export function chartTarget(
  repository: Target,
  chart: ChartVersion,
  passCredentials: boolean,
  keyring: Keyring,
): Target {
  const subject = `The index of ${shown(repository.url)} gives version ${chart.version}`
  const url = URL.parse(chart.url, folderOf(repository.url).href)
  if (!url?.host || ![...WEB, ...REGISTRY].includes(url.protocol)) {
    throw sourceError(`${subject} a URL that is not HTTP, HTTPS or OCI.`)
  }
  if (url.origin === repository.url.origin) {
    // As in Helm, a relative URL keeps the repository's query, which may hold its signature.
    if (!URL.canParse(chart.url) && !url.search) url.search = repository.url.search
    return targetOf(url, repository.credentials)
  }

  const downgrade = repository.url.protocol === 'https:' && url.protocol === 'http:'
  if (downgrade && !chart.digest) {
    throw sourceError(`${subject} a plain HTTP URL and no digest, so the download could not be trusted.`)
  }
  const stranger = forStranger(repository.credentials)
  const { ca = stranger.ca, plainHttp } = keyring(shown(url))
  // Whatever is allowed, a login that was given for HTTPS is not sent in the clear.
  const pass = passCredentials && !downgrade && !(plainHttp && repository.url.protocol === 'https:')
  return targetOf(url, { ...(pass && repository.credentials), ...stranger, ca, plainHttp })
}

/** Cuts `oci://host/repository:tag` in two. */
export function splitReference(written: URL): { url: URL; reference: string | undefined } {
  const [, path = '', tag, digest] = /^([^:@]*)(?::([^@]*))?(?:@(.*))?$/.exec(written.pathname) ?? []
  const url = new URL(written)
  url.pathname = path
  return { url, reference: digest ?? tag }
}
