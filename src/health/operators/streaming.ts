// Message brokers and stream processing.
import type { KubeObject } from '../../manifest/object.ts'
import { ANY, conditions, empty, evenIfBehind, field, needs, READY, type Rules } from '../checks.ts'
import { amountAt, label, type Scalar, scalarAt, valuesAt } from '../fields.ts'
import { degraded, type Health, healthy, progressing } from '../verdict.ts'

const STRIMZI = conditions({
  Suspended: ['ReconciliationPaused'],
  Progressing: ['NotReady:Creating'],
  Degraded: ['NotReady', 'Ready=False'],
  Healthy: ['Ready'],
})

export const STREAMING: Rules = {
  'kafka.strimzi.io': {
    'Kafka KafkaBridge KafkaConnect KafkaMirrorMaker2 KafkaTopic KafkaUser': [STRIMZI],
    KafkaConnector: [
      field('status.connectorStatus.connector.state', { Degraded: ['FAILED'] }, 'the connector has failed'),
      field('status.connectorStatus.tasks.*.state', { Degraded: ['FAILED'] }, 'a task has failed'),
      STRIMZI,
    ],
  },
  'kafka.banzaicloud.io': {
    KafkaCluster: [
      needs(field('status.state', { Healthy: ['ClusterRunning'], Progressing: [ANY] })),
      field('status.cruiseControlTopicStatus', { Healthy: ['CruiseControlTopicReady'], Progressing: [ANY] }),
      field('status.brokersState.*.configurationState', { Healthy: ['ConfigInSync'], Progressing: [ANY] }),
    ],
  },
  'platform.confluent.io': {
    'Kafka KRaftController Zookeeper Connect ControlCenter KsqlDB SchemaRegistry KafkaRestProxy': [
      field('status.phase', { Healthy: ['RUNNING'], Progressing: [ANY] }),
    ],
    Connector: [
      (connector) =>
        amountAt(connector, 'status.failedTasksCount') ? degraded('a task has failed') : undefined,
      field('status.connectorState', { Degraded: ['FAILED'], Suspended: ['PAUSED'] }),
      field('status.state', { Healthy: ['CREATED'], Degraded: ['ERROR'], Progressing: [ANY] }),
    ],
  },
  'rabbitmq.com': {
    RabbitmqCluster: [
      conditions({
        Degraded: ['ReconcileSuccess=False'],
        Progressing: ['ReconcileSuccess|ClusterAvailable|AllReplicasReady=False|Unknown'],
        Healthy: ['AllReplicasReady'],
      }),
    ],
    '*': [
      empty('status', 'Unknown', 'its status is empty'),
      evenIfBehind(conditions({ Degraded: ['Ready=False'] })),
      READY,
    ],
  },
  'numaflow.numaproj.io': {
    'Pipeline MonoVertex Vertex InterStepBufferService': [
      field(
        label('numaplane.numaproj.io/progressive-result-state'),
        { Degraded: ['failed'] },
        'its progressive upgrade has failed',
      ),
      field('status.phase', { Degraded: ['Failed'], Progressing: ['Pausing'], Suspended: ['Paused'] }),
      conditions({ Degraded: ['*=False'], Progressing: ['*=Unknown'] }),
      field('status.phase', { Healthy: ['Running'], Progressing: [ANY] }),
    ],
  },
  'numaplane.numaproj.io': {
    'PipelineRollout MonoVertexRollout ISBServiceRollout NumaflowControllerRollout': [
      field('status.phase', { Degraded: ['Failed'] }),
      conditions({ Degraded: ['ChildResourcesHealthy=False:*Failed', 'ProgressiveUpgradeSucceeded=False'] }),
      field('status.upgradeInProgress', { Progressing: [ANY] }, 'it is being upgraded'),
      needs(field('status.phase', { Healthy: ['Deployed'], Progressing: [ANY] })),
      conditions({
        Progressing: ['ChildResourcesHealthy=False'],
        Suspended: ['*PausingOrPaused'],
        Healthy: ['ChildResourcesHealthy'],
      }),
    ],
  },
  'flink.apache.org': {
    FlinkDeployment: [
      field('status.lifecycleState', {
        Degraded: ['FAILED', 'ROLLING_BACK', 'ROLLED_BACK'],
        Suspended: ['SUSPENDED'],
        Progressing: ['UPGRADING'],
      }),
      field('status.jobManagerDeploymentStatus', { Degraded: ['ERROR'] }),
      field('status.jobStatus.state', {
        Suspended: ['SUSPENDED'],
        Degraded: ['FAILED', 'FAILING'],
        Progressing: ['CREATED', 'INITIALIZING', 'RECONCILING', 'RESTARTING'],
      }),
      field('status.jobManagerDeploymentStatus', { Healthy: ['READY'], Progressing: [ANY] }),
    ],
  },
  'sparkoperator.k8s.io': {
    SparkApplication: [
      field('status.applicationState.state', {
        Healthy: ['COMPLETED'],
        Degraded: ['FAILED', 'SUBMISSION_FAILED'],
        Suspended: ['SUSPENDED'],
      }),
      needs(field('status.applicationState.state', { Healthy: ['RUNNING'], Progressing: [ANY] })),
      executorsRunning,
    ],
  },
  'camel.apache.org': {
    Integration: [
      field('status.phase', { Degraded: ['Error'] }),
      conditions({ Degraded: ['Ready=False:*Error*'], Healthy: ['Ready'] }),
    ],
  },
}

function executorsRunning(application: KubeObject): Health {
  const setting = (name: string): Scalar | undefined =>
    scalarAt(application, `spec.dynamicAllocation.${name}`) ??
    scalarAt(application, ['spec', 'sparkConf', `spark.dynamicAllocation.${name}`]) ??
    scalarAt(application, ['spec', 'sparkConf', `spark.streaming.dynamicAllocation.${name}`])
  const dynamic = String(setting('enabled')) === 'true'
  const wanted = dynamic
    ? Number(setting('minExecutors') ?? 0)
    : (amountAt(application, 'spec.executor.instances') ?? 1)
  const running = valuesAt(application, 'status.executorState.*').filter(
    (state) => state === 'RUNNING',
  ).length
  return running >= wanted ? healthy() : progressing(`${running} of ${wanted} executors are running`)
}
