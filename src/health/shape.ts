// The API server guarantees the types of a built-in kind's fields. A file does not.
import { isMap } from '../manifest/json.ts'
import type { KubeObject } from '../manifest/object.ts'
import { refuse, valuesAt } from './fields.ts'

const COUNTERS =
  'observedGeneration replicas readyReplicas updatedReplicas availableReplicas desiredNumberScheduled updatedNumberScheduled numberAvailable'
const TEXTS =
  'phase currentRevision updateRevision lastScheduleTime lastSuccessfulTime conditions.*.reason containerStatuses.*.state.waiting.reason'
const inStatus = (names: string): string[] => names.split(' ').map((name) => `status.${name}`)

const SHAPES: [expected: string, fits: (value: unknown) => boolean, paths: string[]][] = [
  [
    'a list of maps',
    (value) => Array.isArray(value) && value.every(isMap),
    inStatus('conditions containerStatuses loadBalancer.ingress'),
  ],
  [
    'a count',
    (value) => typeof value === 'number' && value >= 0,
    [
      'metadata.generation',
      'spec.replicas',
      'spec.updateStrategy.rollingUpdate.partition',
      ...inStatus(COUNTERS),
    ],
  ],
  ['true or false', (value) => typeof value === 'boolean', ['spec.paused', 'spec.suspend']],
  [
    'text',
    (value) => typeof value === 'string',
    ['spec.type', 'spec.restartPolicy', 'spec.updateStrategy.type', ...inStatus(TEXTS)],
  ],
]

/** Throws unless the fields that the built-in rules read are absent or of their type. */
export function checkShape(object: KubeObject): void {
  for (const [expected, fits, paths] of SHAPES) {
    for (const path of paths) {
      if (valuesAt(object, path).some((value) => value !== undefined && !fits(value))) refuse(path, expected)
    }
  }
  if (valuesAt(object, 'status.conditions.*.type').some((type) => typeof type !== 'string'))
    refuse('status.conditions.*.type', 'text')
  const statuses: unknown[] = ['True', 'False', 'Unknown']
  if (valuesAt(object, 'status.conditions.*.status').some((status) => !statuses.includes(status)))
    refuse('status.conditions.*.status', '"True", "False" or "Unknown"')
}
