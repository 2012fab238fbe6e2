// One of several processes that share a fleet: it keeps its Lease, and joins again if it loses that.
import type { DeliveryId } from '../../delivery/delivery.ts'
import { Failure, messageOf } from '../../delivery/failure.ts'
import { KubeClient } from '../../kube/client.ts'
import type { ClusterConfig } from '../../kube/config.ts'
import { hasStatus, isTerminating } from '../../kube/errors.ts'
import { type Fence, Requests } from '../../kube/requests.ts'
import { isMap, textAt } from '../../manifest/json.ts'
import type { KubeObject, ObjectId } from '../../manifest/object.ts'
import { pause } from '../../system/async.ts'
import type { Log } from '../../system/log.ts'
import type { Work } from '../../system/queue.ts'
import type { Colleagues, EngineParts, Membership } from '../membership.ts'
import { Balancer, RETRY_MS } from './balancer.ts'
import { OtherReplicas } from './colleagues.ts'
import { handover } from './handover.ts'
import { holderOf, Leases, nameIn } from './leases.ts'
import { Progress, type Survey } from './progress.ts'
import { revoke, Session } from './session.ts'
import { LEAD, type Tenant } from './share.ts'
import { LEAD_SHARD, shardOf } from './spread.ts'
import { Tenancy, type Tenure } from './tenancy.ts'

export interface ReplicaOptions {
  name: string
  cluster: ClusterConfig
  namespace: string
  leaseMs: number
  log: Log
  /** The resources that all go with the lead, since they need to know of each other. */
  isLeads: (id: ObjectId) => boolean
}

const RENEWALS_PER_LEASE = 5
/** A replica that stops lets its shards go one by one, and they are best taken together. */
const GATHER_MS = 100
/** Time for what was interrupted to reach a holder, even while shards are changing hands. */
const INTERRUPTED_MS = 60_000

export class Replica implements Membership {
  readonly isShared = true
  readonly name: string
  readonly progress = new Progress()
  readonly tenancy: Tenancy
  /** Resolves if it cannot go on. */
  readonly failure: Promise<Failure>
  /** What was under way when it last lost its Lease. A write of those passes may have landed after the next holder's. */
  interrupted: { token: string; ids: ObjectId[] } | undefined
  readonly #options: ReplicaOptions
  /** Its own connection, so that a renewal never waits behind the fleet's writes. */
  readonly #client: KubeClient
  readonly #endedInDoubt = new Set<ObjectId>()
  /** Since the last renewal. One outage fails a request for every shard. */
  readonly #complaints = new Set<string>()
  readonly #listeners: (() => void)[] = []
  readonly #stopping = new AbortController()
  #fail: (failure: Failure) => void = () => {}
  #leases: Leases | undefined
  #balancer: Balancer | undefined
  #session: Session | undefined
  #renewals: NodeJS.Timeout | undefined
  #next: { at: number; timer: NodeJS.Timeout } | undefined
  #recovering: Promise<void> | undefined

  constructor(options: ReplicaOptions) {
    this.#options = options
    this.name = options.name
    this.failure = new Promise((resolve) => (this.#fail = resolve))
    this.tenancy = new Tenancy(
      (id) => (id === LEAD || options.isLeads(id) ? LEAD_SHARD : shardOf(id)),
      (id) => {
        const couldWrite = this.#session?.isValid
        return () => {
          if (couldWrite && !this.#session?.isValid) this.#endedInDoubt.add(id)
        }
      },
    )
    this.#client = impatientClient(options.cluster, Math.max(options.leaseMs / 3, 2000))
  }

  /** For every client that the controller writes with. Until it has joined it holds nothing, and only installs. */
  readonly fence: Fence = {
    confirm: () => this.confirm(),
    check: () => this.#session?.check(),
    written: (answer) => {
      if (isMap(answer) && textAt(answer, 'metadata', 'name')) this.progress.saw(answer as KubeObject)
    },
  }

  get identity(): string {
    return this.#session?.identity ?? ''
  }

  get leases(): Leases | undefined {
    return this.#leases
  }

  get count(): number {
    return this.#leases?.replicas().length || 1
  }

  /** Until it has joined it cannot tell, and takes nobody for gone. */
  isPresent(identity: string): boolean {
    return !this.#leases || holderOf(this.#leases.replica(nameIn(identity))) === identity
  }

  tenureOf(id: ObjectId): Tenure | undefined {
    return this.tenancy.tenureOf(id)
  }

  isElsewhere(id: ObjectId): boolean {
    return !this.holds(id) && (this.progress.survey?.exists(id) ?? true)
  }

  holds(id: ObjectId): boolean {
    return this.tenureOf(id) !== undefined
  }

  only(work: Work): Work {
    return this.tenancy.only(work)
  }

  enlist(tenant: Tenant): () => void {
    return this.tenancy.enlist(tenant)
  }

  async confirm(): Promise<void> {
    await this.#session?.confirm()
  }

  /** It holds nothing until it has joined, and reads records as their shards come. */
  async firstRecords(): Promise<DeliveryId[]> {
    return []
  }

  meet(engine: EngineParts): Colleagues {
    const colleagues = new OtherReplicas(this, engine)
    this.enlist(handover(engine, this.progress))
    return colleagues
  }

  /** Called when any Lease has changed. */
  listen(listener: () => void): void {
    this.#listeners.push(listener)
  }

  /** Call once every part is ready for work. */
  async join(survey: Survey): Promise<void> {
    const { namespace, leaseMs } = this.#options
    this.progress.survey = survey
    const session = this.#newSession()
    try {
      await this.#open(session, true)
      this.#session = session
      await this.#watchLeases().informer.ready()
    } catch (cause) {
      throw new Failure(`This replica cannot join the others: ${withAdvice(cause, namespace)}`, { cause })
    }
    this.#renewals = setInterval(() => void this.#renew(), leaseMs / RENEWALS_PER_LEASE)
    this.#lookIn(0)
  }

  /** Hands each shard over as soon as its passes have ended. */
  async withdraw(): Promise<void> {
    this.#stopping.abort()
    clearTimeout(this.#next?.timer)
    await this.#recovering
    if (this.#session?.isValid) await this.#session.announceLeaving().catch(this.#complain)
    if (this.#session) await this.#balancer?.giveAll(this.#session)
  }

  /** After `withdraw`, once nothing more will be written. */
  async close(): Promise<void> {
    this.#stopping.abort()
    clearTimeout(this.#next?.timer)
    clearInterval(this.#renewals)
    this.#leases?.informer.stop()
    await this.#session?.close().catch(this.#complain)
    this.#client.close()
  }

  #watchLeases(): Leases {
    const { name, namespace, log } = this.#options
    const leases = (this.#leases = new Leases(this.#client, namespace, () => {
      this.#lookIn(GATHER_MS)
      for (const listener of this.#listeners) listener()
    }))
    this.#balancer = new Balancer({
      name,
      namespace,
      log,
      leases,
      client: this.#client,
      tenancy: this.tenancy,
      progress: this.progress,
      signal: this.#stopping.signal,
      complain: this.#complain,
      onMoved: () => this.#lookIn(0),
    })
    return leases
  }

  #newSession(): Session {
    const { namespace, name, leaseMs } = this.#options
    return new Session(this.#client, namespace, name, leaseMs, () => this.#lookIn(0))
  }

  async #open(session: Session, displaces: boolean): Promise<void> {
    for (let tries = 1; ; tries++) {
      try {
        return await session.open(displaces)
      } catch (error) {
        // The one whose name it takes has just renewed, or been revoked.
        if (!hasStatus(error, 404, 409) || tries >= 5) throw error
      }
    }
  }

  async #renew(): Promise<void> {
    const session = this.#session
    if (!session || session.ending) return
    await session.renew().then(() => this.#complaints.clear(), this.#complain)
    if (session.isValid) this.#endedInDoubt.clear()
    this.#lookIn(0)
  }

  #lookIn(waitMs: number): void {
    const at = performance.now() + waitMs
    if (this.#stopping.signal.aborted || (this.#next && this.#next.at <= at)) return
    clearTimeout(this.#next?.timer)
    this.#next = { at, timer: setTimeout(() => this.#look(), waitMs) }
  }

  #look(): void {
    this.#next = undefined
    const [session, leases] = [this.#session, this.#leases]
    if (!session || !leases || this.#recovering) return
    if (session.ending) {
      this.#recovering = this.#recover(session).finally(() => (this.#recovering = undefined))
      return
    }
    if (!leases.informer.isCurrent || !session.isValid) return this.#lookIn(RETRY_MS)
    // The watch may only be behind.
    if (holderOf(leases.replica(this.name)) !== session.identity)
      return void session.verify().catch(this.#complain)
    // Someone has edited or deleted a shard's Lease, and any replica may have taken it since.
    if ([...this.tenancy.held.keys()].some((shard) => holderOf(leases.shard(shard)) !== session.identity))
      return session.end('revoked')

    this.#revokeExpired(leases, session)
    this.#balancer?.balance(session)
  }

  /** While it could not renew its own, the others probably could not either, so that time is not held against them. */
  #revokeExpired(leases: Leases, session: Session): void {
    for (const lease of leases.replicas()) {
      if (holderOf(lease) === session.identity) continue
      const leftMs = leases.expiryOf(lease, session.validSince) - performance.now()
      this.#lookIn(leftMs > 0 ? leftMs : RETRY_MS)
      if (leftMs > 0) continue
      const tell = (): void =>
        this.#options.log.warn({ holder: holderOf(lease) }, "a replica's Lease ran out")
      revoke(this.#client, lease).then(tell, this.#complain)
    }
  }

  /** All the old session's work ends before a new one opens, so none of it can pass the fence later. */
  async #recover(lost: Session): Promise<void> {
    const { log, name } = this.#options
    const { signal } = this.#stopping
    log.warn({ held: this.tenancy.held.size }, 'this replica has lost its Lease, and lets go of its shards')
    await Promise.all([this.tenancy.evict([...this.tenancy.held.keys()], false), this.#balancer?.settled()])
    const ids = [...this.#endedInDoubt]
    if (ids.length > 0) this.interrupted = { token: lost.identity, ids }

    const session = lost.ending === 'displaced' ? lost : this.#newSession()
    while (!session.isValid && !session.ending && !signal.aborted) {
      try {
        await lost.close()
        await this.#open(session, false)
      } catch (error) {
        this.#complain(error)
        await pause(RETRY_MS, signal)
      }
    }
    if (session.ending === 'displaced') {
      const message = `Another process has started as the replica ${name}, so this one stops. Give each its own --replica.`
      this.#stopping.abort()
      return this.#fail(new Failure(message))
    }
    this.#session = session
    if (session.isValid) log.info('this replica has joined again')
    setTimeout(() => {
      if (this.interrupted?.token === lost.identity) this.interrupted = undefined
    }, INTERRUPTED_MS).unref()
    this.#lookIn(0)
  }

  readonly #complain = (error: unknown): void => {
    const message = withAdvice(error, this.#options.namespace)
    // After a conflict another replica was quicker, and the watch will bring that.
    if (hasStatus(error, 409) || this.#complaints.has(message)) return
    this.#complaints.add(message)
    this.#options.log.warn({ error: message }, 'cannot keep the Leases')
  }
}

function impatientClient(cluster: ClusterConfig, limitMs: number): KubeClient {
  const requests = new Requests(cluster)
  return new KubeClient({
    config: requests.config,
    json: (request) => requests.json({ ...request, signal: request.signal ?? AbortSignal.timeout(limitMs) }),
    stream: (request) => requests.stream(request),
    close: () => requests.close(),
  })
}

function withAdvice(error: unknown, namespace: string): string {
  const said = `${messageOf(error).replace(/\.$/, '')}.`
  if (isTerminating(error))
    return `${said} No replica can work without a Lease, and none deletes anything. To answer the deletions that are held, stop them all and run one "lading serve" without --replica.`
  return hasStatus(error, 403)
    ? `${said} --replica needs every verb on leases.coordination.k8s.io in ${namespace}.`
    : said
}
