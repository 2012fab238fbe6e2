import { LRUCache } from 'lru-cache'
import { keyOf } from '../remembered.ts'

/** Keys expire and signatures are withdrawn, so nothing is taken on trust for longer. */
const TRUSTED_MS = 3_600_000

/** Remembers what has been verified, so that a poll which finds nothing new costs no check. */
export class Proofs {
  readonly #proofs = new LRUCache<string, Promise<string>>({
    maxSize: 100,
    sizeCalculation: () => 1,
    ttl: TRUSTED_MS,
  })

  /** `claim` is the content's id with the keys. A failure is not remembered. */
  of(claim: unknown, prove: () => Promise<string>): Promise<string> {
    const key = keyOf(claim)
    let proof = this.#proofs.get(key)
    if (!proof) {
      this.#proofs.set(key, (proof = prove()))
      proof.catch(() => this.#proofs.delete(key))
    }
    return proof
  }
}
