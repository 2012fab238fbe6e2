// Runs the controller's own stages for Applications, here, without writing anything.
import { randomBytes } from 'node:crypto'
import type { Delivery } from '../../delivery/delivery.ts'
import { Failure } from '../../delivery/failure.ts'
import { statusOf } from '../../dialects/argocd/app-status.ts'
import { accessTo, type Configuration, readConfiguration } from '../../dialects/argocd/configuration.ts'
import { translate } from '../../dialects/argocd/translate.ts'
import { actingAs, clientFor } from '../../engine/clusters.ts'
import { generatedShelf, GeneratedValues } from '../../engine/generated.ts'
import { readFingerprintKey } from '../../engine/keys.ts'
import { fetchOnce, type Observation, observe } from '../../engine/observe.ts'
import type { Workshop } from '../../engine/prepare.ts'
import { Records } from '../../engine/records.ts'
import { Renders } from '../../engine/renders.ts'
import type { KubeClient } from '../../kube/client.ts'
import { type ClusterView, glance } from '../../kube/view.ts'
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

export interface Inspection {
  observation: Observation
  context: SyncContext
}

export type Inspect = (delivery: Delivery) => Promise<Inspection>

export async function inspect(app: KubeObject, flags: InspectFlags, session: Session): Promise<Inspection> {
  const { client } = session
  const home = statusOf(app).controllerNamespace ?? session.namespace
  const configuration = await readConfiguration(client, home, flags.credentialCommand)
  const { delivery } = translate(app, configuration)
  const fail = (problem: string): Failure => new Failure(`${app.metadata.name}: ${problem}`)
  if (delivery.invalid) throw fail(delivery.invalid)
  if (flags.revision && delivery.inputs.length > 1)
    throw fail('it has several sources, so --revision cannot say which is meant')

  const inspection = await withInspector(configuration, flags, client, (run) => run(delivery))
  if (inspection.observation.failure) throw fail(inspection.observation.failure.message)
  return inspection
}

/** Lends a way to inspect any number of Deliveries, which share sources, connections and discovery. */
export async function withInspector<T>(
  configuration: Configuration,
  flags: InspectFlags,
  local: KubeClient,
  use: (inspect: Inspect) => Promise<T>,
): Promise<T> {
  const { namespace: homeNamespace } = configuration
  const fingerprint = fingerprinter((await readFingerprintKey(local, homeNamespace)) ?? randomBytes(32))
  const records = new Records(local, homeNamespace, { readOnly: true })
  const shelf = generatedShelf(local, homeNamespace, { readOnly: true })
  const clusters = new Map<string, { client: KubeClient; view: Promise<ClusterView> }>()

  const viewOf = (server: string): Promise<ClusterView> => {
    const known = clusters.get(server)
    if (known) return known.view
    const client = clientFor(accessTo(server, configuration), local)
    const view = glance(client)
    clusters.set(server, { client, view })
    return view
  }

  const inspectWith = async (workshop: Workshop, delivery: Delivery): Promise<Inspection> => {
    const { destination } = delivery
    const { revision } = flags
    const inputs = delivery.inputs.map((input) =>
      revision ? { ...input, source: { ...input.source, revision } } : input,
    )
    const [view, record] = await Promise.all([viewOf(destination.server), records.open(delivery)])
    const context = {
      delivery,
      cluster: actingAs(view, destination),
      record,
      peers: NO_PEERS,
      fingerprint,
      judgements: new Map(),
      homeNamespace,
    }
    const fetched = await fetchOnce(inputs, delivery, workshop.sources, { since: 0 })
    const renders = new Renders(workshop, createLog('silent'), new GeneratedValues(shelf, delivery.id))
    return { observation: await observe(inputs, fetched, renders, context), context }
  }

  try {
    return await withWorkshop(flags, flags.repo ?? [], (workshop) =>
      use((delivery) => inspectWith(workshop, delivery)),
    )
  } finally {
    for (const { client } of clusters.values()) if (client !== local) client.close()
  }
}
