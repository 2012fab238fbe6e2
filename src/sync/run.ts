import type { Cause } from '../delivery/cause.ts'
import type { Operation, StepResult } from '../delivery/operation.ts'
import type { KubeObject } from '../manifest/object.ts'
import type { Plan, Step } from '../plan/waves.ts'

/** One try of an operation, as far as it has got. */
export interface Run {
  operation: Operation
  /** Every step of the plan. */
  steps: Step[]
  staying: Plan['staying']
  /** By step key. A step that has one is never taken again. */
  results: Map<string, StepResult>
  /** Saves the results so far. */
  checkpoint: () => Promise<void>
  /** Why these are not healthy. `hasFailed`: one of them is Degraded. */
  causesOf: (subjects: KubeObject[], hasFailed: boolean) => Promise<Cause[]>
}
