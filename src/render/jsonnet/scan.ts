// Finds what Jsonnet code imports without running it, which the language allows: the path must be a literal.

export interface Import {
  path: string
  /** `importstr` and `importbin` do not evaluate the file, so it imports nothing further. */
  isCode: boolean
  line: number
}

interface Token {
  type: 'word' | 'string' | 'other'
  /** For a string, its value. */
  text: string
  line: number
}

const IMPORTS = ['import', 'importstr', 'importbin']
const ESCAPES: Record<string, string> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' }
/** Strings and block comments are matched by their start only: a pattern for a long one could fill the stack. */
const TOKEN = /(\s+|(?:#|\/\/)[^\n]*)|(\w+)|\/\*|\|\|\||@?["']|[^]/y
const BLOCK_START = /-?[ \t\r]*\n+([ \t]+)/y

/** Code that is not valid is read as far as it can be. Jsonnet itself will say what is wrong. */
export function importsIn(code: string): Import[] {
  const imports: Import[] = []
  let keyword: Token | undefined
  for (const token of tokens(code)) {
    if (keyword && token.type === 'other' && token.text === '(') continue
    if (keyword && token.type === 'string') {
      imports.push({ path: token.text, isCode: keyword.text === 'import', line: keyword.line })
    }
    keyword = token.type === 'word' && IMPORTS.includes(token.text) ? token : undefined
  }
  return imports
}

/** The strings and numbers that code spells out. */
export function literalsIn(code: string): string[] {
  return [...tokens(code)]
    .filter(({ type, text }) => type === 'string' || /^\d/.test(text))
    .map(({ text }) => text)
}

function* tokens(code: string): Generator<Token> {
  let line = 1
  for (let at = 0; at < code.length;) {
    TOKEN.lastIndex = at
    const [start = '', blank, word] = TOKEN.exec(code) ?? []
    let end = at + start.length
    if (start === '/*') {
      const close = code.indexOf('*/', end)
      end = close < 0 ? code.length : close + 2
    } else if (start === '|||' || /^@?["']$/.test(start)) {
      const string = start === '|||' ? textBlock(code, end) : quoted(code, end, start)
      end = string.end
      yield { type: 'string', text: string.text, line }
    } else if (!blank) yield { type: word ? 'word' : 'other', text: start, line }
    for (; at < end; at++) if (code[at] === '\n') line++
  }
}

function quoted(code: string, from: number, opening: string): { text: string; end: number } {
  const quote = opening.slice(-1)
  const verbatim = opening.startsWith('@')
  let at = from
  while (at < code.length) {
    if (verbatim ? code.startsWith(quote + quote, at) : code[at] === '\\') at += 2
    else if (code[at] === quote) break
    else at++
  }
  const raw = code.slice(from, at)
  return { text: verbatim ? raw.replaceAll(quote + quote, quote) : unescaped(raw), end: at + 1 }
}

function unescaped(raw: string): string {
  return raw.replace(/\\(?:u([\da-fA-F]{4})|(.))/gs, (_, hex: string | undefined, character: string) =>
    hex ? String.fromCharCode(Number.parseInt(hex, 16)) : (ESCAPES[character] ?? character),
  )
}

/** It runs for as long as lines are empty or indented like the first, whatever they hold. */
function textBlock(code: string, from: number): { text: string; end: number } {
  BLOCK_START.lastIndex = from
  const indent = BLOCK_START.exec(code)?.[1]
  if (!indent) return { text: '', end: from }

  const lines: string[] = []
  let at = BLOCK_START.lastIndex - indent.length
  while (code[at] === '\n' || code.startsWith(indent, at)) {
    const next = code.indexOf('\n', at) + 1 || code.length
    lines.push(code.slice(at, next).replace(indent, ''))
    at = next
  }
  const close = code.indexOf('|||', at)
  return { text: lines.join('').trimEnd(), end: close < 0 ? code.length : close + 3 }
}
