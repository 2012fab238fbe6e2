// Whose labels a live object carries, and what they are worth.
import type { Resource } from '../../../kube/resources.ts'
import { dig } from '../../../manifest/json.ts'
import { groupKindOf, groupOf, idOf, type KubeObject, type ObjectRef } from '../../../manifest/object.ts'
import { inventoryOf } from '../inventory.ts'
import { HELM_RELEASES, KUSTOMIZATIONS } from '../kinds.ts'

export function claimsOn(live: KubeObject): { owner: ObjectRef; label: string }[] {
  return [HELM_RELEASES, KUSTOMIZATIONS].flatMap(({ apiVersion, kind }: Resource) => {
    const prefix = groupOf({ apiVersion })
    const [name, namespace] = ['name', 'namespace'].map((key) => live.metadata.labels?.[`${prefix}/${key}`])
    return name && namespace ? { owner: { apiVersion, kind, namespace, name }, label: `${prefix}/name` } : []
  })
}

export function isListed(live: KubeObject, by: KubeObject): boolean {
  return inventoryOf(by).some((ref) => idOf(ref) === idOf(live))
}

/** Why the resource that a label names did not deliver this object. Completes "which …". */
export function whyNot(live: KubeObject, by: KubeObject): string | undefined {
  if (isListed(live, by)) return undefined
  if (dig(by, 'spec', 'kubeConfig')) return 'delivers to another cluster'
  // Controllers copy labels to what they make.
  const isMade = live.metadata.ownerReferences?.length || groupKindOf(live) === '/Endpoints'
  return isMade ? 'does not have it in its inventory' : undefined
}
