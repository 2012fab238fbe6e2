// A recipe's options as changes to a kustomization, each with the result of its `kustomize edit` command.
import { renderError } from '../../delivery/failure.ts'
import type { KustomizeOptions } from '../../delivery/recipe.ts'
import { isMap, type Json, type JsonMap, textAt } from '../../manifest/json.ts'
import type { Labels } from '../../manifest/object.ts'
import { respell } from './kustomization.ts'

const EDITED_FIELDS = [
  'namePrefix',
  'nameSuffix',
  'namespace',
  'images',
  'imageTags',
  'replicas',
  'labels',
  'commonLabels',
  'commonAnnotations',
  'patches',
  'components',
  'buildMetadata',
]
const IMAGE_PARTS = ['newName', 'newTag', 'digest']
const LABEL_FIELDS = ['pairs', 'includeSelectors', 'includeTemplates']

export function editKustomization(original: JsonMap, options: KustomizeOptions, file: string): JsonMap {
  const edited = respell(original, EDITED_FIELDS, file)
  const list = (field: string): Json[] => {
    const value = edited[field] ?? []
    if (!Array.isArray(value)) throw renderError(`${file}: ${field} must be a list`)
    return value
  }
  const entries = (field: string, names: string[]): JsonMap[] =>
    list(field).map((entry) => {
      if (!isMap(entry)) throw renderError(`${file}: each entry of ${field} must be a map`)
      return respell(entry, names, file)
    })

  for (const field of ['namePrefix', 'nameSuffix', 'namespace'] as const) {
    if (options[field]) edited[field] = options[field]
  }
  if (options.images?.length) {
    const present = ['images', 'imageTags'].flatMap((field) => entries(field, ['name', ...IMAGE_PARTS]))
    edited.images = setImages(present, options.images)
    edited.imageTags = undefined
  }
  if (options.imageChanges?.length) {
    edited.images = options.imageChanges.reduce(changeImage, entries('images', ['name', ...IMAGE_PARTS]))
  }
  if (options.buildMetadata?.length) edited.buildMetadata = options.buildMetadata
  if (options.replicas?.length) {
    edited.replicas = firstOfEachName([...options.replicas.toReversed(), ...entries('replicas', ['name'])])
  }

  const { commonLabels = {}, commonAnnotations = {} } = options
  if (Object.keys(commonLabels).length > 0) {
    const add = (pairs: Json | undefined): JsonMap =>
      addPairs(pairs, commonLabels, options.forceCommonLabels, `${file}: the label`)
    if (options.labelWithoutSelector) {
      edited.labels = addLabels(entries('labels', LABEL_FIELDS), options.labelIncludeTemplates ?? false, add)
    } else if (options.labelIncludeTemplates) {
      throw renderError('labels can be added to templates separately only if they are kept out of selectors')
    } else edited.commonLabels = add(edited.commonLabels)
  }
  if (Object.keys(commonAnnotations).length > 0) {
    const subject = `${file}: the annotation`
    const force = options.forceCommonAnnotations
    edited.commonAnnotations = addPairs(edited.commonAnnotations, commonAnnotations, force, subject)
  }

  if (options.patches?.length) edited.patches = [...list('patches'), ...options.patches]
  if (options.components?.length) {
    const present = list('components')
    edited.components = [...present, ...new Set(options.components.filter((path) => !present.includes(path)))]
  }
  return edited
}

/** An override replaces the whole entry of its name, but for the parts that it gives as `*`. */
function setImages(present: JsonMap[], overrides: string[]): JsonMap[] {
  const wanted = overrides.map(parseImage).map((image) => {
    const old = present.find(({ name }) => name === image.name)
    const kept = IMAGE_PARTS.filter((part) => image[part] === '*').map((part) => [part, old?.[part]] as const)
    return { ...image, ...Object.fromEntries(kept) }
  })
  return firstOfEachName([...wanted.toReversed(), ...present])
}

function changeImage(
  images: JsonMap[],
  change: NonNullable<KustomizeOptions['imageChanges']>[number],
): JsonMap[] {
  const { name, newName, newTag, digest } = change
  const old = images.find((image) => image.name === name)
  if (!old) return [...images, change]
  // A digest left beside a new tag would still decide what is pulled.
  const changed = { ...old, ...(newName ? { newName } : {}), ...(newTag || digest ? { newTag, digest } : {}) }
  return images.map((image) => (image === old ? changed : image))
}

function parseImage(override: string): JsonMap {
  const equals = override.indexOf('=')
  const old = override.slice(0, Math.max(equals, 0))
  const image = override.slice(equals + 1)
  // A colon before the first slash is a registry's port.
  const [, name = '', newTag, digest] = /^((?:[^/]+\/)?[^:@]*)(?::([^@]*))?(?:@(.*))?$/s.exec(image) ?? []
  if (name === override) {
    throw renderError(
      `the image override "${override}" sets nothing. Write name:tag, name@digest or old=new:tag`,
    )
  }
  return old ? { name: old, newName: name, newTag, digest } : { name, newTag, digest }
}

/** Sorted by name, which matters where one entry's result is another's subject. */
function firstOfEachName(entries: JsonMap[]): JsonMap[] {
  const byName = new Map(entries.toReversed().map((entry) => [textAt(entry, 'name') ?? '', entry]))
  return [...byName].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, entry]) => entry)
}

/** Into the first entry that reaches the same places, or else a new one. */
function addLabels(
  present: JsonMap[],
  includeTemplates: boolean,
  add: (pairs: Json | undefined) => JsonMap,
): JsonMap[] {
  const alike = present.find(
    (entry) => !entry.includeSelectors && Boolean(entry.includeTemplates) === includeTemplates,
  )
  if (!alike) return [...present, { pairs: add({}), includeTemplates }]
  return present.map((entry) => (entry === alike ? { ...entry, pairs: add(entry.pairs) } : entry))
}

function addPairs(
  present: Json | undefined,
  added: Labels,
  force: boolean | undefined,
  subject: string,
): JsonMap {
  const pairs = present ?? {}
  if (!isMap(pairs)) throw renderError(`${subject}s must be a map`)
  const taken = force ? undefined : Object.keys(added).find((key) => Object.hasOwn(pairs, key))
  if (taken !== undefined) {
    throw renderError(`${subject} "${taken}" is set here and in the options. Remove one, or force the option`)
  }
  const unquoted = Object.entries(added).map(
    ([key, value]) => [key, value.replace(/^"(.*)"$/s, '$1')] as const,
  )
  return { ...pairs, ...Object.fromEntries(unquoted) }
}
