// ConfigManagementPlugin files for tests, and a folder to put them in.
import { mkdir, mkdtemp, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { scratchFolder } from '../../src/system/folders.ts'
import { yaml } from './objects.ts'

export function sh(script: string) {
  return { command: ['sh', '-c'], args: [script] }
}

export function pluginFile(name: string, spec) {
  return yaml({
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'ConfigManagementPlugin',
    metadata: { name },
    spec,
  })
}

export async function folderOf(files: Record<string, string> = {}) {
  const folder = await mkdtemp(join(scratchFolder(), 'p-'))
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(folder, path)), { recursive: true })
    await writeFile(join(folder, path), text, { mode: 0o755 })
  }
  return folder
}
