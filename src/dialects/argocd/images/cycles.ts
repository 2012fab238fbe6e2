// When each Application is looked at: in every cycle, when its configuration changes, and when someone asks.
import { setMaxListeners } from 'node:events'
import { messageOf } from '../../../delivery/failure.ts'
import type { ImageContext } from '../../../images/updater.ts'
import { keyOf } from '../../../kube/informer.ts'
import { digestOf } from '../../../manifest/json.ts'
import type { KubeObject, Labels } from '../../../manifest/object.ts'
import { backoff } from '../../../system/async.ts'
import { LONGEST_TIMER_MS } from '../../../system/queue.ts'
import { refreshIn } from '../refresh.ts'
import type { ArgoWatch } from '../watch.ts'
import type { ArgoImageOptions } from './dialect.ts'
import { Ledger } from './ledger.ts'
import type { Logins } from './logins.ts'
import { conditionsOn } from './record.ts'
import type { Result } from './result.ts'
import { round } from './round.ts'
import { openLogins, type Scope, withScope } from './scope.ts'
import { isSelected, subscriptionsOf, toImageUpdater } from './subscriptions.ts'
import { tell } from './tell.ts'
import { intervalOf, isAskedAgain, newsIn } from './triggers.ts'

interface CyclesOptions extends ArgoImageOptions {
  watch: ArgoWatch
  updaters: { list(): Promise<KubeObject[]>; absorb(object: KubeObject): void }
}

/** Changes that come this close together are handled together, and so share listings and pushes. */
const GATHER_MS = 100
/** A root cause need not change an Application's status, so an update is also looked for after pauses that grow. */
const FOLLOW_AFTER_MS = [2000, 5000, 10_000, 20_000, 40_000]

export class Cycles {
  readonly #context: ImageContext
  readonly #options: CyclesOptions
  readonly #logins: Logins
  readonly #ledger = new Ledger()
  readonly #stopping = new AbortController()
  /** By Application: whether to look at its images, or only to follow its updates. */
  readonly #due = new Map<string, 'look' | 'follow'>()
  readonly #busy = new Map<string, 'look' | 'follow'>()
  readonly #following = new Map<string, { step: number; timer?: NodeJS.Timeout }>()
  /** By Application: the last refresh that the updater itself asked for. */
  readonly #ownRefreshes = new Map<string, string | undefined>()
  readonly #justUpdated = new Set<string>()
  readonly #leftBecause = new Map<string, string>()
  /** By Application: the ImageUpdaters that selected it when it was last taken up. */
  readonly #selectedBy = new Map<string, string[]>()
  /** The ImageUpdaters to sum up after the next round, whichever Applications are in it. */
  #unsummed: Set<string> | 'all' = 'all'
  readonly #running = new Set<Promise<void>>()
  #reporting: Promise<void> = Promise.resolve()
  #gathering: NodeJS.Timeout | undefined
  #nextCycle: NodeJS.Timeout | undefined
  #settings = ''
  #failures = 0

  constructor(context: ImageContext, options: CyclesOptions) {
    this.#context = context
    this.#options = options
    // Every Application in a round listens for it.
    setMaxListeners(0, this.#stopping.signal)
    this.#logins = openLogins(context.client)
    this.configurationChanged()
  }

  async stop(): Promise<void> {
    this.#stopping.abort()
    for (const timer of [this.#gathering, this.#nextCycle]) clearTimeout(timer)
    for (const { timer } of this.#following.values()) clearTimeout(timer)
    await Promise.all(this.#running)
  }

  configurationChanged(): void {
    const { watch } = this.#options
    const { imageUpdater, settings } = watch.configuration
    const before = this.#settings
    this.#settings = digestOf([imageUpdater, settings.applicationNamespaces])
    if (this.#settings !== before) return this.#beginCycle()
    // A new project or login can only matter to those that are in trouble, or are about to be.
    for (const app of watch.applications()) {
      const key = keyOf(app.metadata)
      if (conditionsOn(app).length > 0 || this.#busy.get(key) === 'look') this.#add(key, 'look')
    }
  }

  applicationChanged(key: string, before: KubeObject | undefined, after: KubeObject | undefined): void {
    const news = newsIn(before, after)
    if (refreshIn(after?.metadata.annotations) === this.#ownRefreshes.get(key)) news.delete('refresh')
    // A look at every change of the source would fight, as fast as it can, a parent that undoes an update.
    const mayBeCured =
      news.has('source') && !this.#justUpdated.has(key) && after && conditionsOn(after).length > 0
    if (news.has('configuration') || news.has('refresh') || mayBeCured) this.#add(key, 'look')
    else if (news.has('status') && this.#following.has(key)) this.#add(key, 'follow')
  }

  updaterChanged(key: string, before: KubeObject | undefined, after: KubeObject | undefined): void {
    if (!isAskedAgain(before, after)) return
    if (before && after) this.#ledger.noteAsked(key)
    if (this.#unsummed !== 'all') this.#unsummed.add(key)
    const versions = [before, after].flatMap((object) => (object ? [toImageUpdater(object)] : []))
    for (const app of this.#options.watch.applications())
      if (versions.some((updater) => isSelected(app, updater))) this.#add(keyOf(app.metadata), 'look')
    this.#gather()
  }

  #beginCycle(): void {
    const { watch, intervalMs } = this.#options
    this.#unsummed = 'all'
    for (const { metadata } of watch.applications()) this.#add(keyOf(metadata), 'look')
    this.#gather()
    this.#cycleIn(intervalMs ?? intervalOf(watch.configuration.imageUpdater))
  }

  #cycleIn(milliseconds: number): void {
    clearTimeout(this.#nextCycle)
    if (milliseconds > 0 && !this.#stopping.signal.aborted)
      this.#nextCycle = setTimeout(() => this.#beginCycle(), Math.min(milliseconds, LONGEST_TIMER_MS))
  }

  #add(key: string, task: 'look' | 'follow'): void {
    if (this.#due.get(key) !== 'look') this.#due.set(key, task)
    if (!this.#busy.has(key)) this.#gather()
  }

  #gather(): void {
    if (this.#stopping.signal.aborted) return
    this.#gathering ??= setTimeout(() => {
      this.#gathering = undefined
      const running = this.#run().finally(() => this.#running.delete(running))
      this.#running.add(running)
    }, GATHER_MS)
  }

  async #run(): Promise<void> {
    const { watch } = this.#options
    const { signal } = this.#stopping
    try {
      await watch.ready()
      const updaters = (await this.#options.updaters.list()).map(toImageUpdater)
      const onWrite = (app: KubeObject): void => watch.absorb(app)
      const onRefresh = (app: KubeObject, annotations: Labels): void =>
        void this.#ownRefreshes.set(keyOf(app.metadata), refreshIn(annotations))
      const options = {
        configuration: watch.configuration,
        updaters,
        logins: this.#logins,
        signal,
        onWrite,
        onRefresh,
      }
      await withScope(this.#context, options, (scope) => this.#work(scope))
      this.#failures = 0
    } catch (error) {
      if (signal.aborted) return
      this.#context.log.warn({ error: messageOf(error) }, 'images were not checked, and will be again')
      this.#cycleIn(backoff(this.#failures++, 1000, 60_000))
    }
  }

  async #work(scope: Scope): Promise<void> {
    const looks: KubeObject[] = []
    const follows: Result[] = []
    const taken = [...this.#due].filter(([key]) => !this.#busy.has(key))
    // What is asked from here on is for the next round, so this one's answers must be no older.
    scope.since = Date.now()
    const concerned = this.#unsummed
    this.#unsummed = new Set()
    for (const [key, task] of taken) {
      const [namespace = '', name = ''] = key.split('/')
      const app = this.#options.watch.reaches(namespace)
        ? this.#options.watch.application({ namespace, name })
        : undefined
      const last = this.#ledger.resultFor(key)
      this.#due.delete(key)
      const subscriptions = app ? subscriptionsOf(app, scope.updaters) : []
      const selecting = subscriptions.flatMap(({ by }) => (by ? keyOf(by.metadata) : []))
      if (concerned !== 'all')
        for (const updater of [...(this.#selectedBy.get(key) ?? []), ...selecting]) concerned.add(updater)
      this.#selectedBy.set(key, selecting)
      if (!app || subscriptions.length + conditionsOn(app).length === 0) this.#forget(key)
      else if (task === 'follow' && last) follows.push({ ...last, app })
      else looks.push(app)
    }
    for (const { metadata } of looks) this.#busy.set(keyOf(metadata), 'look')
    for (const { app } of follows) this.#busy.set(keyOf(app.metadata), 'follow')

    const onLeft = (app: KubeObject, reason: string): void => this.#leave(app, reason, scope)
    const onResult = (result: Result): Promise<void> => {
      const key = keyOf(result.app.metadata)
      if (result.images.some(({ made }) => made)) this.#justUpdated.add(key)
      else this.#justUpdated.delete(key)
      this.#ledger.note(result)
      return this.#tell(result, scope)
    }
    await Promise.all([
      round(looks, scope, { onResult, onLeft }),
      ...follows.map((result) =>
        this.#tell(result, scope).catch((error: unknown) => onLeft(result.app, messageOf(error))),
      ),
    ])
    if (this.#stopping.signal.aborted) return
    const reporting = this.#reporting.then(() => this.#report(concerned, scope))
    this.#reporting = reporting.catch(() => {})
    await reporting
  }

  async #tell(result: Result, scope: Scope): Promise<void> {
    const key = keyOf(result.app.metadata)
    const { step = 0, timer } = this.#following.get(key) ?? {}
    clearTimeout(timer)
    // The status may change while the cluster is being read.
    this.#following.set(key, { step })
    if (await tell(result, scope)) {
      const next = result.images.some(({ made }) => made) ? 0 : step
      const pause = this.#stopping.signal.aborted ? undefined : FOLLOW_AFTER_MS[next]
      const again = (): void => {
        this.#following.set(key, { step: next + 1 })
        this.#add(key, 'follow')
      }
      this.#following.set(key, { step: next, timer: pause ? setTimeout(again, pause) : undefined })
    } else {
      this.#following.delete(key)
    }
    this.#leftBecause.delete(key)
    this.#release(key)
  }

  #leave(app: KubeObject, message: string, { log, events }: Scope): void {
    const key = keyOf(app.metadata)
    if (this.#leftBecause.get(key) !== message && !this.#stopping.signal.aborted) {
      log.warn({ application: key, reason: message }, 'its images were not checked')
      events.record(app, { type: 'Warning', reason: 'ImagesNotChecked', message })
    }
    this.#leftBecause.set(key, message)
    this.#release(key)
  }

  #release(key: string): void {
    this.#busy.delete(key)
    if (this.#due.has(key)) this.#gather()
  }

  #forget(key: string): void {
    clearTimeout(this.#following.get(key)?.timer)
    for (const memory of [
      this.#following,
      this.#selectedBy,
      this.#leftBecause,
      this.#ownRefreshes,
      this.#justUpdated,
    ])
      memory.delete(key)
    this.#ledger.forget(key)
  }

  /** Each costs a look at every Application, so those that the round did not concern are left. */
  async #report(concerned: Set<string> | 'all', scope: Scope): Promise<void> {
    const { watch, updaters } = this.#options
    const isOutdated = (key: string): boolean =>
      this.#due.get(key) === 'look' || this.#busy.get(key) === 'look'
    for (const object of await updaters.list()) {
      if (concerned !== 'all' && !concerned.has(keyOf(object.metadata))) continue
      const written = await this.#ledger.report(
        toImageUpdater(object),
        watch.applications(),
        scope,
        isOutdated,
      )
      if (written) updaters.absorb(written)
    }
  }
}
