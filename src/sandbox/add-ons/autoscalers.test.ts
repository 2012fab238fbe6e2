import { expect, test } from 'vitest'
import { timestamp } from '../../manifest/object.ts'
import { type Autoscaler, autoscalerStatus, wantedReplicas } from './autoscalers.ts'

const autoscaler: Autoscaler = {
  apiVersion: 'autoscaling/v2',
  kind: 'HorizontalPodAutoscaler',
  metadata: { name: 'web', creationTimestamp: timestamp(0) },
  spec: { scaleTargetRef: { kind: 'Deployment', name: 'web' }, minReplicas: 2, maxReplicas: 4 },
}

test('a target is brought within the bounds, unless it is switched off', () => {
  expect([0, 1, 3, 9].map((current) => wantedReplicas(autoscaler, current))).toEqual([0, 2, 3, 4])
})

test('the status does not change while nothing else does', () => {
  const status = autoscalerStatus(autoscaler, 2, 0)
  expect(autoscalerStatus({ ...autoscaler, status }, 2, 60_000)).toEqual(status)
})

test('a missing target is a fault only once it has had time to appear', () => {
  const reasonAt = (now: number) => (autoscalerStatus(autoscaler, undefined, now) as any).conditions[0].reason
  expect([reasonAt(1000), reasonAt(16_000)]).toEqual(['ReadyForNewScale', 'FailedGetScale'])
})
