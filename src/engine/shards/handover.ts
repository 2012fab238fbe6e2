// What the engine does as Deliveries come from another replica, and go to one.
import type { EngineParts } from '../membership.ts'
import type { Progress } from './progress.ts'
import type { Tenant } from './share.ts'

export function handover(engine: EngineParts, progress: Pick<Progress, 'survey'>): Tenant {
  const { records, receipts, polling, wants, queue } = engine
  return {
    async prepare(isMeant, shards) {
      const recorded = records.list(shards)
      await Promise.all([recorded, receipts?.take(isMeant, recorded)])
    },
    begin(isMeant) {
      polling.startAfresh()
      const ids = new Set([...records.unopened(), ...(progress.survey?.deliveries() ?? [])])
      for (const id of [...ids].filter(isMeant)) {
        wants.takeOver(id)
        queue.add(id, 'bulk')
      }
    },
    isBusy: engine.isDriving,
    async end(isMeant, mayWrite) {
      engine.forget(isMeant)
      records.forget(isMeant)
      await receipts?.give(isMeant, mayWrite)
    },
  }
}
