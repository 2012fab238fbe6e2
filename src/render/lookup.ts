import type { Resource } from '../kube/resources.ts'
import type { Json } from '../manifest/json.ts'

/** One object, or with no name a list. An empty namespace means all of them, or a cluster-scoped kind. */
export interface Question {
  resource: Resource
  namespace: string
  name: string
}

/** What a chart may see of its destination. */
export interface Lookup {
  /** The kinds served at a version. */
  kindsIn: (apiVersion: string) => Resource[]
  /** Undefined if the object is absent. Throws a Failure if it may not, or cannot, be read. */
  ask: (question: Question) => Promise<Json | undefined>
}
