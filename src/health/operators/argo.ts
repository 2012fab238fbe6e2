// Argo's projects: Rollouts, Workflows, Events and ApplicationSets.
import type { KubeObject } from '../../manifest/object.ts'
import { always, ANY, conditions, fewer, field, pausedBy, type Rules } from '../checks.ts'
import { amountAt, annotation, scalarAt, valueAt } from '../fields.ts'
import { type Health, healthy, NOT_SEEN, progressing } from '../verdict.ts'

const RUN = [
  field('status.phase', {
    Healthy: ['Successful', 'Succeeded'],
    Degraded: ['Failed', 'Error'],
    Progressing: ['', 'Pending', 'Running'],
    Unknown: [ANY],
  }),
]

export const ARGO: Rules = {
  'argoproj.io': {
    // As in Argo CD. A parent opts in to waiting for its children.
    'Application AppProject': null,
    ApplicationSet: [
      conditions({
        Degraded: ['ErrorOccurred', 'ParametersGenerated|ResourcesUpToDate=False'],
        Progressing: ['RolloutProgressing'],
        Healthy: ['ResourcesUpToDate'],
      }),
    ],
    Rollout: [
      unseenWorkload,
      field('status.phase', {
        Healthy: ['Healthy'],
        Degraded: ['Degraded'],
        Suspended: ['Paused'],
        Progressing: ['Progressing'],
        Unknown: [ANY],
      }),
      // Before version 1.0 there is no phase.
      conditions({ Degraded: ['InvalidSpec', 'Progressing=False:RolloutAborted|ProgressDeadlineExceeded'] }),
      pausedBy('spec.paused'),
      field('status.pauseConditions.*.reason', { Suspended: [ANY] }),
      fewer('status.updatedReplicas', 'spec.replicas', 'replicas are updated'),
      fewer('status.availableReplicas', 'status.updatedReplicas', 'updated replicas are available'),
      promotion,
    ],
    'AnalysisRun Experiment Workflow': RUN,
    // It has no status until its first run.
    CronWorkflow: [conditions({ Degraded: ['SpecError|SubmissionError'] }), always('Healthy')],
    'EventBus EventSource Sensor': [
      conditions({ Degraded: ['*=False'], Progressing: ['*=Unknown'], Healthy: ['Deployed'] }),
    ],
  },
}

/** With `workloadRef` the pod template is in another object, which has a generation of its own. */
function unseenWorkload(rollout: KubeObject): Health | undefined {
  const generation = Number(scalarAt(rollout, annotation('rollout.argoproj.io/workload-generation')))
  const observed = Number(scalarAt(rollout, 'status.workloadObservedGeneration'))
  // Older versions record neither.
  return observed && generation && observed !== generation ? progressing(NOT_SEEN) : undefined
}

function promotion(rollout: KubeObject): Health | undefined {
  const status = (...paths: string[]): unknown =>
    paths.map((path) => scalarAt(rollout, `status.${path}`)).find(Boolean)
  const latest = status('currentPodHash')
  if (!latest) return undefined
  if (valueAt(rollout, 'spec.strategy.blueGreen')) {
    const switched = status('blueGreen.activeSelector', 'activeSelector') === latest
    return switched && (status('stableRS') ?? latest) === latest
      ? healthy()
      : progressing('the new version is not promoted yet')
  }
  if ((amountAt(rollout, 'status.replicas') ?? 0) > (amountAt(rollout, 'status.updatedReplicas') ?? 0))
    return progressing('old replicas are still running')
  return status('stableRS', 'canary.stableRS') === latest ? healthy() : progressing('it has steps left')
}
