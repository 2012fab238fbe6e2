// Go's text/template. A template reaches nothing but the data and the functions that it is given.
import { Budget, DEFAULT_LIMITS, type Limits } from './budget.ts'
import { BUILTINS } from './builtins.ts'
import { decode } from './bytes.ts'
import { type Data, toValue } from './data.ts'
import { TemplateError } from './errors.ts'
import { evaluate, type Filter, type MissingKey } from './evaluator.ts'
import type { FunctionTable } from './functions.ts'
import { parse } from './parser.ts'
import type { Value } from './value.ts'

export { type Data, stringMap, struct } from './data.ts'
export { TemplateError } from './errors.ts'

export interface TemplateOptions {
  /** What errors call the template, such as `messageTemplate`. */
  name?: string
  /** Go's `missingkey` option. */
  missingKey?: MissingKey
  /** Functions beside Go's built-in ones, such as `SPRIG`. Extend or narrow a table by making a new Map from it. */
  functions?: FunctionTable
  limits?: Partial<Limits>
}

/**
 * Throws a TemplateError that names the line, column and cause.
 *
 *     renderTemplate('Update {{ .image | base }}', { image: 'shop/web' }, { functions: SPRIG })
 */
export function renderTemplate(text: string, data: Data, options: TemplateOptions = {}): string {
  return compileTemplate(text, options)(toValue(data), new Budget({ ...DEFAULT_LIMITS, ...options.limits }))
}

/** For a caller whose templates share one copy of the data, and one budget. */
export function compileTemplate(
  text: string,
  options: TemplateOptions = {},
): (value: Value, budget: Budget, filter?: Filter) => string {
  const { name = 'template', missingKey = 'default' } = options
  const source = { name, text: text.replace(/^\ufeff/, '') }
  const size = options.limits?.size ?? DEFAULT_LIMITS.size
  if (text.length > size) throw new TemplateError(source, 0, `the template is larger than ${size} bytes`)
  const functions: FunctionTable = new Map([...Object.entries(BUILTINS), ...(options.functions ?? [])])
  const program = parse(source, functions)
  return (value, budget, filter) =>
    decode(evaluate(program, value ?? undefined, { source, functions, missingKey, budget, filter }))
}
