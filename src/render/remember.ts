import { LRUCache } from 'lru-cache'

type Remember<T> = (file: { digest: string; size: number }, make: () => Promise<T>) => Promise<T>

/** What an entry costs beyond its file, so that tiny files cannot fill the heap. */
const OVERHEAD = 200

/**
 * Keeps what was made from a file for as long as it is in use, whichever commit or application asks.
 * The bound is on the size of the files. Failures are not kept.
 */
export function rememberByDigest<T extends object | string>(maxBytes: number): Remember<T> {
  const known = new LRUCache<string, T>({ maxSize: maxBytes })
  return async ({ digest, size }, make) => {
    let value = known.get(digest)
    if (value === undefined) known.set(digest, (value = await make()), { size: size + OVERHEAD })
    return value
  }
}
