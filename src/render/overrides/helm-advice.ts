// The key that would work in place of a dead one. Nothing is suggested that a render has not confirmed.
import { parseImage } from '../../manifest/images.ts'
import { dig } from '../../manifest/json.ts'
import { type ChartValues, chartValues } from './chart-values.ts'
import { type Advice, anyOf } from './finding.ts'
import { keyFor, meantImages, ownWords, sharedWords } from './image-choice.ts'
import { findImageKeys, type ImagePart, type ImageSite, movesImage, partNamedBy } from './image-keys.ts'
import { isLeaf, type Key, sameKey, showKey } from './keys.ts'
import { markFor } from './marks.ts'
import { type Setting, withChanges, withoutSchema } from './parameters.ts'
import { unlessSpent } from './renders.ts'
import { similarKeys } from './spelling.ts'
import type { Trials } from './trials.ts'
import { variantsOf } from './variants.ts'

const MOST_CANDIDATES = 3
const PART_IN_WORDS: Record<ImagePart, string> = {
  reference: 'the whole reference',
  name: 'the name',
  registry: 'the registry',
  repository: 'the repository',
  tag: 'the tag',
  digest: 'the digest',
}

export class Adviser {
  readonly #trials: Trials
  readonly #settings: Setting[]
  readonly #dead: Setting[]
  #chart: Promise<ChartValues> | undefined
  #sites: Promise<ImageSite[]> | undefined

  constructor(trials: Trials, settings: Setting[], dead: Setting[]) {
    this.#trials = trials
    this.#settings = settings
    this.#dead = dead
  }

  /** Nothing, if no renders are left. */
  async advise(setting: Setting): Promise<Advice> {
    return (await unlessSpent(this.#advise(setting))) ?? {}
  }

  async #advise(setting: Setting): Promise<Advice> {
    // Without the dead keys, so that a misspelt one does not seem to be declared.
    const removals = this.#dead.map((dead) => ({ ...dead, value: undefined }))
    const chart = await (this.#chart ??= chartValues(
      this.#trials,
      withChanges(this.#trials.recipe, removals),
    ))
    const declared = dig(chart.values, ...setting.key) !== undefined

    const part = isLeaf(setting) ? partNamedBy(setting.key) : undefined
    const sites = part ? await (this.#sites ??= findImageKeys(this.#trials, chart.values)) : []
    // `metrics.image.tag` with metrics switched off is not meant for any image that is rendered.
    const forAbsentImage =
      declared && ownWords(setting.key).length > 0 && !sites.some((site) => sharedWords(site, setting.key))
    const advice =
      part && sites.length > 0 && !forAbsentImage
        ? await this.#forImage(setting, part, sites, chart)
        : await this.#forSpelling(setting, chart)
    return (
      advice ??
      (declared ? { sentence: 'The chart has this key, so another setting may be switching it off.' } : {})
    )
  }

  async #forImage(
    { key }: Setting,
    wanted: ImagePart,
    sites: ImageSite[],
    chart: ChartValues,
  ): Promise<Advice | undefined> {
    const meant = meantImages(sites, { name: this.#imageNamedBeside(key), key, chart: chart.name })
    const options = meant.flatMap((site) => {
      const found = keyFor(site, wanted)
      return found ? [[showKey(found.key), { ...found, site }] as const] : []
    })
    const working = []
    for (const [name, option] of [...new Map(options)].slice(0, MOST_CANDIDATES)) {
      if (await movesImage(this.#trials, option.site, option.key)) working.push({ ...option, name })
    }

    const [only, another] = working
    if (!only) return undefined
    if (another)
      return { sentence: `Depending on which image is meant, use ${anyOf(working.map(({ name }) => name))}.` }
    const { keys, image } = only.site
    const rest =
      only.part === 'repository' && keys.registry ? `, and "${showKey(keys.registry)}" for its registry` : ''
    return {
      suggestion: only.name,
      sentence: `Use "${only.name}", which sets ${PART_IN_WORDS[only.part]} of the image ${image.name}${rest}.`,
    }
  }

  /** From `image.name` for `image.tag`, and from `workerImage` for `workerTag`. */
  #imageNamedBeside(key: Key): string | undefined {
    const names = this.#settings.flatMap(({ key: other, value }) => {
      const isBeside =
        sameKey(other.slice(0, -1), key.slice(0, -1)) && sameKey(ownWords(other), ownWords(key))
      const givesName = ['name', 'reference'].includes(partNamedBy(other) ?? '')
      return isBeside && givesName && typeof value === 'string' ? (parseImage(value)?.name ?? []) : []
    })
    return names[0]
  }

  async #forSpelling(setting: Setting, chart: ChartValues): Promise<Advice | undefined> {
    for (const key of similarKeys(setting.key, chart.values).slice(0, MOST_CANDIDATES)) {
      // The value that was written may be the default, and then only another can show that the key acts.
      for (const value of [setting.value, variantsOf(setting.value, markFor(0)).other]) {
        const recipe = withoutSchema(withChanges(this.#trials.recipe, [{ ...setting, key, value }]))
        if ((await this.#trials.outcome(recipe)) === 'changed') {
          return { suggestion: showKey(key), sentence: `Did you mean "${showKey(key)}"?` }
        }
      }
    }
    return undefined
  }
}
