// The loop: whenever something about a Delivery changes, give it a pass.
import { randomBytes } from 'node:crypto'
import { type Delivery, type DeliveryId, LOCAL_CLUSTER } from '../delivery/delivery.ts'
import { Failure, messageOf } from '../delivery/failure.ts'
import type { KubeClient } from '../kube/client.ts'
import { idOf, type KubeObject } from '../manifest/object.ts'
import { type Fingerprinter, fingerprinter } from '../plan/fingerprint.ts'
import { hiding, secretValuesOf } from '../release/secrecy.ts'
import { isSyncing, type Peers } from '../sync/context.ts'
import { isTransient } from '../sync/refusals.ts'
import type { Log } from '../system/log.ts'
import { type Pace, WorkQueue } from '../system/queue.ts'
import { actingAs, Clusters, followUser, withFairShare } from './clusters.ts'
import type { Assignment, Dialect, Report, Wake } from './dialect.ts'
import { dismantle } from './dismantle.ts'
import { followDestination } from './former-clusters.ts'
import { GeneratedValues } from './generated.ts'
import { ensureFingerprintKey, readFingerprintKey } from './keys.ts'
import type { Maker, MakerHost } from './maker.ts'
import { ALONE, type Colleagues, type Membership } from './membership.ts'
import { Onlooker, toReported } from './onlooker.ts'
import { OverrideCheck } from './overrides.ts'
import type { DeliveryState, Pass } from './pass.ts'
import { type Move, Polling } from './polling.ts'
import type { Workshop } from './prepare.ts'
import { Issuer, type ReceiptOptions } from './receipts/issuer.ts'
import { reconcile } from './reconcile.ts'
import { driveRelease } from './release.ts'
import { Renders } from './renders.ts'
import { RootCauses } from './root-causes.ts'
import { Store } from './store.ts'
import { Wants } from './wants.ts'

export interface EngineOptions extends Workshop {
  client: KubeClient
  /** Where Lading keeps its records. */
  namespace: string
  dialects: Dialect[]
  maker?: Maker
  log: Log
  /** Keeps its records in memory only. With a dialect that asks for no sync and no deletion, it then writes nothing. */
  readOnly?: boolean
  /** Left out, no sync gets one. */
  receipts?: ReceiptOptions
  /** Given, it acts only on the shards that this holds, and so on nothing until this has joined. */
  replica?: Membership
}

export type PassListener = (delivery: Delivery, tookMs: number) => void

export class Engine {
  readonly onlooker: Onlooker
  readonly #options: EngineOptions
  readonly #fingerprint: Fingerprinter
  readonly #store: Store
  readonly #receipts: Issuer | undefined
  readonly #queue: WorkQueue
  readonly #clusters: Clusters
  readonly #polling: Polling
  readonly #wants = new Wants((id) => this.#states.get(id)?.renders.queuedUntil ?? 0)
  readonly #states = new Map<DeliveryId, DeliveryState>()
  readonly #passListeners: PassListener[] = []
  readonly #share: Membership
  readonly #colleagues: Colleagues
  /** Those with Helm at work, or about to be. */
  readonly #driving = new Set<DeliveryId>()

  /** Resolves once it is at work. */
  static async start(options: EngineOptions): Promise<Engine> {
    const { client, namespace, dialects, log, receipts, replica = ALONE, readOnly = false } = options
    const store = new Store(client, namespace, readOnly, (id) => replica.tenureOf(id))
    const [key, recorded] = await Promise.all([
      (readOnly ? readFingerprintKey : ensureFingerprintKey)(client, namespace),
      replica.firstRecords(store.records),
    ])
    const fingerprint = fingerprinter(key ?? randomBytes(32))
    const issuer =
      receipts &&
      (await Issuer.start({ ...receipts, client, namespace, log }, fingerprint, recorded, replica))
    const engine = new Engine(options, fingerprint, store, issuer)
    try {
      options.maker?.start(engine.#host())
      await Promise.all(dialects.map((dialect) => dialect.start((...news) => engine.#woken(...news))))
    } catch (error) {
      await engine.stop()
      throw error
    }
    // A resource deleted while Lading was away has left only its record.
    for (const id of recorded) engine.#queue.add(id, 'bulk')
    return engine
  }

  private constructor(options: EngineOptions, fingerprint: Fingerprinter, store: Store, receipts?: Issuer) {
    const { client, sources, log, replica = ALONE } = options
    // Every pass ends with a report to Lading's own cluster.
    const isCrowded = (): boolean => client.requests.isCrowded?.() ?? false
    this.#options = { ...options, isCrowded }
    this.#fingerprint = fingerprint
    this.#store = store
    this.#receipts = receipts
    this.#share = replica
    this.#queue = new WorkQueue(
      this.#share.only((id, signal) => this.#work(id, signal)),
      (delivery, error) =>
        error instanceof Failure
          ? log.warn({ delivery, error: error.message }, 'pass failed and will be retried')
          : log.error({ delivery, error: (error as Error).stack }, 'pass failed and will be retried'),
      isCrowded,
    )
    this.#polling = new Polling(sources, (id, move) => this.#moved(id, move))
    this.#clusters = new Clusters(client, {
      claimant: (object) => this.onlooker.claimant(object),
      onChange: (id) => this.#states.has(id) && this.#queue.add(id),
    })
    this.onlooker = new Onlooker({
      options,
      store,
      fingerprint,
      clusters: this.#clusters,
      wants: this.#wants,
      states: this.#states,
      holds: (id) => replica.holds(id),
      colleagues: () => this.#colleagues,
    })
    this.#colleagues = replica.meet({
      ...options,
      receipts,
      records: store.records,
      wants: this.#wants,
      polling: this.#polling,
      queue: this.#queue,
      onlooker: this.onlooker,
      serves: (id) => this.#dialectOf(id) !== undefined,
      isDriving: (isMeant) => [...this.#driving].some(isMeant),
      forget: (isMeant) => {
        for (const id of [...this.#states.keys(), ...this.#wants.ids()].filter(isMeant)) this.#forget(id)
      },
    })
  }

  /** What was last rendered for a Delivery, so that others in this process need not render it again. */
  rendered(id: DeliveryId): Renders['parts'] {
    return this.#states.get(id)?.renders.parts
  }

  /** For those who hear from outside that a source has moved. */
  get polling(): Pick<Polling, 'follows' | 'lookAgain'> {
    return this.#polling
  }

  onPass(listener: PassListener): void {
    this.#passListeners.push(listener)
  }

  /** Lets the passes under way finish. A sync that is waiting resumes at the next start. */
  async stop(): Promise<void> {
    this.#polling.stop()
    await Promise.all([this.#queue.stop(), this.#options.maker?.stop(), this.#colleagues.stop()])
    this.#polling.stop()
    for (const { overrides } of this.#states.values()) overrides.stop()
    this.#clusters.stop()
    await Promise.all([this.#receipts?.stop(), ...this.#options.dialects.map((dialect) => dialect.stop())])
  }

  #woken(...[id, urgent = false, isAsked = false, findMove]: Parameters<Wake>): void {
    const state = this.#states.get(id)
    if (state && findMove) {
      // Deletions wait for it from now on, though its place in the queue is not yet known.
      this.#wants.unsettle(id)
      return void findMove().then(
        (move) => this.#moved(id, move),
        () => this.#moved(id, undefined),
      )
    }
    // A pass that waits for a renderer stands before the one that will see the request.
    if (state && isAsked) state.renders.hurry()
    this.#changed(id, state || isAsked ? 'prompt' : 'bulk', urgent)
  }

  /** Those that a commit concerns go ahead of those that have only a new revision to report. */
  #moved(id: DeliveryId, move: Move | undefined): void {
    const isConcerned = !move || (this.#states.get(id)?.renders.isConcernedBy(move) ?? true)
    this.#changed(id, isConcerned ? 'bulk' : 'routine')
  }

  /** Its resource or its source has changed, and so perhaps what it wants. */
  #changed(id: DeliveryId, pace: Pace, urgent = false): void {
    const { maker } = this.#options
    if (!this.#share.holds(id)) return
    this.#wants.unsettle(id)
    if (maker?.serves(id)) maker.wake(id)
    else if (urgent) this.#queue.interrupt(id)
    else this.#queue.add(id, pace)
  }

  #host(): MakerHost {
    const wants = this.#wants
    return {
      polling: this.#polling,
      unsettle: (id) => (this.#share.holds(id) ? wants.unsettle(id) : undefined),
      begin(id) {
        const { changes } = wants
        return (generation = Infinity) => wants.caughtUp(id, generation, changes)
      },
      expect: (resource) => this.#expect(resource, LOCAL_CLUSTER),
    }
  }

  #dialectOf(id: DeliveryId): Dialect | undefined {
    return this.#options.dialects.find((dialect) => dialect.serves(id))
  }

  async #work(id: DeliveryId, signal: AbortSignal): Promise<number | undefined> {
    const { changes } = this.#wants
    const dialect = this.#dialectOf(id)
    const assignment = await dialect?.assignment(id, signal)
    if (!dialect || typeof assignment !== 'object') {
      this.#forget(id)
      await this.#receipts?.forget(id, dialect !== undefined && assignment === 'gone')
      if (dialect && assignment === 'gone') {
        await this.#colleagues.handedDown.delete(id)
        await this.#store.clear(id, dialect)
      }
      return undefined
    }
    const began = performance.now()
    if (assignment.delivery.helmRelease) this.#driving.add(id)
    try {
      return await this.#pass(assignment, dialect, changes, signal)
    } catch (error) {
      if (signal.aborted) throw error
      this.#wants.settle(assignment.delivery, undefined, changes)
      // Trouble that will not pass by itself belongs in the status, where its owner looks.
      if (error instanceof Failure) {
        const said = { message: error.message }
        error.message = (
          this.#states.get(id)?.renders.secrecy.hideIn(said, assignment.delivery.rules) ?? said
        ).message
      }
      const message =
        error instanceof Failure ? error.message : `Lading failed unexpectedly: ${messageOf(error)}`
      if (!isTransient(error)) await assignment.reportFailure(message).catch(() => {})
      throw error
    } finally {
      this.#driving.delete(id)
      for (const listener of this.#passListeners) listener(assignment.delivery, performance.now() - began)
    }
  }

  async #pass(
    assignment: Assignment,
    dialect: Dialect,
    changes: number,
    signal: AbortSignal,
  ): Promise<number | undefined> {
    const { client, namespace, sources, log, maker } = this.#options
    const { delivery } = assignment
    const { id, destination, deletion, shownRunning } = delivery
    const startedAt = Date.now()
    const state = this.#states.get(id) ?? this.#newState(id)
    this.#states.set(id, state)
    if (deletion) this.#wants.forget(id)
    const colleagues = this.#colleagues
    const handedDown = await colleagues.handedDown.to(delivery)
    state.renders.secrecy.handedDown = handedDown
    state.helmSecrets = delivery.helmRelease && secretValuesOf(delivery.helmRelease)

    const record = await this.#store.records.open(delivery)
    await colleagues.noteDoubt(delivery, record)
    if (destination.server) followDestination(record, destination.server, startedAt)
    if (destination.server) followUser(record, destination, state.judgements)
    const access = assignment.access ?? dialect.access(destination.server || LOCAL_CLUSTER)
    const view = await this.#clusters.view(id, access)
    const peersAt = (server: string): Peers => {
      const local = this.#hurrying(
        this.#wants.peersOf(id, server, {
          expect: (object) => this.#expect(object, server),
          succession: () => deletion && maker?.successionOf(delivery),
        }),
      )
      return colleagues.widen(local, delivery, record, server)
    }
    const handing = colleagues.handedDown.handing(withFairShare(actingAs(view, destination)))
    const context = {
      delivery,
      record,
      cluster: handing.cluster,
      peers: peersAt(destination.server),
      fingerprint: this.#fingerprint,
      judgements: state.judgements,
      homeNamespace: namespace,
    }
    const publish: Pass['publish'] = (wanted) => {
      if (wanted) handing.store(wanted)
      state.wanted = wanted ?? state.wanted
      this.#wants.settle(delivery, wanted, changes)
    }
    const accessTo: Pass['accessTo'] = (server) => dialect.access(server)
    const pass = {
      assignment: {
        ...assignment,
        report(report: Report) {
          const shown = state.renders.secrecy.hideIn(report, delivery.rules)
          state.reported = toReported(shown)
          return assignment.report(shown)
        },
      },
      context,
      state,
      sources,
      polling: this.#polling,
      receipts: this.#receipts,
      log,
      startedAt,
      shownRunning,
      signal,
      publish,
      causesOf: (subjects: KubeObject[], insist: boolean) =>
        state.causes.of(subjects, destination.confined ? context.cluster : view, insist),
      local: client,
      accessTo,
      peersAt,
    }

    const outcome = await (delivery.helmRelease
      ? driveRelease(hiding(delivery.helmRelease, handedDown), pass)
      : deletion
        ? dismantle(deletion, pass)
        : reconcile(pass))
    view.close()
    await handing.stored()
    if (!deletion && !isSyncing(context)) this.#wants.rest(id)
    if (typeof outcome !== 'string') return outcome

    // While hooks are yet to run or be marked as run, the record is what keeps them from running twice.
    if (outcome === 'objects' && deletion?.stages.length === 1) await this.#store.clear(id, dialect)
    await assignment.release(outcome)
    log.info({ delivery: id, stage: outcome }, 'a stage of its deletion is over')
    return Date.now()
  }

  /** A deletion waits only so long for those that may take its objects over, so none of them is then held back. */
  #hurrying(peers: Peers): Peers {
    return {
      ...peers,
      behind: (limitMs) => {
        this.#queue.hurry()
        return peers.behind(limitMs)
      },
    }
  }

  /** A Delivery has applied the resource of another, whose own watch event may be a moment behind. */
  #expect(object: KubeObject, server: string): void {
    const id = idOf(object)
    const maker = this.#options.maker?.serves(id) ? this.#options.maker : undefined
    if (server !== LOCAL_CLUSTER || !(maker ?? this.#dialectOf(id))) return
    this.#colleagues.expect(object)
    if (!this.#share.holds(id)) return
    this.#wants.unsettle(id, object.metadata.generation)
    if (maker) maker.wake(id)
    else this.#queue.add(id)
  }

  #newState(id: DeliveryId): DeliveryState {
    const { log } = this.#options
    return {
      renders: new Renders(this.#options, log, new GeneratedValues(this.#store.generated, id)),
      overrides: new OverrideCheck(log, () => this.#queue.add(id)),
      causes: new RootCauses(),
      judgements: new Map(),
      upkeep: {},
    }
  }

  #forget(id: DeliveryId): void {
    this.#states.get(id)?.overrides.stop()
    this.#states.delete(id)
    this.#colleagues.forget(id)
    this.#polling.forget(id)
    this.#clusters.forget(id)
    this.#wants.forget(id)
    this.#wants.rest(id)
  }
}
