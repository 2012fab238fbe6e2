// Volumes, object stores and backups.
import { always, ANY, conditions, field, pausedBy, READY, type Rules } from '../checks.ts'

const CEPH_PHASE = field('status.phase', {
  Healthy: ['Ready', 'Connected'],
  Degraded: ['Failure', 'ReconcileFailed'],
  Progressing: [ANY],
})

export const STORAGE: Rules = {
  'snapshot.storage.k8s.io': {
    'VolumeSnapshot VolumeSnapshotContent': [
      field('status.readyToUse', { Healthy: [true] }),
      field('status.error.message', { Degraded: [ANY] }),
    ],
  },
  'ceph.rook.io': {
    CephCluster: [
      field('status.ceph.health', { Degraded: ['HEALTH_ERR', 'HEALTH_WARN'] }),
      CEPH_PHASE,
      field('status.state', { Healthy: ['Created', 'Connected'], Degraded: ['Error'], Progressing: [ANY] }),
    ],
    'CephObjectStore CephBlockPool CephFilesystem': [CEPH_PHASE],
  },
  'ocs.openshift.io': {
    StorageCluster: [
      conditions({ Degraded: ['Degraded'], Progressing: ['Progressing'], Healthy: ['Available'] }),
    ],
  },
  'objectbucket.io': {
    ObjectBucketClaim: [
      field('status.phase', { Healthy: ['Bound'], Degraded: ['Failed'], Progressing: [ANY] }),
    ],
  },
  'minio.min.io': {
    Tenant: [
      // Any other text is an error's message.
      field('status.currentState', {
        Healthy: ['Initialized'],
        Progressing: [/^(?:Provisioning|Waiting|Updating|Restarting)/],
        Degraded: [ANY],
      }),
    ],
  },
  'cdi.kubevirt.io': {
    DataVolume: [
      field('status.phase', {
        Healthy: ['Succeeded'],
        Degraded: ['Failed'],
        Suspended: ['Paused', 'UploadReady'],
      }),
      conditions({ Degraded: ['Running=False:Error|CrashLoopBackOff|ImagePullFailed'] }),
    ],
  },
  'trident.netapp.io': {
    TridentOrchestrator: [
      field('status.status', { Healthy: ['Installed'], Degraded: ['Failed', 'Error'], Progressing: [ANY] }),
    ],
    TridentBackendConfig: [
      field('status.phase', { Degraded: ['Lost'] }),
      field('status.lastOperationStatus', { Healthy: ['Success'], Degraded: ['Failed'], Progressing: [ANY] }),
    ],
  },
  'astra.netapp.io': {
    'AppVault Backup Snapshot ResourceBackup ResticVolumeBackup ExecHooksRun': [
      field('status.state', {
        Healthy: [/^(?:completed|available)$/i],
        Degraded: [/^(?:failed|error)$/i],
        Progressing: [ANY],
      }),
    ],
    Application: [READY],
    // These are settings, and get no status.
    'ExecHook Schedule': [pausedBy('spec.enabled', false), always('Healthy')],
  },
}
