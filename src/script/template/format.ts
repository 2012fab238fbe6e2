// One value under one of the verbs of Go's fmt.
import { type Budget, PACE } from './budget.ts'
import { characters, fromCodePoint, hex, isPrintable, isStray } from './bytes.ts'
import { Fault } from './errors.ts'
import { formatFloat } from './floats.ts'
import { quote } from './literals.ts'
import { sortedEntries, Struct, typeOf, type Value } from './value.ts'

export interface Directive {
  verb: string
  flags: string
  width?: number
  precision?: number
  /** Pays for each item, since a width applies to every item of a list. */
  budget?: Budget
}

const BASES: Record<string, number> = { v: 10, d: 10, b: 2, o: 8, O: 8, x: 16, X: 16 }

/** A value as `%v` prints it. */
export function show(value: Value): string {
  return typeof value === 'string' ? value : formatValue(value, { verb: 'v', flags: '' })
}

export function formatValue(value: Value, directive: Directive): string {
  const { verb, flags, budget, width = 0 } = directive
  if (verb === 'T' || value == null) budget?.spend(width / 8)
  if (verb === 'T') return pad(cut(typeOf(value), directive), directive)
  if (verb === 'p' || (verb === 'v' && flags.includes('#') && value !== null && typeof value === 'object'))
    throw new Fault(`%${flags}${verb} of a ${typeOf(value)} is not supported`)
  if (value == null) return verb === 'v' ? pad('<nil>', directive) : `%!${verb}(<nil>)`
  return formatItem(value, directive)
}

function formatItem(value: Value, directive: Directive): string {
  const { verb, flags, budget, width = 0, precision = 0 } = directive
  budget?.spend((width + precision) / 8)
  if (value == null) return '<nil>'
  const each = (item: Value): string => formatItem(item, directive)
  if (Array.isArray(value)) return `[${value.map(each).join(' ')}]`
  if (value instanceof Map)
    return `map[${sortedEntries(value)
      .map((entry) => entry.map(each).join(':'))
      .join(' ')}]`
  if (value instanceof Struct) {
    const text = 'vsxXq'.includes(verb) ? value.text() : undefined
    if (text !== undefined) return each(text)
    const named = verb === 'v' && flags.includes('+')
    return `{${[...value.fields].map(([name, field]) => (named ? `${name}:` : '') + each(field)).join(' ')}}`
  }
  // With %v these two flags choose a style, and no longer mean a sign or a prefix.
  const scalar = verb === 'v' ? { ...directive, flags: flags.replace(/[+#]/g, '') } : directive
  if (typeof value === 'string' && verb === 'v' && flags.includes('#')) scalar.verb = 'q'
  return (
    formatScalar(value, scalar) ??
    `%!${verb}(${typeOf(value)}=${formatScalar(value, { ...directive, verb: 'v' })})`
  )
}

function formatScalar(value: string | bigint | number | boolean, directive: Directive): string | undefined {
  if (typeof value === 'string') return formatString(value, directive)
  if (typeof value === 'bigint') return formatInteger(value, directive)
  if (typeof value === 'number') return formatFraction(value, directive)
  return 'tv'.includes(directive.verb) ? pad(String(value), directive) : undefined
}

function formatString(bytes: string, directive: Directive): string | undefined {
  const { verb, flags, precision, width, budget } = directive
  const plain = verb === 's' || verb === 'v'
  if (!plain || width || precision !== undefined) budget?.read(bytes, PACE.scanning)
  if (plain) return pad(cut(bytes, directive), directive)
  if (verb === 'q') {
    const text = cut(bytes, directive)
    const raw = flags.includes('#') && characters(text).every(fitsBackquotes)
    return pad(raw ? `\`${text}\`` : quote(text, '"', flags.includes('+')), directive)
  }
  if (verb !== 'x' && verb !== 'X') return undefined
  const pairs = [...Buffer.from(bytes.slice(0, precision), 'latin1')].map((byte) => hex(byte, 2))
  const prefix = flags.includes('#') && pairs.length > 0 ? '0x' : ''
  const text = prefix + pairs.join(flags.includes(' ') ? ` ${prefix}` : '')
  return pad(verb === 'X' ? text.toUpperCase() : text, directive)
}

function fitsBackquotes(character: string): boolean {
  return (
    !isStray(character) &&
    !['`', '\x7f', '\xef\xbb\xbf'].includes(character) &&
    (character >= ' ' || character === '\t')
  )
}

function formatInteger(value: bigint, directive: Directive): string | undefined {
  const { verb, flags, precision, width = 0 } = directive
  const alternate = flags.includes('#')
  if ('cqU'.includes(verb)) {
    const character = fromCodePoint(Number(value))
    if (verb !== 'U')
      return pad(verb === 'c' ? character : quote(character, "'", flags.includes('+')), directive)
    const code = BigInt.asUintN(64, value)
      .toString(16)
      .toUpperCase()
      .padStart(Math.max(precision ?? 0, 4), '0')
    const shown = alternate && value >= 0n && value <= 0x10ffffn && isPrintable(character)
    return pad(`U+${code}${shown ? ` '${character}'` : ''}`, directive, ' ')
  }
  const base = BASES[verb]
  if (!base) return undefined
  if (precision === 0 && value === 0n) return pad('', directive, ' ')
  const sign = signOf(value < 0n, flags)
  const least = precision ?? (fillOf(flags) === '0' ? width - sign.length : 0)
  let digits = (value < 0n ? -value : value).toString(base).padStart(least, '0')
  if (alternate && base === 8 && !digits.startsWith('0')) digits = `0${digits}`
  if (alternate && 'bxX'.includes(verb)) digits = `0${verb}${digits}`
  if (verb === 'O') digits = `0o${digits}`
  return pad(sign + (verb === 'X' ? digits.toUpperCase() : digits), directive, ' ')
}

function formatFraction(value: number, directive: Directive): string | undefined {
  const { verb, flags, precision, width = 0 } = directive
  if ('bxX'.includes(verb)) throw new Fault(`%${verb} of a float64 is not supported`)
  const style = verb === 'v' ? 'g' : verb.toLowerCase()
  if (style !== 'e' && style !== 'f' && style !== 'g') return undefined
  const sign = signOf(value < 0 || Object.is(value, -0), flags)
  if (!Number.isFinite(value))
    return pad(Number.isNaN(value) ? `${sign}NaN` : `${sign || '+'}Inf`, directive, ' ')
  const alternate = flags.includes('#')
  directive.budget?.spend(50)
  let digits = formatFloat(value, style, precision ?? (style === 'g' ? undefined : 6), alternate)
  if (alternate && !digits.includes('.')) digits = digits.replace(/e|$/, '.$&')
  if (verb === 'E' || verb === 'G') digits = digits.toUpperCase()
  return pad(sign + digits.padStart(fillOf(flags) === '0' ? width - sign.length : 0, '0'), directive)
}

function signOf(negative: boolean, flags: string): string {
  return negative ? '-' : flags.includes('+') ? '+' : flags.includes(' ') ? ' ' : ''
}

function fillOf(flags: string): string {
  return flags.includes('0') && !flags.includes('-') ? '0' : ' '
}

function cut(bytes: string, { precision }: Directive): string {
  return precision === undefined ? bytes : characters(bytes).slice(0, precision).join('')
}

function pad(bytes: string, { width, flags }: Directive, fill = fillOf(flags)): string {
  if (!width) return bytes
  const padding = fill.repeat(Math.max(width - characters(bytes).length, 0))
  return flags.includes('-') ? bytes + padding : padding + bytes
}
