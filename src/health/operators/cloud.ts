// Operators that manage things outside the cluster.
import { always, ANY, conditions, field, type Rules } from '../checks.ts'

const PAUSED = conditions({ Suspended: ['Synced=False:ReconcilePaused'] })

// A resource stays Ready while a change to it is being refused.
const MANAGED = [
  PAUSED,
  conditions({
    Degraded: ['Synced|LastAsyncOperation|Healthy=False'],
    Progressing: ['Ready=False'],
    Healthy: ['Ready'],
  }),
]
// No controller reports on these.
const SETTINGS = [always('Healthy')]
const HEALTHY_PACKAGE = conditions({
  Degraded: ['Installed|Healthy|RevisionHealthy|RuntimeHealthy=False'],
  Progressing: ['Healthy|RevisionHealthy|RuntimeHealthy=Unknown'],
  Healthy: ['Healthy|RevisionHealthy'],
})

export const CLOUD: Rules = {
  '*.crossplane.io *.upbound.io': {
    'ProviderConfig ClusterProviderConfig ProviderConfigUsage ClusterProviderConfigUsage StoreConfig':
      SETTINGS,
    '*': MANAGED,
  },
  'pkg.crossplane.io': {
    'DeploymentRuntimeConfig ControllerConfig ImageConfig': SETTINGS,
    'Provider Configuration Function ProviderRevision ConfigurationRevision FunctionRevision': [
      PAUSED,
      HEALTHY_PACKAGE,
    ],
  },
  'apiextensions.crossplane.io': {
    'Composition EnvironmentConfig': SETTINGS,
    CompositeResourceDefinition: [
      PAUSED,
      conditions({ Progressing: ['Established|Offered=False'], Healthy: ['Established'] }),
    ],
  },
  // These are not managed resources, so the general rule suits them better.
  'ops.crossplane.io *.fn.crossplane.io': {},
  'stacks.crossplane.io': {
    'StackInstall ClusterStackInstall': [
      conditions({ Degraded: ['Synced=False'], Healthy: ['Ready'] }, 'status.conditionedStatus'),
    ],
  },
  '*.cnrm.cloud.google.com': {
    '*': [conditions({ Degraded: ['Ready=False:*Failed|*Invalid|ManagementConflict'], Healthy: ['Ready'] })],
  },
  'core.cnrm.cloud.google.com': {
    'ConfigConnector ConfigConnectorContext': [
      field('status.healthy', { Healthy: [true], Degraded: [false] }),
    ],
  },
  'customize.core.cnrm.cloud.google.com': {},
  '*.services.k8s.aws': {
    '*': [
      conditions({
        Degraded: ['ACK.Terminal'],
        Progressing: ['ACK.Recoverable', 'ACK.ResourceSynced=False'],
        Healthy: ['ACK.ResourceSynced|Ready'],
      }),
    ],
  },
  'services.cloud.sap.com': {
    'ServiceInstance ServiceBinding': [
      conditions({
        Degraded: ['Failed', 'Succeeded=False:*Failed'],
        Progressing: ['Succeeded=False'],
        Healthy: ['Ready'],
      }),
    ],
  },
  'pulumi.com': {
    Stack: [conditions({ Degraded: ['Stalled'], Progressing: ['Reconciling'], Healthy: ['Ready'] })],
  },
  'tower.ansible.com': {
    AnsibleJob: [
      field('status.ansibleJobResult.status', {
        Healthy: ['successful'],
        Degraded: ['failed', 'error', 'canceled'],
        Progressing: [ANY],
      }),
    ],
  },
}
