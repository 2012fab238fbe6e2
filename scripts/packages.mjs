import { spawnSync } from 'node:child_process'

/** Installs exactly what the lockfile in a folder names, or ends the process. */
export function installPackages(folder) {
  console.error('Installing npm packages…')
  // An npm that runs this hands its own settings down, such as --global.
  const here = ['--prefix', folder, '--global=false', '--location=project', '--dry-run=false']
  const args = ['ci', '--include=dev', ...here, '--ignore-scripts', '--no-audit', '--no-fund']
  const { status, error } = spawnSync('npm', args, { cwd: folder, stdio: ['ignore', 2, 2] })
  if (status === 0) return
  console.error(
    error ? `Cannot run npm: ${error.message}` : '"npm ci" failed. Fix the error above and run this again.',
  )
  process.exit(2)
}
