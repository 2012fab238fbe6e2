// Flux confines tenants by its controllers' flags, which do not carry over by themselves.
import type { KubeClient } from '../../kube/client.ts'
import { unlessForbidden } from '../../kube/list-readable.ts'
import type { FluxOptions } from './options.ts'
import { argumentsOf, CONTROLLER_DEPLOYMENTS, isFluxController } from './rival.ts'

/** A warning, if Flux's controllers, running or not, restrict what Lading with these options would allow. */
export async function looserThanFlux(client: KubeClient, options: FluxOptions): Promise<string | undefined> {
  const { resource, selection } = CONTROLLER_DEPLOYMENTS
  const deployments = (await unlessForbidden(client.list(resource, selection))) ?? []
  const restrictions: [RegExp, unknown][] = [
    [/^--no-cross-namespace-refs(?:=true)?$/, options.noCrossNamespaceRefs],
    [/^--no-remote-bases(?:=true)?$/, options.noRemoteBases],
    [/^--default-service-account(?:=.+)?$/, options.defaultServiceAccount],
  ]
  const lacking = deployments
    .filter(isFluxController)
    .flatMap(argumentsOf)
    .filter((flag) => restrictions.some(([pattern, isSet]) => !isSet && pattern.test(flag)))
  return lacking.length > 0
    ? `Flux's controllers confine tenants with ${[...new Set(lacking)].join(' ')}. Give Lading the same, or tenants get more rights than they had`
    : undefined
}
