// What an Application's finalizers and annotations say about deleting.
import type { Deletion, DeletionStage, Delivery } from '../../delivery/delivery.ts'
import type { KubeClient } from '../../kube/client.ts'
import { CRDS, NAMESPACES } from '../../kube/resources.ts'
import type { KubeObject } from '../../manifest/object.ts'
import { APPLICATIONS, isCascadeFinalizer } from './kinds.ts'

export const APPROVED = 'argocd.argoproj.io/deletion-approved'
export const DECLINED = 'lading.dev/deletion-declined'

const HOOK_FINALIZERS = {
  PreDelete: 'pre-delete-finalizer.argocd.argoproj.io',
  PostDelete: 'post-delete-finalizer.argocd.argoproj.io',
}
const STAGES: DeletionStage[] = ['PreDelete', 'objects', 'PostDelete']

/** Undefined for a finalizer that is someone else's. */
export function stageOf(finalizer: string): DeletionStage | undefined {
  if (isCascadeFinalizer(finalizer)) return 'objects'
  return (['PreDelete', 'PostDelete'] as const).find(
    (phase) => finalizer.replace(/\/cleanup$/, '') === HOOK_FINALIZERS[phase],
  )
}

/** With a finalizer for each kind of delete hook that is rendered, and none for a kind that is not. */
export function withHookFinalizers(finalizers: string[], phases: string[]): string[] {
  const kept = finalizers.filter((finalizer) =>
    [undefined, 'objects', ...phases].includes(stageOf(finalizer)),
  )
  const missing = (['PreDelete', 'PostDelete'] as const).filter(
    (phase) => phases.includes(phase) && !kept.some((finalizer) => stageOf(finalizer) === phase),
  )
  return [...kept, ...missing.map((phase) => HOOK_FINALIZERS[phase])]
}

export function toDeletion(
  { metadata: { deletionTimestamp, finalizers = [] } }: KubeObject,
  blocked: string | undefined,
): Deletion | undefined {
  const stages = STAGES.filter((stage) => finalizers.some((finalizer) => stageOf(finalizer) === stage))
  if (!deletionTimestamp || stages.length === 0) return undefined
  const background = finalizers.some(
    (finalizer) => isCascadeFinalizer(finalizer) && finalizer.endsWith('/background'),
  )
  return {
    since: Date.parse(deletionTimestamp),
    stages,
    propagation: background ? 'Background' : 'Foreground',
    blocked,
  }
}

/** The later of the two. */
export function toAnswer({ metadata: { annotations = {} } }: KubeObject): Delivery['answer'] {
  const [approved, declined] = [APPROVED, DECLINED].map((key) => Date.parse(annotations[key] ?? '') || 0) as [
    number,
    number,
  ]
  if (approved === 0 && declined === 0) return undefined
  return approved > declined ? { at: approved, action: 'delete' } : { at: declined, action: 'keep' }
}

/** Deleting Lading's namespace or the CRD deletes every Application, and nobody means that to delete every workload. */
export async function sweptAlong(app: KubeObject, client: KubeClient): Promise<string | undefined> {
  const { namespace = '' } = app.metadata
  const [home, [crd]] = await Promise.all([
    client.get(NAMESPACES, { name: namespace }),
    client.list(CRDS, {
      fieldSelector: `metadata.name=${APPLICATIONS.plural}.argoproj.io`,
      metadataOnly: true,
    }),
  ])
  const cause = home?.metadata.deletionTimestamp
    ? `its namespace, ${namespace},`
    : crd?.metadata.deletionTimestamp
      ? 'the Application CRD'
      : undefined
  return cause && `it is being deleted only because ${cause} is, so all of its objects are left running`
}
