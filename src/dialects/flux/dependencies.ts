// `dependsOn`, for both kinds that have it.
import { z } from 'zod'
import { Failure } from '../../delivery/failure.ts'
import { mapsAt, textAt } from '../../manifest/json.ts'
import { idOf, type KubeObject, refOf } from '../../manifest/object.ts'
import { isReady } from './conditions.ts'
import { evaluate, InvalidExpression } from './expressions.ts'
import type { Lookup } from './lookup.ts'

export const dependsOn = z.array(
  z.object({ name: z.string().min(1), namespace: z.string().optional(), readyExpr: z.string().optional() }),
)
type Named = z.output<typeof dependsOn>[number]
type Finder = Pick<Lookup, 'find' | 'options'>

export const DEPENDENCY_NOT_READY = 'DependencyNotReady'

/**
 * Why it must wait, in Flux's words. Throws an InvalidExpression. The lookup tells of each change to a dependency,
 * so there is nothing to retry. `isBehind` is asked of each that is Ready.
 */
export async function unmetDependency(
  self: KubeObject,
  dependencies: Named[] | undefined,
  lookup: Finder,
  isBehind: (dependency: KubeObject) => boolean = () => false,
): Promise<string | undefined> {
  for (const named of dependencies ?? []) {
    const dep = find(self, named, lookup)
    const why = dep ? await whyUnready(self, dep, named, lookup, isBehind) : 'not found'
    if (!why) continue
    const cycle = cycleFrom([self], lookup, new Set())
    const name = `${named.namespace || self.metadata.namespace}/${named.name}`
    const advice = cycle
      ? `. dependsOn makes a cycle: ${cycle.map(({ metadata }) => metadata.name).join(' → ')}. Take one of these dependencies out`
      : ''
    return `dependency '${name}' ${why}${advice}`
  }
  return undefined
}

/** As in Flux, a dependency may be in another namespace even where a source may not. */
function find(from: KubeObject, { name, namespace }: Named, lookup: Finder): KubeObject | undefined {
  const ref = refOf(from)
  return lookup.find({ ...ref, name, namespace: namespace || ref.namespace })
}

async function whyUnready(
  self: KubeObject,
  dep: KubeObject,
  { readyExpr }: Named,
  { options }: Finder,
  isBehind: (dependency: KubeObject) => boolean,
): Promise<string | undefined> {
  if (readyExpr) {
    // An expression could spell out another tenant's resource, a bit at a time.
    if (options.noCrossNamespaceRefs && dep.metadata.namespace !== self.metadata.namespace)
      return 'cannot be read by a readyExpr: references to other namespaces are not allowed'
    try {
      if (!(await evaluate(readyExpr, { self, dep }))) return 'is not ready according to readyExpr eval'
    } catch (error) {
      if (!(error instanceof Failure) || error instanceof InvalidExpression) throw error
      return `is not ready: ${error.message}`
    }
    if (!options.featureGates.AdditiveCELDependencyCheck) return undefined
  }
  if (!isReady(dep)) return 'is not ready'
  return isBehind(dep) ? 'revision is not up to date' : undefined
}

/** A way back to the first of `trail`, through resources that are not Ready. */
function cycleFrom(trail: KubeObject[], lookup: Finder, seen: Set<string>): KubeObject[] | undefined {
  const [first, last] = [trail[0], trail.at(-1)]
  if (!first || !last) return undefined
  for (const named of mapsAt(last, 'spec', 'dependsOn')) {
    const next = find(
      last,
      { name: textAt(named, 'name') ?? '', namespace: textAt(named, 'namespace') },
      lookup,
    )
    if (next && idOf(next) === idOf(first)) return [...trail, next]
    if (!next || seen.has(idOf(next)) || isReady(next)) continue
    if (lookup.options.noCrossNamespaceRefs && next.metadata.namespace !== first.metadata.namespace) continue
    seen.add(idOf(next))
    const cycle = cycleFrom([...trail, next], lookup, seen)
    if (cycle) return cycle
  }
  return undefined
}
