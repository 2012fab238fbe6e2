// When a sync gets its receipt. The record says which sync ended last and the archive which has a receipt, so a
// restart neither loses nor repeats one.
import { type DeliveryId, LOCAL_CLUSTER } from '../../delivery/delivery.ts'
import { Failure } from '../../delivery/failure.ts'
import { DEFAULT_GRACE_MS } from '../../delivery/operation.ts'
import { EventRecorder } from '../../kube/events.ts'
import { NODES } from '../../kube/resources.ts'
import { refFromId } from '../../manifest/object.ts'
import type { Fingerprinter } from '../../plan/fingerprint.ts'
import { type Draft, draftOf } from '../../receipt/draft.ts'
import type { EndedSync, SyncFacts } from '../../receipt/facts.ts'
import { Keeper, type KeeperOptions, type Latest } from '../../receipt/keeper.ts'
import { type Verdict, verdictOn } from '../../receipt/verdict.ts'
import type { Log } from '../../system/log.ts'
import type { Membership } from '../membership.ts'
import { earliest, type Pass, RECHECK_MS } from '../pass.ts'
import type { IsMeant } from '../shards/share.ts'

export type ReceiptOptions = Pick<KeeperOptions, 'mostBytes' | 'key'>

/** What only the executor knows. */
export type Account = Omit<SyncFacts, 'delivery' | 'cluster' | 'namespace' | 'at' | 'isTimed'>

/** An executor's last sync that has ended. */
export interface Subject {
  sync: EndedSync
  account: () => Promise<Account>
  /** No watch tells of its objects, so they are looked at from time to time. */
  isPolled?: boolean
}

/** How long a sync that is still on its way goes without a receipt. */
const PATIENCE_MS = 10_000
/** For one sync. A last one is always added if it comes right. */
const MOST_RECEIPTS = 3
/** For one that could not be drawn up, or found no room to wait in. */
const RETRY_MS = 60_000
const POLL_MS = { soonest: 250, latest: 300_000 }

export class Issuer {
  readonly #log: Log
  readonly #keeper: Keeper
  readonly #fingerprint: Fingerprinter
  readonly #startedAt = Date.now()
  /** With the API version of each one's resource, once it has had a pass. */
  readonly #living: Map<DeliveryId, string | undefined>
  /** The last look at each sync that has no receipt yet, in case another sync follows before it is due. */
  readonly #unsettled = new Map<DeliveryId, SyncFacts>()
  readonly #polls = new Map<DeliveryId, { sync: EndedSync; at: number }>()
  readonly #simulated = new Map<string, Promise<boolean | undefined>>()

  static async start(
    options: Omit<KeeperOptions, 'isLiving' | 'writers' | 'onTrouble'>,
    fingerprint: Fingerprinter,
    recorded: DeliveryId[],
    replica: Membership,
  ): Promise<Issuer> {
    const living = new Map<DeliveryId, string | undefined>(recorded.map((id) => [id, undefined]))
    const events = new EventRecorder(options.client, options.log)
    const onTrouble = ({ receipt: { delivery } }: Draft, problem: string): void => {
      const { kind, namespace, name } = refFromId(delivery.id)
      const apiVersion = living.get(delivery.id)
      const message = `The receipt of a sync is not stored yet, and Lading keeps trying: ${problem}`
      if (apiVersion)
        events.record(
          { apiVersion, kind, metadata: { namespace, name, uid: delivery.uid } },
          { type: 'Warning', reason: 'ReceiptNotStored', message },
        )
    }
    const keeper = await Keeper.open({
      ...options,
      isLiving: (id) => living.has(id) || replica.isElsewhere(id),
      writers: replica,
      onTrouble,
    })
    return new Issuer(keeper, living, options.log, fingerprint)
  }

  private constructor(
    keeper: Keeper,
    living: Map<DeliveryId, string | undefined>,
    log: Log,
    fingerprint: Fingerprinter,
  ) {
    this.#log = log
    this.#keeper = keeper
    this.#living = living
    this.#fingerprint = fingerprint
  }

  /** At the start of a pass, which may begin a new sync in place of one that ended just before a restart. */
  async recall(subject: Subject | undefined, pass: Pass): Promise<void> {
    const { id } = pass.context.delivery
    if (!subject || this.#unsettled.has(id) || this.#receiptOf(id, subject.sync)) return
    const facts = await this.#look(subject, pass)
    if (facts) this.#unsettled.set(id, facts)
  }

  /** At the end of a pass. Gives the time of the next look, if one is needed without a change. It never fails. */
  async tend(subject: Subject | undefined, pass: Pass): Promise<number | undefined> {
    const { id, apiVersion, graceMs = DEFAULT_GRACE_MS } = pass.context.delivery
    this.#living.set(id, apiVersion)
    if (!isSame(this.#unsettled.get(id)?.sync, subject?.sync)) await this.#settle(id)
    const receipt = subject && this.#receiptOf(id, subject.sync)
    if (!subject || (receipt && (receipt.result === 'pass' || subject.sync.state !== 'Succeeded'))) {
      this.#polls.delete(id)
      pass.state.synced = pass.context.record.operation?.state === 'Running' ? pass.state.synced : undefined
      return undefined
    }
    const { sync, isPolled } = subject
    const poll = this.#polls.get(id)
    if (receipt && poll && isSame(poll.sync, sync) && Date.now() < poll.at) return poll.at

    const facts = await this.#look(subject, pass)
    if (!facts) return Date.now() + RECHECK_MS
    const verdict = verdictOn(facts)
    const patience = { pass: 0, watch: PATIENCE_MS, blocked: Math.min(graceMs, PATIENCE_MS) }[verdict.result]
    const dueAt = sync.finishedAt + (sync.state === 'Succeeded' ? patience : 0)
    const isDue = patience === 0 || facts.at >= dueAt
    if (!receipt || (isDue && isNews(verdict, receipt))) this.#unsettled.set(id, facts)
    if (isDue) await this.#settle(id)
    if (isDue && !this.#receiptOf(id, sync)) return Date.now() + RETRY_MS
    if (verdict.result === 'pass' || sync.state !== 'Succeeded') return undefined

    const pollAt =
      facts.at + Math.min(Math.max((facts.at - sync.finishedAt) / 2, POLL_MS.soonest), POLL_MS.latest)
    if (isPolled) this.#polls.set(id, { sync, at: pollAt })
    return earliest(isDue ? undefined : dueAt, isPolled ? pollAt : undefined)
  }

  /** It will have no further pass for now. */
  async forget(id: DeliveryId, isGone: boolean): Promise<void> {
    await this.#settle(id)
    this.#polls.delete(id)
    if (isGone) this.#living.delete(id)
  }

  /** They come from another replica. */
  async take(isMeant: IsMeant, recorded: Promise<DeliveryId[]>): Promise<void> {
    const [ids] = await Promise.all([recorded, this.#keeper.take(isMeant)])
    for (const id of ids) this.#living.set(id, undefined)
  }

  /** They go to another replica, which finds from the record and the archive what is still due. */
  async give(isMeant: IsMeant, mayWrite: boolean): Promise<void> {
    for (const known of [this.#unsettled, this.#polls, this.#living])
      for (const id of known.keys()) if (isMeant(id)) known.delete(id)
    await this.#keeper.give(isMeant, mayWrite)
  }

  async stop(): Promise<void> {
    await this.#keeper.stop()
  }

  #receiptOf(id: DeliveryId, { id: sync, finishedAt }: EndedSync): Latest | undefined {
    const latest = this.#keeper.latest(id)
    return latest?.sync === sync && Date.parse(latest.finishedAt ?? '') === finishedAt ? latest : undefined
  }

  /** A Delivery's passes never overlap, so its receipts stay in order while others' passes go on. */
  async #settle(id: DeliveryId): Promise<void> {
    const facts = this.#unsettled.get(id)
    this.#unsettled.delete(id)
    try {
      if (facts) this.#keeper.add(await draftOf(facts, this.#fingerprint))
    } catch (error) {
      this.#complain(id, error)
    }
  }

  async #look({ account }: Subject, { context, local }: Pass): Promise<SyncFacts | undefined> {
    const { id, uid, project, destination } = context.delivery
    const { server, namespace } = destination
    const { client, discovery } = context.cluster
    if (!this.#simulated.has(server)) {
      const selection = { labelSelector: 'sandbox.lading.dev/simulated', metadataOnly: true }
      const nodes = (server === LOCAL_CLUSTER ? local : client).list(NODES, selection)
      this.#simulated.set(
        server,
        nodes.then(({ length }) => length > 0).catch(() => undefined),
      )
    }
    try {
      const [told, simulated] = await Promise.all([account(), this.#simulated.get(server)])
      return {
        ...told,
        delivery: { id, uid, project },
        cluster: { server, version: discovery.capabilities.kubeVersion, simulated },
        namespace,
        at: Date.now(),
        isTimed: told.sync.finishedAt >= this.#startedAt,
      }
    } catch (error) {
      this.#complain(id, error)
      return undefined
    }
  }

  #complain(delivery: DeliveryId, cause: unknown): void {
    const error = cause instanceof Failure ? cause.message : (cause as Error).stack
    this.#log.warn({ delivery, error }, 'a receipt could not be drawn up, and will be retried')
  }
}

function isSame(one: EndedSync | undefined, other: EndedSync | undefined): boolean {
  return one?.id === other?.id && one?.finishedAt === other?.finishedAt
}

/** That a blocked sync is on its way again is no news, or a pod that keeps crashing would make a flood. */
function isNews({ result, causes }: Verdict, latest: Latest): boolean {
  if (result !== 'blocked') return result === 'pass'
  return latest.count < MOST_RECEIPTS && (latest.result !== result || latest.cause !== causes[0]?.code)
}
