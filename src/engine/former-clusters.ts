// Objects left behind in a cluster that is no longer the destination. They run on until a person decides.
import { asFailure } from '../delivery/failure.ts'
import type { DeliveryRecord, FormerCluster } from '../delivery/record.ts'
import { glance } from '../kube/view.ts'
import { describe, idOf } from '../manifest/object.ts'
import { listed } from '../plan/guards.ts'
import { cascade } from '../sync/cascade.ts'
import { compare } from '../sync/compare.ts'
import type { SyncContext } from '../sync/context.ts'
import { answerTo } from '../sync/remove.ts'
import { actingAs, clientFor } from './clusters.ts'
import type { Pass } from './pass.ts'

/** Sets the entries aside if the destination has moved, and takes back those of a cluster that it has returned to. */
export function followDestination(record: DeliveryRecord, server: string, now: number): void {
  const from = record.server ?? server
  record.server = server
  if (from === server) return
  const back = record.former.find((former) => former.server === server)
  const left = {
    server: from,
    since: Math.floor(now / 1000) * 1000,
    entries: [...record.entries.values()].filter(({ uid }) => uid),
  }
  record.former = [...record.former.filter((former) => former !== back), left]
  record.entries.clear()
  record.pruned = undefined
  for (const entry of back?.entries ?? []) record.entries.set(idOf(entry.ref), entry)
}

/** Acts on any decision about them. Gives what is still held, and whether deleting is under way. */
export async function tendFormerClusters(pass: Pass): Promise<{ held: string[]; busy: boolean }> {
  const { context } = pass
  const { record } = context
  // One cluster can go by two addresses. An object with a UID that is in the record is not left behind at all.
  const here = new Set(Array.from(record.entries.values(), ({ uid }) => uid))
  const held: string[] = []
  let busy = false

  for (const former of record.former) {
    former.entries = former.entries.filter(({ uid }) => !here.has(uid))
    const answer = answerTo(former.since, context)
    if (answer === 'keep') former.entries = []
    const trouble =
      answer === 'delete' && former.entries.length > 0 ? await clear(former, pass).catch(explain) : undefined
    busy ||= answer === 'delete' && former.entries.length > 0
    const what = listed(former.entries.map(({ ref }) => ref))
    if (what)
      held.push(
        `the former destination ${former.server} still runs ${what}${trouble ? `, and they cannot be deleted: ${trouble}` : ''}`,
      )
  }
  record.former = record.former.filter(({ entries }) => entries.length > 0)
  return { held, busy }
}

async function clear(
  former: FormerCluster,
  { context, accessTo, peersAt, local }: Pass,
): Promise<string | undefined> {
  const { server, since } = former
  const { delivery } = context
  const client = clientFor(accessTo(server), local)
  try {
    const entries = new Map(former.entries.map((entry) => [idOf(entry.ref), entry]))
    const holds = (former.holds ??= {})
    const there: SyncContext = {
      ...context,
      cluster: actingAs(await glance(client), delivery.destination),
      delivery: {
        ...delivery,
        inherited: { objects: [] },
        rules: { ...delivery.rules, refusal: (ref) => delivery.rules.refusal(ref, server) },
      },
      record: { ...context.record, entries, holds, pruned: undefined },
      peers: peersAt(server),
      judgements: new Map(),
    }
    const objects = await compare(undefined, there)
    const { done, problems } = await cascade(
      objects,
      { occasion: 'cascade', options: delivery.options, since, propagation: 'Background' },
      there,
    )
    const refused = former.entries.filter(({ ref }) => there.delivery.rules.refusal(ref))
    if (done) former.entries = refused
    const losses = objects.flatMap(({ ref }) => {
      const reason = holds[idOf(ref)]?.reason
      return reason ? `${describe(ref)} is held, since ${reason}` : []
    })
    return (
      problems[0] ??
      (refused[0] && there.delivery.rules.refusal(refused[0].ref)) ??
      (losses.join('; ') || undefined)
    )
  } finally {
    if (client !== local) client.close()
  }
}

function explain(error: unknown): string {
  return asFailure(error).message
}
