// Builds for `npm install`, `npm pack` and installs from a Git URL.
import {
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  unlinkSync,
} from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { installPackages } from './packages.mjs'

const root = realpathSync(fileURLToPath(new URL('..', import.meta.url)))

// First, because npm may still be unpacking dependencies through the link.
const target = undoGlobalLink()
if (!existsSync(join(root, 'node_modules/esbuild'))) installPackages(root)
await import('./build.mjs')
if (target) copyDependencies(target)

/**
 * To install from Git, npm runs a second npm in a temporary clone. With --global the second inherits the
 * flag, and replaces the folder being installed, dependencies and all, with a link to that clone, which
 * is then deleted. This puts the folder back, and gives its path. What `npm link` makes is left alone.
 */
function undoGlobalLink() {
  const { _PACOTE_NO_PREPARE_: preparingClone, npm_config_global_prefix: prefix } = process.env
  if (!preparingClone || !prefix) return undefined
  const link = join(prefix, 'lib/node_modules/lading')
  if (!existsSync(link) || !lstatSync(link).isSymbolicLink() || realpathSync(link) !== root) return undefined
  unlinkSync(link)
  mkdirSync(link, { recursive: true })
  return link
}

function copyDependencies(folder) {
  const { packages } = JSON.parse(readFileSync(join(root, 'package-lock.json'), 'utf8'))
  for (const [path, { dev }] of Object.entries(packages)) {
    if (!path || dev || !existsSync(join(root, path))) continue
    rmSync(join(folder, path), { recursive: true, force: true, maxRetries: 5 })
    cpSync(join(root, path), join(folder, path), { recursive: true })
  }
}
