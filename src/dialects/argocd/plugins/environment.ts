import type { Labels } from '../../../manifest/object.ts'
import type { PluginRequest } from '../../../render/plugin/plugin.ts'

export const USER_PREFIX = 'ARGOCD_ENV_'
export const PARAMETER_PREFIX = 'PARAM_'

/**
 * `plugin.env` may use these two, but they are filled in only for the run: a cluster upgrade must not
 * change the input key. No real variable can hold a zero byte.
 */
export const CLUSTER_PLACEHOLDERS = { KUBE_VERSION: '\0version\0', KUBE_API_VERSIONS: '\0apis\0' }

/** Unlike the zone that Helm is shown, a real one: a plugin's own programs must still be able to log in. */
const FAR_ZONE = 'Pacific/Chatham'
const CLUSTER_ACCESS = /^(?:KUBECONFIG$|KUBERNETES_|HELM_KUBE|LADING_|ARGOCD_AUTH_TOKEN$)/

/** What a plugin is told of one render, on top of its own environment. */
export function variablesFor(request: PluginRequest, skewClock = false): Labels {
  const { options, buildEnvironment, capabilities } = request
  const version = capabilities?.kubeVersion ?? ''
  const apis = capabilities?.apiVersions.join(',') ?? ''
  const written = Object.entries(options.environment).map(([name, value]): [string, string] => [
    name,
    value
      .replaceAll(CLUSTER_PLACEHOLDERS.KUBE_VERSION, version)
      .replaceAll(CLUSTER_PLACEHOLDERS.KUBE_API_VERSIONS, apis),
  ])
  return {
    ...buildEnvironment,
    KUBE_VERSION: version,
    KUBE_API_VERSIONS: apis,
    ...Object.fromEntries(written),
    ...(skewClock && { TZ: FAR_ZONE }),
  }
}

/** The variables whose values a user wrote. They may be secrets. */
export function usersVariables(variables: Labels): Labels {
  const isUsers = (name: string): boolean => name.startsWith(USER_PREFIX) || name.startsWith(PARAMETER_PREFIX)
  return Object.fromEntries(Object.entries(variables).filter(([name]) => isUsers(name)))
}

export function withoutClusterAccess(environment: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(environment).filter(([name]) => !CLUSTER_ACCESS.test(name)))
}
