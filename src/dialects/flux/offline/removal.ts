import { dig, textAt } from '../../../manifest/json.ts'
import type { KubeObject } from '../../../manifest/object.ts'
import { HELM_RELEASES } from '../kinds.ts'

/** Whether deleting a Kustomization or a HelmRelease deletes its objects. */
export function removalOf({ kind, spec }: KubeObject): { deletes: boolean; because: string } {
  if (dig(spec, 'suspend') === true) return { deletes: false, because: `the ${kind} is suspended` }
  if (kind === HELM_RELEASES.kind) return { deletes: true, because: 'its release is uninstalled' }
  const policy = textAt(spec, 'deletionPolicy') ?? 'MirrorPrune'
  if (policy !== 'MirrorPrune')
    return { deletes: policy !== 'Orphan', because: `its deletionPolicy is ${policy}` }
  const deletes = dig(spec, 'prune') === true
  return { deletes, because: `the Kustomization has "prune: ${deletes}"` }
}
