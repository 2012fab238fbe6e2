// Decisions that rest on facts which the shared test cluster cannot be given.
import { describe, expect, test } from 'vitest'
import { claim, deployment } from '../../test/support/objects.ts'
import { Discovery } from '../kube/discovery.ts'
import {
  CLAIMS,
  NAMESPACES,
  NODES,
  PODS,
  SERVICE_ACCOUNTS,
  STORAGE_CLASSES,
  VOLUMES,
} from '../kube/resources.ts'
import type { Image } from '../manifest/image-name.ts'
import { mergePatch } from '../manifest/json.ts'
import { imageNeedsOf, judgeImage } from './images.ts'
import { Outlook, readKey } from './outlook.ts'
import { checkScheduling } from './scheduling/scheduling.ts'
import { checkStorage } from './storage.ts'
import { workloadsIn } from './workloads.ts'

const metadata = { namespace: 'team' }

function outlookFor(objects: any[], { nodes = [], pods = [], classes = [], volumes = [] }: any): Outlook {
  const planned = objects.map((object): any => ({ object, change: 'create', phase: 'Sync', turn: 0 }))
  const outlook = new Outlook(planned, [], new Discovery('1.34.0', []))
  const reads = [
    [readKey(NODES), nodes],
    [readKey(PODS), pods],
    [readKey(STORAGE_CLASSES), classes],
    [readKey(VOLUMES), volumes],
    ...[readKey(NAMESPACES), readKey(CLAIMS, 'team'), readKey(SERVICE_ACCOUNTS, 'team', 'default')].map(
      (key) => [key, []],
    ),
  ]
  for (const [key, found] of reads) outlook.reads.set(key, { objects: found })
  return outlook
}

const said = (findings: any[]) =>
  findings.map(({ code = 'unchecked', message, reason }) => `${code}: ${message ?? reason}`)

function node(name: string, fields = {}) {
  return mergePatch({ metadata: { name }, status: { allocatable: { cpu: '4', pods: '10' } } }, fields)
}

function workload(name: string, cpu: string, pod = {}, replicas = 1) {
  const object = deployment(name, { metadata, replicas, container: { resources: { requests: { cpu } } } })
  return mergePatch(object, { spec: { template: { spec: pod } } })
}

describe('scheduling', () => {
  const schedule = (objects: any[], facts: object) => {
    const outlook = outlookFor(objects, facts)
    return said(checkScheduling(workloadsIn(outlook), outlook))
  }

  test('gives every reason, the near misses first', () => {
    const nodes = [
      node('elsewhere'),
      node('tainted', {
        metadata: { labels: { pool: 'a' } },
        spec: { taints: [{ key: 'gpu', effect: 'NoSchedule' }] },
      }),
      node('cordoned', { metadata: { labels: { pool: 'a' } }, spec: { unschedulable: true } }),
      node('small', { metadata: { labels: { pool: 'a' } } }),
    ]
    expect(schedule([workload('web', '5', { nodeSelector: { pool: 'a' } })], { nodes })).toEqual([
      expect.stringMatching(
        /^Unschedulable: .*insufficient cpu.*cordoned.*taint gpu:NoSchedule.*node selector \(pool=a\)/,
      ),
    ])
  })

  test('is not sure where the order decides, and is where it cannot', () => {
    const nodes = [node('a'), node('b')]
    expect(schedule([workload('small', '1', {}, 2), workload('large', '4')], { nodes })).toEqual([
      expect.stringMatching(/^unchecked: .*depends on the order/),
    ])
    expect(schedule([workload('small', '1'), workload('large', '4')], { nodes })).toEqual([])
    expect(schedule([workload('small', '1', {}, 5), workload('large', '4')], { nodes })).toEqual([
      expect.stringMatching(/^Unschedulable/),
    ])
  })

  test('is not sure of a pod that could evict another', () => {
    const { spec } = (workload('old', '3', { nodeName: 'a' }) as any).spec.template
    const facts = {
      nodes: [node('a')],
      pods: [{ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'old' }, spec }],
    }
    expect(schedule([workload('web', '2', { priority: 1 })], facts)).toEqual([
      expect.stringMatching(/^unchecked: .*evicts/),
    ])
    expect(schedule([workload('web', '2', { priority: 1, preemptionPolicy: 'Never' })], facts)).toEqual([
      expect.stringMatching(/^Unschedulable/),
    ])
  })
})

describe('storage', () => {
  const wanting = (name: string, spec = {}) => mergePatch(claim(name, metadata), { spec })
  const volume = (name: string, spec = {}) => ({
    ...VOLUMES,
    metadata: { name },
    spec: { accessModes: ['ReadWriteOnce'], capacity: { storage: '1Gi' }, ...spec },
  })

  test('a claim with no class needs a default one, or a volume with none', () => {
    const classes = [{ ...STORAGE_CLASSES, metadata: { name: 'fast' }, provisioner: 'disks.test' }]
    expect(said(checkStorage([], outlookFor([wanting('a')], { classes })))).toEqual([
      expect.stringMatching(/^VolumeUnbound: .*no default/),
    ])
    expect(checkStorage([], outlookFor([wanting('a')], { classes, volumes: [volume('one')] }))).toEqual([])
  })

  test('a volume serves one claim, if it is free and large enough', () => {
    const local = { storageClassName: 'local' }
    const classes = [
      { ...STORAGE_CLASSES, metadata: { name: 'local' }, provisioner: 'kubernetes.io/no-provisioner' },
    ]
    const volumes = [
      volume('free', local),
      volume('small', { ...local, capacity: { storage: '1G' } }),
      volume('held', { ...local, claimRef: { name: 'other' } }),
    ]
    expect(
      said(checkStorage([], outlookFor([wanting('a', local), wanting('b', local)], { classes, volumes }))),
    ).toEqual([expect.stringMatching(/^VolumeUnbound: the claim b .*class local/)])
  })
})

describe('images', () => {
  const DENIED = { is: 'denied', status: 401, tried: [] }
  const holding = node('a', {
    status: { images: [{ names: ['registry.test/web:1', 'registry.test/web:latest'] }] },
  })

  test.each([
    ['registry.test/web:1', { is: 'missing' }, [holding], undefined],
    ['registry.test/web:1', { is: 'missing' }, [holding, node('b')], 'ImageNotFound'],
    ['registry.test/web:latest', { is: 'missing' }, [holding], 'ImageNotFound'],
    ['registry.test/web:1', DENIED, [node('b')], 'ImagePullDenied'],
    ['registry.test/web:1', DENIED, [holding, node('b')], 'unchecked'],
    ['1.dkr.ecr.eu-west-1.amazonaws.com/web:1', DENIED, [node('b')], 'unchecked'],
  ])('%s, answered with %j, is judged with what the nodes have', (image, answer: any, nodes, verdict) => {
    const outlook = outlookFor([deployment('web', { metadata, image })], { nodes })
    const [need] = imageNeedsOf(workloadsIn(outlook)[0], outlook)
    expect(said(judgeImage(need, need.image as Image, answer, outlook))[0]?.split(':')[0]).toBe(verdict)
  })
})
