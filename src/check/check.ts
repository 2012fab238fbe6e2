// Will this work on this cluster? It reads, asks for dry runs and asks registries, and changes nothing.
import type { Diagnosis } from '../delivery/cause.ts'
import { withDependents } from '../diagnose/dependents.ts'
import type { KubeClient } from '../kube/client.ts'
import type { Discovery } from '../kube/discovery.ts'
import { fullName } from '../manifest/image-name.ts'
import { digestOf } from '../manifest/json.ts'
import type { KubeObject } from '../manifest/object.ts'
import { scrubFields, secretsAmong } from '../manifest/secrecy.ts'
import { type ImageAnswer, ImageLookup, type RegistryScope } from '../oci/image-lookup.ts'
import { admit } from './admission/admission.ts'
import { tryToCreate } from './admission/dry-run.ts'
import { checkQuotas } from './admission/quotas.ts'
import { checkConfig } from './config.ts'
import { type Finding, toDiagnosis } from './findings.ts'
import { Gatherer } from './gather.ts'
import { checkImageName, imageNeedsOf, judgeImage } from './images.ts'
import { checkKinds, checkNamespaces } from './kinds.ts'
import { Outlook } from './outlook.ts'
import type { Planned, Trial } from './planned.ts'
import { checkScheduling } from './scheduling/scheduling.ts'
import { checkStorage } from './storage.ts'
import type { Workload } from './workloads.ts'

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

  const { findings, workloads } = await admit(outlook, (attempt) => {
    const intent = intentOf.get(attempt.planned) ?? intents[0]
    return attempt.way === 'update'
      ? intent.tryToUpdate(attempt.planned)
      : tryToCreate(intent.client, attempt)
  })
  await gatherer.forWorkloads(workloads)

  const { causes, unchecked } = toDiagnosis([
    ...checkKinds(outlook),
    ...checkNamespaces(outlook),
    ...findings,
    ...checkQuotas(workloads, outlook),
    ...checkStorage(workloads, outlook),
    ...checkScheduling(workloads, outlook),
    ...(await checkImages(workloads, images, outlook)),
    ...workloads.flatMap((workload) => checkConfig(workload, outlook)),
  ])
  const objects = outlook.planned.map(({ object }) => object)
  const diagnosis = { causes: withDependents(causes, objects), unchecked }
  return scrubFields(diagnosis, ['message', 'fix', 'evidence', 'reason'], secretsAmong(objects))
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
