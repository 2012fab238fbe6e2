// Causes for people to read, the root cause first.
import type { Cause, Diagnosis, Effect, Unchecked } from '../delivery/cause.ts'
import { describeId } from '../manifest/object.ts'
import { printable, styled } from './output.ts'

const EFFECTS_SHOWN = 15

/** For `-o json`: only the fields that scripts may rely on, in a fixed order. */
export function asJson({ causes, unchecked }: Diagnosis): Diagnosis {
  return {
    causes: causes.map(({ code, object, message, fix, terminal, evidence, effects }) => ({
      code,
      object,
      message,
      fix,
      terminal,
      evidence,
      effects,
    })),
    unchecked,
  }
}

export function showCauses(causes: Cause[]): string {
  return causes.map(showCause).join('\n\n')
}

export function showUnchecked(unchecked: Unchecked[]): string {
  const lines = unchecked.map(
    ({ object, check, reason }) => `  ${check}${object ? ` of ${describeId(object)}` : ''}: ${reason}`,
  )
  return [styled('yellow', 'Could not check'), ...lines.map(printable)].join('\n')
}

function showCause({ code, object, message, fix, terminal, evidence, effects }: Cause): string {
  const more = effects.length > EFFECTS_SHOWN ? [`and ${effects.length - EFFECTS_SHOWN} more`] : []
  return [
    `${styled('red', code)}  ${styled('bold', printable(describeId(object)))}`,
    ...section('Cause', [message]),
    ...section('Evidence', evidence),
    ...section('Fix', [fix]),
    ...section('Waiting', [terminal ? 'will not cure this' : 'may cure this']),
    ...section('Effects', [...effects.slice(0, EFFECTS_SHOWN).map(showEffect), ...more]),
  ].join('\n')
}

function showEffect({ object, message, likely }: Effect): string {
  return `${describeId(object)}${likely ? ' (likely)' : ''}: ${message}`
}

function section(title: string, texts: string[]): string[] {
  return texts
    .flatMap((text) => printable(text).split('\n'))
    .map((line, index) => `  ${styled('dim', (index === 0 ? title : '').padEnd(9))} ${line}`)
}
