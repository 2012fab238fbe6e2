// Helm's parameters: which of them count, and recipes with some of them changed.
import type { HelmOptions, Recipe } from '../../delivery/recipe.ts'
import { type Json, toJson } from '../../manifest/json.ts'
import { type Entry, parseKey, sameKey, showKey, withValue } from './keys.ts'

/** Weakest first. */
const SORTS = ['values', 'parameter', 'string parameter', 'file parameter'] as const

/** One key, and the way in which it is set. */
export interface Setting extends Entry {
  sort: (typeof SORTS)[number]
}

export interface Parameter extends Setting {
  name: string
  /** The one that Helm uses in its place. */
  shadowedBy?: Parameter
}

/** With no value, the key is not set at all. */
export type Change = Omit<Setting, 'value'> & { value: Json | undefined }

export function parametersOf({ parameters = [], fileParameters = [] }: HelmOptions): Parameter[] {
  const all = [
    ...parameters.map(({ name, value, forceString }): Parameter => {
      const sort = forceString ? 'string parameter' : 'parameter'
      return { name, key: parseKey(name), sort, value: readValue(value, !forceString) }
    }),
    // Its content is text, and any text will do to derive others from.
    ...fileParameters.map(({ name }): Parameter => ({
      name,
      key: parseKey(name),
      sort: 'file parameter',
      value: '',
    })),
  ]
  const weakestFirst = all.toSorted((a, b) => SORTS.indexOf(a.sort) - SORTS.indexOf(b.sort))
  const winners = new Map(weakestFirst.map((parameter) => [showKey(parameter.key), parameter]))
  return all.map((parameter) => {
    const winner = winners.get(showKey(parameter.key))
    return winner === parameter ? parameter : { ...parameter, shadowedBy: winner }
  })
}

/** Each change replaces all parameters of its key. One to `values` needs the values to be inline, as a map. */
export function withChanges(recipe: Recipe, changes: Change[]): Recipe {
  const { parameters = [], fileParameters = [] } = recipe.helm
  const untouched = ({ name }: { name: string }): boolean => {
    const key = parseKey(name)
    return !changes.some((change) => sameKey(change.key, key))
  }
  const helm = {
    ...recipe.helm,
    parameters: parameters.filter(untouched),
    fileParameters: fileParameters.filter(untouched),
  }
  for (const { key, sort, value } of changes) {
    if (sort === 'values') helm.values = withValue(helm.values, key, value)
    else if (value !== undefined) {
      helm.parameters.push({
        name: showKey(key),
        value: writeValue(value),
        forceString: sort !== 'parameter',
      })
    }
  }
  return { ...recipe, helm }
}

/** For trials in which a schema's refusal of the type would say nothing about the templates. */
export function withoutSchema(recipe: Recipe): Recipe {
  return { ...recipe, helm: { ...recipe.helm, skipSchemaValidation: true } }
}

/** As `--set` and `--set-string` read it. */
function readValue(text: string, typed: boolean): Json {
  if (text.startsWith('{') && text.endsWith('}')) return text.slice(1, -1).split(',')
  const isLiteral = typed && /^(?:true|false|null|0|-?[1-9]\d{0,14})$/i.test(text)
  return isLiteral ? (JSON.parse(text.toLowerCase()) as Json) : text
}

function writeValue(value: Json): string {
  if (Array.isArray(value)) return `{${value.map(writeValue).join(',')}}`
  return typeof value === 'string' ? value : toJson(value)
}
