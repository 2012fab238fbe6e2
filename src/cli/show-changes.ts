// Changes to objects, for a person to read.
import { structuredPatch } from 'diff'
import type { FieldChange, ObjectChange } from '../manifest/changes.ts'
import type { Json } from '../manifest/json.ts'
import type { ObjectId } from '../manifest/object.ts'
import { toYaml } from '../manifest/yaml.ts'
import { printable, styled } from './output.ts'

const SIGNS = { create: '+', update: '~', delete: '-' }

/** Each line starts with `+`, `-`, `~` or a space, as in a diff. */
export function changeLines({ object, action, fields, note }: ObjectChange): string[] {
  const title = `${SIGNS[action]} ${objectName(object)} (${action})`
  return [title, ...(note ? indented('!', note) : []), ...fields.flatMap(fieldLines)].map(printable)
}

/** `Deployment web/api`, from its id. */
export function objectName(id: ObjectId): string {
  const [, kind, namespace, ...name] = id.split('/')
  return `${kind} ${namespace ? `${namespace}/` : ''}${name.join('/')}`
}

export function coloured(line: string): string {
  const style = ({ '+': 'green', '-': 'red', '~': 'yellow', '!': 'bold' } as const)[line[0] ?? '']
  return style ? styled(style, line) : line
}

function fieldLines({ path, before, after, rotates }: FieldChange): string[] {
  if (rotates) return indented('!', `${path} would rotate`)
  if (typeof before === 'string' && typeof after === 'string' && `${before}${after}`.includes('\n')) {
    const hunks = structuredPatch('', '', before, after, '', '', { context: 2, maxEditLength: 2000 })?.hunks
    const lines = hunks?.flatMap((hunk) => hunk.lines.filter((line) => !line.startsWith('\\')))
    if (lines)
      return [...indented(' ', `${path}:`), ...lines.map((line) => `${line[0]}     ${line.slice(1)}`)]
  }
  const side = (sign: string, value: Json | undefined): string[] =>
    value === undefined ? [] : indented(sign, path + toYaml({ _: value }).slice(1).trimEnd())
  return [...side('-', before), ...side('+', after)]
}

function indented(sign: string, text: string): string[] {
  return text.split('\n').map((line) => `${sign}   ${line}`)
}
