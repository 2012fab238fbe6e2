// What previews need to know of a product. Nothing else in this folder knows its names, except its adapter.
import type { Delivery } from '../delivery/delivery.ts'
import type { JsonMap } from '../manifest/json.ts'
import type { KubeObject } from '../manifest/object.ts'

export interface PreviewDialect {
  /** For messages, such as `Application`. */
  noun: string
  /** The files of a render that gives any of its resources match all of these, between them. */
  telltales: RegExp[]
  /** `given` may hold settings and logins. */
  reader(given: KubeObject[], options: ReaderOptions): Reader
  /** Undefined for a document that is none of its business. `isPatch` if it is known to be only a part. */
  validate(document: JsonMap, isPatch: boolean): Promise<Remark[] | undefined>
}

export interface ReaderOptions {
  namespace?: string
  kustomizeBuildOptions?: string
}

export interface Reader {
  /** What is wrong with the settings. */
  warnings: string[]
  /** Undefined for an object that delivers nothing. */
  declared(object: KubeObject): Declared | undefined
  /** It leads to more objects, in a way that cannot be followed. */
  isUnfollowed(object: KubeObject): boolean
}

export interface Declared {
  /** The same whether or not the resource names its default namespace. */
  id: string
  delivery: Delivery
  cluster: string
  /** Deleting the resource deletes its objects. */
  cascades: boolean
  warnings: string[]
}

export interface Remark {
  level: 'errors' | 'unsupported' | 'warnings'
  path: (string | number)[]
  message: string
}
