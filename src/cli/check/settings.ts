// The projects, logins and settings under which Applications are checked, on a cluster that may not have Lading yet.
import {
  CONFIG_MAP_NAMES,
  type Configuration,
  CONFIGURATION_KINDS,
  toConfiguration,
} from '../../dialects/argocd/configuration.ts'
import { defaultProject } from '../../dialects/argocd/crds.ts'
import { SECRET_TYPE } from '../../dialects/argocd/credentials.ts'
import { isProject } from '../../dialects/argocd/kinds.ts'
import { toProject } from '../../dialects/argocd/project.ts'
import type { KubeClient } from '../../kube/client.ts'
import { hasStatus } from '../../kube/errors.ts'
import { foldStringData } from '../../manifest/content.ts'
import { isSecret, type KubeObject } from '../../manifest/object.ts'

export interface Settings {
  configuration: Configuration
  /** Lets a project that is not known allow everything, and says so unless the controller would do the same. */
  assume: (project: string) => string | undefined
}

export function isSetting(object: KubeObject): boolean {
  const { kind, metadata } = object
  return (
    isProject(object) ||
    (isSecret(object) && SECRET_TYPE in (metadata.labels ?? {})) ||
    (kind === 'ConfigMap' && CONFIG_MAP_NAMES.includes(metadata.name))
  )
}

/** Settings among `given` take the place of the cluster's. */
export async function readSettings(
  client: KubeClient,
  namespace: string,
  given: KubeObject[],
  commands?: string[],
): Promise<Settings> {
  const own = given.filter(isSetting).map(foldStringData)
  const lists = await Promise.all(
    CONFIGURATION_KINDS.map(([resource, selection]) =>
      client.list(resource, { ...selection, namespace }).catch((error: unknown) => {
        if (hasStatus(error, 404)) return []
        throw error
      }),
    ),
  )
  const others = lists
    .flat()
    .filter(
      ({ kind, metadata }) => !own.some((mine) => mine.kind === kind && mine.metadata.name === metadata.name),
    )
  const configuration = toConfiguration(namespace, [...own, ...others], commands)
  const known = new Set([...configuration.projects.keys(), 'default'])
  return {
    configuration,
    assume(name) {
      if (!configuration.projects.has(name))
        configuration.projects.set(name, { ...toProject(defaultProject(namespace)), name })
      return known.has(name)
        ? undefined
        : `there is no AppProject "${name}" in namespace ${namespace}, so it is taken to allow everything`
    },
  }
}
