import { randomUUID } from 'node:crypto'
import { expect, test } from 'vitest'
import { Records } from '../../src/engine/records.ts'
import { SHARDS, shardOf } from '../../src/engine/shards/spread.ts'
import { SECRETS } from '../../src/kube/resources.ts'
import { cluster, createNamespace } from '../support/cluster.ts'

const DELIVERY = { id: 'argoproj.io/Application/argocd/my.app', uid: 'one' }

function fill(record, count) {
  record.entries.clear()
  for (let index = 0; index < count; index++) {
    const ref = { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'a', name: `c${index}` }
    record.entries.set(`/ConfigMap/a/c${index}`, { ref, uid: randomUUID() })
  }
}

test('a large record is split, opens whole, and leaves no part behind', async () => {
  const namespace = await createNamespace('records')
  const records = () => new Records(cluster(), namespace, { partBytes: 2000 })
  const count = async () => (await cluster().list(SECRETS, { namespace })).length
  const record = await records().open(DELIVERY)

  for (const size of [500, 300, 1, 400]) {
    fill(record, size)
    await record.save()
    expect((await records().open(DELIVERY)).entries).toEqual(record.entries)
    expect((await count()) > 1).toBe(size > 1)
  }
  await records().delete(DELIVERY.id)
  expect(await count()).toBe(0)
})

test('the records of other shards are not even sent', async () => {
  const namespace = await createNamespace('records')
  const record = await new Records(cluster(), namespace).open(DELIVERY)
  fill(record, 1)
  await record.save()
  const sent = []
  const client: any = { list: async (...asked) => (sent[sent.length] = await cluster().list(...asked)) }
  const own = shardOf(DELIVERY.id)
  for (const shard of [own, (own + 1) % SHARDS]) await new Records(client, namespace).list([shard])
  expect(sent.map(({ length }) => length)).toEqual([1, 0])
})

test('of two writers the second is refused', async () => {
  const namespace = await createNamespace('records')
  const open = () => new Records(cluster(), namespace).open(DELIVERY)
  // Both when it is first made and when it is changed.
  for (const size of [1, 2]) {
    const [first, second] = await Promise.all([open(), open()])
    fill(first, size)
    fill(second, size + 5)
    await first.save()
    await expect(second.save()).rejects.toMatchObject({ status: 409 })
    expect((await open()).entries.size).toBe(size)
  }
})

test('a resource made again under its old name keeps the objects and not the operation', async () => {
  const namespace = await createNamespace('records')
  const record = await new Records(cluster(), namespace).open(DELIVERY)
  fill(record, 3)
  record.operation = { state: 'Running' }
  await record.save()
  const reopened = await new Records(cluster(), namespace).open({ ...DELIVERY, uid: 'two' })
  expect([reopened.entries.size, reopened.operation]).toEqual([3, undefined])
})
