// When to ask why a Delivery's objects are not healthy. A rollout that goes well costs no request.
import { type Cause, concerns } from '../delivery/cause.ts'
import { investigate } from '../evidence/investigate.ts'
import { SharedSurveys } from '../evidence/shared-surveys.ts'
import type { KubeClient } from '../kube/client.ts'
import type { ClusterView } from '../kube/view.ts'
import { idOf, type KubeObject, type ObjectId, refOf } from '../manifest/object.ts'

export interface Standing {
  causes: Cause[]
  /** Everything could be read, so a cause that is not named is not there. */
  isSure: boolean
}

/** Some causes show only as time passes, with no event: a probe's allowance ends, an address never comes. */
const FIRST_UNPROMPTED_MS = 20_000
const SOONEST_MS = 1000
const LATEST_MS = 60_000

const surveys = new WeakMap<KubeClient, SharedSurveys>()

export class RootCauses {
  /** How each object stood when it was last asked about. */
  #seen = new Map<ObjectId, string>()
  #standing: Standing = { causes: [], isSure: false }
  #changedAt = 0
  #dueAt: number | undefined

  /** When the answer may be another, even if no watch tells of a change. */
  get dueAt(): number | undefined {
    return this.#dueAt
  }

  /** `cluster` has Lading's own rights, as its watches do. `insist` looks even if nothing has shown any trouble. */
  async of(subjects: KubeObject[], cluster: ClusterView, insist = false): Promise<Standing> {
    const now = Date.now()
    const present = new Map(
      subjects.map((subject) => {
        const trouble = cluster.troubleIn(refOf(subject))
        const isSuspect = insist || trouble !== '' || this.#named(idOf(subject))
        return [idOf(subject), isSuspect ? `${subject.metadata.resourceVersion} ${trouble}` : '']
      }),
    )
    const hasChanged = [...present].some(([id, state]) => state !== '' && state !== this.#seen.get(id))
    if (hasChanged || this.#dueAt === undefined) this.#changedAt = now
    this.#dueAt ??= now + FIRST_UNPROMPTED_MS

    if (hasChanged || now >= this.#dueAt) {
      this.#standing = await look(subjects, cluster, Math.max(this.#changedAt, now - SOONEST_MS))
      this.#seen = present
      this.#dueAt = Date.now() + Math.min(Math.max((now - this.#changedAt) / 2, SOONEST_MS), LATEST_MS)
    }
    const ids = new Set(present.keys())
    return { ...this.#standing, causes: this.#standing.causes.filter((cause) => concerns(cause, ids)) }
  }

  /** All is healthy. */
  rest(): void {
    this.#seen.clear()
    this.#standing = { causes: [], isSure: false }
    this.#dueAt = undefined
  }

  #named(id: ObjectId): boolean {
    return this.#standing.causes.some((cause) => concerns(cause, new Set([id])))
  }
}

async function look(subjects: KubeObject[], cluster: ClusterView, since: number): Promise<Standing> {
  const shared = surveys.get(cluster.client) ?? new SharedSurveys()
  surveys.set(cluster.client, shared)
  const namespaces = new Set(subjects.flatMap(({ metadata }) => metadata.namespace ?? []))
  const surveyed = await shared.of(cluster, [...namespaces], since)
  // What a container says stays out of a status, which more people can read than its log.
  const { causes, unchecked } = await investigate(surveyed, subjects, cluster, { logs: false })
  return { causes, isSure: !unchecked.some(({ check }) => /^(?:pods|events) /.test(check)) }
}
