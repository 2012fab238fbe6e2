// What a dry run's answer says of the real thing. It saw the cluster as it is, and perhaps another namespace.
import { NAMESPACES, type Resource } from '../../kube/resources.ts'
import { mapsAt } from '../../manifest/json.ts'
import { cause, type Finding, listed, podsRefused, unchecked } from '../findings.ts'
import { missingNamespace } from '../kinds.ts'
import { namespaceOf, type Outlook } from '../outlook.ts'
import type { Trial } from '../planned.ts'
import { LIMIT_RANGES, QUOTAS } from '../resources.ts'
import { type Admitters, isAskedAbout } from './admitters.ts'
import { type Attempt, meetsOtherDefaults, STAND_IN } from './attempts.ts'
import { isRelabelled, POD_SECURITY_FIX } from './pod-security.ts'
import { aboutInstance } from './schema-probe.ts'

// The API server has no codes for these, only words.
const NOT_ALLOWED = /is forbidden: User ".*" cannot |is attempting to grant RBAC permissions/
const NO_DRY_RUN =
  /does not support dry run|serviceaccount "default" not found|^(?:cluster)?role(?:binding)?s\S* ".*" not found/
const QUOTA = /(?:exceeded|failed|status unknown for) quota/
const LIMITS = /(?:minimum|maximum) \S+ usage per|limit to request ratio per/
const OVER_LIMIT = /must be less than or equal to \S+ limit/
/** It names the object, and a pod's name is made up anew for each dry run. */
const PREAMBLE =
  /^(?:\S+ "[^"]*" is (?:forbidden|invalid): |\S+ in version "\w+" cannot be handled as a \w+: )/
const ADMITTER = /(?:webhook "([^"]+)"|ValidatingAdmissionPolicy '([^']+)')/

/** What a refusal is worth: it `stands`, is in `doubt`, or is void, having come before or after webhooks and policies had their say. */
type Worth = { is: 'stands' | 'doubt'; said: string } | { is: 'void'; wereAsked: boolean }

export function judgeTrial(
  attempt: Attempt,
  trial: Trial,
  admitters: Admitters,
  outlook: Outlook,
): Finding[] {
  const { planned, subject, way } = attempt
  const isPod = subject !== planned.object
  const namespace = namespaceOf(subject)
  const doubt = (reason: string | undefined): Finding[] =>
    reason ? [unchecked(isPod ? 'pod admission' : 'admission', planned.object, reason)] : []
  if (trial.is === 'accepted') return doubt(whoWasNotAsked(attempt, way === 'schema', admitters, outlook))
  if (NOT_ALLOWED.test(trial.said))
    return doubt(`no permission for a dry run: ${trial.said.replace(/^.*? is forbidden: /, '')}`)
  if (trial.is === 'unknown' || NO_DRY_RUN.test(trial.said)) return doubt(trial.said)

  // Where the namespace can be read, these two are known without a dry run.
  if (trial.said.includes('because it is being terminated'))
    return doubt(outlook.now(NAMESPACES, '', namespace).problem && trial.said)
  if (trial.said === `namespaces "${namespace}" not found`)
    return outlook.find(NAMESPACES, '', namespace).planned
      ? doubt('its namespace is yet to be made')
      : [missingNamespace(namespace)]

  const worth = worthOf(trial.said, attempt, admitters, outlook)
  if (worth.is === 'void') return doubt(whoWasNotAsked(attempt, !worth.wereAsked, admitters, outlook))
  if (worth.is === 'doubt') return doubt(worth.said)
  const told = {
    message: worth.said.replace(PREAMBLE, ''),
    fix: trial.fix ?? fixFor(trial.said),
    terminal: !trial.said.includes('failed calling webhook'),
    evidence: [
      way === 'stand-in'
        ? `by a dry run in namespace ${STAND_IN}, since ${namespace} is yet to be made`
        : 'by a dry run',
    ],
  }
  return [isPod ? podsRefused(planned.object, told) : cause('AdmissionDenied', planned.object, told)]
}

function worthOf(said: string, attempt: Attempt, admitters: Admitters, outlook: Outlook): Worth {
  const { planned, subject, way } = attempt
  const namespace = namespaceOf(subject)
  if (way === 'schema') {
    const complaint = aboutInstance(said, attempt)
    return complaint ? { is: 'stands', said: complaint } : { is: 'doubt', said: 'its CRD would be refused' }
  }

  // Quotas, ranges and Pod Security are worked out from the objects, since the sync may change what the dry run saw.
  const isWorkedOut = (kind: Resource): boolean => way === 'stand-in' || !outlook.now(kind, namespace).problem
  if (QUOTA.test(said) && (isWorkedOut(QUOTAS) || subject !== planned.object))
    return { is: 'void', wereAsked: true }
  const isVoid =
    (LIMITS.test(said) && isWorkedOut(LIMIT_RANGES)) ||
    (OVER_LIMIT.test(said) && meetsOtherDefaults(attempt, outlook)) ||
    (said.includes('violates PodSecurity') && isRelabelled(namespace, outlook))
  if (isVoid) return { is: 'void', wereAsked: false }

  if (said.includes('is already allocated') && freesPorts(attempt, outlook))
    return { is: 'doubt', said: `${said}, perhaps by a Service that this sync changes or deletes` }
  const [, webhook, policy] = ADMITTER.exec(said) ?? []
  const name = webhook ?? policy
  return name ? worthOfDenial(said, name, attempt, admitters, outlook) : { is: 'stands', said }
}

function worthOfDenial(
  said: string,
  name: string,
  { subject, resource, way }: Attempt,
  { all, problem }: Admitters,
  outlook: Outlook,
): Worth {
  const named = all.filter((admitter) => admitter.name === name)
  if (named.some(({ planned }) => planned) || (named.length === 0 && !problem))
    return { is: 'doubt', said: `this sync changes ${name}, which refuses it now: ${said}` }
  if (way !== 'stand-in') return { is: 'stands', said }

  const labels = outlook.namespaceLabels(namespaceOf(subject), 'after')
  if (!problem && !named.some((admitter) => isAskedAbout(admitter, resource, subject, labels)))
    return { is: 'void', wereAsked: false }
  // A common policy keeps everything out of the default namespace.
  return problem || /\bdefault\b|namespace/i.test(said)
    ? {
        is: 'doubt',
        said: `its namespace is yet to be made, and in namespace ${STAND_IN} it is refused: ${said}`,
      }
    : { is: 'stands', said }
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
