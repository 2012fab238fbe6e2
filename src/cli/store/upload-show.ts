// An upload's plan and outcome, for a person to read.
import { clipped, counted } from '../../delivery/words.ts'
import { type Json, toJson } from '../../manifest/json.ts'
import { withoutLogins } from '../../manifest/redact.ts'
import type { Conflict } from '../../store/merge/merge.ts'
import { describePrerequisite } from '../../store/prerequisites/prerequisite.ts'
import type { Action, Step } from '../../store/upload/plan.ts'
import type { UploadPlan } from '../../store/upload/propose.ts'
import type { Uploaded } from '../../store/upload/upload.ts'
import { printable, shellWord } from '../output.ts'
import { changeLines, objectName } from '../show-changes.ts'

const SIGNS: Record<Action, string> = { create: '+', update: '~', delete: '-', unchanged: ' ' }
const LONGEST_VALUE = 80

export function planLines({
  units,
  setAside,
  lostKeys,
  hooks,
  prerequisites,
  leftOut,
  rotations,
}: UploadPlan): string[] {
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [`${title}:`, ...lines.map((line) => `  ${line}`)] : []
  const aside = setAside.filter(({ action }) => action !== 'unchanged')
  const needed = prerequisites.filter(({ from }) => from !== 'set-aside' || aside.length > 0)
  const retargeted = units.filter(({ newTarget }) => newTarget)
  return [
    ...units.flatMap(stepLines),
    ...(retargeted.length > 0
      ? [`~ ${counted(retargeted.length, 'Unit')} will go to the Target ${retargeted[0]?.newTarget}`]
      : []),
    ...aside.map(
      ({ object, action, keys = [] }) =>
        `${SIGNS[action]} ${objectName(object)} (${action}, set aside)${keys.length > 0 ? `: ${keys.join(', ')}` : ''}`,
    ),
    ...lostKeys.map(({ object, keys }) => `- ${objectName(object)} (delete keys): ${keys.join(', ')}`),
    ...section('Generated values that cannot be kept', rotations),
    ...section(
      "Hooks, which Flux's Kustomization does not run as hooks",
      hooks.map(({ unit, events }) => `${unit} (${events.join(', ')})`),
    ),
    ...section('Prerequisites', needed.map(describePrerequisite)),
    ...section('Left out', leftOut),
  ].map(printable)
}

function stepLines({ unit, object, action, fields = [], conflicts = [], note }: Step): string[] {
  if (action === 'unchanged' && !note && conflicts.length === 0) return []
  const [, ...details] = changeLines({ object, action: 'update', fields, note })
  return [
    `${SIGNS[action]} ${unit}: ${objectName(object)} (${action})`,
    ...details,
    ...conflicts.map(conflictLine),
  ]
}

function conflictLine({ path, ours, theirs }: Conflict): string {
  if (!path) return '!   conflict: the store and the upload each have their own version of the object'
  const show = (value: Json | undefined): string => {
    const text = value === undefined ? 'nothing' : toJson(value)
    return clipped(text, LONGEST_VALUE)
  }
  return `!   conflict at ${path}: the store has ${show(ours)}, and the upload ${show(theirs)}`
}

export function outcomeLines(
  { outcome, space, units, setAside }: Uploaded,
  store: string | undefined,
): string[] {
  const count = (wanted: Action): number => units.filter(({ action }) => action === wanted).length
  const tally = `${count('create')} to create, ${count('update')} to update, ${count('delete')} to delete`
  if (outcome === 'planned') return [`Units of ${space}: ${tally}. Nothing was written.`]
  if (outcome === 'unchanged') return [`Nothing changed in ${space}, so nothing was written.`]
  if (outcome === 'declined') return ['Nothing was written.']
  if (outcome === 'conflicts') {
    const conflicts = counted(units.flatMap((step) => step.conflicts ?? []).length, 'conflict')
    return [`Nothing was written, because of ${conflicts}. Upload with --prefer store or --prefer upload.`]
  }
  const apply = `lading secret apply --space ${space}${store ? ` --store ${shellWord(withoutLogins(store))}` : ''}`
  return [
    `Uploaded to ${space}: ${counted(count('create'), 'Unit')} created, ${count('update')} updated, ${count('delete')} deleted, ${count('unchanged')} unchanged.`,
    ...(setAside.some(({ action }) => action === 'create' || action === 'update')
      ? [`To put what was set aside in a cluster, run: ${apply}`]
      : []),
  ]
}
