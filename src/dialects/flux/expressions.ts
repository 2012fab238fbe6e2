// The CEL of `dependsOn[].readyExpr`.
import { Failure } from '../../delivery/failure.ts'
import type { KubeObject } from '../../manifest/object.ts'
import { celProblem, runCel } from '../../script/cel.ts'

export const INVALID_EXPRESSION = 'InvalidCELExpression'

/** Only a new spec can cure it. Its reason is `INVALID_EXPRESSION`. */
export class InvalidExpression extends Failure {}

/** Why a `readyExpr` can never work, if it cannot. */
export async function readyExprProblem(expression: string): Promise<string | undefined> {
  const problem = await celProblem(expression, ['self', 'dep'])
  return problem && `the readyExpr "${expression.trim()}" is not valid: ${problem}`
}

/** Throws an InvalidExpression, or a plain Failure if it fails on these objects, as on a field that is not there yet. */
export async function evaluate(
  expression: string,
  variables: { self: KubeObject; dep: KubeObject },
): Promise<boolean> {
  const problem = await readyExprProblem(expression)
  if (problem) throw new InvalidExpression(problem)
  const result = await runCel(expression, variables)
  if ('error' in result) throw new Failure(`the readyExpr "${expression.trim()}" failed: ${result.error}`)
  return result.value
}
