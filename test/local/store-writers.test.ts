// Writers that race, are refused or are killed.
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { chmod, cp, mkdtemp, readFile, rm, utimes, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest'
import { ensureSpace } from '../../src/store/find.ts'
import { EditConflict, editUnit } from '../../src/store/manage/edit.ts'
import { createUnit } from '../../src/store/manage/units.ts'
import { openStore } from '../../src/store/open.ts'
import { scratchFolder } from '../../src/system/folders.ts'
import { LADING } from '../support/command.ts'
import { startGitServer } from '../support/git-server.ts'
import { createRepo, GIT_ENV } from '../support/git.ts'
import { configMapText, createStore, putUnits } from '../support/store.ts'

const home = await mkdtemp(join(scratchFolder(), 'writers-'))
const server = await startGitServer()
beforeAll(() => {
  for (const [name, value] of Object.entries({ ...GIT_ENV, XDG_CACHE_HOME: home })) vi.stubEnv(name, value)
})
afterAll(() => server.close())

const unit = (name, text = configMapText(name)) => ({ space: 'shop', name, text })
const textOf = async (store, name) => (await (await store.read()).unit('shop', name))?.text
const FIELDS = `${configMapText('web')}  a: "1"\n  b: "1"\n`
const edit = (store, text, more = {}) =>
  store.change((draft) => editUnit(draft, { ...unit('web', text), base: 1, ...more }))

async function script(path, body) {
  await writeFile(path, `#!/bin/sh\n${body}\n`)
  await chmod(path, 0o755)
}

describe.each([
  ['a folder', async () => (await createStore()).dir],
  ['a remote', async () => (await createRepo()).url],
])('on %s', (_, newPlace) => {
  it('loses nothing of many writers, even while the store is still empty', async () => {
    const place = await newPlace()
    const names = ['a', 'b', 'c', 'd', 'e']
    await Promise.all(
      names.map((name) =>
        openStore(place).change(async (draft) => {
          await ensureSpace(draft, 'shop')
          await draft.putUnit(unit(name))
          draft.putFile('shop', 'log', `${(await draft.file('shop', 'log')) ?? ''}${name}`)
        }),
      ),
    )
    const view = await openStore(place).read()
    expect((await view.units()).map(({ name }) => name)).toEqual(names)
    expect((await view.file('shop', 'log'))?.split('').sort()).toEqual(names)
  })

  it('merges edits to different fields, and names a real conflict', async () => {
    const place = await newPlace()
    const store = openStore(place)
    await putUnits(store, [unit('web', FIELDS)])
    // The rival lands after the draft was made, and before it is committed.
    let rival: Promise<unknown> | undefined
    await store.change(async (draft) => {
      await (rival ??= edit(openStore(place), FIELDS.replace('a: "1"', 'a: "2" # why')))
      return editUnit(draft, { ...unit('web', FIELDS.replace('b: "1"', 'b: "2"')), base: 1 })
    })
    const both = FIELDS.replace('a: "1"', 'a: "2" # why').replace('b: "1"', 'b: "2"')
    expect(await textOf(store, 'web')).toBe(both)

    const late = edit(store, FIELDS.replace('a: "1"', 'a: "3"'))
    await expect(late).rejects.toThrow(EditConflict)
    await expect(late).rejects.toThrow(/revision 1, and revision 3 by Test .*\n {2}ConfigMap web: data\.a$/)
    expect(await textOf(store, 'web')).toBe(both)
  })
})

it('lets one of two who create the same Unit win, and tells the other', async () => {
  const { dir } = await createStore([unit('first')])
  const create = (value) =>
    openStore(dir).change((draft) => createUnit(draft, unit('web', configMapText('web', value))))
  const results = await Promise.allSettled([create('x'), create('y')])
  expect(results.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected'])
  expect(await textOf(openStore(dir), 'web')).toContain(results[0].status === 'fulfilled' ? '"x"' : '"y"')
})

it('does not drop one of two comments without a word', async () => {
  const { store } = await createStore([unit('web', FIELDS)])
  await edit(store, `# theirs\n${FIELDS}`)
  await expect(edit(store, `${FIELDS}# ours\n`)).rejects.toThrow('comments, which cannot be merged')
})

it('does not overwrite an edit that is not committed', async () => {
  const { store, dir, commits } = await createStore([unit('web')])
  const path = join(dir, 'spaces/shop/units/web.yaml')
  await writeFile(path, FIELDS)
  await expect(putUnits(store, [unit('web', configMapText('web', 'two'))])).rejects.toThrow('not committed')
  expect([await readFile(path, 'utf8'), await commits()]).toEqual([FIELDS, 1])
})

it.each(['fresh', 'stale'])(
  'leaves edits to other files, staged or not, when the index is %s',
  async (index) => {
    const { store, dir, git } = await createStore(['a', 'b', 'web'].map((name) => unit(name)))
    const path = (name) => join(dir, `spaces/shop/units/${name}.yaml`)
    for (const name of ['a', 'b']) await writeFile(path(name), FIELDS)
    await git('add', path('a'))
    if (index === 'stale') await utimes(path('web'), 1, 1)
    await putUnits(store, [unit('web', configMapText('web', 'two'))])
    expect(await git('status', '--porcelain')).toBe(
      'M  spaces/shop/units/a.yaml\n M spaces/shop/units/b.yaml',
    )
  },
)

it('signs every commit where Git is told to', async () => {
  const { dir, git } = await createStore([unit('web')])
  const key = join(dir, '../key')
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key])
  const settings = { 'commit.gpgSign': 'yes', 'gpg.format': 'ssh', 'user.signingKey': key }
  for (const setting of Object.entries(settings)) await git('config', ...setting)
  const store = openStore(dir)
  for (const name of ['a', 'b']) {
    await putUnits(store, [unit(name)])
    expect(await git('cat-file', 'commit', 'HEAD')).toContain('BEGIN SSH SIGNATURE')
  }
})

describe('a remote', () => {
  it('starts empty, on the branch that the server expects', async () => {
    const repo = await createRepo()
    await repo.git('symbolic-ref', 'HEAD', 'refs/heads/trunk')
    const store = openStore(server.urlOf(repo))
    expect(await (await store.read()).units()).toEqual([])
    await putUnits(store, [unit('web')])
    expect(await repo.git('show', 'trunk:spaces/shop/units/web.yaml')).toBe(configMapText('web').trim())
  })

  it('says why a push was refused, changes nothing, and can write to another branch', async () => {
    const repo = await createRepo({ 'README.md': 'Ours.\n' })
    const before = await repo.head()
    await script(
      join(repo.dir, '.git/hooks/update'),
      '[ "$1" != refs/heads/main ] || { echo main is protected; exit 1; }',
    )
    await expect(putUnits(openStore(repo.url), [unit('web')])).rejects.toThrow(
      /refused.*main is protected.*Nothing was changed/,
    )
    expect(await textOf(openStore(repo.url), 'web')).toBeUndefined()

    await putUnits(openStore(`${repo.url}#review`), [unit('web')])
    expect([await repo.head(), await repo.git('rev-parse', 'review^')]).toEqual([before, before])
  })
})

describe('SIGKILL', () => {
  const realGit = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim()
  const KILL = 'kill -9 $(cat "$BIN/pid")'
  const three = ['a', 'b', 'c'].map((name) => unit(name))

  /** Changes three Units with the real command, which is killed once Git has carried out this subcommand. */
  async function change(place, after = '') {
    const bin = await mkdtemp(join(home, 'bin-'))
    await script(
      join(bin, 'git'),
      // The reader runs beside the steps and ends when it likes, so it is none of them.
      `case "$*" in *'cat-file --batch') exec "${realGit}" "$@";; esac
      "${realGit}" "$@"; code=$?; echo "$1" >>"${bin}/calls"; [ "$1" != "${after}" ] || { BIN="${bin}"; ${KILL}; }; exit $code`,
    )
    const args = [LADING, 'unit', 'set-path', 'data.value', 'two', '--space', 'shop', '--store', place]
    const child = spawn(process.execPath, args, {
      env: { ...process.env, BIN: bin, PATH: `${bin}:${process.env.PATH}` },
      stdio: 'ignore',
    })
    await writeFile(join(bin, 'pid'), String(child.pid))
    const [, signal] = await once(child, 'exit')
    return { signal, calls: (await readFile(join(bin, 'calls'), 'utf8')).trim().split('\n') }
  }

  /** Whether the change is there. It must be so in all Units or in none, and the next write must work. */
  async function survives(place) {
    const store = openStore(place)
    const units = await (await store.read()).units()
    const states = new Set(units.map(({ text, revision }) => `${/one|two/.exec(text)?.[0]} ${revision}`))
    expect(units).toHaveLength(3)
    expect(['one 1', 'two 2']).toContain([...states].join())
    await putUnits(store, [unit('a', configMapText('a', 'three'))])
    return states.has('two 2')
  }

  it('after any step that writes leaves a folder as it was, or whole', async () => {
    const { dir } = await createStore(three)
    const copy = async () => {
      const made = await createStore()
      await cp(dir, made.dir, { recursive: true })
      return made
    }
    const { calls } = await change((await copy()).dir)
    const reads = ['rev-parse', 'ls-tree', 'cat-file', 'var', 'config', 'log', 'status']
    // Whether Git is asked to tidy up afterwards depends on the commit's hash.
    const steps = new Set(calls.filter((call) => !reads.includes(call) && call !== 'gc'))
    const outcomes: boolean[] = []
    for (const step of steps) {
      const made = await copy()
      expect((await change(made.dir, step)).signal, step).toBe('SIGKILL')
      outcomes.push(await survives(made.dir))
      expect(await made.git('status', '--porcelain'), step).toBe('')
    }
    expect(new Set(outcomes)).toEqual(new Set([false, true]))
  })

  it('after the files moved in one step leaves a folder as it was', async () => {
    const { dir, git } = await createStore(three)
    const { signal, calls } = await change(dir, 'read-tree')
    expect([signal, await git('status', '--porcelain'), calls.at(-1)]).toEqual([
      'SIGKILL',
      expect.stringContaining('a.yaml'),
      'read-tree',
    ])
    expect(await survives(dir)).toBe(false)
    expect(await git('status', '--porcelain')).toBe('')
  })

  it('of Git too, while it holds the lock of the branch, leaves a folder as it was', async () => {
    const { dir, git } = await createStore(three)
    const hook = join(dir, '.git/hooks/reference-transaction')
    await script(hook, `[ "$1" != prepared ] || ${KILL} $PPID`)
    expect((await change(dir)).signal).toBe('SIGKILL')
    await rm(hook)
    expect(await survives(dir)).toBe(false)
    expect(await git('status', '--porcelain')).toBe('')
  })

  it.each([
    ['commit-tree', false],
    ['push', true],
  ])('after %s leaves a remote as it was, or whole', async (step, isThere) => {
    const { url } = await createRepo()
    await putUnits(openStore(url), three)
    expect((await change(url, step)).signal).toBe('SIGKILL')
    expect(await survives(url)).toBe(isThere)
  })
})
