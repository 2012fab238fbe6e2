// Has sources looked at again, which is all that a webhook can ever cause. Bursts are merged.
import pLimit from 'p-limit'
import { Refusal } from '../../access/refusal.ts'
import { messageOf } from '../../delivery/failure.ts'
import { APPLICATIONS, isApplication } from '../../dialects/argocd/kinds.ts'
import { askingRefresh, depthOf } from '../../dialects/argocd/refresh.ts'
import { APPLICATION_SETS, isApplicationSet, SET_REFRESH } from '../../dialects/argocd/sets/kinds.ts'
import { isSuspended } from '../../dialects/flux/conditions.ts'
import { fluxKindOf, GIT_REPOSITORIES, OCI_REPOSITORIES, REQUESTED_AT } from '../../dialects/flux/kinds.ts'
import { isAbsent } from '../../kube/errors.ts'
import { idOf, type KubeObject, type ObjectId } from '../../manifest/object.ts'
import { pause } from '../../system/async.ts'
import type { Fleet } from '../fleet.ts'
import { concernsApplication, concernsFluxSource, concernsSetsGit, concernsSetsServers } from './followers.ts'
import { Bulletin, type News } from './news.ts'

/** The first of a burst is acted on at once, and all the rest together after this pause. */
const TURN_MS = 1000
const MOST_WAITING = 5000
/** How long an earlier request is waited for, which a stream of webhooks would otherwise never let end. */
const MOST_TURNS = 60
const WRITES_AT_ONCE = 8

interface Heard {
  news: News
  /** The sender has shown a secret. */
  isProved: boolean
}

export class Refresher {
  readonly #fleet: Fleet
  readonly #signal: AbortSignal
  #heard = new Map<string, Heard>()
  #owed = new Map<ObjectId, { resource: KubeObject; turns: number }>()
  #isAtWork = false

  constructor(fleet: Fleet, signal: AbortSignal) {
    this.#fleet = fleet
    this.#signal = signal
  }

  /** Takes the same time, and says the same, whether or not anything follows what it is told of. */
  hear(news: News[], isProved: boolean): void {
    if (this.#heard.size >= MOST_WAITING)
      throw new Refusal('too many', 'Too many events are waiting. Try again.')
    for (const item of news) this.#heard.set(JSON.stringify([item, isProved]), { news: item, isProved })
    this.#begin()
  }

  /** By its annotation, which reaches whichever process looks after it. */
  ask(resources: KubeObject[]): void {
    for (const resource of resources) this.#owed.set(idOf(resource), { resource, turns: 0 })
    this.#begin()
  }

  #begin(): void {
    if (this.#isAtWork) return
    this.#isAtWork = true
    setImmediate(() => void this.#work())
  }

  async #work(): Promise<void> {
    while (this.#heard.size + this.#owed.size > 0 && !this.#signal.aborted) {
      try {
        await this.#spread()
        await this.#annotateOwed()
      } catch (error) {
        this.#fleet.log.warn({ error: messageOf(error) }, 'a webhook was not acted on')
      }
      await pause(TURN_MS, this.#signal)
    }
    this.#isAtWork = false
  }

  async #spread(): Promise<void> {
    const { resources, polling, sets, updater, log } = this.#fleet
    const heard = [...this.#heard.values()]
    this.#heard = new Map()
    if (heard.length === 0) return
    const bulletin = new Bulletin(heard.map(({ news }) => news))
    // Flux and the image updater take no request without a secret, so neither do they here.
    const proved = new Bulletin(heard.filter(({ isProved }) => isProved).map(({ news }) => news))

    // What this process polls needs no write.
    const polled = polling.lookAgain((source) => bulletin.moves(source))
    const isElsewhere = (resource: KubeObject): boolean => !polling.follows(idOf(resource))
    const others = [
      ...resources.all(APPLICATIONS).filter((app) => isElsewhere(app) && concernsApplication(bulletin, app)),
      ...sets
        .all()
        .filter(
          (set) => concernsSetsServers(bulletin, set) || (isElsewhere(set) && concernsSetsGit(bulletin, set)),
        ),
      ...[GIT_REPOSITORIES, OCI_REPOSITORIES]
        .flatMap((kind) => resources.all(kind))
        .filter((source) => concernsFluxSource(proved, source)),
      ...(proved.hasImages ? await updater.following((image) => proved.hasImage(image)) : []),
    ]
    const asked = others.filter((resource) => !isSuspended(resource))
    this.ask(asked)
    log.info({ events: heard.length, polled, annotated: asked.length }, 'refreshing for a webhook')
  }

  async #annotateOwed(): Promise<void> {
    const owed = [...this.#owed]
    this.#owed = new Map()
    await pLimit(WRITES_AT_ONCE).map(owed, async ([id, { resource, turns }]) => {
      if (this.#signal.aborted) return
      if (turns === MOST_TURNS || !this.#isAskedAlready(resource)) await this.#annotate(resource)
      else if (!this.#owed.has(id)) this.#owed.set(id, { resource, turns: turns + 1 })
    })
  }

  #isAskedAlready(resource: KubeObject): boolean {
    const { resources, sets } = this.#fleet
    if (isApplication(resource)) return depthOf(resources.get(idOf(resource))) !== undefined
    return (
      isApplicationSet(resource) &&
      sets.get(resource.metadata)?.metadata.annotations?.[SET_REFRESH] !== undefined
    )
  }

  /** No two requests are alike, so that the end of one that is under way does not clear this one. */
  async #annotate(resource: KubeObject): Promise<void> {
    const { client, resources, log } = this.#fleet
    const id = idOf(resource)
    const now = new Date().toISOString()
    const [kind, annotations] = isApplication(resource)
      ? ([APPLICATIONS, askingRefresh(resources.get(id))] as const)
      : isApplicationSet(resource)
        ? ([APPLICATION_SETS, { [SET_REFRESH]: now }] as const)
        : ([fluxKindOf(resource), { [REQUESTED_AT]: now }] as const)
    try {
      if (kind) await client.patch(kind, resource.metadata, { metadata: { annotations } })
    } catch (error) {
      if (!isAbsent(error, resource.metadata.name))
        log.warn({ resource: id, error: messageOf(error) }, 'cannot ask for a refresh')
    }
  }
}
