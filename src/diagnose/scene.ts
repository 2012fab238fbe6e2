// What is known of a cluster at one moment, arranged so that every link is one lookup.
import { clipped } from '../delivery/words.ts'
import { type JsonMap, mapsAt, textAt } from '../manifest/json.ts'
import { groupKindOf, groupOf, idOf, type KubeObject, type ObjectId } from '../manifest/object.ts'
import { containersOf, secretsOf } from '../manifest/pods.ts'
import { redact } from '../manifest/redact.ts'
import { secretsMadeBy } from '../manifest/secret-makers.ts'
import { MultiMap } from '../system/multimap.ts'
import { type Happening, isEvent, toHappening } from './events.ts'

export interface Evidence {
  /** With events among them. What is not here may still exist. */
  objects: KubeObject[]
  now: number
  /** The end of a container's log, by `logKey`. */
  logs?: ReadonlyMap<string, string>
  /** Secrets that may not be read, so that their values cannot be hidden. */
  closed?: ObjectId[]
}

const LONGEST_QUOTE = 400

export function logKey({ metadata }: KubeObject, container: string): string {
  return `${metadata.namespace ?? ''}/${metadata.name}/${container}`
}

export class Scene {
  readonly now: number
  readonly #logs: Map<string, string>
  readonly #objects = new Map<ObjectId, KubeObject>()
  readonly #owners = new Map<KubeObject, KubeObject>()
  readonly #children = new MultiMap<KubeObject, KubeObject>()
  readonly #closed: Set<ObjectId>
  readonly #makers = new Map<string, KubeObject>()
  readonly #events = new MultiMap<ObjectId, Happening>()

  constructor({ objects, now, logs, closed }: Evidence) {
    this.#closed = new Set(closed)
    this.now = now
    this.#logs = new Map(logs)
    for (const object of objects) {
      const happening = isEvent(object) ? toHappening(object) : undefined
      if (happening) this.#events.add(happening.about, happening)
      else this.#add(object)
    }
    for (const object of this.#objects.values()) {
      const owner = this.#findOwner(object)
      if (!owner || this.lineOf(owner).includes(object)) continue
      this.#owners.set(object, owner)
      this.#children.add(owner, object)
    }
  }

  /** Takes in logs, and objects such as Secrets that own nothing and that no Service selects. */
  learn({ objects = [], logs = new Map(), closed = [] }: Partial<Evidence>): void {
    for (const id of closed) this.#closed.add(id)
    for (const object of objects) this.#add(object)
    for (const [key, log] of logs) this.#logs.set(key, log)
  }

  all(): KubeObject[] {
    return [...this.#objects.values()]
  }

  get(id: ObjectId): KubeObject | undefined {
    return this.#objects.get(id)
  }

  /** An object of a core kind in the namespace of another. */
  beside(other: KubeObject, kind: string, name: string): KubeObject | undefined {
    return this.get(`/${kind}/${other.metadata.namespace ?? ''}/${name}`)
  }

  /** The resource for which an operator is to make this Secret. */
  makerOf({ metadata }: KubeObject, secret: string): KubeObject | undefined {
    return this.#makers.get(`${metadata.namespace}/${secret}`)
  }

  ownerOf(object: KubeObject): KubeObject | undefined {
    return this.#owners.get(object)
  }

  /** The object and its owners, the topmost last. */
  lineOf(object: KubeObject): KubeObject[] {
    const line = [object]
    for (let owner = this.ownerOf(object); owner; owner = this.ownerOf(owner)) line.push(owner)
    return line
  }

  childrenOf(object: KubeObject): KubeObject[] {
    return [...this.#children.get(object)]
  }

  /** The latest first, and none about an earlier object of the same name. */
  eventsOf(object: KubeObject): Happening[] {
    const { uid } = object.metadata
    const born = Date.parse(textAt(object, 'metadata', 'creationTimestamp') ?? '')
    return [...this.#events.get(idOf(object))]
      .filter((event) => (event.uid && uid ? event.uid === uid : !(event.at < born)))
      .sort((a, b) => b.at - a.at)
  }

  logOf(pod: KubeObject, container: string): string | undefined {
    const log = this.#logs.get(logKey(pod, container))
    return log && this.#redact(pod, log)
  }

  /** Text that a pod's containers, or something that saw their secrets, may have had a hand in. */
  quote(pod: KubeObject, text: string): string {
    return this.isBlindTo(pod)
      ? '(not shown, since its Secrets may not be read)'
      : shorten(this.#redact(pod, text))
  }

  isBlindTo({ spec, metadata }: KubeObject): boolean {
    return secretsOf(spec).some((name) => this.#closed.has(`/Secret/${metadata.namespace}/${name}`))
  }

  #add(object: KubeObject): void {
    this.#objects.set(idOf(object), object)
    for (const { name } of secretsMadeBy(object))
      this.#makers.set(`${object.metadata.namespace}/${name}`, object)
  }

  #redact(pod: KubeObject, text: string): string {
    return redact(
      text,
      secretsOf(pod.spec).map((name) => this.beside(pod, 'Secret', name)),
      containersOf(pod.spec).flatMap(({ container }) => mapsAt(container, 'env')),
    )
  }

  #findOwner(object: KubeObject): KubeObject | undefined {
    const references = mapsAt(object, 'metadata', 'ownerReferences')
    const reference: JsonMap | undefined = references.find(({ controller }) => controller) ?? references[0]
    if (!reference) return undefined
    const group = groupOf({ apiVersion: textAt(reference, 'apiVersion') ?? '' })
    const at = (namespace = ''): KubeObject | undefined =>
      this.get(`${group}/${textAt(reference, 'kind')}/${namespace}/${textAt(reference, 'name')}`)
    const owner = at(object.metadata.namespace) ?? at()
    const isNamesake = owner?.metadata.uid && reference.uid && owner.metadata.uid !== reference.uid
    // A node "owns" its static pods, but is not where they are put right.
    return !owner || isNamesake || groupKindOf(owner) === '/Node' ? undefined : owner
  }
}

export function shorten(text: string): string {
  const line = text.trim().replaceAll(/\s+/g, ' ')
  return clipped(line, LONGEST_QUOTE)
}
