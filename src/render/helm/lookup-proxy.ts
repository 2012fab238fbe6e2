// The cluster as one run of Helm sees it: read-only, on loopback, and behind a path that cannot be guessed.
// Helm gets no credentials, and every question goes through the Lookup that it was given.
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { createServer, type IncomingMessage } from 'node:http'
import type { AddressInfo } from 'node:net'
import { messageOf } from '../../delivery/failure.ts'
import type { Capabilities } from '../../delivery/recipe.ts'
import { AGGREGATED } from '../../kube/discovery.ts'
import { type Json, toJson } from '../../manifest/json.ts'
import { groupOf, versionOf } from '../../manifest/object.ts'
import type { Lookup } from '../lookup.ts'

export interface Pretence extends Partial<Capabilities> {
  /**
   * As `group/version/Kind`. Once it has rendered, Helm asks for the list of kinds again, and fails on an
   * object of a kind that is missing, such as an instance of the chart's own CRD. These are added only then.
   */
  afterwards: string[]
}

interface Reply {
  status: number
  body: unknown
  type?: string
}

const API_PATH =
  /^\/(?:api\/([^/]+)|apis\/([^/]+\/[^/]+))(?:\/namespaces\/([^/]+)(?=\/))?(?:\/([^/]+)(?:\/([^/]+))?)?$/
const NOT_FOUND = status(404, 'NotFound', 'not found')

/** `use` gets a kubeconfig. If a question could not be answered, that failure is thrown, whatever Helm made of it. */
export async function withLookupProxy<T>(
  lookup: Lookup,
  pretence: Pretence,
  use: (kubeconfig: string) => Promise<T>,
): Promise<T> {
  const prefix = `/${randomBytes(16).toString('hex')}`
  const answer = answerer(lookup, pretence)
  let failure: unknown
  const server = createServer((request, response) => {
    const [path = ''] = (request.url ?? '').split('?')
    const allowed = request.method === 'GET' && path.startsWith(`${prefix}/`)
    void (allowed ? answer(path.slice(prefix.length), request) : Promise.resolve(NOT_FOUND))
      .catch((error: unknown) => status(403, 'Forbidden', messageOf((failure ??= error))))
      .then(({ status: code, body, type = 'application/json' }) =>
        response.writeHead(code, { 'content-type': type }).end(toJson(body)),
      )
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')

  try {
    const cluster = { server: `http://127.0.0.1:${(server.address() as AddressInfo).port}${prefix}` }
    const names = {
      'current-context': 'lookup',
      contexts: [{ name: 'lookup', context: { cluster: 'lookup' } }],
    }
    const result = await use(
      toJson({ apiVersion: 'v1', kind: 'Config', ...names, clusters: [{ name: 'lookup', cluster }] }),
    )
    if (failure) throw failure
    return result
  } finally {
    server.close().closeAllConnections()
  }
}

function answerer(
  lookup: Lookup,
  pretence: Pretence,
): (path: string, request: IncomingMessage) => Promise<Reply> {
  const listings = new Set<string>()
  let lookingUp = false

  return async (path, { headers }) => {
    // `lookup` asks for a version's kinds and then for the object. Helm's own check of whether an
    // object is already there asks only for the object, and must find nothing.
    const isLookup = lookingUp
    lookingUp = false
    if (path === '/version') return { status: 200, body: versionInfo(pretence.kubeVersion ?? '') }
    if ((path === '/api' || path === '/apis') && headers.accept?.includes('APIGroupDiscoveryList')) {
      const names = [...(pretence.apiVersions ?? []), ...(listings.has(path) ? pretence.afterwards : [])]
      listings.add(path)
      return { status: 200, type: AGGREGATED, body: groupList(names, path === '/api') }
    }

    const [, core, grouped, namespace = '', plural, name = ''] = API_PATH.exec(path) ?? []
    const kinds = lookup.kindsIn(core ?? grouped ?? '')
    if ((core ?? grouped) && !plural && (grouped || kinds.length > 0)) {
      lookingUp = true
      const resources = kinds.map(({ plural, kind, namespaced }) => ({ name: plural, kind, namespaced }))
      return { status: 200, body: { resources } }
    }
    const resource = isLookup ? kinds.find((kind) => kind.plural === plural) : undefined
    const question = resource && {
      resource,
      namespace: decodeURIComponent(namespace),
      name: decodeURIComponent(name),
    }
    const found = question && (await lookup.ask(question))
    return found === undefined ? NOT_FOUND : { status: 200, body: found }
  }
}

function versionInfo(kubeVersion: string): Json {
  const version = kubeVersion.replace(/^v/, '')
  const [major, minor] = version.split('.')
  return { gitVersion: `v${version}`, major, minor }
}

/** The list from which Helm makes `.Capabilities.APIVersions`. */
function groupList(names: string[], core: boolean): Json {
  const groups = new Map<string, Map<string, Set<string>>>()
  for (const name of names) {
    const [, apiVersion = name, kind] = /^(.*)\/([A-Z][^/]*)$/.exec(name) ?? []
    const [group, version] = [groupOf({ apiVersion }), versionOf({ apiVersion })]
    if (core !== (group === '')) continue
    const versions = groups.get(group) ?? new Map<string, Set<string>>()
    const kinds = versions.get(version) ?? new Set<string>()
    groups.set(group, versions.set(version, kind ? kinds.add(kind) : kinds))
  }
  const items = [...groups].map(([group, versions]) => ({
    metadata: { name: group },
    versions: [...versions].map(([version, kinds]) => ({
      version,
      resources: [...kinds].map((kind) => ({
        resource: kind.toLowerCase(),
        responseKind: { group, version, kind },
        scope: 'Cluster',
      })),
    })),
  }))
  return { apiVersion: 'apidiscovery.k8s.io/v2', kind: 'APIGroupDiscoveryList', items }
}

function status(code: number, reason: string, message: string): Reply {
  return {
    status: code,
    body: { apiVersion: 'v1', kind: 'Status', status: 'Failure', code, reason, message },
  }
}
