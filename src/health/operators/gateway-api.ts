// The Gateway API, and the policies that others attach to it.
import { dig, type Json, mapsAt } from '../../manifest/json.ts'
import type { KubeObject } from '../../manifest/object.ts'
import { type Check, conditions, firstOf, type Rules } from '../checks.ts'
import { isCurrent, type Path, valuesAt } from '../fields.ts'

const FAULTS = ['Accepted|ResolvedRefs=False', 'Conflicted', 'Programmed=False:Invalid|AddressNotUsable']
const STAGES = { Progressing: ['Accepted=False:Pending|NotReconciled|Waiting'], Degraded: FAULTS }

function attached(at: Path, ready: string): Check {
  const unfinished = conditions({ Progressing: ['Accepted|Programmed=False|Unknown'], Healthy: [ready] }, at)
  const faults = conditions(STAGES, at)
  return (object) => firstOf([faults, unfinished], object)
}

/** Every policy reports in this form, whoever defines it. */
export const POLICY_ANCESTORS = attached('status.ancestors.*', 'Accepted')

const PARENTS = attached('status.parents.*', 'Accepted')

export const GATEWAY_API: Rules = {
  'gateway.networking.k8s.io': {
    GatewayClass: [attached('status', 'Accepted')],
    'Gateway ListenerSet': [
      conditions(STAGES),
      conditions(STAGES, 'status.listeners.*'),
      conditions({ Progressing: ['Programmed=False|Unknown'] }, 'status.listeners.*'),
      attached('status', 'Programmed|Ready'),
    ],
    'HTTPRoute GRPCRoute TLSRoute TCPRoute UDPRoute': [(route) => PARENTS(withoutFormerParents(route))],
    BackendTLSPolicy: [POLICY_ANCESTORS],
  },
  'microgateway.airlock.com': {
    'AccessControlPolicy ContentSecurityPolicy CustomResponsePolicy EnvoyExtensionPolicy RateLimitPolicy': [
      POLICY_ANCESTORS,
    ],
  },
}

/** Only the controller that wrote an entry may remove it, so one can outlast its parent or its controller. */
function withoutFormerParents(route: KubeObject): KubeObject {
  const isStale = (parent: Json): boolean =>
    mapsAt(parent, 'conditions').some((condition) => isCurrent(condition, route) === false)
  const current = valuesAt(route, 'status.parents.*')
    .map((parent) => parent ?? null)
    .filter((parent) => !isStale(parent))
  const answered = new Set(current.map((parent) => dig(parent, 'parentRef', 'name')))
  const complete =
    current.length > 0 && valuesAt(route, 'spec.parentRefs.*.name').every((name) => answered.has(name))
  return complete ? { ...route, status: { parents: current } } : route
}
