import { z } from 'zod'
import { textAt } from './json.ts'
import type { Labels } from './object.ts'

export const labelSelectorSchema = z.object({
  matchLabels: z.record(z.string(), z.string()).nullish(),
  matchExpressions: z
    .array(
      z.object({
        key: z.string(),
        operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
        values: z.array(z.string()).nullish(),
      }),
    )
    .nullish(),
})

const REQUIREMENT = /^(!)?\s*([\w./-]+)(?:\s*(==?|!=)\s*([^\s(),]*)|\s+(in|notin)\s*\(([^()]*)\))?$/

/** A selector as kubectl's `-l` takes it, such as `tier in (a, b),!canary`. Undefined if it is not one. */
export function parseSelector(text: string): z.output<typeof labelSelectorSchema> | undefined {
  const matchExpressions = []
  for (const part of text.trim() ? text.split(/,(?![^(]*\))/) : []) {
    const [, not, key, sign, value, word, list] = REQUIREMENT.exec(part.trim()) ?? []
    const values = (value ?? list)?.split(',').map((one) => one.trim())
    if (!key || (not && values)) return undefined
    const isNegated = sign === '!=' || word === 'notin'
    const operator = values ? (isNegated ? 'NotIn' : 'In') : not ? 'DoesNotExist' : 'Exists'
    matchExpressions.push({ key, operator, values } as const)
  }
  return { matchExpressions }
}

/** An empty selector selects everything. */
export function selects(
  selector: z.output<typeof labelSelectorSchema> | null | undefined,
  labels: Labels,
): boolean {
  const equalities = Object.entries(selector?.matchLabels ?? {}).every(
    ([key, value]) => textAt(labels, key) === value,
  )
  return (
    equalities &&
    (selector?.matchExpressions ?? []).every(({ key, operator, values }) => {
      const value = textAt(labels, key)
      const holds = value !== undefined && (operator.endsWith('In') ? (values ?? []).includes(value) : true)
      return holds === (operator === 'In' || operator === 'Exists')
    })
  )
}
