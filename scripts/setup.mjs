// Makes a fresh clone runnable: installs the npm packages when the lockfile has changed, then builds.
import { spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'

const root = fileURLToPath(new URL('..', import.meta.url))
const stamp = `${root}/node_modules/.lockfile-digest`
const digest = createHash('sha256')
  .update(readFileSync(`${root}/package-lock.json`))
  .digest('hex')

if (!existsSync(stamp) || readFileSync(stamp, 'utf8') !== digest) {
  console.error('Installing npm packages…')
  const args = ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund']
  const { status } = spawnSync('npm', args, { cwd: root, stdio: ['ignore', 2, 2] })
  if (status !== 0) {
    console.error('"npm ci" failed. Fix the error above and run this again.')
    process.exit(2)
  }
  writeFileSync(stamp, digest)
}
await import('./build.mjs')
