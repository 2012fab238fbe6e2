// The other replicas, as the engine sees them: it makes the guards that rest on knowing every Delivery hold across all.
import type { Delivery, DeliveryId } from '../../delivery/delivery.ts'
import type { DeliveryRecord } from '../../delivery/record.ts'
import { digestOf } from '../../manifest/json.ts'
import { idOf, type KubeObject, type ObjectRef } from '../../manifest/object.ts'
import { DOUBT_MS } from '../../plan/strays.ts'
import type { Peers, Wait } from '../../sync/context.ts'
import type { Colleagues, EngineParts } from '../membership.ts'
import { Answers } from './answers.ts'
import { StoredHandedDown } from './handed-down.ts'
import { type Asker, Inquiries, type Verdict } from './inquiries.ts'
import { holderOf, nameIn } from './leases.ts'
import { type Answer, type Note, Notes } from './notes.ts'
import type { Replica } from './replica.ts'
import { ALL_SHARDS } from './spread.ts'

const LOOK_EVERY_MS = 100
const ASKING: Wait = {
  waitingFor: 'the other replicas, in case one of them takes over what would be deleted',
  pollMs: 200,
}

export class OtherReplicas implements Colleagues {
  readonly handedDown: StoredHandedDown
  readonly #replica: Replica
  readonly #engine: EngineParts
  readonly #notes: Notes
  readonly #answers: Answers
  readonly #inquiries: Inquiries
  /** By the token of an interruption: the Deliveries that have been looked over since. */
  #lookedOver = new Map<string, Set<DeliveryId>>()
  /** Those whose record has yet to say that a stale write may turn up. */
  readonly #doubted = new Set<DeliveryId>()
  readonly #discarded = new Set<string>()
  #soon: NodeJS.Immediate | undefined
  #later: NodeJS.Timeout | undefined
  #isStopped = false

  constructor(replica: Replica, engine: EngineParts) {
    const { client, namespace, log, wants, polling, maker, onlooker, queue, serves } = engine
    const { progress, tenancy, name } = replica
    const onChange = (): void => void (this.#soon ??= setImmediate(() => this.#look()))
    const shards = (): number[] => [...tenancy.held.keys()].sort((a, b) => a - b)
    this.#replica = replica
    this.#engine = engine
    this.handedDown = new StoredHandedDown(client, namespace, serves)
    this.#notes = new Notes({ client, namespace, name, log, own: () => this.#own(), onChange })
    this.#answers = new Answers({ wants, polling, progress, maker, shards }, onChange)
    this.#inquiries = new Inquiries({
      progress,
      lookAt: (urls, since) => polling.lookAt(urls, since),
      markOf: async (id) => (await onlooker.peek(id))?.delivery.rules.mark,
      onVerdict: (id) => queue.add(id),
      onChange,
    })
    replica.enlist({
      begin: onChange,
      end: (isMeant) => {
        this.#inquiries.forget(isMeant)
        this.handedDown.forget(isMeant)
      },
    })
    replica.listen(onChange)
  }

  async stop(): Promise<void> {
    this.#isStopped = true
    clearTimeout(this.#later)
    await this.#notes.stop()
  }

  async noteDoubt({ id, deletion }: Delivery, record: DeliveryRecord): Promise<void> {
    if (!this.#doubted.has(id)) return
    record.doubtedUntil = Date.now() + DOUBT_MS
    if (!deletion) await record.save()
    this.#doubted.delete(id)
  }

  expect(resource: KubeObject): void {
    this.#replica.progress.saw(resource)
  }

  forget(id: DeliveryId): void {
    this.#doubted.delete(id)
  }

  widen(local: Peers, delivery: Delivery, record: DeliveryRecord, server: string): Peers {
    const { wants, polling, maker } = this.#engine
    const { id, uid, inputs, deletion, destination } = delivery
    const maySucceed = deletion && maker?.mayReplace(id)
    let sources: string | undefined
    const asker: Asker = {
      delivery: id,
      server,
      urls: [...new Set(inputs.map(({ source }) => source.url))],
      leaving: maySucceed ? { uid, namespace: destination.namespace, since: deletion.since } : undefined,
      topic: () =>
        `${(sources ??= digestOf([uid, !deletion, inputs.map(({ source }) => source)]))} ${polling.revisionsOf(id)}`,
      mindsFailing: () => !delivery.helmRelease && wants.isSound(id),
      began: performance.now(),
    }
    // What this pass has been told stands to its end, whatever is asked next.
    const verdicts = new Set<Verdict>()
    const verdictOn = (ref: ObjectRef): Verdict | undefined =>
      [...verdicts].findLast(({ objects }) => objects.has(idOf(ref)))
    const consult = (refs: ObjectRef[]): Verdict | undefined => {
      const verdict = this.#inquiries.consult(asker, refs)
      if (verdict) verdicts.add(verdict)
      return verdict
    }
    let recorded: ObjectRef[] | undefined
    return {
      ...local,
      consult: (refs) => (consult(refs) ? undefined : ASKING),
      knows: (ref) => verdictOn(ref) !== undefined,
      wanting: (ref) => [...local.wanting(ref), ...(verdictOn(ref)?.heirs.get(idOf(ref)) ?? [])],
      isKeptElsewhere: (live) => this.#isKeptElsewhere(live),
      failing: (limitMs) =>
        local.failing(limitMs) ??
        (wants.isSound(id) ? this.#inquiries.standing(id, server)?.failing : undefined),
      succession: () => {
        const here = local.succession()
        if (here || !maySucceed) return here
        const verdict = consult((recorded ??= Array.from(record.entries.values(), ({ ref }) => ref)))
        return verdict ? verdict.succession : ASKING
      },
    }
  }

  /** A record forgets an object that has left its source, once that is pruned or let go. */
  async #isKeptElsewhere(live: KubeObject): Promise<boolean> {
    const { onlooker } = this.#engine
    const id = onlooker.claimant(live)
    if (!id || this.#replica.holds(id)) return false
    return (await onlooker.recordOf({ id })).entries.has(idOf(live))
  }

  #own(): Note {
    const { identity: holder, interrupted } = this.#replica
    const questions = this.#inquiries.questions()
    const own = new Set(questions.map(({ token }) => token))
    const answers = this.#answers.all().filter(({ token }) => !own.has(token))
    return { version: 1, holder, questions, answers, interrupted }
  }

  #look(): void {
    const { leases, identity, interrupted } = this.#replica
    this.#soon = undefined
    clearTimeout(this.#later)
    if (this.#isStopped || !leases) return
    if (!leases.informer.isCurrent) return void (this.#later = setTimeout(() => this.#look(), LOOK_EVERY_MS))
    const all = this.#notes.all().filter(({ holder }) => holder !== identity)
    const others = all.filter(({ holder }) => this.#replica.isPresent(holder))
    this.#discard(all.filter(({ holder }) => !leases.replica(nameIn(holder))))
    this.#lookOver([interrupted, ...others.map((note) => note.interrupted)])

    const questions = [...this.#inquiries.questions(), ...others.flatMap((note) => note.questions)]
    // Someone is waiting for every Delivery here to be rendered.
    if (questions.length > 0) this.#engine.queue.hurry()
    this.#answers.consider(questions)
    const said = [{ holder: identity, answers: this.#answers.all() }, ...others].map(
      ({ holder, answers }) => ({
        holder,
        answers: new Map(answers.map((answer) => [answer.token, answer])),
      }),
    )
    const holders = ALL_SHARDS.map((shard) => holderOf(leases.shard(shard)))
    this.#inquiries.consider((token) => {
      const given = new Map(said.map(({ holder, answers }) => [holder, answers.get(token)]))
      const isWhole = holders.every((holder, shard) => given.get(holder)?.shards.includes(shard))
      return isWhole
        ? [...new Set(holders)].flatMap((holder): Answer | [] => given.get(holder) ?? [])
        : undefined
    })
    this.#notes.post()
    if (questions.length > 0 || !this.#inquiries.isIdle)
      this.#later = setTimeout(() => this.#look(), LOOK_EVERY_MS * (questions.length > 0 ? 1 : 10))
  }

  #lookOver(interruptions: Note['interrupted'][]): void {
    const { serves, queue } = this.#engine
    const before = this.#lookedOver
    this.#lookedOver = new Map()
    for (const { token, ids } of interruptions.flatMap((one) => one ?? [])) {
      const done = before.get(token) ?? new Set()
      this.#lookedOver.set(token, done)
      for (const id of ids.filter((one) => !done.has(one) && this.#replica.holds(one))) {
        done.add(id)
        if (!serves(id)) continue
        this.#doubted.add(id)
        queue.add(id)
      }
    }
  }

  /** One whose replica was only late writes its own again. */
  #discard(notes: Note[]): void {
    for (const { holder } of notes) {
      if (this.#discarded.has(holder)) continue
      this.#discarded.add(holder)
      this.#notes.discard(nameIn(holder)).catch(() => {})
    }
  }
}
