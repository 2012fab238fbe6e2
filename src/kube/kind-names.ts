import { Failure } from '../delivery/failure.ts'
import { groupOf, versionOf } from '../manifest/object.ts'
import type { Discovery } from './discovery.ts'
import type { Resource } from './resources.ts'

/**
 * The kind that kubectl would take a word for: `Deployment`, `deployments`, `deploy`, `deploy.apps` or
 * `deployments.v1.apps`. Where two groups share a name, the one that the server lists first has it.
 */
export function findKind(word: string, discovery: Discovery): Resource | undefined {
  const [name = '', ...rest] = word.toLowerCase().split('.')
  const suffix = rest.join('.')
  const inGroup = (resource: Resource): boolean =>
    `${groupOf(resource)}.`.startsWith(`${suffix}.`) ||
    discovery.versionsOf(resource).some((served) => suffix === `${versionOf(served)}.${groupOf(served)}`)
  const kinds = discovery.kinds().filter((resource) => !suffix || inGroup(resource))
  return (
    kinds.find(({ kind, plural }) => name === kind.toLowerCase() || name === plural) ??
    kinds.find(({ shortNames }) => shortNames?.includes(name))
  )
}

export function kindNamed(word: string, discovery: Discovery): Resource {
  const found = findKind(word, discovery)
  if (found) return found
  throw new Failure(
    discovery.problem
      ? `The cluster lists no kind "${word}", but some of its APIs are down. See which with "kubectl get apiservices".`
      : `The cluster has no kind "${word}". See those it has with "kubectl api-resources".`,
  )
}
