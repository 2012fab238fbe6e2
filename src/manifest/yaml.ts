import { dump, loadAll, type LoadOptions, YAMLException } from 'js-yaml'
import { isMap, type Json } from './json.ts'
import { READ_SCHEMA, WRITE_SCHEMA } from './yaml-schema.ts'

export const MAX_YAML_DEPTH = 200
/** How much aliases may add to a file, counting one for each value and one for each character. */
export const MAX_ALIAS_EXPANSION = 10_000_000

export interface YamlDocument {
  value: Json
  /** The line on which it starts, from 1. */
  line: number
}

/** A fault in a file that a user wrote. It never quotes the file, which may hold secrets. */
export class ManifestError extends Error {
  readonly file: string
  readonly line: number
  readonly problem: string

  constructor(file: string, line: number, problem: string) {
    super(`${file}:${line}: ${problem}`)
    this.file = file
    this.line = line
    this.problem = problem
  }
}

/** Bytes as text, without a UTF-8 byte-order mark. */
export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder().decode(bytes)
}

/** The documents of a YAML or JSON stream as kubectl reads them, empty ones left out. */
export function parseYaml(text: string, file: string): YamlDocument[] {
  const lines: number[] = []
  let depth = 0
  const options: LoadOptions & { maxDepth: number; maxTotalMergeKeys: number } = {
    schema: READ_SCHEMA,
    json: true,
    maxDepth: MAX_YAML_DEPTH,
    maxTotalMergeKeys: 1_000_000,
    listener(event, state) {
      if (event === 'close') depth--
      else if (depth++ === 0) lines.push(state.line + 1)
    },
  }

  let values: unknown[]
  try {
    values = loadAll(text, null, options)
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error
    throw new ManifestError(file, error.mark.line + 1, explain(error.reason))
  }

  const budget = { left: 2 * text.length + MAX_ALIAS_EXPANSION }
  return values.flatMap((value, index) => {
    const line = lines[index] ?? 1
    const problem = findProblem(value, budget, 0)
    if (problem === UNRENDERED) throw new ManifestError(file, lineOfTemplate(text, line), problem)
    if (problem) throw new ManifestError(file, line, problem)
    return value == null ? [] : [{ value: value as Json, line }]
  })
}

export function toYaml(value: unknown): string {
  return dump(value, { schema: WRITE_SCHEMA, lineWidth: -1, noRefs: true, noCompatMode: true })
}

const TOO_DEEP = `values are nested more than ${MAX_YAML_DEPTH} levels deep, which is the limit`
const UNRENDERED = 'a map is used as a key. Is this "{{ … }}" a template that was never rendered?'

function explain(reason: string): string {
  if (reason.includes('maxDepth')) return TOO_DEEP
  if (reason.includes('null byte'))
    return 'the file holds zero bytes. If it is saved as UTF-16, save it as UTF-8'
  // An unquoted password that starts with "*" would be quoted back as the alias's name.
  if (reason.startsWith('unidentified alias')) {
    return 'invalid YAML: an alias has no anchor. Quote a value that starts with "*"'
  }
  return `invalid YAML: ${reason}`
}

/** Walks a value as its aliases expand, which the parser alone never does. */
function findProblem(value: unknown, budget: { left: number }, depth: number): string | undefined {
  budget.left -= typeof value === 'string' ? value.length + 1 : 1
  if (budget.left < 0) {
    return `aliases expand the file by more than ${MAX_ALIAS_EXPANSION / 1e6} MB, which is the limit`
  }
  if (depth > MAX_YAML_DEPTH) return TOO_DEEP
  if (Number.isNaN(value)) return '.inf and .nan cannot be sent to Kubernetes. Quote the value'
  if (typeof value !== 'object' || value === null) return undefined

  if (isMap(value)) {
    if (Object.hasOwn(value, '[object Object]')) return UNRENDERED
    for (const key of Object.keys(value)) budget.left -= key.length
  }
  for (const child of Object.values(value)) {
    const problem = findProblem(child, budget, depth + 1)
    if (problem) return problem
  }
  return undefined
}

function lineOfTemplate(text: string, from: number): number {
  const lines = text.split('\n')
  return lines.findIndex((line, index) => index + 1 >= from && /(?:^|[:-]\s)\s*\{\{/.test(line)) + 1 || from
}
