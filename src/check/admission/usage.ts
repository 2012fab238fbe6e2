// What one object counts for in a ResourceQuota.
import type { Discovery } from '../../kube/discovery.ts'
import { dig, type JsonMap, mapsAt, textAt } from '../../manifest/json.ts'
import { groupOf, type KubeObject } from '../../manifest/object.ts'
import { type Amounts, ONE, parseAmounts } from '../../manifest/quantity.ts'
import { amountsOf } from '../pod.ts'

export function usageOf(object: KubeObject, quota: KubeObject, discovery: Discovery): Amounts {
  const plural = discovery.versionsOf(object)[0]?.plural
  const group = groupOf(object)
  if (!plural || !isInScope(object, quota)) return {}
  if (group) return { [`count/${plural}.${group}`]: ONE }
  return { [plural]: ONE, [`count/${plural}`]: ONE, ...BY_KIND[object.kind]?.(object) }
}

const BY_KIND: Record<string, (object: KubeObject) => Amounts> = {
  Pod: ({ spec }) => {
    const requests = amountsOf(spec, 'requests')
    return {
      ...requests,
      ...prefixed('requests.', requests),
      ...prefixed('limits.', amountsOf(spec, 'limits')),
    }
  },
  PersistentVolumeClaim: ({ spec }) => {
    const storage = prefixed('requests.', parseAmounts(dig(spec, 'resources', 'requests')))
    const ofClass = `${textAt(spec, 'storageClassName')}.storageclass.storage.k8s.io/`
    return { ...storage, ...prefixed(ofClass, { ...storage, persistentvolumeclaims: ONE }) }
  },
  Service: ({ spec }) => {
    const isBalanced = dig(spec, 'type') === 'LoadBalancer'
    const allots =
      dig(spec, 'type') === 'NodePort' || (isBalanced && dig(spec, 'allocateLoadBalancerNodePorts') !== false)
    const ports = mapsAt(spec, 'ports').filter(({ nodePort }) => allots || nodePort)
    return { 'services.loadbalancers': isBalanced ? ONE : 0, 'services.nodeports': ports.length * ONE }
  },
}

/** A quota with scopes is about pods alone. */
export function isInScope(object: KubeObject, { spec }: KubeObject): boolean {
  const named = [dig(spec, 'scopes') ?? []]
    .flat()
    .map((scopeName): JsonMap => ({ scopeName, operator: 'Exists' }))
  return [...named, ...mapsAt(spec, 'scopeSelector', 'matchExpressions')].every(
    (scope) => object.kind === 'Pod' && hasScope(object, scope),
  )
}

function hasScope({ spec }: KubeObject, { scopeName, operator, values }: JsonMap): boolean {
  const asked = { ...amountsOf(spec, 'requests'), ...amountsOf(spec, 'limits') }
  switch (scopeName) {
    case 'Terminating':
    case 'NotTerminating':
      return (dig(spec, 'activeDeadlineSeconds') != null) === (scopeName === 'Terminating')
    case 'BestEffort':
    case 'NotBestEffort':
      return !(asked.cpu || asked.memory) === (scopeName === 'BestEffort')
    case 'PriorityClass': {
      const name = textAt(spec, 'priorityClassName') ?? ''
      const holds = name !== '' && (!Array.isArray(values) || values.includes(name))
      return holds === (operator === 'In' || operator === 'Exists')
    }
    case 'CrossNamespacePodAffinity':
      return /"namespace(?:s":\["|Selector":\{)/.test(JSON.stringify(dig(spec, 'affinity') ?? {}))
    default:
      return false
  }
}

function prefixed(prefix: string, amounts: Amounts): Amounts {
  return Object.fromEntries(Object.entries(amounts).map(([name, amount]) => [prefix + name, amount]))
}
