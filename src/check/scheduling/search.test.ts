import { expect, test } from 'vitest'
import { schedulingCase } from '../../../test/support/scheduling-cases.ts'
import { suits, toNode } from './nodes.ts'
import { Room } from './room.ts'
import { search } from './search.ts'
import { toShape } from './shape.ts'

const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution'

function roomFor({ nodes: objects, pods, workloads }: any): Room {
  const nodes = objects.map(toNode)
  const demands = workloads.map(({ metadata, spec: { template, replicas } }: any) => {
    const shape = toShape({ ...template, metadata: { ...template.metadata, namespace: metadata.namespace } })!
    const oneOnEach = replicas ? undefined : nodes.filter((node: any) => suits(shape, node))
    return { shape, count: replicas ?? oneOnEach.length, oneOnEach }
  })
  return new Room({ nodes, pods: pods.map(toShape), labelsOf: () => ({}) }, demands)
}

/** Every order and every pick, with no proof to cut the search short. */
function endsOf(room: Room, placed: string[] = [], seen = new Set<string>(), ends = new Set<string>()) {
  const key = placed.toSorted().join()
  if (seen.has(key) || ends.size === 2) return ends
  seen.add(key)
  const moves = room.waiting.flatMap((seeker) => room.optionsFor(seeker).map((node) => ({ seeker, node })))
  if (moves.length === 0) ends.add(room.waiting.length === 0 ? 'always' : 'never')
  for (const { seeker, node } of moves) {
    room.place(seeker, node)
    endsOf(room, [...placed, `${room.seekers.indexOf(seeker)} ${node.name}`], seen, ends)
    room.place(seeker, node, -1)
  }
  return ends
}

test('the proofs by counting agree with trying every placement', () => {
  const verdicts = new Set<string>()
  for (let seed = 0; seed < Number(process.env.LADING_SCHEDULING_CASES ?? 150); seed++) {
    const room = roomFor(schedulingCase(`p${seed}`))
    const verdict = search(room)
    const [end, other] = endsOf(room)
    if (verdict !== 'unproved') expect(verdict, `case p${seed}`).toBe(other ? 'depends' : end)
    verdicts.add(verdict)
  }
  expect([...verdicts]).toEqual(expect.arrayContaining(['always', 'never', 'depends']))
})

function largeCluster(
  ...specs: [replicas: number | undefined, cpu: string, rules?: (selecting: object) => object][]
) {
  const nodes = Array.from({ length: 300 }, (_, index) => ({
    metadata: { name: `n${index}`, labels: { host: `n${index}`, zone: `z${index % 3}` } },
    status: { allocatable: { cpu: '8', pods: '110' } },
  }))
  const workloads = specs.map(([replicas, cpu, rules], index) => {
    const labels = { app: `w${index}` }
    const spec = {
      containers: [{ resources: { requests: { cpu } } }],
      ...rules?.({ labelSelector: { matchLabels: labels } }),
    }
    return { metadata: { namespace: 'team' }, spec: { replicas, template: { metadata: { labels }, spec } } }
  })
  return roomFor({ nodes, pods: [], workloads })
}

const apartBy = (topologyKey: string) => (selecting: object) => ({
  affinity: { podAntiAffinity: { [REQUIRED]: [{ ...selecting, topologyKey }] } },
})
const spreadOver =
  (...keys: string[]) =>
  (selecting: object) => ({
    topologySpreadConstraints: keys.map((topologyKey) => ({ ...selecting, topologyKey, maxSkew: 1 })),
  })

test('a large cluster gets a certain answer where counting gives one', () => {
  expect(
    search(
      largeCluster(
        [200, '2'],
        [50, '1', apartBy('host')],
        [3, '1', apartBy('zone')],
        [30, '1', spreadOver('zone')],
      ),
    ),
  ).toBe('always')
  expect(search(largeCluster([undefined, '100m'], [6, '1', spreadOver('zone', 'host')]))).toBe('always')
  expect(search(largeCluster([2400, '1']))).toBe('always')
  expect(search(largeCluster([200, '2'], [4, '1', apartBy('zone')]))).toBe('never')
  expect(search(largeCluster([1300, '1'], [1300, '1']))).toBe('never')
})

test('and no certain one where small pods may leave no node free for a large one', () => {
  expect(['depends', 'unproved']).toContain(search(largeCluster([300, '1'], [1, '8'])))
})
