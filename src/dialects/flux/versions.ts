// The API versions that Flux has retired.
import type { KindRef } from '../../manifest/object.ts'
import { fluxKindOf } from './kinds.ts'

export const UPGRADE =
  'Upgrade Flux to 2.7 or later first, and run "flux migrate" on the cluster and "flux migrate -f ." on its repositories'

/** What to tell the owner of one of Flux's resources that has another version than Lading's. */
export function migrationFor(written: KindRef): string | undefined {
  const current = fluxKindOf(written)?.apiVersion
  if (!current || current === written.apiVersion) return undefined
  return `${written.apiVersion} is no longer served for ${written.kind}. Change apiVersion to ${current}, as "flux migrate -f ." does for a whole repository`
}
