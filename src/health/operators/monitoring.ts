// Metrics, logs, traces and dashboards.
import { ANY, conditions, field, needs, OTHERWISE_HEALTHY, pausedBy, READY, type Rules } from '../checks.ts'
import { degraded } from '../verdict.ts'

const KEPTN_STATES = { Healthy: ['Succeeded', 'Warning'], Degraded: ['Failed'], Progressing: [ANY] }

export const MONITORING: Rules = {
  'monitoring.coreos.com': {
    'Prometheus PrometheusAgent Alertmanager ThanosRuler': [
      pausedBy('spec.paused'),
      // Available has a status of the operator's own, Degraded, for when only some pods are ready.
      conditions({
        Degraded: ['Reconciled|Available=False'],
        Progressing: ['Available=Degraded'],
        Healthy: ['Available'],
      }),
    ],
  },
  'operator.victoriametrics.com': {
    'VMAgent VMAlert VMAlertmanager VMAnomaly VMAuth VMCluster VMSingle VLAgent VLCluster VLSingle VTCluster VTSingle':
      [
        field('status.updateStatus', {
          Healthy: ['operational'],
          Degraded: ['failed'],
          Suspended: ['paused'],
          Progressing: [ANY],
        }),
      ],
  },
  'grafana.integreatly.org': {
    Grafana: [
      field('status.stageStatus', { Degraded: ['failed'], Progressing: ['in progress'] }),
      field('status.stage', { Healthy: ['complete'], Progressing: [ANY] }),
    ],
    'GrafanaDashboard GrafanaDatasource GrafanaFolder GrafanaAlertRuleGroup GrafanaContactPoint GrafanaNotificationPolicy':
      [
        conditions({
          Suspended: ['Suspended'],
          Degraded: ['InvalidSpec|NoMatching*|*LoopDetected', '*Synchronized=False'],
          Healthy: ['*Synchronized'],
        }),
        // Older versions write no conditions.
        field('status.NoMatchingInstances', { Degraded: [true] }, 'it matches no Grafana instance'),
        field('status.lastMessage', { Degraded: [ANY] }),
        field('status.hash', { Healthy: [ANY] }),
      ],
  },
  'grafana-org-operator.kubitus-project.gitlab.io': { 'GrafanaInstance GrafanaOrg': [READY] },
  'opentelemetry.io': {
    OpenTelemetryCollector: [
      // It is written as ready/wanted. A sidecar has no replicas.
      field('status.scale.statusReplicas', {
        Healthy: [/^(\d+)\/\1$/],
        Degraded: [/^0\//],
        Progressing: [ANY],
      }),
      field('status.version', { Healthy: [ANY] }),
    ],
  },
  'jaegertracing.io': { Jaeger: [field('status.phase', { Healthy: ['Running'], Degraded: ['Failed'] })] },
  'core.humio.com': {
    'HumioCluster HumioAction HumioAlert HumioIngestToken HumioParser HumioRepository HumioView': [
      field('status.state', {
        Healthy: ['Exists', 'Running'],
        Degraded: ['ConfigError'],
        Missing: ['NotFound'],
        Unknown: ['Unknown'],
        Progressing: [ANY],
      }),
    ],
  },
  'datadoghq.com': {
    DatadogMetric: [conditions({ Degraded: ['Error', 'Valid=False'], Healthy: ['Valid'] })],
  },
  'coralogix.com': {
    'Alert RecordingRuleGroupSet': [
      conditions({ Degraded: ['RemoteSynced=False'], Healthy: ['RemoteSynced'] }),
    ],
  },
  'lifecycle.keptn.sh': {
    'KeptnAppVersion KeptnWorkloadVersion KeptnWorkloadInstance KeptnTask': [
      field('status.status', KEPTN_STATES),
    ],
    KeptnEvaluation: [field('status.overallStatus', KEPTN_STATES)],
  },
  'metrics.keptn.sh': {
    KeptnMetric: [field('status.errMsg', { Degraded: [ANY] }), OTHERWISE_HEALTHY],
    Analysis: [
      needs(field('status.state', { Healthy: ['Completed'], Progressing: [ANY] })),
      field('status.pass', { Healthy: [true] }),
      field('status.warning', { Healthy: [true] }),
      () => degraded('the analysis did not pass'),
    ],
  },
}
