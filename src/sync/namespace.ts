import { Failure } from '../delivery/failure.ts'
import type { Operation, StepResult } from '../delivery/operation.ts'
import { hasStatus } from '../kube/errors.ts'
import { NAMESPACES } from '../kube/resources.ts'
import { isNamespace } from '../manifest/object.ts'
import type { Step } from '../plan/waves.ts'
import type { SyncContext } from './context.ts'
import { said } from './outcome.ts'
import { explain, isTransient } from './refusals.ts'

/** Makes the destination's namespace if it is absent. It is not marked or recorded, so it is never deleted. */
export async function createNamespace(
  plan: Step[],
  { request }: Operation,
  context: SyncContext,
): Promise<StepResult | undefined> {
  const name = context.delivery.destination.namespace
  const ref = { apiVersion: 'v1', kind: 'Namespace', namespace: '', name }
  const inSource = plan.some(
    (step) => step.action !== 'prune' && isNamespace(step.ref) && step.ref.name === name,
  )
  if (!request.options.createNamespace || !name || inSource) return undefined

  const result = { ref, phase: 'PreSync', action: 'apply' } as const
  const { client } = context.cluster
  try {
    if (await client.get(NAMESPACES, { name })) return undefined
    const refusal = context.delivery.rules.refusal(ref)
    if (refusal) throw new Failure(refusal)
    await client.create(
      NAMESPACES,
      { apiVersion: 'v1', kind: 'Namespace', metadata: { name } },
      { dryRun: request.dryRun },
    )
    return {
      ...result,
      state: 'succeeded',
      message: said(ref, request.dryRun ? 'created (dry run)' : 'created'),
    }
  } catch (error) {
    if (hasStatus(error, 409)) return undefined
    if (isTransient(error)) throw error
    return { ...result, state: 'failed', refused: true, message: explain(error) }
  }
}
