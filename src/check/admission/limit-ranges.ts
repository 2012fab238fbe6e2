// The least and the most that a namespace lets one container, pod or claim ask for.
import { dig, type JsonMap, mapsAt } from '../../manifest/json.ts'
import type { KubeObject } from '../../manifest/object.ts'
import { containersOf } from '../../manifest/pods.ts'
import { type Amounts, ONE, parseAmounts, showQuantity } from '../../manifest/quantity.ts'
import { cause, type Finding, podsRefused } from '../findings.ts'
import { namespaceOf, type Outlook } from '../outlook.ts'
import { amountsOf } from '../pod.ts'
import { LIMIT_RANGES } from '../resources.ts'

interface Asker {
  type: 'Container' | 'Pod' | 'PersistentVolumeClaim'
  title: string
  requests: Amounts
  limits: Amounts
}

/** `subject` is a pod or a claim, and `owner` the planned object that it comes from. */
export function checkLimitRanges(subject: KubeObject, owner: KubeObject, outlook: Outlook): Finding[] {
  const askers = askersIn(subject)
  return outlook.all(LIMIT_RANGES, namespaceOf(subject)).objects.flatMap((range) => {
    const breaches = mapsAt(range, 'spec', 'limits').flatMap((rule) =>
      askers.filter(({ type }) => type === rule.type).flatMap((asker) => breachesOf(rule, asker)),
    )
    if (breaches.length === 0) return []
    const { name } = range.metadata
    const told = {
      message: `LimitRange ${name} is not met: ${breaches.join(', ')}`,
      fix: `Set requests and limits within the range, or change LimitRange ${name}.`,
    }
    return subject === owner ? cause('AdmissionDenied', owner, told) : podsRefused(owner, told)
  })
}

function askersIn({ kind, spec }: KubeObject): Asker[] {
  const of = (holder: unknown, side: string): Amounts => parseAmounts(dig(holder, 'resources', side))
  if (kind !== 'Pod')
    return [
      {
        type: 'PersistentVolumeClaim',
        title: 'a claim',
        requests: of(spec, 'requests'),
        limits: of(spec, 'requests'),
      },
    ]
  return [
    ...containersOf(spec).map(({ name, container }): Asker => ({
      type: 'Container',
      title: `container "${name}"`,
      requests: of(container, 'requests'),
      limits: of(container, 'limits'),
    })),
    {
      type: 'Pod',
      title: 'the pod',
      requests: amountsOf(spec, 'requests'),
      limits: amountsOf(spec, 'limits'),
    },
  ]
}

function breachesOf(rule: JsonMap, { title, requests, limits }: Asker): string[] {
  const each = (field: string, breach: (name: string, bound: number) => string | false): string[] =>
    Object.entries(parseAmounts(rule[field])).flatMap(([name, bound]) => breach(name, bound) || [])
  const usualLimits = { ...parseAmounts(rule.max), ...parseAmounts(rule.default) }
  return [
    ...each(
      'min',
      (name, least) =>
        (requests[name] ?? 0) < least &&
        `${title} requests less than the minimum ${name} of ${showQuantity(name, least)}`,
    ),
    ...each(
      'max',
      (name, most) =>
        Math.max(limits[name] ?? Infinity, requests[name] ?? 0) > most &&
        `${title} may use more than the maximum ${name} of ${showQuantity(name, most)}`,
    ),
    ...each(
      'maxLimitRequestRatio',
      (name, ratio) =>
        (limits[name] || Infinity) * ONE > (requests[name] ?? 0) * ratio &&
        `the ${name} limit of ${title} is more than ${ratio / ONE} times its request`,
    ),
    ...Object.entries(usualLimits).flatMap(([name, limit]) =>
      limits[name] === limit && (requests[name] ?? 0) > limit
        ? `${title} requests more ${name} than the default limit of ${showQuantity(name, limit)}`
        : [],
    ),
  ]
}
