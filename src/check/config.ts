// The Secrets, ConfigMaps, keys and service account that a workload's pods cannot start without.
import { CONFIG_MAPS, SECRETS, SERVICE_ACCOUNTS } from '../kube/resources.ts'
import { mapAt } from '../manifest/json.ts'
import { describe, type KubeObject } from '../manifest/object.ts'
import { type ConfigNeed, configNeedsOf, podSpecOf } from '../manifest/pods.ts'
import { cause, type Finding, listed, podsRefused, unchecked } from './findings.ts'
import { makerOf, possibleMakerOf } from './makers.ts'
import { namespaceOf, type Outlook } from './outlook.ts'
import type { Planned } from './planned.ts'
import { accountOf } from './pod.ts'
import type { Workload } from './workloads.ts'

export function checkConfig(workload: Workload, outlook: Outlook): Finding[] {
  // What a webhook adds to a pod is the webhook's to provide.
  const spec = podSpecOf(workload.planned.object)
  return [
    ...checkAccount(accountOf(spec), workload, outlook),
    ...configNeedsOf(spec).flatMap((need) => checkNeed(need, workload, outlook)),
  ]
}

function checkAccount(name: string, workload: Workload, outlook: Outlook): Finding[] {
  if (name === 'default') return []
  const namespace = namespaceOf(workload.object)
  const { object, planned, problem } = outlook.find(SERVICE_ACCOUNTS, namespace, name)
  if (problem) return [unchecked('the service account', workload.object, problem)]
  if (planned && !planned.live && comesTooLate(planned, workload))
    return [tooLate('PodRejected', planned, workload)]
  if (object) return []
  if (workload.life === 'custom')
    return [
      unchecked(
        'the service account',
        workload.object,
        `ServiceAccount ${name} does not exist, and its operator may make it`,
      ),
    ]
  return [
    podsRefused(workload.object, {
      message: `the service account ${name} does not exist`,
      fix: `Add the ServiceAccount to the manifests, correct serviceAccountName, or run: kubectl create serviceaccount -n ${namespace} ${name}`,
    }),
  ]
}

function checkNeed({ kind, name, keys, by }: ConfigNeed, workload: Workload, outlook: Outlook): Finding[] {
  // The control plane puts this one in every namespace.
  if (kind === 'ConfigMap' && name === 'kube-root-ca.crt') return []
  const namespace = namespaceOf(workload.object)
  const title = `${kind} ${namespace}/${name}`
  const { object, planned, problem } = outlook.find(
    kind === 'Secret' ? SECRETS : CONFIG_MAPS,
    namespace,
    name,
  )
  const maker = makerOf(kind, namespace, name, outlook)
  const source = planned ?? (object || problem ? undefined : maker?.planned)
  if (source && !source.live && comesTooLate(source, workload))
    return [tooLate('MissingConfig', source, workload)]

  const present = [...(object ? keysOf(object) : []), ...(maker ? (maker.keys ?? keys) : [])]
  const lacking = keys.filter((key) => !present.includes(key))
  if ((object || maker) && lacking.length === 0) return []
  if (problem) return [unchecked(title, undefined, problem)]
  const possible = possibleMakerOf(kind, namespace, name, outlook)
  if (possible)
    return [
      unchecked(
        title,
        undefined,
        `it is not ${object ? 'complete' : 'there'} yet, and ${describe(possible)} may make it`,
      ),
    ]

  const evidence = [`${by} needs it`]
  if (object || maker) {
    const has = `${maker && !object ? `${describe(maker.planned.object)} gives it` : 'it has'} ${listed(present.sort()) || 'no keys'}`
    return lacking.map((key) =>
      cause('MissingConfig', workload.object, {
        message: `${title} has no key "${key}"`,
        fix: `Add the key "${key}" to it, or refer to a key that it has.`,
        evidence: [...evidence, has],
      }),
    )
  }
  const isPruned = outlook.leaving.some((each) => describe(each) === title)
  return [
    cause('MissingConfig', workload.object, {
      message: isPruned ? `${title} would be pruned, though it is still needed` : `${title} does not exist`,
      fix: `Add the ${kind} to the manifests or create it, correct the name, or mark the reference optional.`,
      evidence,
    }),
  ]
}

function keysOf(object: KubeObject): string[] {
  const filledIn =
    object.type === 'kubernetes.io/service-account-token' ? ['ca.crt', 'namespace', 'token'] : []
  return [...filledIn, ...Object.keys({ ...mapAt(object, 'data'), ...mapAt(object, 'binaryData') })]
}

/** The sync waits for the workload, and the workload for something that the sync would make afterwards. */
export function comesTooLate(needed: Planned, { planned, life }: Workload): boolean {
  return (
    life !== 'scheduled' &&
    planned.isAwaited &&
    needed.delivery === planned.delivery &&
    needed.turn > planned.turn
  )
}

export function tooLate(
  code: 'MissingConfig' | 'PodRejected' | 'VolumeUnbound',
  needed: Planned,
  { object, planned }: Workload,
): Finding {
  const isSamePhase = needed.phase === planned.phase
  return cause(code, object, {
    message: `it needs ${describe(needed.object)}, which the sync makes only ${isSamePhase ? 'in a later wave' : `after its ${planned.phase} phase`}`,
    fix: isSamePhase
      ? `Give ${describe(needed.object)} a wave that is no later.`
      : `Make ${describe(needed.object)} a ${planned.phase} hook of an earlier wave, or run this one later.`,
  })
}
