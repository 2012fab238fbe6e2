// Kinds that run pods or virtual machines, or scale them.
import {
  ANY,
  type Check,
  conditions,
  fewer,
  field,
  needs,
  OTHERWISE_HEALTHY,
  pausedBy,
  READY,
  type Rules,
} from '../checks.ts'
import { amountAt, type Path, scalarAt } from '../fields.ts'
import { suspended } from '../verdict.ts'

const KRUISE_FAULTS = conditions({ Degraded: ['Failed*'] })
const PARTITION = 'spec.updateStrategy.rollingUpdate.partition'
const PAUSED_UPDATE = pausedBy('spec.updateStrategy.rollingUpdate.paused')

function kruiseSet(paused: Check, partition: Path): Check[] {
  const held = heldBy(partition, 'status.updatedReadyReplicas', 'spec.replicas')
  return [
    paused,
    fewer('status.updatedReadyReplicas', 'spec.replicas', 'pods are updated and ready', KRUISE_FAULTS, held),
    OTHERWISE_HEALTHY,
  ]
}

const NODES = 'status.desiredNumberScheduled'

export const WORKLOADS: Rules = {
  'apps.kruise.io': {
    CloneSet: kruiseSet(pausedBy('spec.updateStrategy.paused'), 'spec.updateStrategy.partition'),
    StatefulSet: kruiseSet(PAUSED_UPDATE, PARTITION),
    DaemonSet: [
      PAUSED_UPDATE,
      fewer(
        'status.updatedNumberScheduled',
        NODES,
        'pods are updated',
        heldBy(PARTITION, 'status.updatedNumberScheduled', NODES),
      ),
      fewer('status.numberAvailable', NODES, 'pods are available'),
      OTHERWISE_HEALTHY,
    ],
    BroadcastJob: [
      field('status.phase', {
        Healthy: ['completed'],
        Degraded: ['failed'],
        Suspended: ['paused'],
        Progressing: [ANY],
      }),
    ],
    AdvancedCronJob: [
      pausedBy('spec.paused'),
      field('status.active.*.name', { Progressing: [ANY] }, 'a job is running'),
      OTHERWISE_HEALTHY,
    ],
  },
  'rollouts.kruise.io': {
    Rollout: [
      field('status.phase', { Healthy: ['Healthy'], Degraded: ['Disabled'] }),
      field('status.canaryStatus.currentStepState', { Suspended: ['StepPaused'] }),
    ],
  },
  'game.kruise.io': {
    GameServerSet: kruiseSet(PAUSED_UPDATE, PARTITION),
    GameServer: [
      field('status.currentState', {
        Healthy: ['Ready'],
        Degraded: ['Crash', 'NotReady'],
        Unknown: ['Unknown'],
        Progressing: [ANY],
      }),
    ],
  },
  'apps.openshift.io': {
    DeploymentConfig: [
      pausedBy('spec.paused'),
      needs(
        conditions({
          Degraded: ['Progressing=False'],
          Healthy: ['Progressing:NewReplicationControllerAvailable'],
          Progressing: ['Progressing=*'],
        }),
      ),
      fewer('status.availableReplicas', 'spec.replicas', 'replicas are available'),
      OTHERWISE_HEALTHY,
    ],
  },
  'keda.sh': {
    'ScaledObject ScaledJob': [
      conditions({
        Degraded: ['Fallback', 'Ready=False', 'Ready=Unknown:*Error'],
        Suspended: ['Paused'],
        Healthy: ['Ready'],
      }),
    ],
  },
  'serving.knative.dev': { 'Service Configuration Revision Route DomainMapping': [READY] },
  'operator.knative.dev': {
    // Ready is False for as long as the deployments are starting.
    'KnativeServing KnativeEventing': [conditions({ Progressing: ['Ready=False:NotReady'] }), READY],
  },
  'serving.kserve.io': {
    InferenceService: [
      conditions({ Suspended: ['Stopped'] }),
      field('status.modelStatus.transitionStatus', {
        Degraded: ['BlockedByFailedLoad', 'InvalidSpec'],
        Progressing: ['InProgress'],
      }),
      READY,
    ],
  },
  'openfaas.com': {
    Function: [conditions({ Degraded: ['Stalled'], Progressing: ['Reconciling'], Healthy: ['Ready'] })],
  },
  'core.spinkube.dev': {
    SpinApp: [
      conditions({
        Degraded: ['Progressing=False'],
        Progressing: ['Available=False', 'Progressing:ReplicaSetUpdated|NewReplicaSetCreated'],
        Healthy: ['Available'],
      }),
    ],
  },
  'kubevirt.io': {
    VirtualMachine: [
      field('status.printableStatus', {
        Suspended: ['Stopped', 'Paused'],
        Degraded: [/^Err|Error$|BackOff$/],
        Unknown: ['Unknown'],
      }),
      conditions({ Degraded: ['Failure'], Suspended: ['Paused'], Healthy: ['Ready'] }),
    ],
    VirtualMachineInstance: [
      field('status.phase', { Degraded: ['Failed'], Suspended: ['Succeeded'], Unknown: ['Unknown'] }),
      conditions({ Suspended: ['Paused'], Healthy: ['Ready'] }),
    ],
  },
}

/** A partition is the number or the share of pods that stay on the old version until it is lowered. */
function heldBy(partition: Path, updated: Path, wanted: Path): Check {
  return (object) => {
    const total = amountAt(object, wanted) ?? 1
    const written = String(scalarAt(object, partition) ?? 0)
    const kept = written.endsWith('%') ? Math.ceil((total * parseInt(written)) / 100) : Number(written)
    const done = amountAt(object, updated) ?? 0
    return kept > 0 && done > 0 && done >= total - kept
      ? suspended(`its partition keeps ${kept} pods on the old version`)
      : undefined
  }
}
