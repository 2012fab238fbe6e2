// Results go to standard output, and progress to standard error.
import { styleText } from 'node:util'
import { toJson } from '../manifest/json.ts'
import { toYaml } from '../manifest/yaml.ts'

type Style = 'green' | 'yellow' | 'red' | 'dim' | 'bold'

const STATUS_STYLES: [RegExp, Style][] = [
  [/^(?:Synced|Healthy|Succeeded|Pruned|Ready)$/, 'green'],
  [
    /^(?:OutOfSync|Progressing|Missing|Suspended|Running|Terminating|PruneSkipped|Working|Waiting)$|Warning$/,
    'yellow',
  ],
  [/^(?:Degraded|Unknown|Failed|SyncFailed|Stuck)$|Error$/, 'red'],
]

export function print(text: string): void {
  process.stdout.write(`${text}\n`)
}

export function say(text: string): void {
  process.stderr.write(`${printable(text)}\n`)
}

/** Prints a result as `-o` asks. False if it asks for neither JSON nor YAML. */
export function printData(value: unknown, format: string | undefined): boolean {
  if (format === 'json') print(toJson(value, 2))
  else if (format === 'yaml') process.stdout.write(toYaml(value))
  return format === 'json' || format === 'yaml'
}

/** Text from a cluster or a repository must not be able to steer the terminal. */
export function printable(text: string): string {
  return text.replaceAll(/(?![\n\t])\p{Cc}/gu, '\uFFFD')
}

export function styled(style: Style, text: string): string {
  return process.stdout.isTTY && !process.env.NO_COLOR
    ? styleText(style, text, { validateStream: false })
    : text
}

export function styledStatus(word: string): string {
  const style = STATUS_STYLES.find(([pattern]) => pattern.test(word))?.[1]
  return style ? styled(style, word) : word
}

/** Columns as kubectl lays them out. Words of status are coloured. */
export function table(rows: (string | undefined)[][]): string {
  const cells = rows.map((row) => row.map((cell) => printable(cell ?? '').replaceAll(/\s*\n\s*/g, ' ')))
  const widths = (cells[0] ?? []).map((_, column) =>
    cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  )
  const pad = (cell: string, column: number): string =>
    styledStatus(cell) + ' '.repeat((widths[column] ?? 0) - cell.length)
  return cells.map((row) => row.map(pad).join('  ').trimEnd()).join('\n')
}

export function shortRevision(revision: string): string {
  return revision
    .replace(/^([0-9a-f]{7})[0-9a-f]{33}$/, '$1')
    .replace(/\b(sha1:[0-9a-f]{7})[0-9a-f]{33}$/, '$1')
    .replace(/\b(sha256:[0-9a-f]{12})[0-9a-f]{52}$/, '$1')
}

/** As a shell would need it typed. */
export function shellWord(word: string): string {
  return /^[\w./:=@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`
}
