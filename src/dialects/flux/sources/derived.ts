import { LRUCache } from 'lru-cache'
import type { Tree } from '../../../delivery/source.ts'
import type { Assembly } from '../../../source/assembly.ts'
import { keyOf } from '../../../source/remembered.ts'

/** Enough for a generator's largest list of artifacts. */
const MOST_PER_TREE = 2000

const made = new WeakMap<Tree, LRUCache<string, Promise<Assembly>>>()

/** Makes one tree from another once, however many polls and sources ask. `recipe` is all else that it rests on. */
export function derived(from: Tree, recipe: unknown, make: () => Promise<Assembly>): Promise<Assembly> {
  const known = made.get(from) ?? new LRUCache({ maxSize: MOST_PER_TREE, sizeCalculation: () => 1 })
  made.set(from, known)
  const key = keyOf(recipe)
  let tree = known.get(key)
  if (!tree) {
    known.set(key, (tree = make()))
    tree.catch(() => known.delete(key))
  }
  return tree
}
