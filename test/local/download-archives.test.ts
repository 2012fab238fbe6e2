import { Readable } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { gzipSync } from 'node:zlib'
import { Pax } from 'tar'
import { expect, test } from 'vitest'
import { blobId } from '../../src/source/files.ts'
import type { Limits } from '../../src/source/limits.ts'
import {
  file,
  forThisTest,
  helm,
  oci,
  openDownloads,
  sha256,
  type TarEntry,
  tarOf,
} from '../support/downloads.ts'
import { filesUnder, textOf } from '../support/sources.ts'
import { eventually } from '../support/wait.ts'
import { startWebServer } from '../support/web-server.ts'

const MiB = 2 ** 20
const CHART: TarEntry = { path: 'c/Chart.yaml', content: 'name: c' }

/** Serves these bytes as a chart, with the right digest. */
async function served(archive: Buffer) {
  const index = {
    apiVersion: 'v1',
    entries: { c: [{ version: '1', urls: ['c.tgz'], digest: sha256(archive) }] },
  }
  const server = await forThisTest(
    startWebServer(({ url }, response) => response.end(url === '/c.tgz' ? archive : JSON.stringify(index))),
  )
  return helm(server.origin, 'c', '1')
}

async function refusalOf(archive: Buffer, limits?: Partial<Limits>): Promise<string> {
  const { refusal, cacheDir } = openDownloads({ limits })
  const message = await refusal(await served(archive))
  expect(await filesUnder(cacheDir)).toEqual([])
  return message
}

test('S17: links stay links, devices are left out, and of permissions only the executable bit counts', async () => {
  const long = `c/${'é'.repeat(100)}/${'n'.repeat(200)}`
  const large = Buffer.alloc(300_001, 'large')
  const archive = Buffer.concat([
    new Pax({ path: long }).encode(),
    tarOf([
      { path: 'short', content: large },
      CHART,
      { path: './c//locked/', type: 'Directory', mode: 0 },
      { path: 'c/locked/secret', mode: 0, content: 'old' },
      { path: 'c/locked/secret', mode: 0, content: 'new' },
      { path: 'c/run', mode: 0o4755 },
      { path: 'c/out', type: 'SymbolicLink', linkpath: '../../outside' },
      { path: 'c/same', type: 'Link', linkpath: './c/Chart.yaml' },
      { path: 'c/device', type: 'CharacterDevice' },
      { path: 'c/pipe', type: 'FIFO' },
      { path: 'c/.git/config', content: '[core]' },
    ]),
  ])
  const snapshot = await openDownloads().get(await served(archive))
  const { tree } = snapshot
  expect(tree.list('')).toEqual(['Chart.yaml', 'locked', 'out', 'run', 'same', 'é'.repeat(100)])
  expect(tree.entry('run')).toEqual({
    type: 'file',
    digest: blobId(Buffer.alloc(0)),
    size: 0,
    executable: true,
  })
  expect(tree.entry('out')).toMatchObject({ type: 'symlink' })
  expect(tree.entry(long.slice(2))).toMatchObject({ digest: blobId(large) })
  expect(
    await Promise.all(['out', 'same', 'locked/secret', 'run'].map((path) => textOf(snapshot, path))),
  ).toEqual(['../../outside', 'name: c', 'new', ''])
  expect([tree.entry('..'), tree.entry('out/x')]).toEqual([undefined, undefined])
  await expect(tree.read('locked')).rejects.toThrow('is not a file')
})

test.each<[string, TarEntry[]]>([
  ['climbs out', [{ path: 'c/../../outside' }]],
  ['climbs out as on Windows', [{ path: 'c/..\\outside' }]],
  ['is absolute', [{ path: '/outside' }]],
  ['passes through a link', [{ path: 'c/l', type: 'SymbolicLink', linkpath: '..' }, { path: 'c/l/outside' }]],
  ['puts a link over a directory', [{ path: 'c', type: 'SymbolicLink', linkpath: '..' }]],
  ['is a hard link to the outside', [{ path: 'c/l', type: 'Link', linkpath: '../outside' }]],
])('S17: an entry that %s is refused', async (_, entries) => {
  expect(await refusalOf(gzipSync(tarOf([CHART, ...entries])))).toContain('leaves the archive')
})

test('S17: the download, what it expands to and the number of files are limited', async () => {
  const zeros = tarOf([CHART, { path: 'c/zeros', content: Buffer.alloc(2 * MiB) }])
  const many = (entry: TarEntry) => Array.from({ length: 20 }, (_, at) => ({ ...entry, path: `c/${at}` }))
  const expanded = { expandedBytes: MiB }
  expect(await refusalOf(zeros, { downloadBytes: MiB })).toContain('is larger than 1 MiB')
  expect(await refusalOf(gzipSync(zeros), expanded)).toMatch(/^Unpacked, .* is larger than 1 MiB/)
  expect(
    await refusalOf(gzipSync(Buffer.concat([tarOf([CHART]), Buffer.alloc(2 * MiB)])), expanded),
  ).toContain('Unpacked')
  const linked = [
    CHART,
    { path: 'c/a', content: Buffer.alloc(MiB / 8) },
    ...many({ type: 'Link', linkpath: 'c/a' }),
  ]
  expect(await refusalOf(tarOf(linked), expanded)).toContain('Unpacked')
  expect(await refusalOf(tarOf([CHART, ...many({})]), { files: 10 })).toContain('more than 10 files')
  expect(await refusalOf(tarOf([CHART, { path: 'c/'.repeat(20) + 'a' }]), { files: 10 })).toContain(
    'more than 10 files',
  )

  const { tree } = await openDownloads({ limits: { fileBytes: MiB } }).get(await served(zeros))
  await expect(tree.read('zeros')).rejects.toThrow('the limit for one file is 1 MiB')
})

test('S17: an answer that never ends is cut off at the limit, whatever was asked for', async () => {
  function* endless() {
    for (;;) yield Buffer.alloc(2 ** 16)
  }
  const server = await forThisTest(
    startWebServer((_, response) => pipeline(Readable.from(endless()), response)),
  )
  const { refusal } = openDownloads({
    limits: { fileBytes: MiB, indexBytes: 2 * MiB, listingBytes: 3 * MiB },
  })
  expect(await refusal(file(server.origin))).toContain('larger than 1 MiB')
  expect(await refusal(helm(server.origin, 'c', '1'))).toContain('larger than 2 MiB')
  expect(await refusal(oci(server, 'app', '^1'))).toContain('larger than 3 MiB')
  expect(await refusal(oci(server, 'app', '1'))).toContain('larger than 4 MiB')
})

const whole = tarOf([CHART, { path: 'c/a', content: 'a'.repeat(600) }])
test.each([
  ['empty', Buffer.alloc(0)],
  ['a page of text', Buffer.alloc(2000, 'text')],
  ['cut between two files', whole.subarray(0, 1024)],
  ['cut within a file', whole.subarray(0, 1700)],
  ['cut within its gzip', gzipSync(whole).subarray(0, -6)],
  ['gzipped twice', gzipSync(gzipSync(whole))],
])('an archive that is %s is an error, never a smaller tree', async (_, archive) => {
  expect(await refusalOf(archive)).toContain('is not a whole tar')
})

test('an archive with an unreadable entry, or without one chart at its top, is refused', async () => {
  expect(await refusalOf(tarOf([CHART, { path: 'c/a', type: 'SparseFile' }]))).toContain(
    'cannot read (SparseFile)',
  )
  expect(await refusalOf(tarOf([CHART, { path: 'd/a' }]))).toContain('is not a chart')
  expect(await refusalOf(tarOf([{ path: 'Chart.yaml' }]))).toContain('is not a chart')
})

test('D29: a tree that was dropped to make room is read again, or throws if its content has gone', async () => {
  let edition = 'first'
  const { origin } = await forThisTest(
    startWebServer(({ url }, response) => response.end(`${edition} ${url}`)),
  )
  const { get, cacheDir } = openDownloads({
    limits: { files: 10, expandedBytes: MiB, fileBytes: MiB, archivesKept: 1 },
  })
  const [kept, changed] = [await get(file(`${origin}/a`)), await get(file(`${origin}/b`))]
  await Promise.all(Array.from({ length: 10 }, (_, at) => get(file(`${origin}/${at}`))))
  await eventually(async () => expect((await filesUnder(cacheDir)).length).toBeLessThan(10))

  expect(await textOf(kept, 'download')).toBe('first /a')
  edition = 'second'
  await expect(changed.tree.read('download')).rejects.toThrow('does not match its digest')
})
