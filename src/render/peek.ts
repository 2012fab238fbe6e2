import type { Tree } from '../delivery/source.ts'
import { Inputs } from './inputs.ts'

/** A file that decides how to render and is no part of the render. It is confined to the tree like any other. */
export async function readIfPresent(tree: Tree, path: string): Promise<Buffer | undefined> {
  const inputs = new Inputs(tree)
  const found = await inputs.find('', path, `the path "${path}"`)
  if (found?.type !== 'file') return undefined
  inputs.add(found)
  return inputs.read(found)
}
