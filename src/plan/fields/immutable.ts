// Tells a field that cannot change from one that is wrong, and decides whether its object may be made again.
import type { SyncOptions } from '../../delivery/operation.ts'
import type { Claim } from '../../delivery/rules.ts'
import { fieldChanges } from '../../manifest/changes.ts'
import { groupKindOf, isCrd, isNamespace, type KindRef, type KubeObject } from '../../manifest/object.ts'

export interface Cause {
  field?: string
  message?: string
}

/** The API server has no code for this, only each kind's own words. */
const CANNOT_CHANGE =
  /\bimmutable\b|(?:may|must|can) ?not (?:be )?(?:change|modif|update)|updates to .* are forbidden|\boldSelf\b|can ?not be less than (?:previous|status)/i
const FIELDS_SHOWN = 5

/** A cause with no field comes from an admission policy, which deleting the object must not get round. */
export function isImmutable({ field, message = '' }: Cause): boolean {
  // The message quotes the value, which could say anything.
  return Boolean(field) && CANNOT_CHANGE.test(message.replaceAll(/"(?:[^"\\]|\\.)*"/g, ''))
}

/** The API server often names only `spec`. This narrows that to what was changed in it. */
export function immutableFields(causes: Cause[], live: KubeObject, refused: KubeObject): string {
  const changes = fieldChanges(live, refused)
  const fields = causes.filter(isImmutable).flatMap(({ field = '', message = '' }) => {
    // A StatefulSet's refusal lists the fields that may change.
    const mayChange = (path: string): boolean => message.includes(`'${path.split(/[.[]/)[1]}'`)
    const inside = changes.filter(
      ({ path }) => [`${field}.`, `${field}[`].some((start) => path.startsWith(start)) && !mayChange(path),
    )
    // What a list that is written whole seems to lose is mostly its defaults.
    const set = inside.filter(({ after }) => after !== undefined)
    return inside.length > 0 ? (set.length > 0 ? set : inside).map(({ path }) => path) : [field]
  })
  return [...new Set(fields)].slice(0, FIELDS_SHOWN).join(', ')
}

/** Deleting one of these loses data. */
export function holdsData(kind: KindRef): boolean {
  return ['/PersistentVolumeClaim', '/PersistentVolume'].includes(groupKindOf(kind))
}

/** Why an object may not be deleted and created again, whatever the sync asks for. `own` is from its source. */
export function whyNotRecreated(
  live: KubeObject,
  claim: Claim | undefined,
  own: Partial<SyncOptions>,
  forceMark?: string,
): string | undefined {
  if (isNamespace(live))
    return 'a Namespace is never deleted and created again, since all in it would be lost'
  if (isCrd(live)) return 'a CRD is never deleted and created again, since every instance would be lost'
  if (claim && !claim.ours) return `it is part of ${claim.by}, so it is not deleted and created again`
  const owner = live.metadata.ownerReferences?.find(({ controller }) => controller)
  if (owner) return `it belongs to ${owner.kind} ${owner.name}, so it is not deleted and created again`
  if (holdsData(live) && !own.force)
    return `deleting it loses its data, so it is created again only if ${forceMark ? `it has ${forceMark}` : 'its own sync options have Force=true'}`
  return undefined
}
