import { execFileSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { mkdir, symlink, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { folderSnapshot } from '../../src/source/folder.ts'
import { createRepo, GIT_ENV } from '../support/git.ts'
import { filesUnder, newFolder, openSources, textOf } from '../support/sources.ts'

/** Writes a tree object as given, which Git's own commands would refuse to. */
function rawTree(repo, entries: [mode: string, name: string, id: string][]): string {
  const input = Buffer.concat(
    entries.flatMap(([mode, name, id]) => [Buffer.from(`${mode} ${name}\0`), Buffer.from(id, 'hex')]),
  )
  const args = ['hash-object', '-w', '-t', 'tree', '--literally', '--stdin']
  return execFileSync('git', args, { cwd: repo.dir, env: GIT_ENV, input }).toString().trim()
}

async function commitTree(repo, tree: string): Promise<void> {
  await repo.git('update-ref', 'HEAD', await repo.git('commit-tree', '-m', 'By hand', tree))
}

describe.each([
  ['a commit', (repo) => openSources().get(repo.url)],
  ['a folder', (repo) => folderSnapshot(repo.dir)],
])('%s', (_, open) => {
  test('shows files, links and directories as they are', async () => {
    const binary = randomBytes(300_000)
    const repo = await createRepo({
      'a/b.yaml': 'text',
      'a.txt': '',
      'a-b': binary,
      '\u{1F600}': 'astral',
      '\uFF21 tab\tline\n"': 'odd',
      'run.sh': { executable: 'exit' },
      link: { symlink: 'a' },
    })
    const snapshot = await open(repo)
    const { tree } = snapshot

    expect(snapshot.revision).toBe(await repo.head())
    expect(tree.list('')).toEqual(['a', 'a-b', 'a.txt', 'link', 'run.sh', '\uFF21 tab\tline\n"', '\u{1F600}'])
    expect([tree.entry(''), tree.entry('a')]).toEqual([{ type: 'directory' }, { type: 'directory' }])
    const digest = await repo.git('rev-parse', 'HEAD:a/b.yaml')
    expect(tree.entry('a/b.yaml')).toEqual({ type: 'file', digest, size: 4, executable: false })
    expect(tree.entry('run.sh')).toMatchObject({ executable: true })
    expect(await textOf(snapshot, 'a.txt')).toBe('')
    expect(await textOf(snapshot, '\uFF21 tab\tline\n"')).toBe('odd')
    expect((await tree.read('a-b')).equals(binary)).toBe(true)
    await expect(tree.read('a')).rejects.toThrow('is not a file')
    await expect(tree.read('absent')).rejects.toThrow('is not a file')

    // What one reader does to its bytes reaches no other.
    ;(await tree.read('a/b.yaml')).fill(0)
    expect(await textOf(snapshot, 'a/b.yaml')).toBe('text')
  })

  test('S1: reports links and never follows them', async () => {
    const outside = newFolder()
    await writeFile(join(outside, 'token'), 'secret')
    const snapshot = await open(await createRepo({ out: { symlink: outside }, 'a/b': 'x' }))
    const { tree } = snapshot
    expect(tree.entry('out')).toMatchObject({ type: 'symlink', size: outside.length })
    expect(await textOf(snapshot, 'out')).toBe(outside)
    expect(tree.list('out')).toEqual([])
    for (const path of ['out/token', '..', 'a/../a/b', '.git', '.git/HEAD', join(outside, 'token')]) {
      expect(tree.entry(path)).toBeUndefined()
      await expect(tree.read(path)).rejects.toThrow('is not a file')
    }
  })
})

describe('a folder', () => {
  test('includes uncommitted changes', async () => {
    const repo = await createRepo({ a: 'old' })
    await writeFile(join(repo.dir, 'a'), 'new')
    await writeFile(join(repo.dir, 'b'), 'untracked')
    const snapshot = await folderSnapshot(repo.dir)
    expect([await textOf(snapshot, 'a'), await textOf(snapshot, 'b')]).toEqual(['new', 'untracked'])
  })

  test('S1: leaves out pipes', async () => {
    const folder = newFolder()
    execFileSync('mkfifo', [join(folder, 'pipe')])
    await mkdir(join(folder, 'empty'))
    const { revision, tree } = await folderSnapshot(folder)
    expect([revision, tree.list(''), tree.entry('pipe')]).toEqual(['local', ['empty'], undefined])
  })

  test('never gives content that differs from its digest', async () => {
    const repo = await createRepo({ a: 'old' })
    const { tree } = await folderSnapshot(repo.dir)
    expect(tree.entry('a').digest).toBe(await repo.git('rev-parse', 'HEAD:a'))
    await writeFile(join(repo.dir, 'a'), 'new')
    await expect(tree.read('a')).rejects.toThrow('changed while it was in use')
  })

  test('may be named through a link, and must exist', async () => {
    const link = join(newFolder(), 'link')
    await expect(folderSnapshot(link)).rejects.toThrow('is not a folder')
    await symlink((await createRepo({ a: 'x' })).dir, link)
    expect((await folderSnapshot(link)).tree.list('')).toEqual(['a'])
  })
})

test('reads many files at once, each with its own content', async () => {
  const files = Object.fromEntries(
    Array.from({ length: 500 }, (_, n) => [`d${n % 7}/${n}`, `${n} `.repeat(n)]),
  )
  const snapshot = await openSources().get((await createRepo(files)).url)
  expect(await Promise.all(Object.keys(files).map((path) => textOf(snapshot, path)))).toEqual(
    Object.values(files),
  )
})

test('S1: refuses a commit with a name that would leave its folder', async () => {
  const repo = await createRepo({ 'dir/file': 'x' })
  const [dir, file] = (await repo.git('rev-parse', 'HEAD:dir', 'HEAD:dir/file')).split('\n')
  const { refusal } = openSources()
  const trees = [
    ...['..', '.', '.git', '.GIT.', 'git~1', '.g\u200Cit'].map((name) => [['40000', name, dir]]),
    [['100644', '../escape', file]],
    [['100644', '/absolute', file]],
    [
      ['120000', 'twice', file],
      ['40000', 'twice', dir],
    ],
  ]
  for (const entries of trees) {
    await commitTree(repo, rawTree(repo, entries))
    expect(await refusal(repo.url)).toContain('which is unsafe or occurs twice')
  }
})

describe('limits', () => {
  test('a few objects that describe a billion files are refused', async () => {
    const repo = await createRepo({ file: 'x' })
    let tree = await repo.git('rev-parse', 'HEAD^{tree}')
    for (let level = 0; level < 9; level++) {
      tree = rawTree(
        repo,
        Array.from({ length: 10 }, (_, n) => ['40000', `d${n}`, tree]),
      )
    }
    await commitTree(repo, tree)
    const { refusal } = openSources({ limits: { files: 1000 } })
    expect(await refusal(repo.url)).toContain('more than 1000 files and directories')
  })

  test('a large file is refused when read, and spoils nothing else', async () => {
    const repo = await createRepo({ big: Buffer.alloc(2 ** 21), small: 'x' })
    const snapshot = await openSources({ limits: { fileBytes: 2 ** 20 } }).get(repo.url)
    await expect(snapshot.tree.read('big')).rejects.toThrow(
      'big is 2 MiB, and the limit for one file is 1 MiB',
    )
    expect(await textOf(snapshot, 'small')).toBe('x')
  })

  test('a large download is refused and removed, but large history is not downloaded', async () => {
    const repo = await createRepo({ big: randomBytes(2 ** 21) })
    const { get, refusal, cacheDir } = openSources({ limits: { downloadBytes: 2 ** 20 } })
    expect(await refusal(repo.url)).toContain('larger than 1 MiB, which is the limit')
    expect(await filesUnder(cacheDir)).toEqual([])
    await repo.commit({ big: null, small: 'x' })
    expect(await textOf(await get(repo.url), 'small')).toBe('x')
  })

  test('a long list of refs is refused', async () => {
    const { refusal } = openSources({ limits: { listingBytes: 50 } })
    expect(await refusal((await createRepo({})).url)).toContain('other refs is larger than the limit')
  })
})
