// One watch for each kind in use, shared by all who use it. Only the objects that someone wants are held whole.
import { messageOf } from '../delivery/failure.ts'
import { withoutBookkeeping } from '../manifest/content.ts'
import { sameJson } from '../manifest/json.ts'
import {
  groupKindOf,
  idOf,
  type KindRef,
  type KubeObject,
  type ObjectId,
  type ObjectRef,
  refOf,
} from '../manifest/object.ts'
import { MultiMap } from '../system/multimap.ts'
import type { KubeClient } from './client.ts'
import type { Discovery } from './discovery.ts'
import { Informer } from './informer.ts'
import { type Descendant, Lineage, LINEAGE_KINDS, toDescendant, warningAbout } from './lineage.ts'
import { EVENTS, type Resource } from './resources.ts'
import { homeOf, type LiveView, type Sighting } from './view.ts'

export interface LiveEvents {
  /** The user that an object's marks name, if any. */
  claimant: (object: KubeObject) => string | undefined
  /** Something that this user follows has changed, or can no longer be seen. */
  onChange: (user: string) => void
}

interface Held {
  id?: ObjectId
  object?: KubeObject
  claimant?: string
  descendant?: Descendant
}

interface Interest {
  objects: Set<ObjectId>
  kinds: Set<string>
}

/** All that is held of an object that nobody wants: that it exists. */
const EXISTS: Held = {}
/** Under a kind of their own, so that they are not taken for all the events there are. */
const WARNING: KindRef = { apiVersion: 'v1', kind: 'WarningEvent' }
const WARNINGS: Resource = { ...EVENTS, ...WARNING }

export class LiveObjects {
  readonly #client: KubeClient
  readonly #events: LiveEvents
  readonly #byNamespace: boolean
  readonly #informers = new Map<string, Informer<Held>>()
  readonly #interests = new Map<string, Interest>()
  readonly #usersOfKind = new MultiMap<string, string>()
  readonly #usersOfObject = new MultiMap<ObjectId, string>()
  readonly #claims = new Map<ObjectId, { claimant: string; ref: ObjectRef }>()
  readonly #claimedBy = new MultiMap<string, ObjectId>()
  readonly #lineage = new Lineage()
  #discovery: Discovery | undefined

  /** `byNamespace`: the credentials do not reach the whole cluster, so each namespace in use has its own watches. */
  constructor(client: KubeClient, events: LiveEvents, byNamespace = false) {
    this.#byNamespace = byNamespace
    this.#client = client
    this.#events = events
  }

  /** Closing the view drops whatever the user followed before and did not load again. */
  open(user: string, discovery: Discovery): LiveView & { close(): void } {
    this.#discovery = discovery
    const loaded: Interest = { objects: new Set(), kinds: new Set() }
    const unreadable = new Map<ObjectId, string>()
    return {
      load: (refs) => this.#load(user, refs, { discovery, loaded, unreadable }),
      look: (ref) => this.#look(ref, discovery, unreadable),
      absorb: (object) => this.#informers.get(this.#keyOf(object, object.metadata.namespace))?.absorb(object),
      claimed: () => [...this.#claimedBy.get(user)].flatMap((id) => this.#claims.get(id)?.ref ?? []),
      podImages: (refs) => {
        const family = this.#lineage.below(refs.map(idOf))
        return [...new Set(family.flatMap((id) => this.#lineage.get(id)?.images ?? []))].sort()
      },
      isExecuting: (ref) => this.#lineage.below([idOf(ref)]).some((id) => this.#lineage.get(id)?.executing),
      troubleIn: (ref) =>
        this.#lineage
          .below([idOf(ref)])
          .flatMap((id) => {
            const trouble = this.#lineage.get(id)?.trouble
            return trouble ? `${id} ${trouble}` : []
          })
          .join(),
      close: () => this.#narrow(user, loaded),
    }
  }

  forget(user: string): void {
    this.#narrow(user, { objects: new Set(), kinds: new Set() })
    this.#interests.delete(user)
  }

  stop(): void {
    for (const informer of this.#informers.values()) informer.stop()
  }

  async #load(
    user: string,
    refs: ObjectRef[],
    {
      discovery,
      loaded,
      unreadable,
    }: { discovery: Discovery; loaded: Interest; unreadable: Map<ObjectId, string> },
  ): Promise<void> {
    const interest = this.#interests.get(user) ?? { objects: new Set(), kinds: new Set() }
    this.#interests.set(user, interest)
    const follow = (resource: Resource, namespace: string): Informer<Held> => {
      const key = this.#keyOf(resource, namespace)
      for (const { kinds } of [interest, loaded]) kinds.add(key)
      this.#usersOfKind.add(key, user)
      return this.#informers.get(key) ?? this.#watch(resource, namespace)
    }

    const found = refs.flatMap((ref) => {
      const id = idOf(ref)
      for (const { objects } of [interest, loaded]) objects.add(id)
      this.#usersOfObject.add(id, user)
      const resource = homeIfKnown(ref, discovery)
      return resource ? [{ ref, informer: follow(resource, ref.namespace) }] : []
    })
    const namespaces = this.#byNamespace ? new Set(refs.flatMap(({ namespace }) => namespace || [])) : ['']
    const lineage = [...namespaces].flatMap((namespace) =>
      LINEAGE_KINDS.map((resource) => follow(resource, namespace)),
    )
    // Not awaited: a cluster whose events may not be read can still be delivered to.
    for (const namespace of namespaces) follow(WARNINGS, namespace)
    const informers = new Set([...lineage, ...found.map(({ informer }) => informer)])
    await Promise.allSettled([...informers].map((informer) => informer.ready()))

    const partlyHeld = found.filter(({ ref, informer }) => informer.get(ref) && !informer.get(ref)?.object)
    await Promise.all(
      partlyHeld.map(async ({ ref, informer }) => {
        try {
          const object = await this.#client.get(informer.resource, ref)
          if (object) informer.absorb(object)
        } catch (error) {
          unreadable.set(idOf(ref), messageOf(error))
        }
      }),
    )
  }

  #look(ref: ObjectRef, discovery: Discovery, unreadable: Map<ObjectId, string>): Sighting {
    try {
      const resource = homeOf(ref, discovery)
      if (!resource) return {}
      const informer = this.#informers.get(this.#keyOf(resource, ref.namespace))
      if (!informer?.isCurrent)
        return {
          problem: informer?.problem ?? `${resource.plural} are being listed again`,
        }
      const held = informer.get(ref)
      if (held && !held.object)
        return { problem: unreadable.get(idOf(ref)) ?? 'it changed while it was being read' }
      return { live: held?.object }
    } catch (error) {
      return { problem: messageOf(error) }
    }
  }

  #narrow(user: string, keep: Interest): void {
    const interest = this.#interests.get(user)
    for (const id of interest?.objects ?? []) if (!keep.objects.has(id)) this.#usersOfObject.delete(id, user)
    for (const key of interest?.kinds ?? []) {
      if (keep.kinds.has(key)) continue
      this.#usersOfKind.delete(key, user)
      if (!this.#usersOfKind.has(key)) this.#unwatch(key)
    }
    this.#interests.set(user, keep)
  }

  #keyOf({ apiVersion, kind }: KindRef, namespace = ''): string {
    return `${apiVersion}/${kind}/${this.#byNamespace ? namespace : ''}`
  }

  #watch(resource: Resource, namespace: string): Informer<Held> {
    const key = this.#keyOf(resource, namespace)
    let troubled = false
    const informer = new Informer<Held>(this.#client, resource, {
      namespace: this.#byNamespace ? namespace : undefined,
      fieldSelector: resource === WARNINGS ? 'type=Warning' : undefined,
      keep: (object) =>
        resource === WARNINGS
          ? { id: idOf({ ...object, ...WARNING }), descendant: warningAbout(object) }
          : this.#hold(object),
      onChange: (name, _before, after) => this.#changed(`${groupKindOf(resource)}/${name}`, after),
      onTrouble: (error) => {
        if (troubled !== (error !== undefined)) this.#tell(this.#usersOfKind.get(key))
        troubled = error !== undefined
      },
    })
    this.#informers.set(key, informer)
    return informer
  }

  #unwatch(key: string): void {
    const informer = this.#informers.get(key)
    if (!informer) return
    informer.stop()
    this.#informers.delete(key)
    for (const { id } of informer.values()) if (id) this.#index(id, undefined)
  }

  #hold(object: KubeObject): Held {
    const id = idOf(object)
    const claimant = this.#events.claimant(object)
    const descendant = toDescendant(
      object,
      (kind) => this.#discovery?.versionsOf(kind)[0]?.namespaced ?? true,
    )
    if (claimant || this.#usersOfObject.has(id))
      return { id, object: withoutBookkeeping(object), claimant, descendant }
    return descendant ? { id, descendant } : EXISTS
  }

  #changed(id: ObjectId, held: Held | undefined): void {
    const claimants = [this.#claims.get(id)?.claimant, held?.claimant].filter((user) => user !== undefined)
    const moved = !sameJson(this.#lineage.get(id), held?.descendant)
    const formerOwners = moved ? this.#lineage.above(id) : []
    this.#index(id, held)

    this.#tell(claimants)
    for (const owner of moved ? [...formerOwners, ...this.#lineage.above(id)] : [id])
      this.#tell(this.#usersOfObject.get(owner))
  }

  #index(id: ObjectId, held: Held | undefined): void {
    this.#lineage.set(id, held?.descendant)
    const before = this.#claims.get(id)
    if (before) this.#claimedBy.delete(before.claimant, id)
    this.#claims.delete(id)
    if (held?.claimant && held.object) {
      this.#claims.set(id, { claimant: held.claimant, ref: refOf(held.object) })
      this.#claimedBy.add(held.claimant, id)
    }
  }

  #tell(users: Iterable<string>): void {
    for (const user of users) this.#events.onChange(user)
  }
}

function homeIfKnown(ref: ObjectRef, discovery: Discovery): Resource | undefined {
  return discovery.versionsOf(ref).length > 0 ? homeOf(ref, discovery) : undefined
}
