// Will this work on this cluster? It reads, asks for dry runs and asks registries, and changes nothing.
import type { Diagnosis } from '../delivery/cause.ts'
import { withDependents } from '../diagnose/dependents.ts'
import type { KubeClient } from '../kube/client.ts'
import type { Discovery } from '../kube/discovery.ts'
import { fullName } from '../manifest/image-name.ts'
import { digestOf, dig } from '../manifest/json.ts'
import { type KubeObject, withMetadata } from '../manifest/object.ts'
import { type ImageAnswer, ImageLookup, type RegistryScope } from '../oci/image-lookup.ts'
import { type Admitters, admittersIn } from './admission/admitters.ts'
import { type Attempt, attemptFor, attemptForPod, STAND_IN } from './admission/attempts.ts'
import { tryToCreate } from './admission/dry-run.ts'
import { checkLimitRanges } from './admission/limit-ranges.ts'
import { checkPodSecurity } from './admission/pod-security.ts'
import { checkQuotas } from './admission/quotas.ts'
import { judgeTrial } from './admission/verdict.ts'
import { checkConfig } from './config.ts'
import { cause, type Finding, isCause, toDiagnosis, unchecked } from './findings.ts'
import { Gatherer } from './gather.ts'
import { checkImageName, imageNeedsOf, judgeImage } from './images.ts'
import { checkKinds, checkNamespaces } from './kinds.ts'
import { Outlook } from './outlook.ts'
import type { Planned, Trial } from './planned.ts'
import { mapAt } from './pod.ts'
import { CLAIMS, LIMIT_RANGES } from './resources.ts'
import { checkScheduling } from './scheduling/scheduling.ts'
import { checkStorage, claimsOf } from './storage.ts'
import { type Workload, workloadsIn } from './workloads.ts'

/** What one Delivery would do to the cluster. */
export interface Intent {
  planned: Planned[]
  /** What it would prune. */
  leaving: KubeObject[]
  /** With the rights that the sync would have. */
  client: KubeClient
  discovery: Discovery
  /** A dry run of the very write by which a sync would change a live object. */
  tryToUpdate: (planned: Planned) => Promise<Trial>
}

/** An image whose registry is not asked is unchecked, unless images are skipped. */
export type ImageScope = RegistryScope | 'skip'

/** The Deliveries must be for one cluster. What one makes is not missing for another. */
export async function check(intents: [Intent, ...Intent[]], images: ImageScope): Promise<Diagnosis> {
  const [{ client, discovery }] = intents
  const outlook = new Outlook(
    intents.flatMap(({ planned }) => planned),
    intents.flatMap(({ leaving }) => leaving),
    discovery,
  )
  const intentOf = new Map(intents.flatMap((intent) => intent.planned.map((planned) => [planned, intent])))
  const gatherer = new Gatherer(client, outlook)
  await gatherer.surroundings()

  const admitters = admittersIn(outlook)
  const run = (attempt: Attempt): Promise<Trial> => {
    const intent = intentOf.get(attempt.planned) ?? intents[0]
    return attempt.way === 'update'
      ? intent.tryToUpdate(attempt.planned)
      : tryToCreate(intent.client, attempt)
  }
  const ofObjects = await admitObjects(run, admitters, outlook)
  const admitted = await Promise.all(
    workloadsIn(outlook).map((workload) =>
      admitPods(workload, ofObjects.get(workload.planned) ?? [], run, admitters, outlook),
    ),
  )
  const workloads = admitted.map(({ workload }) => workload)
  await gatherer.forWorkloads(workloads)

  const { causes, unchecked: doubts } = toDiagnosis([
    ...checkKinds(outlook),
    ...checkNamespaces(outlook),
    ...[...ofObjects.values()].flat(),
    ...admitted.flatMap(({ findings }) => findings),
    ...checkQuotas(workloads, outlook),
    ...checkStorage(workloads, outlook),
    ...checkScheduling(workloads, outlook),
    ...(await checkImages(workloads, images, outlook)),
    ...workloads.flatMap((workload) => checkConfig(workload, outlook)),
  ])
  return {
    causes: withDependents(
      causes,
      outlook.planned.map(({ object }) => object),
    ),
    unchecked: doubts,
  }
}

type Run = (attempt: Attempt) => Promise<Trial>

async function admitObjects(
  run: Run,
  admitters: Admitters,
  outlook: Outlook,
): Promise<Map<Planned, Finding[]>> {
  const attempts = outlook.planned.flatMap((planned) => attemptFor(planned, outlook) ?? [])
  const tried = await Promise.all(attempts.map(async (attempt) => ({ attempt, trial: await run(attempt) })))
  const findings = new Map<Planned, Finding[]>()
  for (const { attempt, trial } of tried) {
    const { planned, way } = attempt
    if (trial.is !== 'accepted' || way === 'schema') continue
    const { name, namespace } = planned.object.metadata
    outlook.predicted.set(planned, withMetadata(trial.object, { name, namespace }))
  }
  for (const { attempt, trial } of tried)
    findings.set(attempt.planned, judgeTrial(attempt, trial, admitters, outlook))

  for (const planned of outlook.planned) {
    const { object, fault, problem, change } = planned
    if (problem) findings.set(planned, [unchecked('admission', object, problem)])
    // A kind that the cluster lacks is the reason for any other fault.
    else if (fault && outlook.discovery.find(object))
      findings.set(planned, [
        cause('AdmissionDenied', object, {
          message: fault,
          fix: 'Correct the manifest, or have its project allow it.',
        }),
      ])
    else if (object.kind === CLAIMS.kind && change !== 'none')
      findings.get(planned)?.push(...checkLimitRanges(object, object, outlook))
  }
  return findings
}

/** Gives the workload with its pod as admission leaves it, which may add a sidecar, a priority or an overhead. */
async function admitPods(
  workload: Workload,
  ofObject: Finding[],
  run: Run,
  admitters: Admitters,
  outlook: Outlook,
): Promise<{ workload: Workload; findings: Finding[] }> {
  const { pod, object, missing, life } = workload
  if (missing === 0 || life === 'custom' || ofObject.some(isCause)) return { workload, findings: [] }
  const attempt = attemptForPod(workload, outlook)
  const trial = await run(attempt)
  const hasOtherDefaults =
    attempt.way === 'stand-in' && outlook.now(LIMIT_RANGES, STAND_IN).objects.length > 0
  // The account that it was tried with may not be its own.
  const own = {
    serviceAccountName: dig(pod, 'spec', 'serviceAccountName'),
    ...(attempt.way === 'stand-in' ||
    dig(attempt.body, 'spec', 'serviceAccountName') !== dig(pod, 'spec', 'serviceAccountName')
      ? { imagePullSecrets: dig(pod, 'spec', 'imagePullSecrets') }
      : {}),
  }
  const admitted =
    trial.is === 'accepted' && !hasOtherDefaults
      ? {
          ...workload,
          pod: {
            ...withMetadata(pod, { labels: trial.object.metadata.labels }),
            spec: { ...mapAt(trial.object, 'spec'), ...own },
          },
        }
      : workload

  const foreseen = [
    ...checkPodSecurity(admitted, outlook),
    ...[admitted.pod, ...claimsOf(workload, outlook)].flatMap((subject) =>
      checkLimitRanges(subject, object, outlook),
    ),
  ]
  return {
    workload: admitted,
    findings: foreseen.length > 0 ? foreseen : judgeTrial(attempt, trial, admitters, outlook),
  }
}

async function checkImages(workloads: Workload[], scope: ImageScope, outlook: Outlook): Promise<Finding[]> {
  const needs = workloads.flatMap((workload) => imageNeedsOf(workload, outlook))
  if (scope === 'skip') return needs.flatMap(checkImageName)
  const lookup = new ImageLookup(scope)
  const answers = new Map<string, Promise<ImageAnswer>>()
  const findings = needs.map(async (need) => {
    const { image, secrets, policy } = need
    if (typeof image === 'string') return checkImageName(need)
    const key = digestOf([fullName(image), secrets])
    if (!answers.has(key) && policy !== 'Never' && lookup.mayAsk(image))
      answers.set(key, lookup.ask(image, secrets))
    return judgeImage(need, image, await answers.get(key), outlook)
  })
  return (await Promise.all(findings).finally(() => lookup.close())).flat()
}
