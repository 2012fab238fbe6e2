// Whether an object may be deleted. Every prune and cascade is decided here. Hooks and Force have rules of their own.
import type { Delivery } from '../delivery/delivery.ts'
import type { SyncOptions } from '../delivery/operation.ts'
import type { Entry } from '../delivery/record.ts'
import type { Rules } from '../delivery/rules.ts'
import { idOf, isNamespace, type KubeObject, refOf } from '../manifest/object.ts'

export type Removal =
  | { action: 'delete'; ifUid: string; confirm: boolean }
  | { action: 'keep'; reason: string }

export interface RemovalFacts {
  delivery: Pick<Delivery, 'id' | 'rules'>
  entry: Entry | undefined
  occasion: 'prune' | 'cascade'
  options: SyncOptions
  /** Lading's own. */
  homeNamespace: string
}

const SYSTEM_NAMESPACES = new Set(['default', 'kube-system', 'kube-public', 'kube-node-lease'])

export function isVitalNamespace(object: KubeObject, homeNamespace: string | undefined): boolean {
  const { name } = object.metadata
  return isNamespace(object) && (SYSTEM_NAMESPACES.has(name) || name === homeNamespace)
}

/** Proof that a Delivery applied this very object: the record has its UID, or its mark names it. */
export function isOurs(live: KubeObject, entry: Entry | undefined, rules: Rules): boolean {
  if (rules.hintsOf(live).unowned) return false
  const claim = rules.claimOn(live)
  // Another Delivery may have adopted it since our record was written.
  if (claim && !claim.ours) return false
  // An operator that has adopted it is now the one to remove it.
  if (live.metadata.ownerReferences?.some(({ controller }) => controller)) return false
  if (entry?.uid !== undefined && entry.uid === live.metadata.uid) return true
  // What a controller makes is that controller's to remove, whatever marks it copied.
  if (!claim || (!entry && live.metadata.ownerReferences?.length)) return false
  // An entry with no UID was written just before creating it, and the answer was never heard.
  return claim.proven || (entry !== undefined && entry.uid === undefined)
}

export function planRemoval(live: KubeObject, facts: RemovalFacts): Removal {
  const { delivery, entry, occasion, homeNamespace } = facts
  const { rules } = delivery
  const { uid } = live.metadata
  const keep = (reason: string): Removal => ({ action: 'keep', reason })

  if (!uid || !isOurs(live, entry, rules)) return keep('not ours')
  const refusal = rules.refusal(refOf(live))
  if (refusal) return keep(refusal)
  if (occasion === 'cascade' && idOf(live) === delivery.id) return keep('already being deleted')
  if (isVitalNamespace(live, homeNamespace)) return keep('the cluster or Lading needs this namespace')
  const options = { ...facts.options, ...rules.hintsOf(live).options }
  const wish = occasion === 'prune' ? options.onPrune : options.onCascade
  if (wish === 'keep') return keep(occasion === 'prune' ? 'no prune' : 'no delete')
  // The uid stops us from deleting a newer object of the same name.
  return { action: 'delete', ifUid: uid, confirm: wish === 'confirm' }
}
