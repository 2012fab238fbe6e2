import { Failure } from '../../delivery/failure.ts'
import { type HistoryEntry, revisionsIn, statusOf } from '../../dialects/argocd/app-status.ts'
import { specOf } from '../../dialects/argocd/readiness.ts'
import type { AppOperation, AppSource } from '../../dialects/argocd/schema.ts'
import { textAt } from '../../manifest/json.ts'
import type { KubeObject } from '../../manifest/object.ts'
import { say, shortRevision } from '../output.ts'
import { awaitOperation, requestOperation, unprunedIn } from './operation.ts'
import { type AppFlags, getApp, withSession } from './session.ts'
import { showApps } from './show.ts'

interface RollbackFlags extends AppFlags {
  prune?: boolean
}

export function rollback(name: string, id: number | undefined, flags: RollbackFlags): Promise<void> {
  return withSession(flags, async (session) => {
    const before = await getApp(name, session)
    const entry = chooseEntry(before, id)
    const asked = await requestOperation(before, toOperation(before, entry, flags), session)
    const app = await awaitOperation(asked, flags.timeout, session)
    showApps([app], flags.output, { steps: true })
    if (statusOf(app).operationState?.phase !== 'Succeeded' || process.exitCode) return

    say(`${name} is rolled back to ${revisionsIn(entry).map(shortRevision).join(', ')} (ID ${entry.id}).`)
    const { automated } = specOf(app).syncPolicy ?? {}
    if (automated && automated.enabled !== false)
      say(
        `Automatic sync is held until a commit changes its objects. To go back to the latest now, run: lading app sync ${name}`,
      )
    if (unprunedIn(app) > 0)
      say(
        `Objects that this revision lacks were left: ${unprunedIn(app)}. To delete them, run: lading app rollback ${name} ${entry.id} --prune`,
      )
  })
}

function chooseEntry(app: KubeObject, id: number | undefined): HistoryEntry {
  const { name } = app.metadata
  const { history = [] } = statusOf(app)
  const entry = id === undefined ? history.at(-2) : history.find((other) => other.id === id)
  if (!entry)
    throw new Failure(
      `${name} has no ${id === undefined ? 'earlier sync' : `ID ${id}`} in its history. See it with "lading app history ${name}".`,
    )
  // The controller would fill in what is missing from the present spec, which is no rollback.
  if (revisionsIn(entry).length === 0 || !(entry.sources?.length || textAt(entry.source, 'repoURL')))
    throw new Failure(
      `ID ${entry.id} of ${name} does not say what was synced. Use "lading app sync ${name} --revision".`,
    )
  return entry
}

function toOperation(app: KubeObject, entry: HistoryEntry, { prune }: RollbackFlags): AppOperation {
  const origin = entry.sources?.length
    ? { sources: entry.sources as AppSource[], revisions: revisionsIn(entry) }
    : { source: entry.source as AppSource, revision: revisionsIn(entry)[0] }
  return {
    sync: { ...origin, prune, syncOptions: specOf(app).syncPolicy?.syncOptions, syncStrategy: { apply: {} } },
  }
}
