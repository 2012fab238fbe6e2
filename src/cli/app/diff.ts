import { type Compared, isOutOfSync } from '../../delivery/comparison.ts'
import { Failure } from '../../delivery/failure.ts'
import { changeBetween, type ObjectChange, withRotations } from '../../manifest/changes.ts'
import { contentOf } from '../../manifest/content.ts'
import { describe, idOf } from '../../manifest/object.ts'
import type { SyncContext } from '../../sync/context.ts'
import { removalOf } from '../../sync/remove.ts'
import { print, printData, say } from '../output.ts'
import { changeLines, coloured } from '../show-changes.ts'
import { inspect, type InspectFlags } from './inspect.ts'
import { type AppFlags, getApp, withSession } from './session.ts'

interface DiffFlags extends AppFlags, InspectFlags {
  exitCode: boolean
}

export function diff(name: string, flags: DiffFlags): Promise<void> {
  return withSession(flags, async (session) => {
    const app = await getApp(name, session)
    const { observation, context } = await inspect(app, flags, session)
    const changes = observation.objects.filter(isOutOfSync).map((object) => changeTo(object, context))

    if (
      !printData({ applications: [{ name: app.metadata.name, changes }] }, flags.output) &&
      changes.length > 0
    ) {
      print(changes.map((change) => changeLines(change).map(coloured).join('\n')).join('\n\n'))
    }
    const unknown = observation.objects.find(({ state }) => state === 'unknown')
    if (unknown) throw new Failure(`could not compare ${describe(unknown.ref)}: ${unknown.problem}`)
    if (changes.length === 0) say(`${app.metadata.name}: the cluster matches the source.`)
    else if (flags.exitCode) process.exitCode = 1
  })
}

function changeTo(
  { ref, state, live, desired, predicted, counted, problem }: Compared,
  context: SyncContext,
): ObjectChange {
  const removal =
    state === 'leftover' && live
      ? removalOf(live, { occasion: 'prune', options: context.delivery.options }, context)
      : undefined
  const note =
    removal?.action === 'keep'
      ? `a sync leaves it in place (${removal.reason})`
      : problem && `a sync would fail: ${problem}`
  // With no answer from the API server there is no telling its defaults from real changes.
  const change =
    state === 'differs' && !predicted
      ? undefined
      : changeBetween(
          counted?.before ?? (live && contentOf(live)),
          counted?.after ?? predicted ?? desired?.object,
        )
  return withRotations(
    { object: idOf(ref), action: 'update', fields: [], ...change, note },
    desired?.generated,
  )
}
