// What a dry run's answer says of the real thing. It saw the cluster as it is, and perhaps another namespace.
import { NAMESPACES } from '../../kube/resources.ts'
import { mapsAt } from '../../manifest/json.ts'
import { cause, type Finding, listed, unchecked } from '../findings.ts'
import { missingNamespace } from '../kinds.ts'
import { namespaceOf, type Outlook } from '../outlook.ts'
import type { Trial } from '../planned.ts'
import { LIMIT_RANGES, QUOTAS } from '../resources.ts'
import { type Admitters, isAskedAbout } from './admitters.ts'
import { type Attempt, STAND_IN } from './attempts.ts'
import { isRelabelled, POD_SECURITY_FIX } from './pod-security.ts'
import { aboutInstance } from './schema-probe.ts'

// The API server has no codes for these, only words.
const NOT_ALLOWED = /is forbidden: User ".*" cannot |is attempting to grant RBAC permissions/
const NO_DRY_RUN =
  /does not support dry run|serviceaccount "default" not found|^(?:cluster)?role(?:binding)?s\S* ".*" not found/
const QUOTA = /(?:exceeded|failed|status unknown for) quota/
const LIMITS = /(?:minimum|maximum) \S+ usage per|limit to request ratio per/
const ADMITTER = /(?:webhook "([^"]+)"|ValidatingAdmissionPolicy '([^']+)')/

export function judgeTrial(
  attempt: Attempt,
  trial: Trial,
  admitters: Admitters,
  outlook: Outlook,
): Finding[] {
  const { planned, subject, way } = attempt
  const isPod = subject !== planned.object
  const namespace = namespaceOf(subject)
  const doubt = (reason: string): Finding[] => [
    unchecked(isPod ? 'pod admission' : 'admission', planned.object, reason),
  ]
  /** `cutShort`: the dry run ended before webhooks and policies were asked. */
  const passed = (cutShort: boolean): Finding[] => {
    const reason = whoWasNotAsked(attempt, cutShort, admitters, outlook)
    return reason ? doubt(reason) : []
  }
  if (trial.is === 'accepted') return passed(way === 'schema')
  const { said } = trial
  if (NOT_ALLOWED.test(said))
    return doubt(`no permission for a dry run: ${said.replace(/^.*? is forbidden: /, '')}`)
  if (trial.is === 'unknown' || NO_DRY_RUN.test(said)) return doubt(said)
  if (said === `namespaces "${namespace}" not found`)
    return outlook.find(NAMESPACES, '', namespace).planned
      ? doubt('its namespace is yet to be made')
      : [missingNamespace(namespace)]
  if (said.includes('because it is being terminated'))
    return outlook.now(NAMESPACES, '', namespace).problem ? doubt(said) : []

  const refused = (message: string, fix = trial.fix ?? fixFor(said)): Finding[] => [
    cause(isPod ? 'PodRejected' : 'AdmissionDenied', planned.object, {
      message: isPod ? `its pods would be refused: ${message}` : message,
      fix,
      terminal: !said.includes('failed calling webhook'),
      evidence: [
        way === 'stand-in'
          ? `by a dry run in namespace ${STAND_IN}, since ${namespace} is yet to be made`
          : 'by a dry run',
      ],
    }),
  ]
  if (way === 'schema') {
    const complaint = aboutInstance(said, attempt)
    return complaint ? refused(complaint) : doubt('its CRD would be refused')
  }

  // These three are worked out from the objects themselves, wherever the sync changes what the dry run saw.
  const isElsewhere = way === 'stand-in'
  if (QUOTA.test(said) && (isElsewhere || isPod || !outlook.now(QUOTAS, namespace).problem))
    return passed(false)
  const hasOtherDefaults =
    isElsewhere &&
    /must be less than or equal to \S+ limit/.test(said) &&
    outlook.now(LIMIT_RANGES, STAND_IN).objects.length > 0
  if (
    hasOtherDefaults ||
    (LIMITS.test(said) && (isElsewhere || !outlook.now(LIMIT_RANGES, namespace).problem))
  )
    return passed(true)
  if (said.includes('violates PodSecurity') && isRelabelled(namespace, outlook)) return passed(true)

  if (said.includes('is already allocated') && freesPorts(attempt, outlook))
    return doubt(`${said}, perhaps by a Service that this sync changes or deletes`)
  const [, webhook, policy] = ADMITTER.exec(said) ?? []
  const name = webhook ?? policy
  const named = admitters.all.filter((admitter) => admitter.name === name)
  if (name && (named.some((admitter) => admitter.planned) || (named.length === 0 && !admitters.problem)))
    return doubt(`${name} refuses it now, but this sync changes ${name}: ${said}`)
  if (name && isElsewhere) {
    const labels = outlook.namespaceLabels(namespace, 'after')
    if (
      !admitters.problem &&
      !named.some((admitter) => isAskedAbout(admitter, attempt.resource, subject, labels))
    )
      return passed(true)
    if (admitters.problem || /\bdefault\b|namespace/i.test(said))
      return doubt(`its namespace is yet to be made, and in namespace ${STAND_IN} it is refused: ${said}`)
  }
  // A pod's name is made up anew for each dry run.
  return refused(
    said.replace(
      /^(?:\S+ "[^"]*" is (?:forbidden|invalid): |\S+ in version "\w+" cannot be handled as a \w+: )/,
      '',
    ),
  )
}

function whoWasNotAsked(
  { planned, subject, resource, way }: Attempt,
  cutShort: boolean,
  admitters: Admitters,
  outlook: Outlook,
): string | undefined {
  const namespace = namespaceOf(subject)
  const [triedIn, meantFor] = namespace
    ? [
        outlook.namespaceLabels(way === 'stand-in' ? STAND_IN : namespace, 'now'),
        outlook.namespaceLabels(namespace, 'after'),
      ]
    : []
  const concerned = admitters.all.filter((admitter) => isAskedAbout(admitter, resource, subject, meantFor))
  const coming = concerned.filter((admitter) => admitter.planned?.change === 'create')
  const inTime = coming.filter(
    (admitter) => admitter.planned?.delivery !== planned.delivery || admitter.planned.turn <= planned.turn,
  )
  const missed = concerned.filter(
    (admitter) =>
      !coming.includes(admitter) && (cutShort || !isAskedAbout(admitter, resource, subject, triedIn)),
  )
  const titles = (some: typeof concerned): string => listed([...new Set(some.map(({ title }) => title))])

  const obstacle =
    way === 'schema'
      ? 'its CRD is yet to be applied'
      : `its namespace is yet to be ${way === 'stand-in' ? 'made' : 'changed'}`
  if (inTime.length > 0) return `${titles(inTime)} comes with this sync, so it cannot be asked yet`
  if (missed.length > 0) return `${obstacle}, so ${titles(missed)} cannot be asked`
  return admitters.problem && (cutShort || way === 'stand-in')
    ? `${obstacle}, and there is ${admitters.problem}`
    : undefined
}

function freesPorts({ subject }: Attempt, outlook: Outlook): boolean {
  const wanted = mapsAt(subject, 'spec', 'ports').flatMap(({ nodePort }) => nodePort ?? [])
  const changing = [
    ...outlook.leaving,
    ...outlook.plannedOf(subject).flatMap(({ live, change }) => (change === 'none' ? [] : (live ?? []))),
  ]
  return changing.some((service) =>
    mapsAt(service, 'spec', 'ports').some(({ nodePort }) => nodePort && wanted.includes(nodePort)),
  )
}

function fixFor(said: string): string {
  if (said.includes('violates PodSecurity')) return POD_SECURITY_FIX
  if (said.includes('failed calling webhook'))
    return "Bring the webhook's server back, or delete its configuration if it is no longer used."
  if (ADMITTER.test(said)) return 'Change the manifest to meet the policy, or ask its owner for an exception.'
  if (QUOTA.test(said)) return 'Ask for less, or have the quota raised.'
  if (/no PriorityClass|RuntimeClass ".*" not found/.test(said))
    return 'Create the class, or name one that the cluster has.'
  return 'Correct the field that is named.'
}
