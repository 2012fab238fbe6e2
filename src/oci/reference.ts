import { sourceError } from '../delivery/failure.ts'

/** A repository in a registry. */
export interface RepositoryName {
  /** Where its API is served, with any port. */
  host: string
  path: string
  /** As the user wrote it, fit to show. */
  shown: string
}

export const TAG = /^\w[\w.-]{0,127}$/

const PATH_PART = /^[a-z\d]+(?:(?:\.|__?|-+)[a-z\d]+)*$/
const DOCKER_HUB = new Set(['docker.io', 'index.docker.io', 'registry-1.docker.io'])

/** Reads `oci://host/repository`. */
export function repositoryName(url: URL): RepositoryName {
  const host = url.host.toLowerCase()
  const parts = url.pathname.split('/').filter(Boolean)
  const shown = `oci://${host}/${parts.join('/')}`
  const valid =
    URL.canParse(`https://${host}`) && parts.length > 0 && parts.every((part) => PATH_PART.test(part))
  if (!valid) {
    throw sourceError(
      `${shown} does not name a repository. Write oci://host/repository in lower case, ` +
        'and give the tag or digest as the revision.',
    )
  }
  if (!DOCKER_HUB.has(host)) return { host, path: parts.join('/'), shown }
  return {
    host: 'registry-1.docker.io',
    path: (parts.length === 1 ? ['library', ...parts] : parts).join('/'),
    shown,
  }
}
