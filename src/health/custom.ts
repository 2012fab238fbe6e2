// Finds a custom resource's rule, and runs it.
import { isMap } from '../manifest/json.ts'
import { groupOf, type KindRef, type KubeObject } from '../manifest/object.ts'
import { type Check, type Finding, firstOf, undecided } from './checks.ts'
import { isCurrent, OddField, refuse } from './fields.ts'
import { generalHealth } from './general.ts'
import { OPERATORS } from './operators/index.ts'
import { type Health, NOT_SEEN, progressing } from './verdict.ts'

function byName<Value>(entries: [string, Value][]): Map<string, Value> {
  return new Map(entries.flatMap(([names, value]) => names.split(' ').map((name) => [name, value] as const)))
}

const GROUPS = byName(
  OPERATORS.flatMap((rules) => Object.entries(rules)).map(([groups, kinds]) => [
    groups,
    byName(Object.entries(kinds)),
  ]),
)

/** Null for a kind that is known to have no health, and undefined for one that is left to the general rule. */
export function ruleFor(subject: KindRef): Check[] | null | undefined {
  const labels = groupOf(subject).split('.')
  const names = labels.map((_, depth) => [...(depth > 0 ? ['*'] : []), ...labels.slice(depth)].join('.'))
  const kinds = names.map((name) => GROUPS.get(name)).find(Boolean)
  return kinds?.get(kinds.has(subject.kind) ? subject.kind : '*')
}

export function customHealth(object: KubeObject): Health | undefined {
  const rule = ruleFor(object)
  if (rule === null) return undefined
  if (rule) {
    if (object.status != null && !isMap(object.status)) refuse('status', 'a map')
    return unlessBehind(firstOf(rule, object) ?? undecided(object), object)
  }
  try {
    const finding = generalHealth(object)
    return finding && unlessBehind(finding, object)
  } catch (error) {
    // A kind is free to follow no convention. Unknown would hold its wave for ever.
    if (error instanceof OddField) return undefined
    throw error
  }
}

/** Neither the success nor the failure of an earlier spec counts. A paused operator does not catch up. */
function unlessBehind({ current, ...health }: Finding, object: KubeObject): Health {
  const behind = !current && health.status !== 'Suspended' && isCurrent(object.status, object) === false
  return behind ? progressing(NOT_SEEN) : health
}
