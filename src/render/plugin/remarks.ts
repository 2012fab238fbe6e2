// What a plugin says ends up in a status that many can read.
import type { Labels } from '../../manifest/object.ts'

const LONGEST_REMARKS = 2000
/** A shorter value is hidden only where it stands alone, or `1` and `a` would riddle the text. */
const DISTINCT_LENGTH = 4

/** The end of a plugin's standard error, with each secret value replaced by its variable's name. */
export function fitToShow(stderr: string, secrets: Labels): string {
  const names = new Map<string, string>()
  for (const [name, value] of Object.entries(secrets)) {
    for (const form of formsOf(value)) if (form) names.set(form, name)
  }

  let text = stderr
  if (names.size > 0) {
    // In one pass and longest first, so that a value inside another, or inside a name, leaves nothing.
    const patterns = [...names.keys()].sort((a, b) => b.length - a.length).map(patternFor)
    text = text.replaceAll(new RegExp(patterns.join('|'), 'g'), (form) => `$${names.get(form)}`)
  }
  text = text.trim()
  return text.length > LONGEST_REMARKS ? `…${text.slice(-LONGEST_REMARKS)}` : text
}

export function withRemarks(problem: string, remarks: string): string {
  return remarks ? `${problem}. Its standard error ends: ${remarks}` : problem
}

/** A regular expression cannot hold a very long literal, so long values are also known by their parts. */
function formsOf(value: string): string[] {
  const lines = value.split('\n').map((line) => line.trim())
  const forms = [...lines, JSON.stringify(value).slice(1, -1), Buffer.from(value).toString('base64')]
  return forms.flatMap((form) => form.match(/.{1,1000}/gs) ?? [])
}

function patternFor(form: string): string {
  const literal = form.replaceAll(/[\\^$.*+?()[\]{}|]/g, '\\$&')
  return form.length < DISTINCT_LENGTH ? `(?<!\\w)${literal}(?!\\w)` : literal
}
