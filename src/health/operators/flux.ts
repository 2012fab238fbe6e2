// Flux and Flagger.
import type { KubeObject } from '../../manifest/object.ts'
import { ANY, conditions, type Finding, field, pausedBy, READY, type Rules } from '../checks.ts'
import { scalarAt } from '../fields.ts'

// Reconciling stays True while Flux retries a failure, so a failure comes first.
const RECONCILED = [
  pausedBy('spec.suspend'),
  conditions({ Progressing: ['Ready=False:Progressing'], Degraded: ['Stalled', 'Ready=False'] }),
  conditions({ Progressing: ['Reconciling'] }),
  READY,
]
const AFTER_DEPENDENCIES = [
  pausedBy('spec.suspend'),
  conditions({ Progressing: ['Ready=False:DependencyNotReady'] }),
  ...RECONCILED,
]

export const FLUX: Rules = {
  'source.toolkit.fluxcd.io': {
    'GitRepository OCIRepository Bucket HelmChart': RECONCILED,
    HelmRepository: [...RECONCILED, staticRepository],
  },
  'kustomize.toolkit.fluxcd.io': { Kustomization: AFTER_DEPENDENCIES },
  'helm.toolkit.fluxcd.io': { HelmRelease: AFTER_DEPENDENCIES },
  'image.toolkit.fluxcd.io': { 'ImageRepository ImagePolicy ImageUpdateAutomation': RECONCILED },
  'notification.toolkit.fluxcd.io': { Receiver: RECONCILED },
  'flagger.app': {
    Canary: [
      field('status.phase', {
        Healthy: ['Initialized', 'Succeeded'],
        Degraded: ['Failed'],
        Suspended: ['Waiting', 'WaitingPromotion'],
        Progressing: [ANY],
      }),
    ],
  },
}

/** One of type oci is only an address: nothing reconciles it, and its observed generation stays at -1. */
function staticRepository(repository: KubeObject): Finding | undefined {
  return scalarAt(repository, 'spec.type') === 'oci' ? { status: 'Healthy', current: true } : undefined
}
