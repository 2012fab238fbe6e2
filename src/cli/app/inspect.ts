// Runs the controller's own stages for Deliveries, here, without writing anything.
import { randomBytes } from 'node:crypto'
import { Failure } from '../../delivery/failure.ts'
import { statusOf } from '../../dialects/argocd/app-status.ts'
import { accessTo, readConfiguration } from '../../dialects/argocd/configuration.ts'
import { translate } from '../../dialects/argocd/translate.ts'
import type { Inspectable } from '../../dialects/live-reader.ts'
import { actingAs, clientFor } from '../../engine/clusters.ts'
import type { ClusterAccess } from '../../engine/dialect.ts'
import { generatedShelf, GeneratedValues } from '../../engine/generated.ts'
import { readFingerprintKey } from '../../engine/keys.ts'
import { fetchOnce, type Observation, observe } from '../../engine/observe.ts'
import type { Workshop } from '../../engine/prepare.ts'
import { Records } from '../../engine/records.ts'
import { Renders } from '../../engine/renders.ts'
import type { KubeClient } from '../../kube/client.ts'
import { type ClusterView, glance } from '../../kube/view.ts'
import { digestOf } from '../../manifest/json.ts'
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

export type Inspect = (subject: Inspectable) => Promise<Inspection>

export async function inspect(app: KubeObject, flags: InspectFlags, session: Session): Promise<Inspection> {
  const { client } = session
  const home = statusOf(app).controllerNamespace ?? session.namespace
  const configuration = await readConfiguration(client, home, flags.credentialCommand)
  const { delivery } = translate(app, configuration)
  const fail = (problem: string): Failure => new Failure(`${app.metadata.name}: ${problem}`)
  if (delivery.invalid) throw fail(delivery.invalid)
  if (flags.revision && delivery.inputs.length > 1)
    throw fail('it has several sources, so --revision cannot say which is meant')

  const access = (): ClusterAccess => accessTo(delivery.destination.server, configuration)
  const inspection = await withInspector(flags, client, (run) => run({ delivery, home, access }))
  if (inspection.observation.failure) throw fail(inspection.observation.failure.message)
  return inspection
}

/** Lends a way to inspect any number of Deliveries, which share sources, connections and discovery. */
export async function withInspector<T>(
  flags: InspectFlags,
  local: KubeClient,
  use: (inspect: Inspect, sources: Workshop['sources']) => Promise<T>,
): Promise<T> {
  const keys = new Map<string, Promise<Buffer>>()
  const clusters = new Map<string, { client: KubeClient; view: Promise<ClusterView> }>()

  const keyIn = (home: string): Promise<Buffer> => {
    const key = keys.get(home) ?? readFingerprintKey(local, home).then((found) => found ?? randomBytes(32))
    keys.set(home, key)
    return key
  }
  const viewOf = (access: ClusterAccess): Promise<ClusterView> => {
    const known = clusters.get(digestOf(access))
    if (known) return known.view
    const client = clientFor(access, local)
    const view = glance(client)
    clusters.set(digestOf(access), { client, view })
    return view
  }

  const inspectWith = async (
    workshop: Workshop,
    { delivery, home, access }: Inspectable,
  ): Promise<Inspection> => {
    const { revision } = flags
    const inputs = delivery.inputs.map((input) =>
      revision && input.source.type !== 'artifact'
        ? { ...input, source: { ...input.source, revision } }
        : input,
    )
    const [view, record, key] = await Promise.all([
      viewOf(access()),
      new Records(local, home, { readOnly: true }).open(delivery),
      keyIn(home),
    ])
    const context = {
      delivery,
      cluster: actingAs(view, delivery.destination),
      record,
      peers: NO_PEERS,
      fingerprint: fingerprinter(key),
      judgements: new Map(),
      homeNamespace: home,
    }
    const fetched = await fetchOnce(inputs, delivery, workshop.sources, { since: 0 })
    const generated = new GeneratedValues(generatedShelf(local, home, { readOnly: true }), delivery.id)
    const renders = new Renders(workshop, createLog('silent'), generated)
    return { observation: await observe(inputs, fetched, renders, context), context }
  }

  try {
    return await withWorkshop(flags, flags.repo ?? [], (workshop) =>
      use(
        (subject) => inspectWith({ ...workshop, sources: subject.sources ?? workshop.sources }, subject),
        workshop.sources,
      ),
    )
  } finally {
    for (const { client } of clusters.values()) if (client !== local) client.close()
  }
}
