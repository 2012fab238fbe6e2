// Gathers the variables of postBuild.
import { renderError } from '../../../delivery/failure.ts'
import { CONFIG_MAPS, SECRETS } from '../../../kube/resources.ts'
import { textValuesOf } from '../../../manifest/content.ts'
import { scrub } from '../../../manifest/mask.ts'
import { describe, isSecret, type KubeObject } from '../../../manifest/object.ts'
import { type Lookup, refFrom } from '../lookup.ts'
import type { BuildSpec } from './schema.ts'
import type { Substitution } from './substitute.ts'

const VARIABLE_NAME = /^[_a-zA-Z]\w*$/

interface Gathered {
  /** Absent if nothing is to be replaced, not even a default. */
  substitution?: Substitution
  warnings: string[]
}

export async function gatherVariables(
  kustomization: KubeObject,
  { postBuild }: BuildSpec,
  lookup: Lookup,
): Promise<Gathered> {
  const values = new Map<string, string>()
  const secret = new Set<string>()
  const warnings: string[] = []
  const take = (given: Record<string, string>, origin: string, holder: KubeObject): void => {
    for (const [name, value] of Object.entries(given)) {
      if (!VARIABLE_NAME.test(name)) {
        throw renderError(
          `${origin}: "${name}" cannot be a variable's name. Use letters, digits and "_", and start with no digit`,
        )
      }
      values.set(name, value.replaceAll('\n', ''))
      // In a preview, a parent may have put a secret into a ConfigMap or into this very spec.
      if (isSecret(holder) || scrub(value, [holder]) !== value) secret.add(name)
      else secret.delete(name)
    }
  }

  for (const { kind, name, optional } of postBuild?.substituteFrom ?? []) {
    const ref = refFrom(kustomization, kind === 'Secret' ? SECRETS : CONFIG_MAPS, { name }, lookup.options)
    const source = await lookup.read(ref)
    if (source) take(textValuesOf(source), describe(ref), source)
    else if (lookup.isPartial)
      warnings.push(`${describe(ref)} is not at hand, so its variables are left as they are written`)
    else if (!optional)
      throw renderError(
        `spec.postBuild.substituteFrom: ${describe(ref)} does not exist. Create it, or mark it optional`,
      )
  }
  take(postBuild?.substitute ?? {}, 'spec.postBuild.substitute', kustomization)

  const isIncomplete = warnings.length > 0
  if (values.size === 0 && !isIncomplete && postBuild?.substituteStrategy !== 'Always') return { warnings }
  const isStrict = lookup.options.featureGates.StrictPostBuildSubstitutions ?? true
  return {
    substitution: { values, secret, unset: isIncomplete ? 'keep' : isStrict ? 'fail' : 'empty' },
    warnings,
  }
}
