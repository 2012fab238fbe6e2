// One fleet's whole run: the raw apply, the first sync, hand edits, a commit, and rest.
import type { Figure } from '../case.ts'
import type { Rig } from '../rig/rig.ts'
import { median, step } from '../rig/timing.ts'
import { commitToOne } from './commit.ts'
import { namesOf, objectsOf } from './contents.ts'
import { firstSync } from './first-sync.ts'
import { prepareFleet } from './fleet.ts'
import { timeHandEdits } from './hand-edits.ts'
import { countQuietWrites } from './quiet.ts'

export interface FleetOptions {
  size: number
  bounds: Partial<
    Record<
      'ratio' | 'writes' | 'memory' | 'handEdit' | 'renders' | 'fetches' | 'quietWrites',
      Figure['bound']
    >
  >
}

export async function measureFleet(rig: Rig, { size, bounds }: FleetOptions): Promise<Figure[]> {
  const cluster = await rig.cluster()
  const names = namesOf(size)
  const objects = names.flatMap((name) => objectsOf(name))
  // Before the controller starts, so that neither it nor the sampling of its memory slows the yardstick.
  const rawMs = await step('raw applies', cluster.timeRawApply(objects))
  const fleet = await prepareFleet(rig, cluster, names)
  const { ms, cpuSeconds, each } = await step('first sync', firstSync(fleet))
  const edits = await step('hand edits', timeHandEdits(fleet))
  const commit = await step('commit', commitToOne(fleet))
  const quietWrites = await step('quiet fleet', countQuietWrites(fleet))
  const memory = fleet.controller.usage?.peakMib()

  return [
    { what: `Raw apply of ${objects.length} objects`, value: rawMs / 1000, unit: 's' },
    { what: 'First sync', value: ms / 1000, unit: 's' },
    { what: 'First sync, against the raw apply', value: ms / rawMs, unit: 'times', bound: bounds.ratio },
    { what: "First sync, the controller's processor time", value: cpuSeconds?.own, unit: 's' },
    { what: "First sync, its children's processor time", value: cpuSeconds?.children, unit: 's' },
    { what: 'First sync, further writes per application', value: each.writes, bound: bounds.writes },
    { what: 'First sync, events per application', value: each.events },
    { what: 'First sync, dry runs per application', value: each.dryRuns },
    { what: 'Peak memory, with children', value: memory?.total, unit: 'MiB', bound: bounds.memory },
    { what: "Peak memory, the controller's part", value: memory?.own, unit: 'MiB' },
    { what: 'Hand edit undone, median', value: median(edits), unit: 'ms', bound: bounds.handEdit },
    {
      what: `Hand edit undone, worst of ${edits.length}`,
      value: Math.max(...edits),
      unit: 'ms',
      bound: bounds.handEdit,
    },
    { what: 'Commit to one application, renders', value: commit.renders, bound: bounds.renders },
    { what: 'Commit to one application, pack fetches', value: commit.fetches, bound: bounds.fetches },
    { what: 'Commit to one application, time until live', value: commit.ms, unit: 'ms' },
    { what: 'Quiet fleet, writes', value: quietWrites, bound: bounds.quietWrites },
  ]
}
