// Stands in for the autoscaler, under a load that never calls for a change.
import { discover } from '../../kube/discovery.ts'
import { hasStatus } from '../../kube/errors.ts'
import { keyOf } from '../../kube/informer.ts'
import { DEPLOYMENTS, pathOf, type Resource, resource, STATEFUL_SETS } from '../../kube/resources.ts'
import { type JsonMap, mapsAt, numberAt, sameJson } from '../../manifest/json.ts'
import { groupKindOf, type KubeObject, timestamp } from '../../manifest/object.ts'
import type { Simulation } from '../simulation.ts'

export type Autoscaler = KubeObject & {
  spec: {
    scaleTargetRef: { apiVersion?: string; kind: string; name: string }
    minReplicas?: number
    maxReplicas: number
  }
}

const AUTOSCALERS = resource('autoscaling/v2', 'HorizontalPodAutoscaler', 'horizontalpodautoscalers', true)
/** Changes to these are acted on at once, and to other targets at the next resync. */
const WORKLOADS = [DEPLOYMENTS, STATEFUL_SETS]
const RESYNC_MS = 15_000
/** Tools that leave `replicas` to an autoscaler know it by this name. */
const AS_CONTROLLER = { fieldManager: 'kube-controller-manager' }

export function simulateAutoscalers(simulation: Simulation): void {
  const { client } = simulation

  async function kindOf({
    apiVersion = '',
    kind,
  }: Autoscaler['spec']['scaleTargetRef']): Promise<Resource | undefined> {
    const usual = WORKLOADS.find((workload) => groupKindOf(workload) === groupKindOf({ apiVersion, kind }))
    return usual ?? (await discover(client.requests)).versionsOf({ apiVersion, kind })[0]
  }

  /** Brings the target within the bounds, and gives its replicas if it exists. */
  async function scale(autoscaler: Autoscaler): Promise<number | undefined> {
    const kind = await kindOf(autoscaler.spec.scaleTargetRef)
    if (!kind) return undefined
    const target = { namespace: autoscaler.metadata.namespace, name: autoscaler.spec.scaleTargetRef.name }
    try {
      const current = await client.requests.json<KubeObject>({
        path: pathOf(kind, { ...target, subresource: 'scale' }),
      })
      const before = numberAt(current, 'spec', 'replicas') ?? 0
      const replicas = wantedReplicas(autoscaler, before)
      if (replicas !== before) {
        await client.update(
          kind,
          { ...current, spec: { replicas } },
          { ...AS_CONTROLLER, subresource: 'scale' },
        )
      }
      return replicas
    } catch (error) {
      if (hasStatus(error, 404)) return undefined
      throw error
    }
  }

  const autoscalers = simulation.control<Autoscaler>(AUTOSCALERS, async (autoscaler) => {
    if (!autoscaler) return undefined
    const status = autoscalerStatus(autoscaler, await scale(autoscaler), Date.now())
    if (!sameJson(status, autoscaler.status)) {
      await client.update(AUTOSCALERS, { ...autoscaler, status }, { ...AS_CONTROLLER, subresource: 'status' })
    }
    return Date.now() + RESYNC_MS
  })

  for (const workload of WORKLOADS) {
    simulation.watch(workload, {
      metadataOnly: true,
      keep: ({ metadata }) => metadata.generation,
      onChange: (key, before, after) => {
        if (after === undefined || after === before) return
        for (const { metadata, spec } of autoscalers.objects.values()) {
          if (keyOf({ ...metadata, name: spec.scaleTargetRef.name }) === key)
            autoscalers.wake(keyOf(metadata))
        }
      },
    })
  }
}

/** A target at zero has been switched off, and is left so. */
export function wantedReplicas({ spec }: Autoscaler, current: number): number {
  return current === 0 ? 0 : Math.min(Math.max(current, spec.minReplicas ?? 1), spec.maxReplicas)
}

/** `replicas` is undefined if the target does not exist. */
export function autoscalerStatus(autoscaler: Autoscaler, replicas: number | undefined, now: number): JsonMap {
  const condition = (type: string, status: string, reason: string, message: string): JsonMap => {
    const same = mapsAt(autoscaler, 'status', 'conditions').find(
      (old) => old.type === type && old.status === status,
    )
    return { type, status, reason, message, lastTransitionTime: same?.lastTransitionTime ?? timestamp(now) }
  }
  const counts = {
    currentMetrics: null,
    currentReplicas: replicas || undefined,
    desiredReplicas: replicas ?? 0,
  }

  // A target that is applied a moment after its autoscaler must not make it flicker.
  const isNew = now - Date.parse(autoscaler.metadata.creationTimestamp ?? '') < RESYNC_MS
  if (replicas === undefined && !isNew) {
    const { kind, name } = autoscaler.spec.scaleTargetRef
    const message = `the HPA controller was unable to get the target's current scale: ${kind} "${name}" not found`
    return { ...counts, conditions: [condition('AbleToScale', 'False', 'FailedGetScale', message)] }
  }
  return {
    ...counts,
    conditions: [
      condition('AbleToScale', 'True', 'ReadyForNewScale', 'recommended size matches current size'),
      replicas === 0
        ? condition(
            'ScalingActive',
            'False',
            'ScalingDisabled',
            'scaling is disabled since the replica count of the target is zero',
          )
        : condition('ScalingActive', 'True', 'ValidMetricFound', 'the sandbox simulates a steady load'),
      condition(
        'ScalingLimited',
        'False',
        'DesiredWithinRange',
        'the desired count is within the acceptable range',
      ),
    ],
  }
}
