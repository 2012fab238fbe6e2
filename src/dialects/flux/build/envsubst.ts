// The `${…}` expressions of postBuild. They look like the shell's, and where they differ from it Flux's reading holds.
import { matchingPrefixes } from './patterns.ts'

/** Its message never quotes the text or a value. */
export class SubstitutionError extends Error {}

export interface Variables {
  /** Undefined for one that is not set. */
  get: (name: string) => string | undefined
  /** What stands for an expression whose variable is not set and has no default. Left out, the variable is empty. */
  whenUnset?: (name: string, written: string) => string
  /** Hears what each expression gave. */
  onResult?: (name: string, result: string) => void
}

const MAX_DEPTH = 100
/** Replacements inside replacements multiply. */
const MAX_RESULT = 4 * 2 ** 20
const NAME = /[\p{L}\p{Nd}_]+/uy
const OPERATOR = /:[-=?+]|:|=|[,^]{1,2}|\/[/#%]?|##?|%%?/y
const DEFAULTS = /^(?:=|:[-=?+])$/

export function envsubst(text: string, variables: Variables): string {
  return new Reader(text, variables).all()
}

class Reader {
  readonly #text: string
  readonly #variables: Variables
  #at = 0
  #depth = 0

  constructor(text: string, variables: Variables) {
    this.#text = text
    this.#variables = variables
  }

  all(): string {
    let result = ''
    while (this.#at < this.#text.length) {
      if (this.#take(/\$\{/y)) result = bounded(result + this.#expression())
      else result += this.#take(/\$\$/y) ? '$' : this.#take(/[^][^$]*/y)
    }
    return result
  }

  /** From after its `${`. */
  #expression(): string {
    const start = this.#at - 2
    if (++this.#depth > MAX_DEPTH) throw new SubstitutionError(`"\${" is nested more than ${MAX_DEPTH} deep`)
    const isLength = this.#take(/#/y) !== ''
    const name = this.#take(NAME) || malformed()
    const operator = isLength ? 'length' : this.#take(OPERATOR)
    const args = this.#arguments(operator)
    if (!this.#take(/\}/y)) malformed()
    this.#depth--

    const { get, whenUnset, onResult } = this.#variables
    const value = get(name)
    if (value === undefined && whenUnset && !DEFAULTS.test(operator))
      return whenUnset(name, this.#text.slice(start, this.#at))
    const result = apply(operator, value ?? '', args)
    if (value) onResult?.(name, result)
    return result
  }

  #arguments(operator: string): string[] {
    const toEnd = /(?:(?!\$\{)[^}])+/y
    if (DEFAULTS.test(operator)) {
      const parts: string[] = []
      while (this.#text[this.#at] !== '}') parts.push(this.#argument(toEnd))
      return parts
    }
    if (operator === ':') {
      const offset = this.#argument(/(?:(?!\$\{)[^:}])+/y)
      return this.#take(/:+/y) ? [offset, this.#argument(toEnd)] : [offset]
    }
    if (/^[#%]/.test(operator)) return [this.#argument(toEnd)]
    if (!operator.startsWith('/')) return []

    const unescape = (text: string): string => text.replace(/\$(\$)|\\([/\\])/g, '$1$2')
    const pattern = this.#argument(/(?:\$\$|\\[/\\]|(?!\$\{)[^/])+/y, unescape)
    if (!this.#take(/\/+/y)) malformed()
    if (this.#text[this.#at] === '}') return [pattern]
    return [pattern, this.#argument(/(?:\$\$|\\[/\\]|(?!\$\{)[^}])+/y, unescape)]
  }

  /** An expression or text, never both. */
  #argument(text: RegExp, read = (written: string): string => written): string {
    return this.#take(/\$\{/y) ? this.#expression() : read(this.#take(text) || malformed())
  }

  #take(sticky: RegExp): string {
    sticky.lastIndex = this.#at
    const [found = ''] = sticky.exec(this.#text) ?? []
    this.#at += found.length
    return found
  }
}

function apply(operator: string, value: string, args: string[]): string {
  const [first = '', second] = args
  switch (operator) {
    case 'length':
      return String(Buffer.byteLength(value))
    case ',':
    case ',,':
      return value.replace(operator === ',' ? /^./su : /./gsu, (letter) =>
        single(letter.toLowerCase(), letter),
      )
    case '^':
    case '^^':
      return value.replace(operator === '^' ? /^./su : /./gsu, (letter) =>
        single(letter.toUpperCase(), letter),
      )
    case ':':
      return substring(value, first, second)
    case '#':
    case '##':
      return trimStart(value, first, operator === '##')
    case '%':
    case '%%':
      // The pattern is turned round as well, so brackets and backslashes do not work here.
      return reversed(trimStart(reversed(value), reversed(first), operator === '%%'))
    case '/':
      return value.replace(first, () => second ?? '')
    case '//': {
      let size = value.length
      return value.replaceAll(first, () =>
        (size += second?.length ?? 0) > MAX_RESULT ? tooLarge() : (second ?? ''),
      )
    }
    case '/#':
      return second !== undefined && value.startsWith(first) ? second + value.slice(first.length) : value
    case '/%':
      return second !== undefined && value.endsWith(first)
        ? value.slice(0, value.length - first.length) + second
        : value
    default:
      // `:+` and `:?` too are only defaults.
      return value || args.join('')
  }
}

/** Counted in bytes. */
function substring(value: string, offset: string, length: string | undefined): string {
  if (![offset, length ?? '0'].every((number) => /^[-+]?\d{1,18}$/.test(number))) return value
  const bytes = Buffer.from(value)
  const from = Number(offset) < 0 ? Math.max(0, bytes.length + Number(offset)) : Number(offset)
  if (Number(length) < 0) throw new SubstitutionError('a substring cannot have a negative length')
  return bytes.subarray(from, length === undefined ? undefined : from + Number(length)).toString()
}

function trimStart(value: string, pattern: string, longest: boolean): string {
  const characters = Array.from(value)
  const lengths = matchingPrefixes(pattern, characters).filter((length) => length > 0)
  return characters.slice(lengths.at(longest ? -1 : 0) ?? 0).join('')
}

function reversed(text: string): string {
  return Array.from(text).reverse().join('')
}

/** Go changes case letter for letter, so `ß` stays. */
function single(changed: string, letter: string): string {
  return changed.length === letter.length ? changed : letter
}

function bounded(text: string): string {
  return text.length > MAX_RESULT ? tooLarge() : text
}

function tooLarge(): never {
  throw new SubstitutionError(`the result is larger than ${MAX_RESULT / 2 ** 20} MiB, which is the limit`)
}

function malformed(): never {
  throw new SubstitutionError('a "${" starts no valid expression. To keep it as it is, write "$${"')
}
