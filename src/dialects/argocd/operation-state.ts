// An operation as `status.operationState` and `status.history` show it.
import type { Operation, StepResult } from '../../delivery/operation.ts'
import { isMap, type JsonMap } from '../../manifest/json.ts'
import { groupOf, type ObjectRef, timestamp, versionOf } from '../../manifest/object.ts'
import { type AppStatus, type HistoryEntry, isUnderWay, type OperationState } from './app-status.ts'
import type { Echo } from './requests.ts'

const HOOK_PHASES = { running: 'Running', succeeded: 'Succeeded', skipped: 'Succeeded', failed: 'Failed' }

/** What the status should show, given what it shows now and the operation in the record. */
export function nextOperationState(
  shown: OperationState | undefined,
  operation: Operation | undefined,
  now: number,
): OperationState | undefined {
  const isShown = isUnderWay(shown) && Date.parse(shown.startedAt) === operation?.startedAt
  if (operation && (isShown || operation.state === 'Running')) {
    const state = toOperationState(operation)
    return isShown && shown.phase === 'Terminating' && state.phase === 'Running'
      ? { ...state, phase: shown.phase }
      : state
  }
  // Another controller, or a record since lost, left it running, and nobody has asked for it again.
  if (isUnderWay(shown))
    return { ...shown, phase: 'Error', message: 'the operation was interrupted', finishedAt: timestamp(now) }
  return shown
}

/** Only whole, real, successful syncs count. */
export function nextHistory(
  { history = [] }: AppStatus,
  ended: Operation | undefined,
  limit: number,
): HistoryEntry[] {
  if (ended?.state !== 'Succeeded' || ended.request.dryRun || ended.request.only) return history
  const { initiatedBy } = (ended.request.echo as Echo).operation
  const entry = {
    id: (history.at(-1)?.id ?? -1) + 1,
    ...originOf(ended),
    deployStartedAt: timestamp(ended.startedAt),
    deployedAt: timestamp(ended.finishedAt),
    initiatedBy: isMap(initiatedBy) ? initiatedBy : undefined,
  }
  return limit > 0 ? [...history, entry].slice(-limit) : []
}

export function resourceName(ref: ObjectRef): {
  group: string
  version: string
  kind: string
  namespace: string
  name: string
} {
  return {
    group: groupOf(ref),
    version: versionOf(ref),
    kind: ref.kind,
    namespace: ref.namespace,
    name: ref.name,
  }
}

function toOperationState(operation: Operation): OperationState {
  const { state, message, startedAt, finishedAt, retries, results } = operation
  return {
    operation: asWritten(operation),
    phase: state,
    message,
    startedAt: timestamp(startedAt),
    finishedAt: finishedAt === undefined ? undefined : timestamp(finishedAt),
    retryCount: retries || undefined,
    syncResult: {
      revision: '',
      ...originOf(operation),
      managedNamespaceMetadata: (operation.request.echo as Echo).namespaceMetadata,
      resources: results.length > 0 ? results.map(toResult) : undefined,
    },
  }
}

/** A person's request is shown as they wrote it. An automatic one is filled in as Argo CD would have written it. */
function asWritten(operation: Operation): JsonMap {
  const { trigger, only, echo } = operation.request
  const written = (echo as Echo).operation
  if (trigger === 'manual') return written
  const resources = only?.map(({ group, kind, name, namespace }) => ({
    group: group || undefined,
    kind,
    name,
    namespace: namespace || undefined,
  }))
  return {
    ...written,
    sync: {
      ...(written.sync as JsonMap),
      ...originOf(operation),
      resources,
      autoHealAttemptsCount: operation.heals || undefined,
    },
  }
}

function originOf({
  request,
  revisions,
}: Operation): Pick<HistoryEntry, 'revision' | 'revisions' | 'source' | 'sources'> {
  const sources = request.inputs.map(({ spec }) => spec)
  return (request.echo as Echo).several
    ? { revisions, sources }
    : { revision: revisions[0] ?? '', source: sources[0] }
}

function toResult({
  ref,
  phase,
  action,
  state,
  refused,
  message,
  images,
}: StepResult): JsonMap & ReturnType<typeof resourceName> {
  const done = action === 'prune' ? (state === 'skipped' ? 'PruneSkipped' : 'Pruned') : 'Synced'
  return {
    ...resourceName(ref),
    status: refused ? 'SyncFailed' : done,
    message,
    syncPhase: phase,
    hookType: action === 'hook' ? phase : undefined,
    hookPhase: HOOK_PHASES[state],
    images,
  }
}
