// Writes to one Application during a pass. Every write is conditional on the version that it was worked out from.
import type { DeletionStage } from '../../delivery/delivery.ts'
import type { KubeClient } from '../../kube/client.ts'
import { hasStatus, isAbsent } from '../../kube/errors.ts'
import type { EventRecorder } from '../../kube/events.ts'
import { digestOf, sameJson, textAt } from '../../manifest/json.ts'
import { type KubeObject, timestamp } from '../../manifest/object.ts'
import { decode } from '../decode.ts'
import { type AppStatus, isUnderWay, statusOf } from './app-status.ts'
import { stageOf, withHookFinalizers } from './deletion.ts'
import { eventsFor } from './events.ts'
import { fitStatus } from './fit-status.ts'
import { APPLICATIONS, REFRESH, REFRESH_TIMESTAMP } from './kinds.ts'
import { refreshIn } from './refresh.ts'
import { operationSchema } from './schema.ts'

type PatchStep = { op: 'add' | 'replace'; path: string; value: unknown } | { op: 'remove'; path: string }

/** What was last written, since a CRD from an older Argo CD may have dropped some of it. */
export interface Written {
  resourceVersion: string | undefined
  statusDigest: string
}

export interface WriterTools {
  client: KubeClient
  events: EventRecorder
  lastWritten: () => Written | undefined
  onWrite: (app: KubeObject, written?: Written) => void
  onOvertaken: () => void
}

export class ApplicationWriter {
  readonly #tools: WriterTools
  #app: KubeObject
  /** The request that this pass is answering. One made since is left for the next. */
  #refresh: string | undefined

  constructor(app: KubeObject, tools: WriterTools) {
    this.#app = app
    this.#tools = tools
    this.#refresh = refreshIn(app.metadata.annotations)
  }

  async writeStatus(next: (before: AppStatus, now: number) => AppStatus): Promise<void> {
    let change: { before: AppStatus; after: AppStatus } | undefined
    const written = await this.#patch((app) => {
      const now = Date.now()
      const before = statusOf(app)
      const after = fitStatus(next(before, now))
      const steps = [...operationSteps(app, before, after), ...refreshSteps(app, this.#refresh)]
      if (steps.length === 0 && this.#says(app, after)) return []
      change = { before, after }
      return [...steps, { op: 'add', path: '/status', value: { ...after, reconciledAt: timestamp(now) } }]
    })
    this.#refresh = undefined
    if (!written || !change) return

    this.#tools.onWrite(written, {
      resourceVersion: written.metadata.resourceVersion,
      statusDigest: statusDigest(change.after),
    })
    // A request that came during the sync has had its wake-up, which went to that sync.
    if (
      written.operation &&
      isUnderWay(change.before.operationState) &&
      !isUnderWay(change.after.operationState)
    )
      this.#tools.onOvertaken()
    const destination = (field: string): string => textAt(written, 'spec', 'destination', field) ?? ''
    const annotations = { 'dest-server': destination('server'), 'dest-namespace': destination('namespace') }
    for (const event of eventsFor(change.before, change.after))
      this.#tools.events.record(written, event, annotations)
  }

  async release(stage: DeletionStage): Promise<void> {
    await this.#changeFinalizers((finalizers) =>
      finalizers.filter((finalizer) => stageOf(finalizer) !== stage),
    )
  }

  /** Delete hooks need finalizers of their own, and none can be added once deletion has begun. */
  async holdForHooks(phases: string[]): Promise<void> {
    await this.#changeFinalizers((finalizers, deleting) =>
      deleting ? finalizers : withHookFinalizers(finalizers, phases),
    )
  }

  async #changeFinalizers(change: (finalizers: string[], deleting: boolean) => string[]): Promise<void> {
    const written = await this.#patch(({ metadata: { finalizers = [], deletionTimestamp } }) => {
      const value = change(finalizers, deletionTimestamp !== undefined)
      return sameJson(value, finalizers) ? [] : [{ op: 'add', path: '/metadata/finalizers', value }]
    })
    if (written) this.#tools.onWrite(written)
  }

  #says(app: KubeObject, status: AppStatus): boolean {
    const last = this.#tools.lastWritten()
    const digest = statusDigest(status)
    return (
      digest ===
      (last && last.resourceVersion === app.metadata.resourceVersion
        ? last.statusDigest
        : statusDigest(statusOf(app)))
    )
  }

  /** Undefined if there was nothing to write, or the Application is gone. */
  async #patch(stepsFor: (app: KubeObject) => PatchStep[]): Promise<KubeObject | undefined> {
    const { client } = this.#tools
    for (;;) {
      const { metadata } = this.#app
      const steps = stepsFor(this.#app)
      if (steps.length === 0) return undefined
      const guard = { op: 'replace', path: '/metadata/resourceVersion', value: metadata.resourceVersion }
      try {
        this.#app = await client.patch(APPLICATIONS, metadata, [guard, ...steps], { type: 'json' })
        return this.#app
      } catch (error) {
        if (isAbsent(error, metadata.name)) return undefined
        // A step that no longer fits is refused as invalid before the version is looked at.
        if (!hasStatus(error, 409, 422)) throw error
        const latest = await client.get(APPLICATIONS, metadata)
        if (!latest || latest.metadata.uid !== metadata.uid) return undefined
        if (latest.metadata.resourceVersion === metadata.resourceVersion) throw error
        this.#app = latest
        this.#tools.onOvertaken()
      }
    }
  }
}

/** `operation` is set for as long as one runs, and a newer request that has taken its place is left alone. */
function operationSteps(app: KubeObject, before: AppStatus, after: AppStatus): PatchStep[] {
  const state = after.operationState
  if (!state) return []
  const wasUnderWay = isUnderWay(before.operationState)
  if (isUnderWay(state))
    return wasUnderWay || app.operation ? [] : [{ op: 'add', path: '/operation', value: state.operation }]
  const isOwn = (): boolean => sameJson(decode(operationSchema, app.operation).value ?? {}, state.operation)
  return wasUnderWay && app.operation && isOwn() ? [removal('operation')] : []
}

function refreshSteps(
  { metadata: { annotations = {} } }: KubeObject,
  answered: string | undefined,
): PatchStep[] {
  if (answered === undefined || refreshIn(annotations) !== answered) return []
  return [REFRESH, REFRESH_TIMESTAMP]
    .filter((key) => key in annotations)
    .map((key) => removal('metadata', 'annotations', key))
}

function removal(...path: string[]): PatchStep {
  return {
    op: 'remove',
    path: path.map((key) => `/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`).join(''),
  }
}

function statusDigest(status: AppStatus): string {
  return digestOf({ ...status, reconciledAt: undefined })
}
