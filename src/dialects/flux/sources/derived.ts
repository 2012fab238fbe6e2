import { LRUCache } from 'lru-cache'
import type { Tree } from '../../../delivery/source.ts'
import type { Assembly } from '../../../source/assembly.ts'
import { keyOf } from '../../../source/remembered.ts'

interface Made {
  others: Tree[]
  tree: Promise<Assembly>
}

/** Enough for a generator's largest list of artifacts. */
const MOST_PER_TREE = 2000

const made = new WeakMap<Tree, LRUCache<string, Made>>()

/**
 * Makes a tree from another once, however many polls and sources ask.
 * It may rest on nothing but `from`, the recipe and the `others`.
 */
export function derived(
  from: Tree,
  recipe: unknown,
  make: () => Promise<Assembly>,
  others: Tree[] = [],
): Promise<Assembly> {
  const known = made.get(from) ?? new LRUCache({ maxSize: MOST_PER_TREE, sizeCalculation: () => 1 })
  made.set(from, known)
  const key = keyOf(recipe)
  const last = known.get(key)
  if (last?.others.every((tree, index) => tree === others[index])) return last.tree
  const tree = make()
  known.set(key, { others, tree })
  tree.catch(() => known.delete(key))
  return tree
}
