// What differs between the objects that two surveys deliver.
import type { Desired } from '../delivery/comparison.ts'
import { asFailure, type Failure } from '../delivery/failure.ts'
import { changeBetween, type ObjectChange, withRotations } from '../manifest/changes.ts'
import { idOf } from '../manifest/object.ts'
import type { Generation } from '../render/steady.ts'
import { compareMakers } from './compare-makers.ts'
import { fateWhenDropped, fateWhenRemoved } from './deletions.ts'
import { type ApplicationChange, type Movable, movesAmong } from './moves.ts'
import { isBehindFailure, type Pair, pairUp } from './pairing.ts'
import { GENERATED, RELEASED, withPlaceholders } from './placeholders.ts'
import { delivered } from './studio.ts'
import { type Application, type Survey, warningsAbout } from './survey.ts'

export interface Comparison {
  /** Only those that differ or failed. */
  applications: ApplicationChange[]
  /** Likewise. The objects of a set are the applications that it makes. */
  sets: ApplicationChange[]
  unchanged: number
  warnings: string[]
}

const LOOKUP_CAVEAT =
  "Generated values are made anew when a source's input changes. With no cluster to ask, it cannot be told which of them a chart's lookup would keep."
const SAME_VERSION =
  "Its chart has changed and the chart's version has not, so the new chart is not released until the version is raised."

export async function compare(base: Survey, head: Survey): Promise<Comparison> {
  const isKnown = ({ before, after }: Pair<Pick<Application, 'parent'>>): boolean =>
    Boolean(after) || !before || !isBehindFailure(before, head.applications)
  const outlivesSet = ({ before, after }: Pair): boolean => {
    const maker = before?.madeBy?.maker
    return (
      !after && maker?.forecast.removal.deletes === false && !head.makers.some(({ id }) => id === maker.id)
    )
  }
  const pairs = pairUp(base.applications, head.applications).filter(
    (pair) => isKnown(pair) && !outlivesSet(pair),
  )
  const suspects = pairs.filter(maybeDiffers)
  const applications = (await Promise.all(suspects.map(compareOne))).flat()
  const sets = pairUp(base.makers, head.makers).filter(isKnown).flatMap(compareMakers)
  const withMoves = movesAmong([...applications, ...sets])
  return {
    applications: applications.map(withMoves),
    sets: sets.map(withMoves),
    unchanged: pairs.length - applications.length,
    warnings: suspects.flatMap(({ after }) => (after ? warningsAbout(after) : [])),
  }
}

function maybeDiffers({ before, after }: Pair): boolean {
  if (!before || !after || before.failure || after.failure) return true
  return before.draft?.key !== after.draft?.key || before.cluster !== after.cluster
}

async function compareOne({ before, after }: Pair): Promise<ApplicationChange<Movable>[]> {
  const subject = after ?? before
  if (!subject) return []
  const { name, namespace } = subject.object.metadata
  const { madeBy } = subject
  const set = madeBy && { name: madeBy.maker.object.metadata.name, element: madeBy.element }
  const [was, is] = await Promise.all([generationsOf(before), generationsOf(after)])
  const failed = (error: string): ApplicationChange[] => [
    { name, namespace, status: 'failed', set, changes: [], notes: [], error },
  ]
  // The change that drops an element often removes its folder, and must be able to pass.
  if (!Array.isArray(is) && set && !set.element && is.code !== 'SourceError') {
    const notes = [`It stays though its set no longer makes it, and cannot be rendered: ${is.message}`]
    return [{ name, namespace, status: 'changed', set, changes: [], notes }]
  }
  if (!Array.isArray(is)) return failed(`${subject.title}: ${is.message}`)
  // A fault in the base must not block the change that cures it. A source that cannot be had is no such fault.
  if (!Array.isArray(was) && was.code === 'SourceError')
    return failed(`${before?.title}, at the base: ${was.message}`)

  const changes = changesBetween({ before, after }, Array.isArray(was) ? was : [], is)
  const notes = [
    !Array.isArray(was) &&
      `It cannot be rendered at the base, so what would be deleted is not known: ${was.message}`,
    before &&
      after &&
      before.cluster !== after.cluster &&
      `Its cluster changes from ${before.cluster} to ${after.cluster}. Everything is delivered there, and nothing is deleted from the former.`,
    changes.some(({ fields }) => fields.some(({ rotates }) => rotates)) && LOOKUP_CAVEAT,
    changes.length > 0 && keepsChartVersion({ before, after }) && SAME_VERSION,
  ].filter((note) => typeof note === 'string')
  const status = before ? (after ? 'changed' : 'removed') : 'added'
  return status === 'changed' && changes.length + notes.length === 0
    ? []
    : [{ name, namespace, status, set, changes, notes }]
}

function keepsChartVersion({ before, after }: Pair): boolean {
  const [was, is] = [before?.chart, after?.chart]
  return was !== undefined && was.knownAs === is?.knownAs && was.digest !== is.digest
}

async function generationsOf(application: Application | undefined): Promise<Generation[] | Failure> {
  return application?.failure ?? (await application?.draft?.render().catch(asFailure)) ?? []
}

function changesBetween({ before, after }: Pair, was: Generation[], is: Generation[]): Movable[] {
  // The controller keeps generated values for as long as the input key holds and nobody releases them.
  const isReleased = before?.delivery.release?.token !== after?.delivery.release?.token
  const isHeld = ({ inputKey }: Generation): boolean =>
    !isReleased && is.some((other) => other.inputKey === inputKey)
  const earlier = byIdentity(before, was, (generation) => (isHeld(generation) ? GENERATED : RELEASED))
  const later = byIdentity(after, is, () => GENERATED)
  const heldFiles = new Set(was.filter(isHeld).flatMap(({ manifests }) => manifests.map(({ file }) => file)))
  const isEmptied = [...later.values()].every(({ hints }) => hints.hook)

  const dropped = [...earlier].flatMap(([key, desired]): Movable[] => {
    if (!before || later.has(key)) return []
    const note = after ? fateWhenDropped(desired, after, isEmptied) : fateWhenRemoved(desired, before)
    return [{ object: shownId(desired), action: 'delete', fields: [], note, at: placeOf(desired, before) }]
  })
  const kept = [...later].flatMap(([key, desired]) =>
    changeTo(desired, earlier.get(key), heldFiles.has(desired.file)).map((change) => ({
      ...change,
      at: after && !earlier.has(key) ? placeOf(desired, after) : undefined,
    })),
  )
  return [...dropped, ...kept]
}

/** A hook, or an object with a generated name, is made anew by whoever has it next. */
function placeOf({ object, generated, hints }: Desired, { cluster }: Application): Movable['at'] {
  return hints.hook || generated?.includes('metadata.name') ? undefined : { cluster, object, generated }
}

function changeTo(desired: Desired, earlier: Desired | undefined, isHeld: boolean): ObjectChange[] {
  const { generated = [], hints } = desired
  const fields = changeBetween(earlier?.object, desired.object)?.fields
  // A hook is made anew by every sync, whatever its name.
  const isRenamed = earlier && !isHeld && !hints.hook && generated.includes('metadata.name')
  if (!fields && !isRenamed) return []
  const change: ObjectChange = {
    object: shownId(desired),
    action: earlier ? 'update' : 'create',
    fields: [...(isRenamed ? [{ path: 'metadata.name', rotates: true }] : []), ...(fields ?? [])],
    note: isRenamed ? 'its name is generated, so a new object takes its place' : undefined,
  }
  return [withRotations(change, generated)]
}

function byIdentity(
  application: Application | undefined,
  generations: Generation[],
  placeholderFor: (generation: Generation) => string,
): Map<string, Desired> {
  const manifests = generations.flatMap((generation) =>
    withPlaceholders(generation, placeholderFor(generation)),
  )
  const objects = new Map<string, Desired>()
  for (const desired of application ? delivered(application.delivery, manifests) : []) {
    // Hooks may share a generateName.
    let key = shownId(desired)
    while (objects.has(key)) key += '/'
    objects.set(key, desired)
  }
  return objects
}

function shownId({ ref, object }: Desired): string {
  return idOf({ ...ref, name: ref.name || (object.metadata.generateName ?? '') })
}
