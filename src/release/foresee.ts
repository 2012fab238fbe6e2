// What a controller would do next about a release. It only reads.
import type { Release } from '../delivery/release.ts'
import type { SyncContext } from '../sync/context.ts'
import { decide, type Step } from './decide.ts'
import { contentOf, newMemory, noteInherited } from './memory.ts'
import { Storage } from './storage.ts'

export async function foresee(release: Release, context: SyncContext): Promise<Step> {
  const { record, fingerprint } = context
  const memory = structuredClone(record.release) ?? newMemory(release)
  const history = await new Storage().history(memory.place, context)
  const facts = { release, memory, history, content: contentOf(release, fingerprint), now: Date.now() }
  noteInherited(facts, fingerprint(release.content?.values))
  return decide(facts)
}
