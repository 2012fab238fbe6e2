// Text as Go's YAML libraries write it, for where the very characters matter and not only what they mean.
import { readsAsText } from './yaml-schema.ts'

/** Version 2 is Kubernetes' own. SOPS has version 3. */
export type GoYaml = 2 | 3

const UNPRINTABLE = /[^\n\t -~\u00a0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd]/u
const NEEDS_QUOTES = /^(?:---|\.\.\.|[ #,[\]{}&*!|>'"%@`]|[-?:](?: |$))|:(?: |$)| #| $/
const ESCAPES: Record<string, string> = {
  '\0': '0',
  '\x07': 'a',
  '\b': 'b',
  '\t': 't',
  '\n': 'n',
  '\v': 'v',
  '\f': 'f',
  '\r': 'r',
  '\x1b': 'e',
  '"': '"',
  '\\': '\\',
  '\x85': 'N',
  '\u2028': 'L',
  '\u2029': 'P',
}

/** The lines of a block are indented by `margin` in all, which is `step` more than their key. Long lines are not folded. */
export function goScalar(text: string, version: GoYaml, margin: number, step: number): string {
  const hasTab = text.includes('\t')
  if (UNPRINTABLE.test(text) || (hasTab && version === 2)) return doubleQuoted(text)
  if (text.includes('\n')) return / (?:\n|$)/.test(text) ? doubleQuoted(text) : block(text, margin, step)
  if (hasTab || !readsAsText(text)) return doubleQuoted(text)
  return NEEDS_QUOTES.test(text) ? `'${text.replaceAll("'", "''")}'` : text
}

function block(text: string, margin: number, step: number): string {
  const indentation = /^[ \n]/.test(text) ? step : ''
  const ending = !text.endsWith('\n') ? '-' : /(?:^|\n)\n$/.test(text) ? '+' : ''
  const lines = text.replace(/\n$/, '').split('\n')
  return [`|${indentation}${ending}`, ...lines.map((line) => line && ' '.repeat(margin) + line)].join('\n')
}

function doubleQuoted(text: string): string {
  const escaped = text.replace(/[^]/gu, (character) => {
    if (Object.hasOwn(ESCAPES, character)) return `\\${ESCAPES[character]}`
    if (!UNPRINTABLE.test(character)) return character
    const code = character.codePointAt(0) ?? 0
    const [letter, digits] = code <= 0xff ? ['x', 2] : code <= 0xffff ? ['u', 4] : ['U', 8]
    return `\\${letter}${code.toString(16).toUpperCase().padStart(digits, '0')}`
  })
  return `"${escaped}"`
}
