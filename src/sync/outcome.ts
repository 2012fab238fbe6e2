import type { StepResult } from '../delivery/operation.ts'
import { groupOf, type ObjectRef } from '../manifest/object.ts'
import type { Wait } from './context.ts'

/** What taking a step came to. */
export type Outcome = Omit<StepResult, 'ref' | 'phase' | 'action'> | Wait

/** In kubectl's words: `deployment.apps/web created`. */
export function said(ref: ObjectRef, what: string): string {
  return `${[ref.kind.toLowerCase(), groupOf(ref)].filter(Boolean).join('.')}/${ref.name} ${what}`
}
