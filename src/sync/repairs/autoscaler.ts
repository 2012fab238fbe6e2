// A replica count that an autoscaler looks after is not Lading's to set.
import type { Desired } from '../../delivery/comparison.ts'
import { numberAt, textAt } from '../../manifest/json.ts'
import { groupKindOf, type KubeObject, type ObjectRef, refOf } from '../../manifest/object.ts'
import { holdingsOf, isByHand, within } from '../../plan/fields/field-set.ts'
import type { SyncContext } from '../context.ts'

const AUTOSCALER = { apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler' }
export const REPLICAS = ['f:spec', 'f:replicas']

export function replicasOf(object: KubeObject | undefined): number | undefined {
  return numberAt(object, 'spec', 'replicas')
}

export function scales(autoscaler: KubeObject, workload: ObjectRef): boolean {
  const target = (field: string): string => textAt(autoscaler, 'spec', 'scaleTargetRef', field) ?? ''
  return (
    groupKindOf(autoscaler) === groupKindOf(AUTOSCALER) &&
    autoscaler.metadata.namespace === workload.namespace &&
    target('name') === workload.name &&
    groupKindOf({ apiVersion: target('apiVersion') || workload.apiVersion, kind: target('kind') }) ===
      groupKindOf(workload)
  )
}

/**
 * The autoscaler for whose sake the live count is kept, if there is one. `planned` is one that comes with the same
 * sync, since the commit that adds it is usually the one that removes `replicas`.
 */
export async function keeperOfCount(
  { ref, object }: Desired,
  live: KubeObject,
  { managers, planned }: { managers: string[]; planned?: ObjectRef },
  { cluster }: SyncContext,
): Promise<ObjectRef | undefined> {
  if (replicasOf(object) === undefined) {
    if (planned) return planned
  } else {
    // An autoscaler's manager is named for the program that runs it, which differs between distributions.
    const holders = holdingsOf(live).filter(({ fields }) => within(fields, REPLICAS))
    if (holders.some((holding) => isByHand(holding) || managers.includes(holding.manager))) return undefined
  }
  const resource = ref.namespace ? cluster.discovery.locate(AUTOSCALER) : undefined
  const autoscalers = resource ? await cluster.client.list(resource, { namespace: ref.namespace }) : []
  const found = autoscalers.find((autoscaler) => scales(autoscaler, ref))
  return found && refOf(found)
}

/** Follows the autoscaler, so that its going brings another look at the workload. */
export async function stillScales(
  autoscaler: ObjectRef,
  workload: ObjectRef,
  { cluster }: SyncContext,
): Promise<boolean> {
  await cluster.load([autoscaler])
  const { live } = cluster.look(autoscaler)
  return live !== undefined && scales(live, workload)
}
