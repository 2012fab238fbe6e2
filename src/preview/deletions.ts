// What would become of an object that is no longer rendered.
import type { Desired } from '../delivery/comparison.ts'
import { isNamespace } from '../manifest/object.ts'
import { isVitalNamespace } from '../plan/removal.ts'
import type { Declared } from './dialect.ts'

/** For an application that stays. `isEmptied` if it now delivers nothing. */
export function fateWhenDropped(desired: Desired, { delivery }: Declared, isEmptied: boolean): string {
  const { hints } = desired
  const { automatic, options } = delivery
  const { onPrune } = { ...options, ...hints.options }
  const certain = fateWhateverThePolicy(desired)
  if (certain) return certain
  if (onPrune === 'keep') return 'it stays in the cluster: a sync option turns its pruning off'
  if (onPrune === 'confirm') return 'it is deleted only once its pruning is confirmed'
  if (!automatic?.request.prune) return 'pruning is off: it stays until someone syncs with pruning'
  if (isEmptied && !automatic.allowEmpty)
    return 'pruning is on, but an automatic sync does not delete everything: it stays until someone syncs'
  return `pruning is on: the next sync DELETES it${proviso(desired)}`
}

/** For an application that is itself removed. */
export function fateWhenRemoved(desired: Desired, { delivery, removal }: Declared): string {
  const { onCascade } = { ...delivery.options, ...desired.hints.options }
  const certain = fateWhateverThePolicy(desired)
  if (certain) return certain
  if (!removal.deletes) return `it stays in the cluster, unmanaged: ${removal.because}`
  if (onCascade === 'keep') return 'it stays in the cluster: it is marked to be kept'
  if (onCascade === 'confirm') return 'it is deleted only once its deletion is confirmed'
  return `${removal.because}: deleting the application DELETES it${proviso(desired)}`
}

function fateWhateverThePolicy({ hints, object }: Desired): string | undefined {
  if (hints.hook) return 'it is a hook, and will no longer run'
  if (hints.unowned) return 'it stays in the cluster: this kind is never deleted'
  return isVitalNamespace(object, undefined)
    ? 'it stays in the cluster: Kubernetes needs this namespace'
    : undefined
}

/** These guards depend on what is live, which a preview cannot see. */
function proviso({ hints, object }: Desired): string {
  if (isNamespace(object)) return " and all in it, unless it is Lading's own or holds others' objects"
  return hints.precious && object.kind === 'PersistentVolumeClaim' ? ', unless it is bound to a volume' : ''
}
