// Does a live object differ from the source? The API server decides, so defaults and webhooks never show as drift.
import type { Desired } from '../delivery/comparison.ts'
import { contentOf } from '../manifest/content.ts'
import { sameJson } from '../manifest/json.ts'
import type { KubeObject } from '../manifest/object.ts'
import { appliedPart } from '../plan/fingerprint.ts'
import type { SyncContext, Verdict } from './context.ts'
import { explain, isTransient, resourceFor } from './refusals.ts'

const SAME: Verdict = { state: 'same' }
const TRIES = 3

export async function judge(desired: Desired, live: KubeObject, context: SyncContext): Promise<Verdict> {
  const { judgements, record, fingerprint } = context
  const applied = desired.fingerprint
  const last = judgements.get(desired.id)
  if (last?.applied === applied && last.live === live) return last.verdict

  const stored = fingerprint(appliedPart(live, desired.object))
  const entry = record.entries.get(desired.id)
  const isFor = (known: { applied?: string; stored?: string } | undefined): boolean =>
    known?.applied === applied && known.stored === stored

  let verdict = isFor(entry) ? SAME : isFor(last) ? last?.verdict : undefined
  try {
    verdict ??= await askServer(desired, live, context)
  } catch (error) {
    // Not remembered: a webhook that refuses now may not later.
    return {
      state: isTransient(error) ? 'unknown' : 'differs',
      problem: explain(error, desired.object, live),
    }
  }
  judgements.set(desired.id, { applied, stored, live, verdict })
  return verdict
}

async function askServer(desired: Desired, cached: KubeObject, { cluster }: SyncContext): Promise<Verdict> {
  const resource = resourceFor(desired.ref, cluster.discovery)
  let live: KubeObject | undefined = cached
  for (let tries = 1; ; tries++) {
    const answer = await cluster.client.apply(resource, desired.object, { dryRun: true })
    const predicted = contentOf(answer)
    // The answer rests on the object as it is now, which a cache may trail.
    if (live?.metadata.resourceVersion !== answer.metadata.resourceVersion) {
      live = await cluster.client.get(resource, desired.ref)
    }
    if (live && sameJson(contentOf(live), predicted)) return SAME
    const settled = live?.metadata.resourceVersion === answer.metadata.resourceVersion
    if (settled || tries === TRIES) return { state: 'differs', predicted }
  }
}
