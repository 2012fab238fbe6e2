// The values files and inline values of a recipe, and their dead keys as a reader would want them listed.
import { isMap, type JsonMap } from '../../manifest/json.ts'
import { decodeText, parseYaml } from '../../manifest/yaml.ts'
import { addValueFiles } from '../helm/values.ts'
import type { Job } from '../renderer.ts'
import { type Place, placesOfKeys } from './key-places.ts'
import { type Entry, entriesOf, isLeaf, type Key, mergeValues, showKey, startsWith } from './keys.ts'

export interface Layer {
  origin: string
  values: JsonMap
  places: Map<string, Place>
}

/** A dead key, or the top of a subtree that is wholly dead. */
export interface DeadBranch extends Entry {
  line?: number
  leaves: Entry[]
}

const INLINE = 'inline values'

/** Weakest first. */
export async function readLayers(job: Job): Promise<Layer[]> {
  const layers: Layer[] = []
  for (const { origin, read } of await addValueFiles(job))
    layers.push(parseLayer(decodeText(await read()), origin))
  const { values } = job.recipe.helm
  if (typeof values === 'string') layers.push(parseLayer(values, INLINE))
  else if (values) layers.push({ origin: INLINE, values, places: new Map() })
  return layers
}

export function parseLayer(text: string, origin: string): Layer {
  const documents = parseYaml(text, origin).map(({ value }) => value)
  return { origin, values: documents.filter(isMap).reduce(mergeValues, {}), places: placesOfKeys(text) }
}

export function deadBranches({ values, places }: Layer, isDead: (key: Key) => boolean): DeadBranch[] {
  const placeOf = (key: Key): Place | undefined =>
    key.length === 0 ? undefined : (places.get(showKey(key)) ?? placeOf(key.slice(0, -1)))

  const branches: DeadBranch[] = []
  for (const entry of entriesOf(values)) {
    const last = branches.at(-1)
    if (last && startsWith(entry.key, last.key)) continue
    const leaves = isLeaf(entry) ? [entry] : entriesOf(entry.value, entry.key).filter(isLeaf)
    // A lone key is clearer by its full name.
    if (leaves.length === 1 && !isLeaf(entry)) continue
    if (leaves.every(({ key }) => isDead(key) && !placeOf(key)?.aliased)) {
      branches.push({ ...entry, line: placeOf(entry.key)?.line, leaves })
    }
  }
  return branches
}
