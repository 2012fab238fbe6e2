import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

const root = process.env.LADING_CORPUS ?? fileURLToPath(new URL('../../../shared/corpus', import.meta.url))

/** The corpus holds other people's files and is kept outside the repository. Use with `skipIf`. */
export const noCorpus = !existsSync(root)

export function corpusPath(...parts) {
  return join(root, ...parts)
}
