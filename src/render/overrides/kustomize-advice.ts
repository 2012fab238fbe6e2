// Why a Kustomize image override matches nothing, and the name that a render shows would match.
import { posix } from 'node:path'
import { canonicalName, type FoundImage, findImages, shortName } from '../../manifest/images.ts'
import { dig, mapsAt, textAt } from '../../manifest/json.ts'
import { describe, type KubeObject } from '../../manifest/object.ts'
import { decodeText } from '../../manifest/yaml.ts'
import { prepareKustomize } from '../kustomize/build.ts'
import { KUSTOMIZATION_NAMES, parseKustomization } from '../kustomize/kustomization.ts'
import { type Advice, anyOf } from './finding.ts'
import { markFor, marksIn } from './marks.ts'
import type { Renders } from './renders.ts'
import { isNear } from './spelling.ts'
import type { Trials } from './trials.ts'

interface Rename {
  file: string
  name: string
  newName: string
}

/** A name to try, and how to put it to the user if it works. */
interface Guess {
  name: string
  sentence: string
}

type Rendered = FoundImage & { object: KubeObject }

const MOST_NAMES = 3

export async function adviseOnImage(
  trials: Trials,
  override: { name: string; newName?: string },
): Promise<Advice> {
  const { name, newName = name } = override
  const images = (await trials.baseline()).flatMap(({ object }) =>
    findImages(object).map((image) => ({ ...image, object })),
  )
  const names = [...new Set(images.map((image) => image.name))]
  const renames = await renamesIn(trials.renders)
  const plain = (test: (other: string) => boolean): Guess[] =>
    names.filter(test).map((other) => ({
      name: other,
      sentence: `Kustomize matches names exactly as they are written, so use "${other}".`,
    }))

  const certain = await firstThatWorks(trials, name, [
    renames.flatMap((rename) => afterRename(rename, name, renames)),
    plain((other) => canonicalName(other) === canonicalName(name)),
  ])
  if (certain) return certain
  const unvisited = images.find((image) => image.name === name && isUnvisited(image))
  if (unvisited) return { sentence: howToVisit(unvisited) }

  const likely = await firstThatWorks(trials, name, [
    plain((other) => canonicalName(other) === canonicalName(newName)),
    plain((other) => shortName(other) === shortName(name)),
    plain((other) => isNear(shortName(other), shortName(name))),
  ])
  if (likely) return likely
  if (names.includes(name))
    return { sentence: 'Something that runs after it, such as a replacement, sets this image.' }
  const more = names.length > MOST_NAMES ? `, among ${names.length}` : ''
  return names.length === 0
    ? {}
    : { sentence: `The output has images named ${anyOf(names.slice(0, MOST_NAMES))}${more}.` }
}

function afterRename({ file, name, newName }: Rename, wanted: string, all: Rename[]): Guess[] {
  if (newName === wanted) {
    return [
      {
        name,
        sentence: `${file} gives the image that name only afterwards, so write "${name}=${newName}" before the tag.`,
      },
    ]
  }
  if (name !== wanted) return []
  // An overlay between the two may have renamed it again.
  const later = new Set([newName])
  for (const current of later) for (const next of all) if (next.name === current) later.add(next.newName)
  return [...later].map((last) => ({
    name: last,
    sentence: `${file} has already renamed that image, so use "${last}".`,
  }))
}

/** Of the first group of guesses in which any works. */
async function firstThatWorks(trials: Trials, dead: string, groups: Guess[][]): Promise<Advice | undefined> {
  for (const group of groups) {
    const guesses = new Map(group.filter(({ name }) => name !== dead).map((guess) => [guess.name, guess]))
    const working: Guess[] = []
    for (const guess of [...guesses.values()].slice(0, MOST_NAMES)) {
      if (await matches(trials, guess.name)) working.push(guess)
    }
    const [only, another] = working
    if (another)
      return { sentence: `Depending on which image is meant, use ${anyOf(working.map(({ name }) => name))}.` }
    if (only) return { suggestion: only.name, sentence: only.sentence }
  }
  return undefined
}

async function matches(trials: Trials, name: string): Promise<boolean> {
  const { recipe } = trials
  const images = [...(recipe.kustomize.images ?? []), `${name}=${markFor(0)}`]
  const output = await trials.output({ ...recipe, kustomize: { ...recipe.kustomize, images } })
  return marksIn(output ?? []).size > 0
}

/** In the `images` of every kustomization that the build reads. */
async function renamesIn(renders: Renders): Promise<Rename[]> {
  const job = await renders.job()
  await prepareKustomize(job)
  const renames: Rename[] = []
  for (const inputs of job.inputs.all) {
    for (const file of inputs.files.values()) {
      if (!KUSTOMIZATION_NAMES.includes(posix.basename(file.path))) continue
      const kustomization = parseKustomization(decodeText(await inputs.read(file)), file.path)
      for (const entry of mapsAt(kustomization, 'images')) {
        const [name, newName] = [textAt(entry, 'name'), textAt(entry, 'newName')]
        if (name && newName && name !== newName) renames.push({ file: file.path, name, newName })
      }
    }
  }
  return renames
}

/** Kustomize finds lists of containers in any kind by itself. */
function isUnvisited({ path }: Rendered): boolean {
  return !/(?:^|\/)(?:containers|initContainers)\/\d+\/image$/.test(path.join('/'))
}

function howToVisit({ object, path }: Rendered): string {
  const fields = path.filter((part) => typeof part === 'string').map((part) => part.replaceAll('/', '\\/'))
  const field = fields.join('/')
  if (typeof dig(object, ...path) !== 'string') {
    return `${describe(object)} holds the image in parts at ${field}, which only a patch can change.`
  }
  return (
    `${describe(object)} holds the image at ${field}, where Kustomize does not look: list a file under ` +
    `"configurations" that says "images: [{kind: ${object.kind}, path: ${field}}]".`
  )
}
