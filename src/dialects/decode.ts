// Reads a resource the way the API server and Go's decoder do, which is more forgivingly than its schema.
import { z } from 'zod'
import { dig, isMap, type Json, type JsonMap } from '../manifest/json.ts'

export type FieldPath = (string | number)[]

export interface FieldProblem {
  path: FieldPath
  message: string
}

export interface Decoded<T> {
  /** Absent if there are errors. */
  value?: T
  errors: FieldProblem[]
  /** Fields that the schema lacks. They are dropped. */
  unknown: FieldPath[]
}

const openApiSchemas = new WeakMap<z.ZodType, JsonMap>()

/** The schema as a CRD holds it. */
export function toOpenApi(schema: z.ZodType): JsonMap {
  const known = openApiSchemas.get(schema)
  if (known) return known
  const made = z.toJSONSchema(schema, {
    target: 'openapi-3.0',
    io: 'input',
    unrepresentable: 'any',
  }) as JsonMap
  openApiSchemas.set(schema, made)
  return made
}

export function decode<T>(schema: z.ZodType<T>, input: Json | undefined, at: FieldPath = []): Decoded<T> {
  const unknown: FieldPath[] = []
  const parsed = schema.safeParse(conform(input, toOpenApi(schema), { at, unknown, anyCase: false }))
  const errors = (parsed.error?.issues ?? []).map(({ path, message }) => ({
    path: [...at, ...(path as FieldPath)],
    message: message.endsWith('received undefined') ? 'is required' : message.replace(/^Invalid input: /, ''),
  }))
  return { value: parsed.data, errors, unknown }
}

/** Spells field names as the schema does, as Go's decoder ignores their case. Keys in users' own maps are left. */
export function inSchemaCase(schema: z.ZodType, input: Json): { value: Json; unknown: FieldPath[] } {
  const unknown: FieldPath[] = []
  return { value: conform(input, toOpenApi(schema), { at: [], unknown, anyCase: true }) ?? null, unknown }
}

export function showPath(path: FieldPath): string {
  return path
    .map((key, index) => (typeof key === 'number' ? `[${key}]` : index === 0 ? key : `.${key}`))
    .join('')
}

export function showProblems(problems: FieldProblem[]): string {
  return problems
    .map(({ path, message }) => `${showPath(path)}${message.startsWith('is ') ? '' : ':'} ${message}`)
    .join('; ')
}

function conform(
  value: Json | undefined,
  schema: Json | undefined,
  walk: { at: FieldPath; unknown: FieldPath[]; anyCase: boolean },
): Json | undefined {
  const below = (key: string | number): typeof walk => ({ ...walk, at: [...walk.at, key] })
  if (Array.isArray(value))
    return value.map((item, index) => conform(item, dig(schema, 'items'), below(index)) ?? null)
  const fields = dig(schema, 'properties')
  if (!isMap(value) || !isMap(fields)) return value

  const conformed: JsonMap = {}
  for (const [key, child] of Object.entries(value)) {
    const name = walk.anyCase
      ? Object.keys(fields).find((field) => field.toLowerCase() === key.toLowerCase())
      : key
    if (name === undefined || !Object.hasOwn(fields, name)) walk.unknown.push([...walk.at, key])
    // The API server drops a null. In an override file, where case is ignored, it removes the field.
    else if (child !== null || walk.anyCase) conformed[name] = conform(child, fields[name], below(name))
  }
  return conformed
}
