// Counts write requests from the API server's own metrics, which costs a timed run nothing.
import { text } from 'node:stream/consumers'
import type { KubeClient } from '../../src/kube/client.ts'

/** Requests since the API server started, whether or not they succeeded or changed anything. */
export interface Writes {
  events: number
  dryRuns: number
  /** All the rest, but those to what the control plane keeps up itself. */
  others: number
  /** Those of the rest that went to the kinds of which a fleet is made. */
  workloads: number
}

const WRITE_VERBS = new Set(['POST', 'PUT', 'PATCH', 'APPLY', 'DELETE', 'DELETECOLLECTION'])

// The metrics do not say who asked, so the control plane is known by what it writes.
const CONTROL_PLANES_OWN = new Set([
  'deployments/status',
  'endpoints',
  'endpointslices',
  'ipaddresses',
  'leases',
  'nodes/status',
  'replicasets',
  'replicasets/status',
])

const WORKLOADS = new Set(['configmaps', 'deployments', 'serviceaccounts', 'services'])

export async function countWrites(client: KubeClient): Promise<Writes> {
  const metrics = await metricsOf(client)
  const writes = { events: 0, dryRuns: 0, others: 0, workloads: 0 }
  const series = [...metrics.matchAll(/^apiserver_request_total\{(.*)\} (\S+)$/gm)]
  if (series.length === 0) throw new Error('the API server does not count its requests')

  for (const [, labels = '', count] of series) {
    const label = (name: string): string => new RegExp(`\\b${name}="([^"]*)"`).exec(labels)?.[1] ?? ''
    const target = [label('resource'), label('subresource')].filter(Boolean).join('/')
    if (!WRITE_VERBS.has(label('verb')) || CONTROL_PLANES_OWN.has(target)) continue
    writes[label('dry_run') ? 'dryRuns' : target === 'events' ? 'events' : 'others'] += Number(count)
    if (WORKLOADS.has(target) && !label('dry_run')) writes.workloads += Number(count)
  }
  return writes
}

export async function writesSince(before: Writes, client: KubeClient): Promise<Writes> {
  const { events, dryRuns, others, workloads } = await countWrites(client)
  return {
    events: events - before.events,
    dryRuns: dryRuns - before.dryRuns,
    others: others - before.others,
    workloads: workloads - before.workloads,
  }
}

/** What the API server has spent since it started: of the processor, and on giving Services their addresses. */
export async function apiServerSeconds(client: KubeClient): Promise<{ cpu: number; addresses: number }> {
  const metrics = await metricsOf(client)
  const total = (series: RegExp): number =>
    [...metrics.matchAll(series)].reduce((sum, [, seconds]) => sum + Number(seconds), 0)
  return {
    cpu: total(/^process_cpu_seconds_total (\S+)$/gm),
    addresses: total(/^kube_apiserver_clusterip_allocator_allocation_duration_seconds_sum\S* (\S+)$/gm),
  }
}

async function metricsOf(client: KubeClient): Promise<string> {
  return text(await client.requests.stream({ path: '/metrics', accept: 'text/plain' }))
}
