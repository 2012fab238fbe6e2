// Makes a fresh clone runnable: installs the npm packages when the lockfile has changed, then builds.
import { createHash } from 'node:crypto'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { installPackages } from './packages.mjs'

const root = fileURLToPath(new URL('..', import.meta.url))
const stamp = `${root}/node_modules/.lockfile-digest`
const digest = createHash('sha256')
  .update(readFileSync(`${root}/package-lock.json`))
  .digest('hex')

if (!existsSync(stamp) || readFileSync(stamp, 'utf8') !== digest) {
  installPackages(root)
  writeFileSync(stamp, digest)
}
await import('./build.mjs')
