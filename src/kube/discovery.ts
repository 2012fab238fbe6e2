// What a cluster serves, as of one moment.
import { Failure, messageOf } from '../delivery/failure.ts'
import type { Capabilities } from '../delivery/recipe.ts'
import { apiVersionOf, groupKindOf, groupOf, type KindRef } from '../manifest/object.ts'
import type { Channel } from './requests.ts'
import { apiPath, type Resource } from './resources.ts'

interface ServedVersion {
  apiVersion: string
  resources: Resource[]
  /** Why its kinds are not known: the aggregated API behind it is down. */
  problem?: string
}

export class Discovery {
  readonly capabilities: Capabilities
  /** By group and kind, the preferred version first. */
  readonly #resources = new Map<string, Resource[]>()
  readonly #problems = new Map<string, string>()

  constructor(gitVersion: string, versions: ServedVersion[]) {
    const apiVersions = new Set<string>()
    for (const { apiVersion, resources, problem } of versions) {
      apiVersions.add(apiVersion)
      if (problem)
        this.#problems.set(groupOf({ apiVersion }), `the API ${apiVersion} is unavailable: ${problem}`)
      for (const resource of resources) {
        apiVersions.add(`${apiVersion}/${resource.kind}`)
        this.#resources.set(groupKindOf(resource), [...this.versionsOf(resource), resource])
      }
    }
    this.capabilities = {
      kubeVersion: /\d+\.\d+\.\d+/.exec(gitVersion)?.[0] ?? '',
      apiVersions: [...apiVersions].sort(),
    }
  }

  /** The kind at exactly this version. */
  find(kind: KindRef): Resource | undefined {
    return this.versionsOf(kind).find((resource) => resource.apiVersion === kind.apiVersion)
  }

  /**
   * The kind at this version or else the preferred one; undefined if the cluster lacks it.
   * Throws if its API group is down, since then nobody knows.
   */
  locate(kind: KindRef): Resource | undefined {
    const resource = this.find(kind) ?? this.versionsOf(kind)[0]
    const problem = resource ? undefined : this.#problems.get(groupOf(kind))
    if (problem) throw new Failure(problem)
    return resource
  }

  versionsOf(kind: KindRef): Resource[] {
    return this.#resources.get(groupKindOf(kind)) ?? []
  }

  kindsIn(apiVersion: string): Resource[] {
    return [...this.#resources.values()].flat().filter((resource) => resource.apiVersion === apiVersion)
  }

  /** Each kind at its preferred version. */
  kinds(): Resource[] {
    return [...this.#resources.values()].flatMap((versions) => versions.slice(0, 1))
  }

  /** Why it may serve more kinds than these. */
  get problem(): string | undefined {
    return [...this.#problems.values()][0]
  }
}

/** The media type of all that a cluster serves, in one answer. */
export const AGGREGATED = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList'
const ACCEPTED = [AGGREGATED, AGGREGATED.replace('v=v2', 'v=v2beta1'), 'application/json'].join()

interface Listing {
  items?: {
    metadata: { name?: string }
    versions?: {
      version: string
      freshness?: string
      resources?: {
        resource: string
        responseKind?: { kind: string }
        scope: string
        verbs?: string[]
        shortNames?: string[]
      }[]
    }[]
  }[]
  // Older servers and some gateways answer in these forms instead.
  versions?: string[]
  groups?: { versions: { groupVersion: string }[] }[]
}

export async function discover(requests: Channel): Promise<Discovery> {
  const [{ gitVersion }, ...versions] = await Promise.all([
    requests.json<{ gitVersion: string }>({ path: '/version' }),
    servedAt(requests, '/api'),
    servedAt(requests, '/apis'),
  ])
  return new Discovery(gitVersion, versions.flat())
}

async function servedAt(requests: Channel, path: string): Promise<ServedVersion[]> {
  const { items, versions, groups } = await requests.json<Listing>({
    path,
    accept: ACCEPTED,
  })
  if (!items) {
    const names =
      versions ?? (groups ?? []).flatMap((group) => group.versions.map((entry) => entry.groupVersion))
    return Promise.all(names.map((apiVersion) => askVersion(requests, apiVersion)))
  }
  return items.flatMap((group) =>
    (group.versions ?? []).map(({ version, freshness, resources = [] }) => {
      const apiVersion = apiVersionOf(group.metadata.name ?? '', version)
      return {
        apiVersion,
        problem: freshness === 'Stale' ? 'its server is not answering' : undefined,
        resources: resources.flatMap(({ resource, responseKind, scope, verbs, shortNames }) =>
          served(apiVersion, {
            name: resource,
            kind: responseKind?.kind,
            namespaced: scope === 'Namespaced',
            verbs,
            shortNames,
          }),
        ),
      }
    }),
  )
}

interface ListedResource {
  name: string
  kind?: string
  namespaced: boolean
  verbs?: string[] | null
  shortNames?: string[]
}

async function askVersion(requests: Channel, apiVersion: string): Promise<ServedVersion> {
  try {
    const { resources } = await requests.json<{ resources?: ListedResource[] | null }>({
      path: apiPath(apiVersion),
    })
    return { apiVersion, resources: (resources ?? []).flatMap((listed) => served(apiVersion, listed)) }
  } catch (error) {
    return { apiVersion, resources: [], problem: messageOf(error) }
  }
}

function served(
  apiVersion: string,
  { name, kind, namespaced, verbs, shortNames }: ListedResource,
): Resource[] {
  if (!kind || name.includes('/')) return []
  return [
    {
      apiVersion,
      kind,
      plural: name,
      namespaced,
      unwatchable: !verbs?.includes('watch'),
      ...(shortNames && { shortNames }),
    },
  ]
}
