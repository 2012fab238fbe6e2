// Which of a chart's images an override was meant for, and which key then does its job.
import { canonicalName, shortName } from '../../manifest/images.ts'
import { type ImagePart, type ImageSite, isImageWord } from './image-keys.ts'
import { type Key, wordsOf } from './keys.ts'

export interface Clues {
  /** The image's name, where the override or one beside it gives it. */
  name?: string
  /** The key that does nothing. */
  key?: Key
  chart: string
}

/** For each part, the keys that can set it, best first. */
const SET_BY: Record<ImagePart, ImagePart[]> = {
  reference: ['reference', 'name', 'repository'],
  name: ['name', 'repository', 'reference'],
  repository: ['repository', 'name', 'reference'],
  registry: ['registry', 'name', 'reference'],
  tag: ['tag', 'reference'],
  digest: ['digest', 'reference'],
}

/** Each clue narrows the choice, strongest first. One that fits no image is passed over. */
export function meantImages(sites: ImageSite[], { name, key = [], chart }: Clues): ImageSite[] {
  const scores: ((site: ImageSite) => number)[] = [
    ({ image }) => Number(name !== undefined && canonicalName(image.name) === canonicalName(name)),
    ({ image }) => Number(name !== undefined && shortName(image.name) === shortName(name)),
    (site) => sharedWords(site, key),
    ({ image }) => Number(shortName(image.name) === chart),
  ]
  return scores.reduce((left, score) => {
    const best = Math.max(...left.map(score))
    return left.filter((site) => score(site) === best)
  }, sites)
}

/** The words of a key that say which image, such as `worker` in `worker.image.tag`. */
export function ownWords(key: Key): string[] {
  return wordsOf(key).filter((word) => !isImageWord(word))
}

export function sharedWords({ image, keys }: ImageSite, key: Key): number {
  const known = wordsOf([shortName(image.name), ...Object.values(keys).flat()])
  return ownWords(key).filter((word) => known.includes(word)).length
}

export function keyFor({ keys }: ImageSite, wanted: ImagePart): { key: Key; part: ImagePart } | undefined {
  const part = SET_BY[wanted].find((candidate) => keys[candidate])
  const key = part && keys[part]
  return key && { key, part }
}
