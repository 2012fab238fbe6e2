import { CONFIG_MAPS } from '../../src/kube/resources.ts'
import { textAt } from '../../src/manifest/json.ts'
import { timed } from '../rig/timing.ts'
import { filesOf } from './contents.ts'
import type { Fleet } from './fleet.ts'

export interface CommitCost {
  /** From asking for a refresh to seeing the change live. */
  ms: number
  renders: number
  fetches: number
}

/** Changes the last application, and counts until every one has reported the new commit. */
export async function commitToOne(fleet: Fleet): Promise<CommitCost> {
  const { rig, cluster, controller, repo, names, namespace } = fleet
  const name = names.at(-1) ?? ''
  const greeting = 'changed'
  const greetings = await rig.watch(cluster, CONFIG_MAPS, namespace, ({ data }) => textAt(data, 'greeting'))
  await cluster.settle()
  const before = { renders: controller.logged('rendered').length, fetches: repo.counts.fetches }

  const revision = await repo.commit(filesOf(name, greeting))
  const ms = await timed(async () => {
    await fleet.refresh(name)
    await greetings.until(greeting, [name], (live) => live === greeting)
  })
  await fleet.untilDelivered(revision)
  await cluster.settle()
  greetings.stop()

  return {
    ms,
    renders: controller.logged('rendered').length - before.renders,
    fetches: repo.counts.fetches - before.fetches,
  }
}
