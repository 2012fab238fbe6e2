import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { pullFailure, running, workload } from '../../test/support/scenes.ts'
import { RootCauses } from './root-causes.ts'

beforeEach(() => void vi.useFakeTimers({ toFake: ['Date'] }))
afterEach(() => void vi.useRealTimers())

/** Counts the times that the pods are listed. */
function clusterWith(objects, trouble) {
  const cluster: any = {
    looks: 0,
    troubleIn: () => trouble,
    discovery: { locate: () => undefined },
    client: {
      list: async ({ kind }) => {
        if (kind === 'Pod') cluster.looks++
        return objects.filter((object) => object.kind === kind)
      },
    },
  }
  return cluster
}

test('a rollout that shows no trouble is not looked at until it has taken long', async () => {
  const objects = workload('Deployment', 'web', [running(1)])
  const [cluster, causes] = [clusterWith(objects, ''), new RootCauses()]
  await causes.of([objects[0]], cluster, false)
  expect(cluster.looks).toBe(0)
  vi.setSystemTime(causes.dueAt!)
  await causes.of([objects[0]], cluster, false)
  expect(cluster.looks).toBe(1)
})

test('trouble that stays the same is looked at ever more seldom, whichever part of it is asked about', async () => {
  const [web, db] = ['web', 'db'].map((name) =>
    workload('Deployment', name, [pullFailure()], { container: { image: name } }),
  )
  const [cluster, causes] = [clusterWith([...web!, ...db!], 'ErrImagePull'), new RootCauses()]
  const end = Date.now() + 3_600_000
  while (Date.now() < end) {
    expect((await causes.of([web![0]], cluster, true)).causes).toHaveLength(1)
    expect((await causes.of([web![0], db![0]], cluster, false)).causes).toHaveLength(2)
    vi.setSystemTime(causes.dueAt!)
  }
  expect(cluster.looks).toBeLessThan(80)

  causes.narrowTo([])
  expect(causes.dueAt).toBeUndefined()
})
