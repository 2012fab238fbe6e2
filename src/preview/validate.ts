// What is wrong with the resources in one file, read by itself.
import type { Remark } from '../dialects/validation/remark.ts'
import { isMap, type Json, type JsonMap, textAt } from '../manifest/json.ts'
import { ManifestError, parseYaml, type YamlDocument } from '../manifest/yaml.ts'
import type { PreviewDialect } from './dialect.ts'

export interface FileToValidate {
  file: string
  text: string
  /** A kustomization names it as a patch. */
  isPatch: boolean
}

/** Each remark reads `file:line: message`. A file that cannot be parsed has no kind and no name. */
export interface Verdict extends Record<Remark['level'], string[]> {
  file: string
  line: number
  kind: string
  name: string
}

export async function validateFile(
  { file, text, isPatch }: FileToValidate,
  dialect: PreviewDialect,
): Promise<Verdict[]> {
  let documents: YamlDocument[]
  try {
    documents = parseYaml(text, file)
  } catch (error) {
    if (!(error instanceof ManifestError)) throw error
    return [
      { file, line: error.line, kind: '', name: '', errors: [error.message], unsupported: [], warnings: [] },
    ]
  }
  const judged = documents.flatMap(({ value, line }) =>
    itemsIn(value, []).map(async ({ item, at }) => {
      const remarks = await dialect.validate(item, isPatch)
      return remarks ? [{ item, at, line, remarks }] : []
    }),
  )
  const resources = (await Promise.all(judged)).flat()
  if (resources.length === 0) return []

  const locatorAt = (await import('./locate.ts')).locators(text)
  return resources.map(({ item, at, line, remarks }) => {
    const locator = locatorAt(line)
    const placed = [
      ...remarks.map((remark) => ({ ...remark, line: locator.lineOf([...at, ...remark.path]) })),
      ...locator.repeatedKeys(at).map((repeated) => ({
        level: 'warnings',
        line: repeated.line,
        message: `the key "${repeated.key}" is a duplicate, and only the last counts`,
      })),
    ].sort((a, b) => a.line - b.line)
    const listed = (level: Remark['level']): string[] =>
      placed
        .filter((remark) => remark.level === level)
        .map((remark) => `${file}:${remark.line}: ${remark.message}`)
    return {
      file,
      line: locator.lineOf(at),
      kind: textAt(item, 'kind') ?? '',
      name: textAt(item, 'metadata', 'name') ?? '',
      errors: listed('errors'),
      unsupported: listed('unsupported'),
      warnings: listed('warnings'),
    }
  })
}

function itemsIn(value: Json, at: Remark['path']): { item: JsonMap; at: Remark['path'] }[] {
  if (!isMap(value)) return []
  if (!textAt(value, 'kind')?.endsWith('List') || !Array.isArray(value.items)) return [{ item: value, at }]
  return value.items.flatMap((item, index) => itemsIn(item, [...at, 'items', index]))
}
