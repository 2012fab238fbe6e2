// Bundles the command into dist/. Each command's code is a chunk of its own, loaded on use.
// dist/ stays runnable throughout, so a build does not break tests that are under way.
import { mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'

const root = fileURLToPath(new URL('..', import.meta.url))
const dist = join(root, 'dist')
const entry = join(dist, 'lading.js')
// A running command may yet load a chunk of the build it started from. A package must hold none of those.
const STALE_KEPT_MS = process.env.npm_lifecycle_event === 'prepare' ? -Infinity : 10 * 60_000

const { outputFiles } = await build({
  absWorkingDir: root,
  entryPoints: { lading: 'src/cli/main.ts' },
  outdir: dist,
  write: false,
  bundle: true,
  splitting: true,
  packages: 'external',
  platform: 'node',
  format: 'esm',
  target: 'node20',
  logLevel: 'warning',
})

mkdirSync(dist, { recursive: true })
// Chunks are named by their content, so the new build takes effect all at once, with its entry.
for (const { path, contents } of outputFiles.toSorted((a, b) => (a.path === entry) - (b.path === entry))) {
  const draft = `${path}.${process.pid}.tmp`
  writeFileSync(draft, contents, { mode: path === entry ? 0o755 : 0o644 })
  renameSync(draft, path)
}

const current = new Set(outputFiles.map(({ path }) => path))
for (const path of readdirSync(dist).map((name) => join(dist, name))) {
  const ageMs = Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0)
  if (!current.has(path) && ageMs > STALE_KEPT_MS) rmSync(path, { recursive: true, force: true })
}
