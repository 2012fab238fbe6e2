// Predictions against the real kube-scheduler. LADING_SCHEDULING_CASES sets how many cases, and LADING_SEED which.
// It has a control plane to itself, since its nodes would be given other tests' DaemonSets.
import pLimit from 'p-limit'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { check } from '../../src/check/check.ts'
import { discover, type Discovery } from '../../src/kube/discovery.ts'
import { pathOf, PODS } from '../../src/kube/resources.ts'
import { type Sandbox, startSandbox } from '../../src/sandbox/sandbox.ts'
import { Cluster } from '../support/live.ts'
import { namespace as namespaceObject } from '../support/objects.ts'
import { type SchedulingCase, schedulingCase } from '../support/scheduling-cases.ts'
import { eventually } from '../support/wait.ts'

const CASES = Number(process.env.LADING_SCHEDULING_CASES ?? 16)
const SEED = process.env.LADING_SEED ?? 'a'

let sandbox: Sandbox
let cluster: Cluster
let discovery: Discovery

beforeAll(async () => {
  sandbox = await startSandbox({ nodes: 0 })
  cluster = new Cluster(sandbox.kubeconfigPath)
  discovery = await discover(cluster.client.requests)
})
afterAll(() => {
  cluster.client.close()
  return sandbox.stop()
})

async function predict({ workloads }: SchedulingCase) {
  const planned = workloads.map((object) => ({
    object,
    change: 'create',
    delivery: '',
    phase: 'Sync',
    turn: 0,
    validate: true,
  }))
  const { causes, unchecked } = await check(
    [{ planned, leaving: [], client: cluster.client, discovery } as any],
    'skip',
  )
  expect(causes.filter(({ code }) => code !== 'Unschedulable')).toEqual([])
  expect(unchecked.filter(({ check }) => check !== 'scheduling')).toEqual([])
  return causes.length > 0 ? 'stuck' : unchecked.length > 0 ? 'unsure' : 'fits'
}

/** Once every pod exists, and the scheduler has had its say on each. Gives those that it found no node for. */
function refusedPods({ namespace, workloads, pods: before }: SchedulingCase) {
  return eventually(async () => {
    let wanted = before.length
    for (const { kind, metadata, spec } of workloads) {
      const { status } =
        kind === 'DaemonSet' ? await cluster.get(kind, namespace, metadata.name) : { status: {} }
      if (kind === 'DaemonSet') expect(status.observedGeneration).toBe(1)
      wanted += spec.replicas ?? status.desiredNumberScheduled
    }
    const pods = await cluster.list('Pod', namespace)
    // A controller may make one too many and delete it again, which no kubelet is here to finish.
    for (const { metadata } of pods.filter((pod) => pod.metadata.deletionTimestamp))
      await cluster.client.delete(PODS, metadata, { gracePeriodSeconds: 0 })
    const listing = pods.map(({ metadata, spec }) => `${metadata.name} on ${spec.nodeName}`)
    expect(listing, `${namespace}: ${listing.join(', ')}`).toHaveLength(wanted)
    const waiting = pods.filter(({ spec }) => !spec.nodeName)
    for (const { status } of waiting) expect(status.conditions).toMatchObject([{ reason: 'Unschedulable' }])
    return waiting
  })
}

/** A refusal may be out of date, so refused pods are replaced until a round places no more. */
async function observe(subject: SchedulingCase) {
  for (const workload of subject.workloads) await cluster.create(workload)
  for (let before = Infinity; ;) {
    const refused = await refusedPods(subject)
    if (refused.length === 0) return 'fits'
    if (refused.length === before) return 'stuck'
    before = refused.length
    await Promise.all(refused.map(({ metadata }) => cluster.delete('Pod', subject.namespace, metadata.name)))
  }
}

async function run(seed: string) {
  const subject = schedulingCase(seed)
  const { namespace, nodes, pods, workloads } = subject
  await cluster.create(namespaceObject(namespace))
  for (const node of nodes) await cluster.create(node)
  await eventually(async () =>
    expect(await cluster.get('ServiceAccount', namespace, 'default')).toBeDefined(),
  )
  for (const pod of pods) await cluster.create(pod)

  const outcome = { seed, predicted: await predict(subject), observed: await observe(subject) }
  for (const { kind, metadata } of [...workloads, ...nodes])
    await cluster.delete(kind, namespace, metadata.name)
  await cluster.client.requests.json({
    method: 'DELETE',
    path: pathOf(PODS, { namespace }),
    body: { gracePeriodSeconds: 0 },
  })
  return outcome
}

test(
  'what is predicted with certainty is what the scheduler does',
  { timeout: 60_000 + CASES * 5000 },
  async () => {
    const outcomes = await pLimit(4).map(
      Array.from({ length: CASES }, (_, index) => `${SEED}${index}`),
      run,
    )
    const tally: Record<string, number> = {}
    for (const { predicted, observed } of outcomes)
      tally[`${predicted}, and was ${observed}`] = (tally[`${predicted}, and was ${observed}`] ?? 0) + 1
    if (process.env.LADING_SCHEDULING_CASES) console.log(tally)

    expect(
      outcomes.filter(({ predicted, observed }) => predicted !== 'unsure' && predicted !== observed),
    ).toEqual([])
    // A check that was never sure would agree too.
    expect(tally['fits, and was fits']).toBeGreaterThanOrEqual(CASES / 8)
    expect(tally['stuck, and was stuck']).toBeGreaterThanOrEqual(CASES / 8)
  },
)
