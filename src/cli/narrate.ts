import { revisionsIn, statusOf } from '../dialects/argocd/app-status.ts'
import { APPLICATIONS } from '../dialects/argocd/kinds.ts'
import type { KubeClient } from '../kube/client.ts'
import { Informer } from '../kube/informer.ts'
import type { KubeObject } from '../manifest/object.ts'
import { print, printable, shortRevision, styledStatus } from './output.ts'

export interface Narrator {
  stop: () => void
  /** As last told. */
  application: (name: string) => KubeObject | undefined
}

/** Prints a line whenever an Application's state changes, and each new condition. */
export function narrate(client: KubeClient, namespace: string): Narrator {
  const informer = new Informer<KubeObject>(client, APPLICATIONS, {
    keep: (app) => app,
    onChange: (_key, before, after) => {
      const told = new Set(before ? linesFor(before) : [])
      const lines = after ? linesFor(after) : [`  ${before?.metadata.name} is deleted`]
      for (const line of lines) if (!told.has(line)) print(line)
    },
  })
  return { stop: () => informer.stop(), application: (name) => informer.get({ namespace, name }) }
}

function linesFor(app: KubeObject): string[] {
  const { sync, health, conditions = [], operationState } = statusOf(app)
  if (!sync) return []
  const name = app.metadata.name.padEnd(12)
  const word = (status = ''): string =>
    styledStatus(printable(status)) + ' '.repeat(Math.max(0, 12 - status.length))
  const failure = operationState?.message?.includes(', reason: ') ? [operationState.message] : []
  return [
    `  ${name} ${word(sync.status)}${word(health?.status)}${printable(revisionsIn(sync).map(shortRevision).join(', '))}`.trimEnd(),
    ...[...conditions.map(({ type, message }) => `${type}: ${message}`), ...failure].map(
      (text) => `  ${name} ${printable(text)}`,
    ),
  ]
}
