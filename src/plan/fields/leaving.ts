// Which of the fields that the source does not set must leave the cluster. All the others stay.
import type { Hints } from '../../delivery/rules.ts'
import { contentOf } from '../../manifest/content.ts'
import { dig } from '../../manifest/json.ts'
import type { KubeObject } from '../../manifest/object.ts'
import { type Extra, extrasOf, survivesIn, valueAt } from './extras.ts'
import { type FieldSet, type Holding, isByHand, union, within } from './field-set.ts'
import { hasStrayNull, isCustom } from './nulls.ts'
import { fieldsOf, firstOfKey, type Layout } from './parts.ts'

/** What is known of how a live object came to be as it is. */
export interface History {
  layout: Layout
  holdings: Holding[]
  /** Lading's field manager, and those whose fields it takes over. */
  managers: string[]
  /** The fields that the source had when it last matched the cluster. */
  recorded?: FieldSet
  lastApplied?: KubeObject
  undoesAdditions?: Hints['undoesAdditions']
}

export interface Sorted {
  source: KubeObject
  leaving: Extra[]
  staying: Extra[]
  /** Those that stay because another manager applies them. Nothing removes these. */
  protectedFields: FieldSet
}

interface Facts {
  source: KubeObject
  layout: Layout
  /** What any earlier source set. */
  applied: FieldSet
  /** What people and earlier tools set, as opposed to controllers. */
  byHand: FieldSet
  /** Where additions are undone: what kubectl holds, and what any other manager does. */
  added?: { fields: FieldSet; others: FieldSet; except: string[] }
}

const REPAIRS = [leftTheSource, addedByHand, clearedByNull, addedToCustomList, shadowsTheSource, staleAlias]

export function sortExtras(live: KubeObject, source: KubeObject, history: History): Sorted {
  const { layout, holdings, managers, recorded, lastApplied } = history
  const heldBy = (fits: (holding: Holding) => boolean): FieldSet =>
    union(holdings.filter(fits).map(({ fields }) => fields))
  const isOurs = ({ manager }: Holding): boolean => managers.includes(manager)

  const applied = union([
    recorded,
    lastApplied && fieldsOf(lastApplied, live, layout),
    heldBy((holding) => holding.applied && isOurs(holding)),
  ])
  const byHand = heldBy((holding) => isByHand(holding) || isOurs(holding))
  const protectedFields = heldBy((holding) => holding.applied && !isByHand(holding) && !isOurs(holding))
  const isAddition = (holding: Holding): boolean =>
    !holding.indirect && (isByHand(holding) || holding.manager === 'before-first-apply')
  const added = history.undoesAdditions
    ? {
        ...history.undoesAdditions,
        fields: heldBy(isAddition),
        others: heldBy((holding) => !isAddition(holding) && !isOurs(holding)),
      }
    : undefined

  const sorted: Sorted = { source, leaving: [], staying: [], protectedFields }
  for (const extra of extrasOf(contentOf(live), source, layout)) {
    const leaves =
      !within(protectedFields, extra.names) &&
      REPAIRS.some((repair) => repair(extra, { source, layout, applied, byHand, added }))
    sorted[leaves ? 'leaving' : 'staying'].push(extra)
  }
  return sorted
}

/** Whether an answer from the API server removed and kept the very fields that it should. */
export function isBorneOut(
  { source, leaving, staying }: Sorted,
  answer: KubeObject,
  layout: Layout,
): boolean {
  const survives = (extra: Extra): boolean => survivesIn(answer, extra, layout)
  return !leaving.some(survives) && staying.every(survives) && !hasStrayNull(answer, source)
}

/** Server-side apply leaves such a field to any other manager that holds it: a former tool, or whoever edited it. */
function leftTheSource({ names, inWholeMap }: Extra, { applied }: Facts): boolean {
  if (within(applied, names)) return true
  // All that is known of a map that was applied whole is that all of it was applied.
  const parent = within(applied, names.slice(0, -1))
  return inWholeMap && names.length > 1 && parent !== undefined && Object.keys(parent).length === 0
}

function addedByHand({ names, path }: Extra, { added }: Facts): boolean {
  if (path[0] === 'metadata' && added?.except.some((start) => String(path[2]).startsWith(start))) return false
  return within(added?.fields, names) !== undefined && !within(added?.others, names)
}

function clearedByNull({ names, path, value, beside }: Extra, { source, layout, byHand }: Facts): boolean {
  // An empty `annotations:` in a template must not undo `kubectl rollout restart`.
  const isMark = ['labels', 'annotations'].includes(String(path.at(-2)))
  const isNull = valueAt(source, names, layout) === null || (beside === null && !isMark)
  // A null among strings is stored as an empty one.
  return isNull && value !== '' && within(byHand, names) !== undefined
}

/** kubectl writes the lists of a custom resource whole, even those that the API server would merge. */
function addedToCustomList({ names, path }: Extra, { source, layout, applied, byHand }: Facts): boolean {
  const entry = path.findIndex((step) => typeof step === 'number')
  if (entry < 0 || path[0] === 'metadata' || !isCustom(source)) return false
  const list = names.slice(0, entry)
  const isSources = valueAt(source, list, layout) !== undefined || within(applied, list) !== undefined
  return isSources && within(byHand, names) !== undefined
}

/** Of two variables with one name the later wins, so an added twin is an edit and not an addition. */
function shadowsTheSource({ names }: Extra, { source, layout, applied }: Facts): boolean {
  const name = names.at(-1) ?? ''
  const first = [...names.slice(0, -1), firstOfKey(name)]
  if (first.at(-1) === name) return false
  return valueAt(source, first, layout) !== undefined || within(applied, first) !== undefined
}

const ALIASES = new Map([
  ['serviceAccount', 'serviceAccountName'],
  ['serviceAccountName', 'serviceAccount'],
])

/** The API server fills each of a pod's two account fields from the other, which brings the old account back. */
function staleAlias({ names, path, value, beside }: Extra, { source, applied }: Facts): boolean {
  const twin = ALIASES.get(String(path.at(-1)))
  if (!twin || path.at(-2) !== 'spec' || isCustom(source)) return false
  const wanted = dig(beside, twin)
  return wanted == null
    ? within(applied, [...names.slice(0, -1), `f:${twin}`]) !== undefined
    : wanted !== value
}
