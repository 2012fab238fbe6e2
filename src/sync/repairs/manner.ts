// How one object is to be written.
import type { Desired } from '../../delivery/comparison.ts'
import type { SyncOptions } from '../../delivery/operation.ts'
import type { ObjectRef } from '../../manifest/object.ts'
import type { SyncContext } from '../context.ts'

export interface Manner {
  options: SyncOptions
  /** An autoscaler of this object that is in the source, and may not be in the cluster yet. */
  autoscaler?: ObjectRef
}

/** An object's own options beat those given. Someone may also annotate the live object to have it replaced. */
export function optionsFor(
  { ref, hints }: Desired,
  given: SyncOptions,
  { cluster, delivery }: SyncContext,
): SyncOptions {
  const { live } = cluster.look(ref)
  const { replace = given.replace, force = given.force } = live ? delivery.rules.hintsOf(live).options : {}
  return { ...given, replace, force, ...hints.options }
}
