// Tests a recipe's Helm parameters, and if asked the keys of its values.
import type { Recipe } from '../../delivery/recipe.ts'
import { type Advice, finding, type Findings, type IneffectiveOverride, UNNAMED_ORIGIN } from './finding.ts'
import { Adviser } from './helm-advice.ts'
import { entriesOf, isLeaf, mergeValues, showKey, startsWith } from './keys.ts'
import { type DeadBranch, deadBranches, type Layer, readLayers } from './layers.ts'
import { markFor } from './marks.ts'
import { type Parameter, parametersOf, type Setting, withChanges, withoutSchema } from './parameters.ts'
import type { Renders } from './renders.ts'
import { sift, type Subject } from './sieve.ts'
import { Trials } from './trials.ts'
import { type Variant, variantsOf } from './variants.ts'

const NO_EFFECT = 'changes nothing in the output, whatever its value.'
/** Of a dead subtree, how many keys are worth a search for the one that would work. */
const LEAVES_ADVISED = 3

export async function checkHelm(renders: Renders, valuesKeys: boolean): Promise<Findings> {
  const written = renders.request.recipe
  const parameters = parametersOf(written.helm)
  const layers = valuesKeys ? await readLayers(await renders.job()) : []
  const values = layers.map((layer) => layer.values).reduce(mergeValues, {})
  const recipe = valuesKeys ? { ...written, helm: { ...written.helm, valueFiles: [], values } } : written

  // To be overridden is what a weaker layer is for, so each key is tested once, where it is strongest.
  const settings = [
    ...parameters.filter(({ shadowedBy }) => !shadowedBy),
    ...entriesOf(values)
      .filter(
        (entry) =>
          isLeaf(entry) &&
          !parameters.some(({ key }) => startsWith(key, entry.key) || startsWith(entry.key, key)),
      )
      .map((entry): Setting => ({ ...entry, sort: 'values' })),
  ].map((setting, index) => ({
    ...setting,
    mark: markFor(index),
    variants: variantsOf(setting.value, markFor(index)),
  }))

  const trials = new Trials(renders, recipe)
  const { dead, undecided } = await sift(settings, trials, (group, variant) => vary(recipe, group, variant))
  const deadKeys = new Set(dead.map(({ key }) => showKey(key)))
  const adviser = new Adviser(trials, settings, dead)

  const ineffective: IneffectiveOverride[] = []
  const origin = written.origins?.parameters ?? UNNAMED_ORIGIN
  for (const parameter of parameters) {
    const { name, key, shadowedBy } = parameter
    const subject = `The Helm parameter "${name}" in ${origin}`
    if (shadowedBy)
      ineffective.push(finding({ name, origin }, `${subject} ${whyShadowed(parameter, shadowedBy)}`))
    else if (deadKeys.has(showKey(key))) {
      ineffective.push(finding({ name, origin }, `${subject} ${NO_EFFECT}`, await adviser.advise(parameter)))
    }
  }
  for (const layer of layers) {
    for (const branch of deadBranches(layer, (key) => deadKeys.has(showKey(key)))) {
      ineffective.push(describeBranch(layer, branch, await adviseOnBranch(adviser, branch)))
    }
  }
  return { ineffective, unchecked: undecided.map(({ key }) => showKey(key)) }
}

function vary(recipe: Recipe, group: (Setting & Subject)[], variant: Variant): Recipe {
  const changes = group.map(({ key, sort, variants }) => ({
    key,
    sort,
    value: variant === 'removed' ? undefined : variants[variant],
  }))
  const changed = withChanges(recipe, changes)
  return variant === 'other' ? changed : withoutSchema(changed)
}

function whyShadowed({ sort }: Parameter, winner: Parameter): string {
  const reason =
    winner.sort === sort ? 'a later one has the same name' : `a ${winner.sort} of the same name is stronger`
  return `is never used, because ${reason}. Remove one of them.`
}

async function adviseOnBranch(adviser: Adviser, { key, value, leaves }: DeadBranch): Promise<Advice> {
  const whole = await adviser.advise({ key, value, sort: 'values' })
  if (whole.suggestion || leaves.length === 1) return whole
  const hints: string[] = []
  for (const leaf of leaves.slice(0, LEAVES_ADVISED)) {
    const { suggestion } = await adviser.advise({ ...leaf, sort: 'values' })
    if (suggestion) hints.push(`"${suggestion}" for "${showKey(leaf.key)}"`)
  }
  return hints.length > 0 ? { sentence: `Use ${hints.join(', and ')}.` } : whole
}

function describeBranch(
  { origin }: Layer,
  { key, line, leaves }: DeadBranch,
  advice: Advice,
): IneffectiveOverride {
  const name = showKey(key)
  const place = line ? `${origin}:${line}` : origin
  const statement =
    leaves.length === 1
      ? `The key "${name}" in ${place} ${NO_EFFECT}`
      : `The ${leaves.length} keys under "${name}" in ${place} change nothing in the output, whatever their values.`
  return finding({ name, origin, ...(line && { line }) }, statement, advice)
}
