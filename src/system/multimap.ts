const NONE: ReadonlySet<never> = new Set()

/** A set of values for each key, with no empty sets left behind. Most keys have one, which is held without a set. */
export class MultiMap<Key, Value extends string | object> {
  readonly #ones = new Map<Key, Value>()
  readonly #sets = new Map<Key, Set<Value>>()

  get(key: Key): ReadonlySet<Value> {
    const one = this.#ones.get(key)
    return one === undefined ? (this.#sets.get(key) ?? NONE) : new Set([one])
  }

  has(key: Key): boolean {
    return this.#ones.has(key) || this.#sets.has(key)
  }

  add(key: Key, value: Value): void {
    const [one, set] = [this.#ones.get(key), this.#sets.get(key)]
    if (set) set.add(value)
    else if (one === undefined) this.#ones.set(key, value)
    else if (one !== value) {
      this.#ones.delete(key)
      this.#sets.set(key, new Set([one, value]))
    }
  }

  delete(key: Key, value: Value): void {
    if (this.#ones.get(key) === value) this.#ones.delete(key)
    const set = this.#sets.get(key)
    if (set?.delete(value) && set.size === 0) this.#sets.delete(key)
  }
}

/** `Map.groupBy`, which Node 20 lacks. An item whose key is undefined is left out. */
export function groupBy<Key, Item>(
  items: Iterable<Item>,
  keyOf: (item: Item) => Key | undefined,
): Map<Key, [Item, ...Item[]]> {
  const groups = new Map<Key, [Item, ...Item[]]>()
  for (const item of items) {
    const key = keyOf(item)
    if (key !== undefined && !groups.get(key)?.push(item)) groups.set(key, [item])
  }
  return groups
}
