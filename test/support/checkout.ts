import { execFile } from 'node:child_process'
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { parseManifests } from '../../src/manifest/manifests.ts'
import { tool } from '../../src/system/tools.ts'
import type { Files } from './memory-tree.ts'

/** Lends a folder with all the files in it, as Git would check them out. */
export async function withCheckout(files: Files, use) {
  const root = mkdtempSync(join(tmpdir(), 'checkout-'))
  try {
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(root, path)), { recursive: true })
      if (typeof content === 'object' && 'link' in content) symlinkSync(content.link, join(root, path))
      else writeFileSync(join(root, path), content)
    }
    return await use(root)
  } finally {
    rmSync(root, { recursive: true })
  }
}

/** Runs commands in `app/` of a full checkout, and gives the objects that the last one printed. */
export function byHand(files: Files, program, ...commands) {
  return withCheckout(files, async (root) => {
    const { path } = await tool(program)
    let output = ''
    for (const args of commands) {
      output = (await promisify(execFile)(path, args, { cwd: join(root, 'app'), env: { HOME: root } })).stdout
    }
    return parseManifests(output, 'output').map(({ object }) => object)
  })
}
