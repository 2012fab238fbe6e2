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
