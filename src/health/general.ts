// The rule for custom resources that have none of their own. It errs towards Progressing, since Degraded fails a sync.
import type { KubeObject } from '../manifest/object.ts'
import { type Check, conditions, field, type Finding, firstOf, pausedBy, worstOf } from './checks.ts'
import { valueAt } from './fields.ts'
import { POLICY_ANCESTORS } from './operators/gateway-api.ts'
import { progressing } from './verdict.ts'

const FAILURE = '*Fail*|Err*|*Error*|*Invalid*|*Denied*|*Rejected*|*DeadlineExceeded'
const SUMMARY =
  'Available|Healthy|Succeeded|Complete|Completed|Established|Programmed|Accepted|Reconciled|Valid|*Synced|*Synchronized'

const BY_CONDITIONS = conditions({
  Suspended: ['Paused|Suspended|ReconciliationPaused', 'Synced=False:ReconcilePaused'],
  Degraded: [
    'Stalled|Degraded|Failed|Failure|Error|Invalid|InvalidSpec',
    `Ready|Synced|Progressing=False:${FAILURE}`,
  ],
  Progressing: ['Reconciling', 'NotReady', 'Ready=False|Unknown'],
  Healthy: ['Ready'],
})
/** These have their say only where there is no Ready, which sums them up. */
const BY_LESSER_CONDITIONS = conditions({
  // While a task runs, Succeeded is Unknown.
  Degraded: ['Succeeded=False', `${SUMMARY}=False:${FAILURE}`],
  Progressing: [`${SUMMARY}=False|Unknown`],
  Healthy: [SUMMARY],
})

const words = (list: string): RegExp[] => [new RegExp(`^(?:${list})$`, 'i')]
const PHASES = {
  Healthy: words(
    'ready|running|active|available|healthy|succeeded|successful|success|completed?|bound|deployed|installed|provisioned',
  ),
  Degraded: words('[a-z_]*(?:failed|failure|error)|degraded|unhealthy|invalid|rejected'),
  Suspended: words('paused|suspended'),
  Progressing: words(
    'pending|progressing|in[ _-]?progress|not[ _-]?ready|creating|initializing|provisioning|installing|deploying|starting|updating|upgrading|reconciling|scaling|waiting|deleting|terminating',
  ),
}

/** `state` and `status` are also used for maps of the operator's own design. */
function word(name: string): Check {
  const check = field(['status', name], PHASES)
  return (object) => (typeof valueAt(object, ['status', name]) === 'string' ? check(object) : undefined)
}

const SIGNS: Check[] = [
  (object) => firstOf([BY_CONDITIONS, BY_LESSER_CONDITIONS], object),
  ...['phase', 'state', 'status'].map(word),
  (object) => (valueAt(object, 'status.ready') === false ? progressing('it is not ready') : undefined),
  POLICY_ANCESTORS,
]
const PAUSES = [pausedBy('spec.suspend'), pausedBy('spec.paused')]

/** The worst of what its status says. Undefined if that is nothing: many kinds never get a status. */
export function generalHealth(object: KubeObject): Finding | undefined {
  const worst = worstOf(SIGNS.flatMap((sign) => sign(object) ?? []))
  return worst && (firstOf(PAUSES, object) ?? worst)
}
