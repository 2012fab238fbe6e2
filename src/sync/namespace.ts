// The destination's namespace. It is not marked or recorded, so it is never deleted.
import type { Compared } from '../delivery/comparison.ts'
import { Failure } from '../delivery/failure.ts'
import type { Operation, StepResult } from '../delivery/operation.ts'
import { hasStatus } from '../kube/errors.ts'
import { NAMESPACES } from '../kube/resources.ts'
import { sameJson } from '../manifest/json.ts'
import { isNamespace, type ObjectRef } from '../manifest/object.ts'
import type { SyncContext } from './context.ts'
import { said } from './outcome.ts'
import { explain, isTransient } from './refusals.ts'

/** `inSource` are the objects of the source: a Namespace among them takes over. */
export async function createNamespace(
  inSource: ObjectRef[],
  { request }: Operation,
  context: SyncContext,
): Promise<StepResult | undefined> {
  const { delivery, record, cluster } = context
  const ref = ownNamespace(inSource, context)
  if (!request.options.createNamespace || !ref) return undefined

  const { name } = ref
  const { dryRun } = request
  const result = { ref, phase: 'PreSync', action: 'apply' } as const
  const bare = { apiVersion: 'v1', kind: 'Namespace', metadata: { name } }
  try {
    const live = await cluster.client.get(NAMESPACES, { name })
    const managed = delivery.namespaceMetadata !== undefined || lastMetadata(context) !== undefined
    if (live && !managed) return undefined
    const refusal = delivery.rules.refusal(ref)
    if (refusal) throw new Failure(refusal)

    // Under the former controller's name, so that what it set can be removed, and it can carry on from here.
    const [fieldManager] = delivery.rules.formerManagers(bare)
    const wanted = { ...bare, metadata: { name, ...delivery.namespaceMetadata } }
    await (managed
      ? cluster.client.apply(NAMESPACES, wanted, { dryRun, fieldManager })
      : cluster.client.create(NAMESPACES, bare, { dryRun }))
    if (!dryRun) record.namespaceMetadata = delivery.namespaceMetadata ?? null
    return {
      ...result,
      state: 'succeeded',
      message: said(ref, `${live ? 'configured' : 'created'}${dryRun ? ' (dry run)' : ''}`),
    }
  } catch (error) {
    if (hasStatus(error, 409)) return undefined
    if (isTransient(error)) throw error
    return { ...result, state: 'failed', refused: true, message: explain(error) }
  }
}

/** The namespace, if the labels and annotations wanted on it are not those that were last applied. */
export function compareNamespace(inSource: ObjectRef[], context: SyncContext): Compared | undefined {
  const { options, namespaceMetadata } = context.delivery
  const ref =
    options.createNamespace && !sameJson(namespaceMetadata, lastMetadata(context))
      ? ownNamespace(inSource, context)
      : undefined
  return ref && { ref, state: 'differs', hints: { wave: 0, options: {}, ignoreHealth: true } }
}

function lastMetadata({ record, delivery }: SyncContext): unknown {
  return (
    (record.namespaceMetadata === undefined
      ? delivery.inherited.namespaceMetadata
      : record.namespaceMetadata) ?? undefined
  )
}

export function ownNamespace(inSource: ObjectRef[], { delivery }: SyncContext): ObjectRef | undefined {
  const name = delivery.destination.namespace
  const ref = { apiVersion: 'v1', kind: 'Namespace', namespace: '', name }
  return name && !inSource.some((other) => isNamespace(other) && other.name === name) ? ref : undefined
}
