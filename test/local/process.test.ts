import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { expect, onTestFinished, test, vi } from 'vitest'
import { Failure } from '../../src/delivery/failure.ts'
import { withScratch } from '../../src/system/folders.ts'
import { run } from '../../src/system/process.ts'
import { eventually } from '../support/wait.ts'

const DEFAULTS = { env: { PATH: process.env.PATH }, timeoutMs: 100_000, maxOutputBytes: 2 ** 20 }
const shell = (script, options = {}) => run('/bin/sh', ['-c', script], { ...DEFAULTS, ...options })

function expectGone(pid) {
  // Where nothing reaps orphans, they stay as zombies.
  return eventually(() =>
    expect(
      spawnSync('ps', ['-o', 'stat=', '-p', String(pid)])
        .stdout.toString()
        .trim(),
    ).toMatch(/^(?:Z.*)?$/),
  )
}

test('gives the exit code, the output and the end of the complaints', async () => {
  const result = await shell('cat; yes | head -n 100000 >&2; echo last >&2; exit 3', { input: 'in' })
  expect(result).toMatchObject({ exitCode: 3, stdout: Buffer.from('in') })
  expect(result.stderr).toHaveLength(64 * 1024)
  expect(result.stderr.endsWith('last\n')).toBe(true)
})

test('a program need not read its input', async () => {
  expect((await shell('true', { input: Buffer.alloc(2 ** 22) })).exitCode).toBe(0)
})

test('nothing is inherited, and no shell reads the arguments', async () => {
  const { stdout } = await run('/usr/bin/env', ['B=$(id) *'], { ...DEFAULTS, env: { A: '1' } })
  expect(stdout.toString()).toBe('A=1\nB=$(id) *\n')
})

test.each([
  ['/no/such/tool', 'hunter2', /^cannot start tool: .*ENOENT/],
  ['/bin/sh', 'hunter2\0', /^cannot start sh: an argument holds a zero byte$/],
  [
    '/bin/sh',
    'hunter2'.repeat(2 ** 20),
    /^cannot start sh: its arguments are longer than the system allows$/,
  ],
])('failing to start %s is a Failure that quotes no argument (%#)', async (program, argument, message) => {
  const error = await run(program, [argument], DEFAULTS).catch((thrown) => thrown)
  expect(error).toBeInstanceOf(Failure)
  expect(error.message).toMatch(message)
})

test('nothing starts once aborted', async () => {
  await expect(shell('true', { signal: AbortSignal.abort('enough') })).rejects.toBe('enough')
})

test.each([
  ['its end', 'true', () => {}, 'finished'],
  ['the output limit', 'yes', () => {}, 'sh printed more than 1 MiB, which is the limit'],
  ['the time limit', 'wait', (_, expire) => expire(), 'sh was stopped after 100 s, which is the limit'],
  ['an abort', 'wait', (abort) => abort.abort(new Error('enough')), 'enough'],
])('all that a program started is killed at %s', (_, then, end, outcome) =>
  withScratch(async (cwd) => {
    const abort = new AbortController()
    const timers = vi.spyOn(globalThis, 'setTimeout')
    const running = shell(`trap '' TERM; sleep 600 & echo $! >new; mv new pid; ${then}`, {
      cwd,
      signal: abort.signal,
    })
    const [[expire]] = timers.mock.calls
    timers.mockRestore()
    const result = running.then(
      () => 'finished',
      (error) => error.message,
    )

    const pid = await eventually(() => Number(readFileSync(join(cwd, 'pid'), 'utf8')))
    end(abort, expire)
    expect(await result).toBe(outcome)
    await expectGone(pid)
  }),
)

test('after a SIGKILL, children and scratch folders go, and what was let go stays', () =>
  withScratch(async (kept) => {
    const module = (name) => JSON.stringify(new URL(`../../src/system/${name}.ts`, import.meta.url))
    const script = `
      import { scratchFolder } from ${module('folders')}
      import { start } from ${module('process')}
      import { removeOnExit } from ${module('warden')}
      removeOnExit(${JSON.stringify(kept)})()
      const scratch = scratchFolder()
      const child = start('/bin/sh', ['-c', 'sleep 600 & echo $$ $!; wait'], { env: process.env }).process
      child.stdout.once('data', (pids) => console.log(JSON.stringify([scratch, ...String(pids).trim().split(' ')])))`
    const parent = spawn(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', script], {
      stdio: ['ignore', 'pipe', 'inherit'],
    })
    onTestFinished(() => void parent.kill('SIGKILL'))
    const [line] = await once(createInterface(parent.stdout), 'line')
    const [scratch, child, grandchild] = JSON.parse(line)
    expect(statSync(scratch).mode & 0o777).toBe(0o700)

    parent.kill('SIGKILL')
    await expectGone(child)
    await expectGone(grandchild)
    await eventually(() => expect(existsSync(scratch)).toBe(false))
    expect(existsSync(kept)).toBe(true)
  }))
