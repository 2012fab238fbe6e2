// The fixture is what a controller of format 1 stored for one Application and one user. It stands for users' clusters, so
// it must never be made anew. Nor must the second, which has what replicas store for each other.
import { beforeAll, expect, onTestFinished, test } from 'vitest'
import { hasEnded, LEDGER_SECRET, ledgerIn, withoutLink } from '../../src/access/ledger.ts'
import { installMissing } from '../../src/dialects/argocd/install.ts'
import { Records } from '../../src/engine/records.ts'
import { StoredHandedDown } from '../../src/engine/shards/handed-down.ts'
import { Notes } from '../../src/engine/shards/notes.ts'
import { SHARDS, shardOf } from '../../src/engine/shards/spread.ts'
import { textValuesOf } from '../../src/manifest/content.ts'
import { mergePatch } from '../../src/manifest/json.ts'
import { createLog } from '../../src/system/log.ts'
import fixture from '../fixtures/formats/format-1.json' with { type: 'json' }
import shared from '../fixtures/formats/replicas-1.json' with { type: 'json' }
import { cluster, kubeconfigPath } from '../support/cluster.ts'
import { lading } from '../support/command.ts'
import { createRepo } from '../support/git.ts'
import { sharedCluster } from '../support/live.ts'
import { eventually } from '../support/wait.ts'

const { files, application, secrets, delivered, login, link } = fixture
// The Secrets' names depend on it.
const { namespace, name, uid } = application.metadata

beforeAll(async () => {
  const { url: repoURL } = await createRepo(files)
  const moved = mergePatch(application, { metadata: { uid: null }, spec: { source: { repoURL } } })
  await installMissing(cluster(), namespace, createLog('silent'))
  for (const object of [...secrets, ...shared.secrets, moved] as any[])
    await cluster().apply(await sharedCluster().resource(object.kind), object, { fieldManager: 'test' })
})

test('a record of format 1 gives its objects and its last operation', async () => {
  const records = new Records(cluster(), namespace, { readOnly: true })
  const [id] = await records.list()
  expect(id).toBe(`argoproj.io/Application/${namespace}/${name}`)
  // It has no label for its shard.
  expect([await records.list([(shardOf(id) + 1) % SHARDS]), await records.list([shardOf(id)])]).toEqual([
    [],
    [id],
  ])
  const { entries, operation } = await records.open({ id, uid })
  expect([...entries.values()]).toMatchObject([
    {
      ref: { kind: 'ConfigMap', name: 'settings' },
      uid: delivered.metadata.uid,
      applied: expect.any(String),
    },
  ])
  expect(operation).toMatchObject({ state: 'Succeeded', results: [{ ref: { name: 'settings' } }] })
})

test('generated values of format 1 still take the place of those that the chart makes up', async () => {
  const flags = ['-n', namespace, '--kubeconfig', kubeconfigPath(), '--allow-local-repos', '-o', 'json']
  const { stdout, stderr } = await lading(['app', 'manifests', name, ...flags])
  expect(stderr).toBe('')
  expect(JSON.parse(stdout).items).toMatchObject([{ data: delivered.data }])
})

test('logins of format 1 give a logout, a failed attempt and an unused link', async () => {
  const ledger = ledgerIn(textValuesOf(await sharedCluster().get('Secret', namespace, LEDGER_SECRET)))
  expect([hasEnded(ledger, login), hasEnded(ledger, { ...login, id: 'another' })]).toEqual([true, false])
  expect(ledger.failures).toContainEqual(expect.objectContaining({ count: 1 }))
  expect(withoutLink(ledger, link).links).toEqual([])
})

test("a replica's note of format 1 gives its question, its answer and what was interrupted", async () => {
  const log = createLog('silent')
  const notes = new Notes({ client: cluster(), namespace, name: 'lading-1', log, onChange() {} } as any)
  onTestFinished(() => notes.stop())
  await eventually(() => expect(notes.all()).toEqual([shared.note]))
})

test('handed-down secrets of format 1 are found for their child', async () => {
  expect(await new StoredHandedDown(cluster(), namespace, () => true).peek(shared.child)).toEqual(
    shared.values,
  )
})
