// The loop: whenever something about a Delivery changes, give it a pass.
import type { DeliveryId } from '../delivery/delivery.ts'
import { Failure, messageOf } from '../delivery/failure.ts'
import type { KubeClient } from '../kube/client.ts'
import { Cluster } from '../kube/cluster.ts'
import { type Fingerprinter, fingerprinter } from '../plan/fingerprint.ts'
import { isTransient } from '../sync/refusals.ts'
import type { Log } from '../system/log.ts'
import { WorkQueue } from '../system/queue.ts'
import type { Assignment, Dialect } from './dialect.ts'
import { type GeneratedShelf, generatedShelf, GeneratedValues } from './generated.ts'
import { ensureFingerprintKey } from './keys.ts'
import { OverrideCheck } from './overrides.ts'
import type { DeliveryState } from './pass.ts'
import { Polling } from './polling.ts'
import type { Workshop } from './prepare.ts'
import { dismantle, reconcile } from './reconcile.ts'
import { Records } from './records.ts'
import { Renders } from './renders.ts'

export interface EngineOptions extends Workshop {
  client: KubeClient
  /** Where Lading keeps its records. */
  namespace: string
  dialects: Dialect[]
  log: Log
}

export class Engine {
  readonly #options: EngineOptions
  readonly #fingerprint: Fingerprinter
  readonly #queue: WorkQueue
  readonly #cluster: Cluster
  readonly #polling: Polling
  readonly #records: Records
  readonly #generated: GeneratedShelf
  readonly #states = new Map<DeliveryId, DeliveryState>()

  /** Resolves once it is at work. */
  static async start(options: EngineOptions): Promise<Engine> {
    const { client, namespace, dialects } = options
    const records = new Records(client, namespace)
    const [key, recorded] = await Promise.all([ensureFingerprintKey(client, namespace), records.list()])
    const engine = new Engine(options, fingerprinter(key), records)
    try {
      await Promise.all(dialects.map((dialect) => dialect.start((id, urgent) => engine.#wake(id, urgent))))
    } catch (error) {
      await engine.stop()
      throw error
    }
    // A resource deleted while Lading was away has left only its record.
    for (const id of recorded) engine.#wake(id)
    return engine
  }

  private constructor(options: EngineOptions, fingerprint: Fingerprinter, records: Records) {
    const { client, dialects, sources, log } = options
    this.#options = options
    this.#fingerprint = fingerprint
    this.#records = records
    this.#generated = generatedShelf(client, options.namespace)
    this.#queue = new WorkQueue(
      (id, signal) => this.#work(id, signal),
      (id, error) =>
        log.warn(
          { delivery: id, error: error instanceof Failure ? error.message : (error as Error).stack },
          'pass failed and will be retried',
        ),
    )
    this.#polling = new Polling(sources, (id) => this.#wake(id))
    this.#cluster = new Cluster(client, {
      claimant: (object) =>
        dialects.reduce<DeliveryId | undefined>(
          (found, dialect) => found ?? dialect.claimant(object),
          undefined,
        ),
      onChange: (id) => this.#states.has(id) && this.#wake(id),
      onNewKinds: () => this.#states.forEach((_, id) => this.#wake(id)),
    })
  }

  /** Lets the passes under way finish. A sync that is waiting resumes at the next start. */
  async stop(): Promise<void> {
    this.#polling.stop()
    await this.#queue.stop()
    this.#polling.stop()
    for (const { overrides } of this.#states.values()) overrides.stop()
    this.#cluster.stop()
    await Promise.all(this.#options.dialects.map((dialect) => dialect.stop()))
  }

  #wake(id: DeliveryId, urgent = false): void {
    if (urgent) this.#queue.interrupt(id)
    else this.#queue.add(id)
  }

  async #work(id: DeliveryId, signal: AbortSignal): Promise<number | undefined> {
    const assignment = await this.#options.dialects.find((dialect) => dialect.serves(id))?.assignment(id)
    if (typeof assignment !== 'object') {
      this.#forget(id)
      if (assignment === 'gone') await this.#deleteStored(id)
      return undefined
    }
    try {
      return await this.#pass(assignment, signal)
    } catch (error) {
      // Trouble that will not pass by itself belongs in the status, where its owner looks.
      if (!signal.aborted && !isTransient(error)) {
        const message =
          error instanceof Failure ? error.message : `Lading failed unexpectedly: ${messageOf(error)}`
        await assignment.reportFailure(message).catch(() => {})
      }
      throw error
    }
  }

  async #pass(assignment: Assignment, signal: AbortSignal): Promise<number | undefined> {
    const { namespace, sources, log } = this.#options
    const { delivery } = assignment
    const startedAt = Date.now()
    const state = this.#states.get(delivery.id) ?? this.#newState(delivery.id)
    this.#states.set(delivery.id, state)

    const record = await this.#records.open(delivery)
    const cluster = await this.#cluster.view(delivery.id)
    const context = {
      delivery,
      cluster,
      record,
      fingerprint: this.#fingerprint,
      judgements: state.judgements,
      homeNamespace: namespace,
    }
    const pass = {
      assignment,
      context,
      state,
      sources,
      polling: this.#polling,
      log,
      startedAt,
      shownRunning: delivery.shownRunning,
      signal,
    }
    const outcome = delivery.cascade ? await dismantle(delivery.cascade, pass) : await reconcile(pass)
    cluster.close()
    if (outcome !== 'done') return outcome

    await this.#deleteStored(delivery.id)
    await assignment.release()
    this.#forget(delivery.id)
    log.info({ delivery: delivery.id }, 'deleted with its objects')
    return undefined
  }

  #newState(id: DeliveryId): DeliveryState {
    const { log } = this.#options
    return {
      renders: new Renders(this.#options, log, new GeneratedValues(this.#generated, id)),
      overrides: new OverrideCheck(log, () => this.#wake(id)),
      judgements: new Map(),
    }
  }

  /** The record goes last, since it is what brings Lading back to finish after a restart. */
  async #deleteStored(id: DeliveryId): Promise<void> {
    await this.#generated.delete(id)
    await this.#records.delete(id)
  }

  #forget(id: DeliveryId): void {
    this.#states.get(id)?.overrides.stop()
    this.#states.delete(id)
    this.#polling.forget(id)
    this.#cluster.forget(id)
  }
}
