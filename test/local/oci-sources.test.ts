import { readFile, rm, writeFile } from 'node:fs/promises'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { blobId } from '../../src/source/files.ts'
import { chartFiles, forThisTest, helm, LOGIN, oci, openDownloads } from '../support/downloads.ts'
import { cranePath } from '../support/judges.ts'
import { type Registry, startRegistry } from '../support/registry.ts'
import { filesUnder, textOf } from '../support/sources.ts'
import { packChart, runClean, runHelm } from '../support/web-server.ts'

const LAYER = 'application/vnd.oci.image.layer.v1.tar'

let registry: Registry
const digests: Record<string, string> = {}

beforeAll(async () => {
  registry = await startRegistry({ pageSize: 2 })
  await Promise.all([
    ...['1.0.0', '1.9.0', '1.10.0', '2.0.0-rc.1', '1.x', 'latest'].map(async (tag) => {
      digests[tag] = await registry.pushArtifact(`team/app:${tag}`, { 'base/tag.txt': tag })
    }),
    ...['1.0.0', '1.1.0+build.7'].map((version) => registry.pushChart('charts', chartFiles('shop', version))),
  ])
})
afterAll(() => registry.close())

describe('an artifact', () => {
  test('is a tree of its files, under the digest that crane sees', async () => {
    const snapshot = await openDownloads().get(oci(registry, 'team/app', '1.0.0'))
    const judged = await runClean(await cranePath(), ['digest', `${registry.host}/team/app:1.0.0`])
    expect(snapshot.revision).toBe(judged.trim())
    expect(snapshot.tree.list('')).toEqual(['base'])
    expect(await textOf(snapshot, 'base/tag.txt')).toBe('1.0.0')
    expect(snapshot.tree.entry('base/tag.txt')).toEqual({
      type: 'file',
      digest: blobId(Buffer.from('1.0.0')),
      size: 5,
      executable: false,
    })
  })

  test.each([
    ['', 'latest'],
    ['HEAD', 'latest'],
    ['1.*', '1.10.0'],
    ['<1.10', '1.9.0'],
    ['>=1.0.0-0', '2.0.0-rc.1'],
    ['1.x', '1.x'],
    ['1.9.x', '1.9.0'],
  ])('at %j is the tag %s', async (revision, tag) => {
    expect((await openDownloads().get(oci(registry, 'team/app', revision))).revision).toBe(digests[tag])
  })

  test('is found by its digest', async () => {
    const snapshot = await openDownloads().get(oci(registry, 'team/app', digests['1.9.0']))
    expect(await textOf(snapshot, 'base/tag.txt')).toBe('1.9.0')
  })

  test('that is missing is told from a missing repository, with what exists', async () => {
    const { refusal } = openDownloads()
    expect(await refusal(oci(registry, 'team/app', '1.9'))).toContain(
      'has no tag "1.9". It has 2.0.0-rc.1, 1.10.0, 1.9.0, 1.0.0, 1.x, latest.',
    )
    expect(await refusal(oci(registry, 'team/app', '^3'))).toContain('has no tag in the range "^3"')
    expect(await refusal(oci(registry, 'team/app', '../../x'))).toContain('has no tag')
    const bare = { host: registry.backend }
    expect(await refusal(oci(bare, 'team/none', '1.0.0'))).toContain('team/none does not exist')
    expect(await refusal(oci(bare, 'team/app:1.0.0', ''))).toContain('give the tag or digest as the revision')
  })

  test('may come from Flux, or be a folder pushed by oras with other layers beside it', async () => {
    const { get } = openDownloads()
    await registry.pushArtifact('flux:1', { 'a.yaml': 'a' }, 'application/vnd.cncf.flux.content.v1.tar+gzip')
    await registry.pushLayers('folder:1', { 'a.yaml': 'b', 'note.txt': '' }, ['.', 'note.txt:text/plain'])
    expect(await textOf(await get(oci(registry, 'flux', '1')), 'a.yaml')).toBe('a')
    expect(await textOf(await get(oci(registry, 'folder', '1')), 'a.yaml')).toBe('b')
  })

  const eleven = 'abcdefghijk'.split('')
  test.each([
    ['two', [`a:${LAYER}`, `b:${LAYER}+gzip`], 'exactly one layer that is an archive, and has 2'],
    ['none', ['a:text/plain'], 'and has 0 (its layers: text/plain)'],
    ['image', ['a:application/vnd.docker.image.rootfs.diff.tar.gzip'], 'has a layer of type'],
    ['many', eleven, 'has 11 layers'],
    ['loose', ['a'], 'is not a whole tar or tar.gz archive'],
  ])('is refused for its layers: %s', async (tag, layers, message) => {
    await registry.pushLayers(`odd:${tag}`, Object.fromEntries(eleven.map((name) => [name, name])), layers)
    expect(await openDownloads().refusal(oci(registry, 'odd', tag))).toContain(message)
  })
})

describe('a chart in a registry', () => {
  const shop = (revision: string) => helm(`oci://${registry.host}/charts/`, 'shop', revision)

  test.each([
    ['1.0.0', '1.0.0'],
    ['1.1.0+build.7', '1.1.0+build.7'],
    ['^1', '1.1.0+build.7'],
    ['', '1.1.0+build.7'],
  ])('at %j is version %s', async (revision, version) => {
    const snapshot = await openDownloads().get(shop(revision))
    expect(snapshot.revision).toBe(version)
    expect(await textOf(snapshot, 'templates/version.txt')).toBe(version)
  })

  test('has its own folder as the root, also as an artifact, and its provenance is passed over', async () => {
    const archive = await packChart(chartFiles('signed', '1.0.0'))
    await writeFile(`${archive}.prov`, 'a signature')
    await runHelm('push', archive, `oci://${registry.backend}/charts`, '--plain-http')
    const { tree } = await openDownloads().get(oci(registry, 'charts/signed', '1.0.0'))
    expect(tree.list('')).toEqual(['Chart.yaml', 'templates'])
  })

  test('that is missing, misnamed or no chart says so', async () => {
    const { refusal } = openDownloads()
    expect(await refusal(shop('3.0.0'))).toContain('has no version "3.0.0". It has 1.1.0+build.7, 1.0.0.')
    expect(await refusal({ ...shop('1.0.0'), chart: '../team/app' })).toContain("is not a chart's name")
    expect(await refusal(helm(`oci://${registry.host}/team`, 'app', '1.0.0'))).toContain('not a Helm chart')
  })
})

describe('sharing', () => {
  test('callers share requests and the tree, and a refresh downloads nothing until the tag moves', async () => {
    const own = await forThisTest(startRegistry({ auth: LOGIN }))
    await own.pushArtifact('app:1.0.0', { a: 'one' })
    const { get } = openDownloads()
    const source = oci(own, 'app', '1.*')
    const since = Date.now()
    const snapshots = await Promise.all(Array.from({ length: 20 }, () => get(source, LOGIN, since)))
    const { requests } = own.counts
    snapshots.push(await get(source, LOGIN, since))
    expect(own.counts.requests).toBe(requests)
    snapshots.push(await get(source, LOGIN))
    expect(new Set(snapshots.map(({ tree }) => tree)).size).toBe(1)
    expect(own.counts).toMatchObject({ tokens: 1, listings: 2, manifests: 1, blobs: 1 })

    await own.pushArtifact('app:1.0.0', { a: 'two' })
    expect(await textOf(await get(source, LOGIN), 'a')).toBe('two')
    expect(await textOf(snapshots[0], 'a')).toBe('one')
  })

  test.each(['token', 'basic'] as const)(
    'S3: a cached digest is only for credentials that the registry still takes (%s)',
    async (scheme) => {
      const auth = { ...LOGIN, scheme }
      const own = await forThisTest(startRegistry({ auth }))
      const source = oci(own, 'app', await own.pushArtifact('app:1', { a: 'private' }))
      const { get, refusal } = openDownloads()
      expect(await textOf(await get(source, LOGIN), 'a')).toBe('private')

      expect(await refusal(source, {}, 0)).toContain('wants credentials')
      expect(await refusal(source, { ...LOGIN, password: 'guess' }, 0)).toContain('refused the credentials')
      expect(await refusal(oci(registry, 'team/app', source.revision), LOGIN, 0)).toContain('has no tag')
      auth.password = 'rotated'
      own.revokeTokens()
      expect(await refusal(source, LOGIN)).toContain('refused the credentials')
    },
  )

  test('D29: a lost or changed copy is fetched again, and is an error when it cannot be', async () => {
    const own = await forThisTest(startRegistry())
    await own.pushArtifact('app:1', { a: 'first', b: 'second' })
    const { get, cacheDir } = openDownloads()
    const snapshot = await get(oci(own, 'app', '1'))

    await rm(cacheDir, { recursive: true })
    expect(await Promise.all([textOf(snapshot, 'a'), textOf(snapshot, 'b')])).toEqual(['first', 'second'])
    expect(own.counts.blobs).toBe(2)

    const [copy] = await filesUnder(cacheDir)
    await writeFile(copy, (await readFile(copy)).reverse())
    expect(await textOf(snapshot, 'b')).toBe('second')

    await own.close()
    await rm(cacheDir, { recursive: true })
    await expect(snapshot.tree.read('a')).rejects.toThrow('Cannot fetch')
  })
})
