// The patterns of `${name#pattern}`: `*`, `?`, `[a-z]`, `[^a-z]` and `\`. A `*` crosses slashes.
type Term = '*' | ((character: string) => boolean)

const MEMBER = String.raw`(\\.|[^\\\]-])`
const RANGE = new RegExp(`${MEMBER}(?:-${MEMBER})?`, 'gsu')
const TERM = new RegExp(String.raw`\[(\^?)((?:${RANGE.source})+)\]|\\.|[^\\[]`, 'gsuy')

/** The length of each start of the text that the pattern matches, shortest first. A malformed one matches nothing. */
export function matchingPrefixes(pattern: string, characters: string[]): number[] {
  const found = [...pattern.matchAll(TERM)]
  if (found.map(([written]) => written).join('') !== pattern) return []

  let ends = [0]
  for (const term of found.map(toTerm)) {
    const [first] = ends
    if (first === undefined) break
    ends =
      term === '*'
        ? Array.from({ length: characters.length - first + 1 }, (_, index) => first + index)
        : ends.filter((end) => end < characters.length && term(characters[end] ?? '')).map((end) => end + 1)
  }
  return ends
}

function toTerm([written, negated, members]: RegExpExecArray): Term {
  if (written === '*') return '*'
  if (written === '?') return () => true
  if (members === undefined) return (character) => character === unescaped(written)
  const ranges = [...members.matchAll(RANGE)].map(
    ([, low = '', high = low]) => [unescaped(low), unescaped(high)] as const,
  )
  return (character) =>
    ranges.some(([low, high]) => low <= character && character <= high) !== (negated === '^')
}

function unescaped(written: string): string {
  return written.replace(/^\\/, '')
}
