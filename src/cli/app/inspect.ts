// Runs the controller's own stages for one Application, here, without writing anything.
import { randomBytes } from 'node:crypto'
import { Failure } from '../../delivery/failure.ts'
import { statusOf } from '../../dialects/argocd/app-status.ts'
import { accessTo, readConfiguration } from '../../dialects/argocd/configuration.ts'
import { translate } from '../../dialects/argocd/translate.ts'
import { actingAs, clientFor } from '../../engine/clusters.ts'
import { generatedShelf, GeneratedValues } from '../../engine/generated.ts'
import { readFingerprintKey } from '../../engine/keys.ts'
import { fetchOnce, type Observation, observe } from '../../engine/observe.ts'
import { Records } from '../../engine/records.ts'
import { Renders } from '../../engine/renders.ts'
import { glance } from '../../kube/view.ts'
import type { KubeObject } from '../../manifest/object.ts'
import { fingerprinter } from '../../plan/fingerprint.ts'
import { NO_PEERS, type SyncContext } from '../../sync/context.ts'
import { createLog } from '../../system/log.ts'
import type { SourceFlags } from '../flags.ts'
import { withWorkshop } from '../sources.ts'
import type { Session } from './session.ts'

export interface InspectFlags extends SourceFlags {
  revision?: string
  repo?: [string, string][]
}

export async function inspect(
  app: KubeObject,
  flags: InspectFlags,
  { client, namespace }: Session,
): Promise<{ observation: Observation; context: SyncContext }> {
  const homeNamespace = statusOf(app).controllerNamespace ?? namespace
  const configuration = await readConfiguration(client, homeNamespace, flags.credentialCommand)
  const { delivery } = translate(app, configuration)
  const fail = (problem: string): Failure => new Failure(`${app.metadata.name}: ${problem}`)
  if (delivery.invalid) throw fail(delivery.invalid)
  const { revision } = flags
  if (revision && delivery.inputs.length > 1)
    throw fail('it has several sources, so --revision cannot say which is meant')
  const inputs = delivery.inputs.map((input) =>
    revision ? { ...input, source: { ...input.source, revision } } : input,
  )

  const [cluster, record, key] = await Promise.all([
    glance(clientFor(accessTo(delivery.destination.server, configuration), client)),
    new Records(client, homeNamespace).open(delivery),
    readFingerprintKey(client, homeNamespace),
  ])
  const context = {
    delivery,
    cluster: actingAs(cluster, delivery.destination),
    record,
    peers: NO_PEERS,
    fingerprint: fingerprinter(key ?? randomBytes(32)),
    judgements: new Map(),
    homeNamespace,
  }
  const generated = new GeneratedValues(generatedShelf(client, homeNamespace), delivery.id)
  const observation = await withWorkshop(flags, flags.repo ?? [], async (workshop) =>
    observe(
      inputs,
      await fetchOnce(inputs, delivery, workshop.sources, { since: 0 }),
      new Renders(workshop, createLog('silent'), generated),
      context,
    ),
  )
  if (observation.failure) throw fail(observation.failure.message)
  return { observation, context }
}
