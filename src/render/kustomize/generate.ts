// The top kustomization for a folder that need not have one.
import { type JsonMap, isMap, type Json } from '../../manifest/json.ts'
import { type Inputs, joinPath } from '../inputs.ts'
import { fieldName, KUSTOMIZATION_NAMES } from './kustomization.ts'
import { KUSTOMIZATION } from './references.ts'

const FIELDS = [
  ...Object.keys(KUSTOMIZATION),
  'apiVersion',
  'kind',
  'metadata',
  'namePrefix',
  'nameSuffix',
  'namespace',
  'commonLabels',
  'labels',
  'commonAnnotations',
  'images',
  'imageTags',
  'replicas',
  'vars',
  'sortOptions',
  'helmGlobals',
  'helmChartInflationGenerator',
  'generatorOptions',
  'buildMetadata',
]
const IMAGE_FIELDS = ['name', 'newName', 'newTag', 'tagSuffix', 'digest']

export async function hasKustomization(inputs: Inputs, folder: string): Promise<boolean> {
  for (const name of KUSTOMIZATION_NAMES) {
    if ((await inputs.find(folder, name, joinPath(folder, name)))?.type === 'file') return true
  }
  return false
}

/** Every YAML file at any depth, in name order. A folder with a kustomization of its own is named and not entered. */
export async function resourcesIn(inputs: Inputs, top: string, below = ''): Promise<string[]> {
  const resources: string[] = []
  for (const { name, type } of inputs.list(joinPath(top, below))) {
    const path = joinPath(below, name)
    if (type !== 'directory') {
      if (/\.ya?ml$/.test(name)) resources.push(`./${path}`)
    } else if (await hasKustomization(inputs, joinPath(top, path))) resources.push(`./${path}`)
    else resources.push(...(await resourcesIn(inputs, top, path)))
  }
  return resources
}

/** Without the fields that Kustomize would refuse, and with numbers as text where it wants text. */
export function writtenAnew(written: JsonMap, file: string, warnings: string[]): JsonMap {
  const known = (
    map: JsonMap,
    names: string[],
    prefix: string,
    read: (name: string, value: Json) => Json,
  ): JsonMap =>
    Object.fromEntries(
      Object.entries(map).flatMap(([key, value = null]) => {
        const name = fieldName(key, names)
        if (!name)
          warnings.push(`${file}: ${prefix}${key} is not a field of a kustomization, and has no effect`)
        return name ? [[key, read(name, value)]] : []
      }),
    )

  const kustomization = known(written, FIELDS, '', (name, value) => {
    if (['namespace', 'namePrefix', 'nameSuffix', 'commonLabels', 'commonAnnotations'].includes(name))
      return asText(value)
    if (name === 'images')
      return eachMap(value, (image) => known(image, IMAGE_FIELDS, 'images.', (_, part) => asText(part)))
    return name === 'labels'
      ? eachMap(value, (entry) => ({ ...entry, pairs: asText(entry.pairs ?? {}) }))
      : value
  })
  // Kustomize refuses an empty kustomization. This is Flux's way round that, and it shows on generated objects.
  const resources = Object.entries(kustomization).find(([key]) => fieldName(key, ['resources']))?.[1]
  return isEmptyList(resources ?? null)
    ? { ...kustomization, buildMetadata: ['originAnnotations'] }
    : kustomization
}

function isEmptyList(value: Json): boolean {
  return value === null || (Array.isArray(value) && value.length === 0)
}

function eachMap(list: Json, change: (entry: JsonMap) => JsonMap): Json {
  return Array.isArray(list) ? list.map((entry) => (isMap(entry) ? change(entry) : entry)) : list
}

function asText(value: Json): Json {
  if (isMap(value))
    return Object.fromEntries(Object.entries(value).map(([key, entry = null]) => [key, asText(entry)]))
  return typeof value === 'number' || typeof value === 'boolean' ? String(value) : value
}
