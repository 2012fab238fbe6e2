// Patterns come from tenants, so they run on an engine that never backtracks.
import { LRUCache } from 'lru-cache'
import { RE2JS, RE2JSException } from 're2js'

export interface GlobOptions {
  /** A character that `*` and `?` do not match, though `**` does. */
  separator?: string
}

const SPECIAL = /[*?[{\\]/
const TOKEN = /\*\*+|\\.|\[(?:\\.|[^\\\]])*\]?|./gsu
const CLASS = /^\[(!?)((?:\\.|[^\\\]])*)\]$/su
const CLASS_MEMBER = /\\?(.)(?:-\\?(.))?/gsu

const compiled = new LRUCache<string, RE2JS | false>({
  max: 1000,
  maxSize: 200_000,
  sizeCalculation: (_, key) => key.length,
})

/**
 * Whether the whole text fits a pattern of `*`, `**`, `?`, `[a-z]`, `[!a-z]`, `{a,b}` and `\` escapes.
 * A malformed pattern matches nothing.
 */
export function matchesGlob(pattern: string, text: string, { separator = '' }: GlobOptions = {}): boolean {
  if (pattern === '*') return separator === '' || !text.includes(separator)
  if (!SPECIAL.test(pattern)) return pattern === text
  const regex = regexFor(pattern, separator)
  return regex && regex.matches(text)
}

/** For callers to whom matching nothing is worse than an error. */
export function isValidGlob(pattern: string): boolean {
  return !SPECIAL.test(pattern) || regexFor(pattern, '') !== false
}

function regexFor(pattern: string, separator: string): RE2JS | false {
  const key = `${separator}\0${pattern}`
  let regex = compiled.get(key)
  if (regex === undefined) compiled.set(key, (regex = compile(pattern, separator)))
  return regex
}

function compile(pattern: string, separator: string): RE2JS | false {
  const one = separator ? `[^${literal(separator)}]` : '.'
  let source = ''
  let depth = 0
  for (const [token] of pattern.matchAll(TOKEN)) {
    if (token === '\\') return false
    if (token === '{') depth++

    if (token === '*') source += `${one}*`
    else if (token.startsWith('**')) source += '.*'
    else if (token === '?') source += one
    else if (token === '{') source += '(?:'
    else if (token === ',' && depth > 0) source += '|'
    else if (token === '}' && depth > 0) source += ')'
    else if (token.startsWith('[')) {
      const [, negated, members] = CLASS.exec(token) ?? []
      if (!members) return false
      source += `[${negated ? '^' : ''}${members.replace(CLASS_MEMBER, range)}]`
    } else source += literal(token.replace(/^\\/, ''))

    if (token === '}' && depth > 0) depth--
  }

  try {
    return RE2JS.compile(source, RE2JS.DOTALL)
  } catch (error) {
    // An unclosed brace, or a range that runs backwards.
    if (error instanceof RE2JSException) return false
    throw error
  }
}

function range(_: string, from: string, to: string | undefined): string {
  return `${literal(from)}-${literal(to ?? from)}`
}

function literal(character: string): string {
  return `\\x{${character.codePointAt(0)?.toString(16)}}`
}
