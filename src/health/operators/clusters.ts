// Clusters, nodes, and what is installed or enforced across them.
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
import { amountAt, annotation, label } from '../fields.ts'
import { degraded, healthy } from '../verdict.ts'

const PAUSED = [
  pausedBy('spec.paused'),
  field(annotation('cluster.x-k8s.io/paused'), { Suspended: [ANY, ''] }, 'it is paused'),
]
// Cluster API says by its severity whether a false condition is a fault or a wait.
const FAULTS = [
  field('status.failureMessage', { Degraded: [ANY] }),
  field('status.conditions.*.severity', { Degraded: ['Error'] }),
]
const UNREADY = conditions({ Progressing: ['Ready|Available=False'] })

function machinery(...settled: string[]): Check[] {
  return [
    ...PAUSED,
    field('status.phase', { Degraded: ['Failed'] }),
    ...FAULTS,
    UNREADY,
    field('status.phase', { Healthy: settled, Unknown: ['Unknown'], Progressing: [ANY] }),
  ]
}

const COMPLIANCE = field('status.compliant', {
  Healthy: ['Compliant'],
  Degraded: ['NonCompliant'],
  Progressing: [ANY],
})

const KARPENTER = [conditions({ Degraded: ['Launched=False'] }), READY]

export const CLUSTERS: Rules = {
  'cluster.x-k8s.io': {
    Cluster: machinery('Provisioned'),
    'Machine MachineDeployment': machinery('Running'),
    // Plain Scaling is an external autoscaler at work, which no sync should wait for.
    MachinePool: machinery('Running', 'Scaling'),
    MachineHealthCheck: [
      fewer('status.currentHealthy', 'status.expectedMachines', 'machines are healthy', () =>
        degraded('some of its machines are not healthy'),
      ),
      OTHERWISE_HEALTHY,
    ],
  },
  'addons.cluster.x-k8s.io': {
    ClusterResourceSet: [conditions({ Degraded: ['ResourcesApplied=False'], Healthy: ['ResourcesApplied'] })],
  },
  'controlplane.cluster.x-k8s.io': {
    AWSManagedControlPlane: [
      ...FAULTS,
      conditions({ Progressing: ['EKSControlPlaneUpdating'] }),
      UNREADY,
      field('status.ready', { Healthy: [true] }),
    ],
  },
  'karpenter.sh': { 'NodePool NodeClaim': KARPENTER },
  'karpenter.k8s.aws': { EC2NodeClass: KARPENTER },
  'core.gardener.cloud': {
    Shoot: [
      field('status.lastOperation.state', {
        Degraded: ['Failed', 'Error'],
        Progressing: ['Pending', 'Processing'],
      }),
      field(label('shoot.gardener.cloud/status'), {
        Healthy: ['healthy'],
        Degraded: ['unhealthy'],
        Progressing: ['progressing'],
        Unknown: ['unknown'],
      }),
    ],
  },
  'work.karmada.io': {
    'ResourceBinding ClusterResourceBinding': [
      field(
        'status.aggregatedStatus.*.applied',
        { Degraded: [false] },
        'it could not be applied to a member cluster',
      ),
      field('status.aggregatedStatus.*.health', { Degraded: ['Unhealthy'] }),
      fewer('status.aggregatedStatus.*', 'spec.clusters.*', 'member clusters have reported'),
      // Its health stays Unknown for a kind that Karmada cannot judge.
      field('status.aggregatedStatus.*.applied', { Healthy: [true] }),
    ],
  },
  'policy.open-cluster-management.io': {
    // One that is placed on no cluster has nothing to comply with.
    Policy: [
      COMPLIANCE,
      (policy) =>
        amountAt(policy, 'status.placement.*') && !amountAt(policy, 'status.status.*')
          ? healthy()
          : undefined,
    ],
    CertificatePolicy: [COMPLIANCE],
    ConfigurationPolicy: [
      fewer('status.lastEvaluatedGeneration', 'metadata.generation', 'generations are evaluated'),
      COMPLIANCE,
    ],
    OperatorPolicy: [conditions({ Degraded: ['Compliant=False'], Healthy: ['Compliant'] })],
  },
  'kyverno.io': { 'Policy ClusterPolicy': [READY, field('status.ready', { Healthy: [true] })] },
  'operators.coreos.com': {
    Subscription: [
      conditions({
        Degraded: ['ResolutionFailed|InstallPlanFailed|BundleUnpackFailed|CatalogSourcesUnhealthy'],
      }),
      field('status.state', { Healthy: ['AtLatestKnown'], Degraded: ['UpgradeFailed'] }),
      conditions({ Degraded: ['InstallPlanMissing'] }),
      // An upgrade that waits for approval leaves the installed version at work.
      needs(
        conditions({ Healthy: ['InstallPlanPending:RequiresApproval'], Progressing: ['InstallPlanPending'] }),
      ),
      field('status.installedCSV', { Healthy: [ANY] }),
    ],
  },
}
