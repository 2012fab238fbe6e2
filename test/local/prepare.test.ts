// The real scripts, with a stub for npm and for the build.
import { execFileSync } from 'node:child_process'
import { chmodSync, lstatSync, readdirSync, readFileSync, realpathSync } from 'node:fs'
import { expect, test } from 'vitest'
import { withCheckout } from '../support/checkout.ts'

const script = (name) => readFileSync(new URL(`../../scripts/${name}`, import.meta.url), 'utf8')

function prepare(files, env = {}) {
  const all = {
    'bin/npm': '#!/bin/sh\necho "$@" >>"$CALLS"',
    calls: '',
    'clone/node_modules/zod/package.json': '{}',
    'clone/package-lock.json': JSON.stringify({
      packages: { '': {}, 'node_modules/esbuild': { dev: true }, 'node_modules/zod': {} },
    }),
    'clone/scripts/build.mjs': '',
    'clone/scripts/packages.mjs': script('packages.mjs'),
    'clone/scripts/prepare.mjs': script('prepare.mjs'),
    'global/lib/node_modules/lading': { link: '../../../clone' },
    ...files,
  }
  return withCheckout(all, (folder) => {
    const root = realpathSync(folder)
    chmodSync(`${root}/bin/npm`, 0o755)
    execFileSync(process.execPath, [`${root}/clone/scripts/prepare.mjs`], {
      env: {
        PATH: `${root}/bin`,
        CALLS: `${root}/calls`,
        npm_config_global_prefix: `${root}/global`,
        ...env,
      },
      stdio: 'pipe',
    })
    const target = `${root}/global/lib/node_modules/lading`
    return {
      calls: readFileSync(`${root}/calls`, 'utf8').replaceAll(root, ''),
      installed: lstatSync(target).isSymbolicLink() ? 'a link' : readdirSync(`${target}/node_modules`),
    }
  })
}

const INSTALLED = { 'clone/node_modules/esbuild/package.json': '{}' }
const FROM_GIT = { _PACOTE_NO_PREPARE_: 'git+file:///clone' }

test('a fresh clone gets its packages, even under a global npm', async () => {
  expect((await prepare({})).calls).toContain('ci --include=dev --prefix /clone --global=false')
})

test('a global install from Git ends as a folder with its dependencies, not a link to the clone', async () => {
  expect(await prepare(INSTALLED, FROM_GIT)).toEqual({
    calls: '',
    installed: ['zod'],
  })
})

test("a developer's own link is left alone", async () => {
  expect(await prepare(INSTALLED)).toEqual({ calls: '', installed: 'a link' })
  const elsewhere = { ...INSTALLED, 'global/lib/node_modules/lading': { link: '../../../bin' } }
  expect(await prepare(elsewhere, FROM_GIT)).toEqual({ calls: '', installed: 'a link' })
})
