import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { PROGRAMS } from '../../src/system/programs.ts'
import { eventually } from '../support/wait.ts'

const SYSTEM_PATH = process.env.PATH
const { pinned } = PROGRAMS.helm
const INSTALL_HELM = 'mkdir -p "$5/bin"; touch "$5/bin/helm"; chmod +x "$5/bin/helm"'
let root, tools, progress

beforeEach(async () => {
  root = mkdtempSync(join(tmpdir(), 'tools-'))
  vi.stubEnv('PATH', `${root}/first:${root}/second`)
  vi.stubEnv('XDG_CACHE_HOME', `${root}/cache`)
  vi.stubEnv('MAMBA_EXE', undefined)
  vi.stubEnv('CONDA_EXE', undefined)
  progress = vi.spyOn(process.stderr, 'write').mockReturnValue(true)
  // The module remembers what it has found.
  vi.resetModules()
  tools = await import('../../src/system/tools.ts')
})

afterEach(() => {
  vi.unstubAllEnvs()
  vi.restoreAllMocks()
  rmSync(root, { recursive: true })
})

function stub(name, script) {
  const path = join(root, name)
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(path, `#!/bin/sh\nPATH='${SYSTEM_PATH}'\n${script}\n`, { mode: 0o755 })
  return path
}

test.each([
  'echo v3.19.0',
  'echo v5.0.0',
  'echo unknown',
  'echo v4.1.0; exit 1',
  '[ "$XDG_CACHE_HOME" ] && echo v4.1.0',
])('a program that does "%s" is passed over for a suitable one', async (script) => {
  stub('first/helm', script)
  const path = stub('second/helm', 'echo v4.10.1+gabc')
  expect(await tools.tool('helm')).toEqual({ path, version: '4.10.1' })
})

test('with no installer, one message lists all that is missing', async () => {
  stub('first/kustomize', 'echo v5.8.1')
  await expect(tools.requireTools(['helm', 'kustomize', 'etcd'])).rejects.toHaveProperty(
    'message',
    `These programs are needed and were not found on PATH:
  helm (4.0 or later, below 5.0)
  etcd (3.4 or later, below 3.7)
Install them yourself, or install micromamba (https://mamba.readthedocs.io), mamba or conda and run this
again: Lading will then fetch kubernetes-helm=${pinned}, etcd=${PROGRAMS.etcd.pinned} from conda-forge.`,
  )
})

test('a missing program is installed once, and again if the cache is deleted', async () => {
  stub('first/conda', `echo "$@" >>${root}/calls; ${INSTALL_HELM}`)
  const calls = () => readFileSync(`${root}/calls`, 'utf8').trim().split('\n')
  const [helm] = await Promise.all([tools.tool('helm'), tools.tool('helm')])
  expect(helm.path).toBe(`${root}/cache/lading/tools/kubernetes-helm-${pinned}/bin/helm`)
  expect(calls()).toEqual([
    expect.stringContaining(`--override-channels -c conda-forge kubernetes-helm=${pinned}`),
  ])
  expect(progress).toHaveBeenCalledWith(`Installing kubernetes-helm ${pinned} from conda-forge with conda…\n`)

  rmSync(`${root}/cache`, { recursive: true })
  expect(existsSync((await tools.tool('helm')).path)).toBe(true)
  expect(calls()).toHaveLength(2)
})

test('an installer that fails is quoted, leaves nothing behind and is tried again', async () => {
  stub('first/mamba', `${INSTALL_HELM}; echo no network >&2; exit 1`)
  await expect(tools.tool('helm')).rejects.toThrow(
    `mamba could not install kubernetes-helm ${pinned}:\nno network\nFix that, or put helm (4.0 or later, below 5.0) on PATH.`,
  )
  expect(readdirSync(`${root}/cache/lading/tools`)).toEqual([])
  stub('first/mamba', INSTALL_HELM)
  expect((await tools.tool('helm')).version).toBe(pinned)
})

test('an abort ends an install', async () => {
  stub('first/micromamba', `touch ${root}/started; sleep 600`)
  const abort = new AbortController()
  const required = tools.requireTools(['helm', 'etcd'], abort.signal)
  await eventually(() => readFileSync(`${root}/started`))
  abort.abort('enough')
  await expect(required).rejects.toBe('enough')
})

test.each([
  [undefined, 'none was found on PATH'],
  ['echo git version 2.9.5', 'the one on PATH is 2.9.5'],
  ['exit 1', 'the one on PATH does not run'],
])('a Git that does "%s" will not do', async (script, problem) => {
  if (script) stub('first/git', script)
  await expect(tools.requireGit()).rejects.toThrow(`Git 2.32 or later is needed, and ${problem}.`)
})

test.each(['2.32.0', '2.39.5 (Apple Git-154)', '3.0.0'])('Git %s will do', async (version) => {
  stub('first/git', `echo 'git version ${version}'`)
  await expect(tools.requireGit()).resolves.toBeUndefined()
})
