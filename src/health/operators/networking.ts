// Ingress controllers, API gateways, meshes and DNS.
import { ANY, conditions, field, READY, type Rules } from '../checks.ts'

// Older versions write the state as a number, and at the top. Newer ones write one for each installation.
const GLOO_STATES = {
  Healthy: ['Accepted', 1],
  Suspended: ['Pending', 0],
  Degraded: ['Rejected', 2, 'Warning', 3],
}
const GLOO = [field('status.statuses.*.state', GLOO_STATES), field('status.state', GLOO_STATES)]

const THREE_SCALE = conditions({
  Degraded: ['Invalid|Failed'],
  Progressing: ['Orphan|Waiting|In-progress'],
  Healthy: ['Ready|Synced'],
})

export const NETWORKING: Rules = {
  'gloo.solo.io': { 'Proxy Settings Upstream UpstreamGroup': GLOO },
  'gateway.solo.io': {
    'Gateway MatchableHttpGateway RouteOption RouteTable VirtualHostOption VirtualService': GLOO,
  },
  'projectcontour.io': {
    'HTTPProxy ExtensionService': [
      conditions({ Degraded: ['Valid=False'], Healthy: ['Valid'] }),
      field('status.currentStatus', {
        Healthy: ['valid'],
        Degraded: ['invalid', 'orphaned'],
        Progressing: [ANY],
      }),
    ],
  },
  'route.openshift.io': {
    Route: [conditions({ Degraded: ['Admitted=False'], Healthy: ['Admitted'] }, 'status.ingress.*')],
  },
  'operator.openshift.io': {
    IngressController: [
      conditions({
        Degraded: ['Degraded', 'Admitted=False'],
        Progressing: ['Progressing', 'DeploymentReplicasAllAvailable=False'],
        Healthy: ['Available'],
      }),
    ],
  },
  'install.istio.io': {
    IstioOperator: [
      field('status.status', {
        Healthy: ['HEALTHY'],
        Degraded: ['ERROR', 'ACTION_REQUIRED'],
        Progressing: ['UPDATING', 'RECONCILING'],
        Unknown: ['NONE'],
      }),
    ],
  },
  'kiali.io': {
    Kiali: [conditions({ Degraded: ['Failure'], Healthy: ['Successful', 'Running:Successful'] })],
  },
  'capabilities.3scale.net': {
    // These two have no condition but Ready to report an error in.
    'Application Tenant': [field('status.state', { Suspended: ['suspended'] }), THREE_SCALE, READY],
    '*': [THREE_SCALE],
  },
  'apps.3scale.net': { APIManager: [conditions({ Degraded: ['Preflights=False'], Healthy: ['Available'] })] },
  'nmstate.io': {
    NodeNetworkConfigurationPolicy: [
      conditions({
        Degraded: ['Degraded'],
        Suspended: ['Ignored', 'Available=False:NoMatchingNode'],
        Progressing: ['Progressing'],
        Healthy: ['Available'],
      }),
    ],
  },
  'proclaim.dogmatiq.io': {
    DNSSDServiceInstance: [
      conditions({
        Degraded: ['Adopted=False', 'Advertised=*:AdvertiseError|UnadvertiseError'],
        Unknown: ['Discoverable=Unknown:*Error'],
        Progressing: ['Discoverable=False'],
        Healthy: ['Discoverable'],
      }),
    ],
  },
}
