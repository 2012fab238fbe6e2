// Flux's health rules: a resource's own expressions for the kinds that they name, and kstatus for the rest.
import { z } from 'zod'
import type { Health } from '../../delivery/health.ts'
import type { Rules } from '../../delivery/rules.ts'
import { isUnobserved, kstatusOf } from '../../health/kstatus.ts'
import { degraded, healthy, NOT_SEEN, progressing } from '../../health/verdict.ts'
import { scrub } from '../../manifest/mask.ts'
import { groupOf, type KubeObject } from '../../manifest/object.ts'
import { redact } from '../../manifest/redact.ts'
import { celProblem, runCel } from '../../script/cel.ts'

export const healthCheckExprs = z.array(
  z.object({
    apiVersion: z.string(),
    kind: z.string().optional(),
    current: z.string(),
    inProgress: z.string().optional(),
    failed: z.string().optional(),
  }),
)
export type HealthCheckExpr = z.infer<typeof healthCheckExprs>[number]

/** The first that is true decides. */
const VERDICTS = [
  ['inProgress', progressing('its inProgress expression is true')],
  ['failed', degraded('its failed expression is true')],
  ['current', healthy()],
] as const

/** Ask `healthExprsProblem` first: here a bad expression only keeps its objects waiting. */
export function fluxHealth(exprs: HealthCheckExpr[] = []): Pick<Rules, 'healthOf' | 'hasHealth'> {
  return {
    hasHealth: () => true,
    async healthOf(live) {
      const ofGroup = exprs.filter((entry) => groupOf(entry) === groupOf(live))
      const own = ofGroup.find(({ kind }) => kind === live.kind) ?? ofGroup.find(({ kind }) => !kind)
      const health = own ? await byExpressions(live, own) : kstatusOf(live, Date.now())
      return health.message ? { ...health, message: redact(health.message) } : health
    },
  }
}

/** Why these can never work, if they cannot. The reason for it is `INVALID_EXPRESSION`. */
export async function healthExprsProblem(exprs: HealthCheckExpr[] = []): Promise<string | undefined> {
  const subjects = exprs.map((entry) => `${groupOf(entry)}/${entry.kind ?? ''}`)
  for (const [index, entry] of exprs.entries()) {
    const place = `spec.healthCheckExprs[${index}]`
    const first = subjects.findIndex((subject) => subject === subjects[index])
    if (first < index) return `${place} is for the same kind as entry ${first}. Keep one`
    if (!entry.current) return `${place}.current is empty`
    for (const [field] of VERDICTS) {
      const problem = entry[field] && (await celProblem(entry[field]))
      if (problem) return `${place}.${field} is not valid CEL: ${problem}`
    }
  }
  return undefined
}

async function byExpressions(live: KubeObject, entry: HealthCheckExpr): Promise<Health> {
  if (isUnobserved(live)) return progressing(NOT_SEEN)
  for (const [field, verdict] of VERDICTS) {
    const expression = entry[field]
    if (!expression) continue
    const result = await runCel(expression, live)
    // Most often the field is one that its controller has yet to write.
    if ('error' in result)
      return progressing(`its ${field} expression has no answer: ${scrub(result.error, [live])}`)
    if (result.value) return verdict
  }
  return progressing('its current expression is false')
}
