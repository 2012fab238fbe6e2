// Jsonnet's errors, as a file and line in the repository and without the values of variables.
import type { JsonnetOptions } from '../../delivery/recipe.ts'
import { clipped } from '../../delivery/words.ts'
import { inWorkspace } from '../workspace.ts'
import { literalsIn } from './scan.ts'

const LONGEST_PROBLEM = 2000
const STATIC_ERROR = /^STATIC ERROR: (.+?):\(?(\d+):[\d:()-]+: (.*)/s
const FRAME = /^\t(.+?):\(?(\d+):[\d:()-]+(?:\t.*)?$/
const IN_VARIABLE = /^<(?:extvar|top-level-arg):(.*)>$|^tla:(.*)$/

export function explainComplaint(complaint: string, entry: string, options: JsonnetOptions): string {
  const { problem, places } = dissect(complaint.trimEnd())
  // The first places may be in the standard library.
  const [file = entry, line] =
    places.find(([name]) => name.startsWith(inWorkspace('')) || IN_VARIABLE.test(name)) ?? []
  const variable = IN_VARIABLE.exec(file)
  if (variable) {
    return `${entry}: the code of the variable "${variable[1] ?? variable[2]}" fails at its line ${line}`
  }

  const path = file.replace(inWorkspace(''), '')
  const told = withoutValues(problem, options).replaceAll(inWorkspace(''), '')
  const short = clipped(told, LONGEST_PROBLEM)
  return `${path}${line ? `:${line}` : ''}: ${short}${path === entry ? '' : ` (for ${entry})`}`
}

/** The places are innermost first. */
function dissect(complaint: string): { problem: string; places: [file: string, line: string][] } {
  const [, file = '', line = '', problem] = STATIC_ERROR.exec(complaint) ?? []
  if (problem !== undefined) return { problem, places: [[file, line]] }

  const lines = complaint.replace(/^RUNTIME ERROR: /, '').split('\n')
  const trace = lines.splice(lines.findLastIndex((text) => !text.startsWith('\t')) + 1)
  return {
    problem: lines.join('\n'),
    places: trace.flatMap((frame) => {
      const [, name, number = ''] = FRAME.exec(frame) ?? []
      return name ? [[name, number] as [string, string]] : []
    }),
  }
}

function withoutValues(problem: string, { extVars = [], tlas = [] }: JsonnetOptions): string {
  const values = [...extVars, ...tlas]
    .flatMap(({ value, code }) => (code ? [value, ...literalsIn(value)] : [value]))
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1), ...value.split('\n')])
    .map((value) => value.trim())
    .filter((value) => /[\p{L}\p{N}]/u.test(value))
    .sort((a, b) => b.length - a.length)
  return values.reduce((text, value) => {
    // Hiding a letter or two inside other words would garble the message, and give them away.
    const isShort = /^\w{1,3}$/.test(value)
    return text.replaceAll(isShort ? new RegExp(`\\b${value}\\b`, 'g') : value, '***')
  }, problem)
}
