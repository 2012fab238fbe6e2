// Signing and storing receipts against a real API server, in this process.
import { generateKeyPairSync, randomBytes } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { assert, describe, expect, test } from 'vitest'
import { ALONE } from '../../src/engine/membership.ts'
import { Issuer } from '../../src/engine/receipts/issuer.ts'
import { KubeClient } from '../../src/kube/client.ts'
import { Requests } from '../../src/kube/requests.ts'
import { SECRETS } from '../../src/kube/resources.ts'
import { keyIdOf } from '../../src/oci/signing-key.ts'
import { Archive } from '../../src/receipt/archive.ts'
import { isSignedBy, receiptDigest, receiptIn } from '../../src/receipt/envelope.ts'
import { documentIn } from '../../src/receipt/evidence.ts'
import { heldBy } from '../../src/receipt/find.ts'
import { Keeper } from '../../src/receipt/keeper.ts'
import { nameAfter, pack, Segments } from '../../src/receipt/segments.ts'
import { verifyReceipts } from '../../src/receipt/verify/verify.ts'
import { createLog } from '../../src/system/log.ts'
import { startApiProxy } from '../support/api-proxy.ts'
import { cluster, createNamespace } from '../support/cluster.ts'
import { useController } from '../support/controller.ts'
import { sharedCluster } from '../support/live.ts'
import { configMap, secret, yaml } from '../support/objects.ts'
import { draftFor, factsOf, fingerprint } from '../support/receipt-facts.ts'
import { eventually } from '../support/wait.ts'

const noise = (bytes) => randomBytes(bytes).toString('base64url').replaceAll(/.{8}/g, '$& ')
/** Objects that do not pack, at about 100 bytes each. */
const bulk = (count) =>
  Array.from({ length: count }, (_, index) => configMap(`c${index}`, { key: noise(100) }))

async function setUp(options = {}) {
  const namespace = await createNamespace('receipts')
  const [stored, warnings, troubles] = [[], [], []] as any[][]
  const log: any = {
    info: (fields) => stored.push(fields),
    warn: (_fields, message) => warnings.push(message),
  }
  const open = (more = {}) =>
    Keeper.open({
      client: cluster(),
      namespace,
      log,
      mostBytes: 2 ** 25,
      isLiving: () => true,
      onTrouble: (draft) => troubles.push(draft),
      ...options,
      ...more,
    })
  /** Each call is a process that starts, stores these and stops. */
  const store = async (drafts, more = {}) => {
    const keeper = await open(more)
    for (const draft of await Promise.all(drafts)) keeper.add(draft)
    await finish(keeper, stored.length + drafts.length)
  }
  /** Stopping waits only so long. */
  const finish = async (keeper, count) => {
    await keeper.stop()
    await eventually(() => expect(stored).toHaveLength(count))
  }
  const segments = () => cluster().list(SECRETS, { namespace, labelSelector: 'lading.dev/receipts' })
  return {
    namespace,
    archive: new Archive(cluster(), namespace),
    open,
    store,
    finish,
    segments,
    warnings,
    troubles,
  }
}

async function chainOf(archive, id) {
  const found = []
  for await (const { envelope } of archive.read(await archive.list(id)))
    found.push({ ...receiptIn(envelope, id), envelope })
  found.sort((a, b) => a.number - b.number)
  for (const [index, { previous }] of found.entries())
    if (index > 0) expect(previous).toBe(receiptDigest(found[index - 1].envelope))
  return found
}

describe.concurrent('keys', () => {
  test('a receipt is signed with the key of its time, and every past key stays trusted', async () => {
    const { archive, open, store, finish } = await setUp()
    const keeper = await open()
    const [made] = await archive.keys.trusted()
    keeper.add(await draftFor('a', bulk(1)))
    await eventually(async () => expect(await archive.list()).toHaveLength(1))
    const rotated = await archive.keys.rotate()
    keeper.add(await draftFor('a', bulk(1)))
    await finish(keeper, 2)
    const { privateKey: supplied } = generateKeyPairSync('ed25519')
    await store([draftFor('a', bulk(1))], { key: supplied })

    const trusted = await archive.keys.trusted()
    const signers = (await chainOf(archive, 'a')).map(({ envelope }) =>
      trusted.filter(({ key }) => isSignedBy(envelope, key)).map(({ id }) => id),
    )
    expect(signers).toEqual([[made.id], [rotated.id], [keyIdOf(supplied)]])
    expect(trusted.filter(({ isCurrent }) => isCurrent)).toMatchObject([{ id: keyIdOf(supplied) }])
    await expect(archive.keys.rotate()).rejects.toThrow('given by --receipt-key')
  })

  test('a damaged key is reported, and rotating mends it', async () => {
    const { namespace, archive, open, finish, troubles } = await setUp()
    await sharedCluster().create(
      { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'lading-receipt-key' } },
      namespace,
    )
    const keeper = await open()
    keeper.add(await draftFor('a', bulk(1)))
    await eventually(() => expect(troubles).toHaveLength(1))
    await archive.keys.rotate()
    await finish(keeper, 1)
    expect(await chainOf(archive, 'a')).toHaveLength(1)
  })
})

describe.concurrent('storage', () => {
  test('a hundred receipts are written together, and later ones join the same Secret', async () => {
    const { archive, store, segments } = await setUp()
    await store(Array.from({ length: 100 }, (_, index) => draftFor(`app${index}`, bulk(1))))
    await store([draftFor('app7', bulk(1))])
    expect((await segments()).map(({ data }) => Object.keys(data).length)).toEqual([2])
    expect(await chainOf(archive, 'app7')).toHaveLength(2)
    expect((await archive.get({ delivery: 'app7', number: 1 })).entry.number).toBe(1)
  })

  test('5,000 objects give a small receipt, and evidence that is stored whole in several Secrets', async () => {
    const { archive, store, segments } = await setUp()
    await store([draftFor('big', bulk(5000))])
    const { envelope, evidence } = await archive.get({ delivery: 'big' })
    const { objects }: any = receiptIn(envelope, 'it')
    expect(JSON.stringify(envelope).length).toBeLessThan(10_000)
    expect(documentIn(evidence(objects.live), 'it').objects.filter(({ uid }) => uid)).toHaveLength(5000)
    expect((await segments()).length).toBeGreaterThan(1)
  })

  test("the oldest go when the space is used up, but never a living Delivery's latest", async () => {
    const mostBytes = 64 * 1024
    const { archive, open, store, segments } = await setUp({ mostBytes, isLiving: (id) => id !== 'gone' })
    await store([draftFor('quiet', bulk(2)), draftFor('gone', bulk(2)), draftFor('busy', bulk(2))])
    const quiet = await archive.get({ delivery: 'quiet' })
    for (let sync = 0; sync < 12; sync++) await store([draftFor('busy', bulk(50))])
    const keeper = await open()
    keeper.add(await draftFor('busy', bulk(50)))
    await eventually(async () => {
      const stored = (await segments()).flatMap(({ data }) => Object.values(data))
      expect(Buffer.concat(stored.map((text) => Buffer.from(text, 'base64'))).length).toBeLessThan(mostBytes)
      expect(await archive.list('gone')).toEqual([])
    })
    await keeper.stop()

    const busy = await chainOf(archive, 'busy')
    expect([busy[0].number > 1, busy.length > 1, busy.at(-1).number]).toEqual([true, true, 14])
    // It is found even by where it was.
    const { value: carried } = await archive.read([quiet.entry]).next()
    const { live } = (receiptIn(quiet.envelope, 'it') as any).objects
    expect([carried.envelope, String(carried.evidence(live))]).toEqual([
      quiet.envelope,
      String(quiet.evidence(live)),
    ])
  })

  test('latest receipts that pass the limit are kept, and not moved about', async () => {
    const { archive, open, segments, warnings } = await setUp({ mostBytes: 16 * 1024 })
    const keeper = await open()
    keeper.add(await draftFor('a', bulk(300)))
    await eventually(() => expect(warnings.join()).toContain('--receipt-limit'))
    await keeper.stop()
    expect(await archive.list()).toHaveLength(1)
    expect((await segments())[0].metadata.name).toMatch(/^lading-receipts-00000001-/)
  })

  test('a full batch of Deliveries with the longest names is stored', async () => {
    const { archive, store } = await setUp()
    const id = (index) =>
      `kustomize.toolkit.fluxcd.io/Kustomization/${'n'.repeat(63)}/${String(index).padEnd(253, 'x')}`
    await store(Array.from({ length: 480 }, (_, index) => draftFor(id(index), [])))
    expect(await archive.list()).toHaveLength(480)
  })

  test('a large batch that is refused halfway leaves none of its parts', async () => {
    const { namespace, segments } = await setUp()
    const batch: any = {
      bytes: randomBytes(600_000),
      receipts: ['a listing that is too long'.repeat(12_000)],
    }
    await expect(new Segments(cluster(), namespace).create('big', batch)).rejects.toThrow(/annotations/)
    expect(await segments()).toEqual([])
  })

  test('what was swapped inside the Secrets does not verify', async () => {
    const { archive, namespace, store } = await setUp()
    await store(['a', 'b'].map((id) => draftFor(id, bulk(1))))
    const segments = new Segments(cluster(), namespace)
    const [original] = await segments.list()
    const [{ place, ...summary }] = original.entries
    const [own, other] = await segments.read(place)
    const trust = { name: 'it', keys: async () => (await archive.keys.trusted()).map(({ key }) => key) }
    const faultsWith = async (item, listed = {}) => {
      for (const segment of await segments.list()) await segments.remove(segment)
      await segments.create(nameAfter(), await pack([{ ...item, summary: { ...summary, ...listed } }]))
      const held = []
      for await (const one of heldBy(archive, await archive.list('a'))) held.push(one)
      const { findings } = await verifyReceipts({ from: 'cluster', held }, [trust])
      return findings.flatMap(({ fault }) => fault ?? [])
    }
    expect(await faultsWith(own)).toEqual([])
    expect(await faultsWith({ ...own, evidence: other.evidence })).toEqual(['EvidenceAltered'])
    expect(await faultsWith(other, { digest: receiptDigest(other.envelope) })).toEqual(['OtherReceipt'])
    for (const listed of [{ number: 2 }, { result: 'blocked' }, { digest: 'sha256:0' }])
      expect(await faultsWith(own, listed)).toEqual(['OtherReceipt'])
  })

  test.each(['POST', 'PATCH'])('a %s whose answer is lost does not fork the chain', async (method) => {
    const proxy = await startApiProxy()
    const client = new KubeClient(proxy.config)
    const { archive, open, finish, troubles, segments } = await setUp({ client })
    const keeper = await open()
    const undo = proxy.fail({ method }, 'lose-answer')
    keeper.add(await draftFor('a', bulk(1)))
    await eventually(() => expect(troubles).toHaveLength(1))
    undo()
    keeper.add(await draftFor('a', bulk(1)))
    await finish(keeper, 2)
    client.close()
    await proxy.close()
    expect((await chainOf(archive, 'a')).map(({ number }) => number)).toEqual([1, 2])
    expect((await segments()).map(({ metadata }) => Number(metadata.name.split('-')[2]))).toEqual([1, 2])
  })

  test.each([
    ['makes a Secret', 'POST', 0],
    ['fills a new Secret', 'PATCH', 0],
    ['adds to a Secret', 'PATCH', 1],
  ])('a replica that is replaced as it %s does not fork the chain', async (_what, method, before) => {
    const proxy = await startApiProxy()
    let present = 'paused'
    const as = (identity) => ({ count: 1, identity, isPresent: (other) => other === present })
    const check = () => assert(present === 'paused')
    const client = new KubeClient(
      new Requests(proxy.config, { confirm: async () => check(), check, written() {} }),
    )
    const { archive, open, store } = await setUp()
    const paused = await open({ client, writers: as('paused') })
    if (before) paused.add(await draftFor('a', bulk(1)))
    await eventually(async () => expect(await archive.list()).toHaveLength(before))
    proxy.forget()
    const letThrough = proxy.hold({ method })
    paused.add(await draftFor('a', bulk(1)))
    await eventually(() => expect(proxy.seen({ method })).toHaveLength(1))

    present = 'next'
    await store([draftFor('a', bulk(2))], { writers: as('next') })
    letThrough()
    await paused.give(() => true, false)
    client.close()
    await proxy.close()
    expect(proxy.seen({ method })[0].status).toBe(method === 'POST' ? 201 : 409)
    expect((await chainOf(archive, 'a')).map(({ number }) => number)).toEqual(before ? [1, 2] : [1])
  })

  test('a replica closes each Secret that it has filled, and the next holder closes the last', async () => {
    const { archive, open, segments } = await setUp({ mostBytes: 2 ** 20 })
    const as = (identity) => ({ count: 1, identity, isPresent: (other) => other === identity })
    const writers = async () =>
      (await segments()).map(({ metadata }) => metadata.annotations['lading.dev/writer'])
    const keeper = await open({ writers: as('first') })
    for (const count of [1, 2]) {
      keeper.add(await draftFor('a', bulk(500)))
      await eventually(async () => expect(await archive.list()).toHaveLength(count))
    }
    expect(await writers()).toEqual([undefined, 'first'])
    await open({ writers: as('next') })
    expect(await writers()).toEqual([undefined, undefined])
  })

  test('a receipt that cannot be drawn up is tried again, though nothing changes', async () => {
    const { namespace, archive } = await setUp()
    let isBroken = true
    const brittle = (value) => (isBroken ? assert.fail('broken') : fingerprint(value))
    const options = { client: cluster(), namespace, log: createLog('silent'), mostBytes: 2 ** 25 }
    const issuer = await Issuer.start(options, brittle, [], ALONE)
    const facts = factsOf([secret('a', { key: 'value' })])
    const subject = { sync: facts.sync, account: async () => facts }
    const pass: any = {
      state: {},
      context: {
        delivery: { ...facts.delivery, destination: {} },
        record: {},
        cluster: { client: cluster(), discovery: { capabilities: {} } },
      },
    }
    expect(await issuer.tend(subject, pass)).toBeGreaterThan(Date.now())
    isBroken = false
    expect(await issuer.tend(subject, pass)).toBeUndefined()
    await issuer.stop()
    await eventually(async () => expect(await archive.list()).toHaveLength(1))
  })

  test('reads format 1 and carries its chain on, and leaves a newer format alone', async () => {
    const { namespace, archive, store } = await setUp()
    const { items } = JSON.parse(
      readFileSync(new URL('../fixtures/receipts/format-1.json', import.meta.url), 'utf8'),
    )
    for (const object of items) await sharedCluster().create(object, namespace)
    const [[{ delivery }], [{ key }]] = [await archive.list(), await archive.keys.trusted()]
    const { envelope, evidence } = await archive.get({ delivery })
    const receipt: any = receiptIn(envelope, 'it')
    expect(isSignedBy(envelope, key)).toBe(true)
    expect(documentIn(evidence(receipt.objects.live), 'it').objects).toHaveLength(receipt.objects.count)
    await store([draftFor(delivery, bulk(1))])
    expect((await chainOf(archive, delivery)).at(-1).number).toBe(receipt.number + 1)

    const metadata = { name: 'lading-receipts-00000009-future', labels: { 'lading.dev/receipts': '2' } }
    await sharedCluster().create({ apiVersion: 'v1', kind: 'Secret', metadata }, namespace)
    await store([draftFor(delivery, bulk(1))])
    expect((await sharedCluster().get('Secret', namespace, metadata.name)).data).toBeUndefined()
    await expect(archive.list()).rejects.toThrow('Upgrade Lading')
  })
})

describe('a controller that cannot store receipts', () => {
  let proxy
  const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' })
  const controller = useController(async () => ({
    kubeconfig: (proxy = await startApiProxy()).kubeconfigPath,
    args: ['--allow-local-repos', '--receipt-key', 'env://KEY'],
    env: { KEY: String(privateKey.export({ type: 'pkcs8', format: 'pem' })) },
  }))

  test('syncs all the same, says so, and stores them all, signed with the supplied key, once it can', async () => {
    const undo = proxy.fail(({ write, body }) => write && body.includes('receipts.lading.dev/'), 403)
    const app = await controller.deliver({ 'a.yaml': yaml(configMap('a')) })
    await eventually(async () =>
      expect((await app.events()).join()).toMatch(/Warning ReceiptNotStored .*answered 403/),
    )
    await app.settled(await app.commit({ 'a.yaml': yaml(configMap('a', { key: 'new' })) }))
    undo()
    const archive = new Archive(cluster(), controller.namespace)
    await eventually(async () => expect(await archive.list()).toHaveLength(2))
    await controller.stop()
    await proxy.close()
    const chain = await chainOf(archive, (await archive.list())[0].delivery)
    expect(chain.map(({ envelope }) => isSignedBy(envelope, publicKey))).toEqual([true, true])
    expect(await sharedCluster().get('Secret', controller.namespace, 'lading-receipt-key')).toBeUndefined()
  })
})
