// Tests a recipe's Kustomize image overrides.
import type { Recipe } from '../../delivery/recipe.ts'
import { finding, type Findings, type IneffectiveOverride, UNNAMED_ORIGIN } from './finding.ts'
import { adviseOnImage } from './kustomize-advice.ts'
import { markFor } from './marks.ts'
import { type Renders, unlessSpent } from './renders.ts'
import { sift, type Subject } from './sieve.ts'
import { Trials } from './trials.ts'
import type { Variant } from './variants.ts'

interface ImageOverride extends Subject {
  text: string
  /** What it looks for. */
  name: string
  newName?: string
  marked: string
}

export async function checkKustomize(renders: Renders): Promise<Findings> {
  const { recipe } = renders.request
  const all = (recipe.kustomize.images ?? []).map((text, index) => readOverride(text, markFor(index)))
  const used = [...new Map(all.map((override) => [override.name, override])).values()]
  const vary = (group: ImageOverride[], variant: Variant): Recipe => {
    const images = used.flatMap((override) => {
      if (!group.includes(override)) return override.text
      return variant === 'removed' ? [] : override.marked
    })
    return { ...recipe, kustomize: { ...recipe.kustomize, images } }
  }

  const trials = new Trials(renders, recipe)
  const { dead, undecided } = await sift(used, trials, vary)

  const ineffective: IneffectiveOverride[] = []
  const origin = recipe.origins?.images ?? UNNAMED_ORIGIN
  for (const override of all) {
    const { name } = override
    const subject = `The Kustomize image override "${name}" in ${origin}`
    if (!used.includes(override)) {
      const statement = `${subject} is never used, because a later one has the same name. Remove one of them.`
      ineffective.push(finding({ name, origin }, statement))
    } else if (dead.includes(override)) {
      const advice = await unlessSpent(adviseOnImage(trials, override))
      ineffective.push(finding({ name, origin }, `${subject} changes no image.`, advice))
    }
  }
  return { ineffective, unchecked: undecided.map(({ name }) => name) }
}

/** The mark goes only into the parts that the override sets. */
function readOverride(text: string, mark: string): ImageOverride {
  const [, old, image = '', tag, digest] =
    /^(?:([^=]+)=)?((?:[^/]+\/)?[^:@]*)(:[^@]*)?(@.*)?$/s.exec(text) ?? []
  const marked = `${old ? `${old}=${mark}` : image}${tag ? `:${mark}` : ''}${digest ? `@${mark}` : ''}`
  const newName = old && image !== '*' ? image : undefined
  return { text, name: old ?? image, newName, mark, marked, variants: { marked, other: marked } }
}
