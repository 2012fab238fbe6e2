export interface TextPart {
  text: string
  /** The line on which it starts, from 1. */
  line: number
}

/**
 * Cuts JSON objects that follow one another, as jq prints them, into a part each: kubectl reads such
 * a stream, but it is not YAML. Any other text is one part.
 */
export function splitJsonStream(text: string): TextPart[] {
  const whole = [{ text, line: 1 }]
  if (!/^\s*\{/.test(text)) return whole

  const parts: TextPart[] = []
  let [start, line, depth] = [0, 1, 0]
  let quoted = false
  for (let index = 0; index < text.length; index++) {
    const character = text[index]
    if (character === '"') quoted = !quoted
    else if (quoted) index += character === '\\' ? 1 : 0
    else if (character === '{') depth++
    else if (character === '}' && --depth === 0) {
      const part = text.slice(start, index + 1)
      if (!isJson(part)) return whole
      parts.push({ text: part, line })
      line += part.split('\n').length - 1
      start = index + 1
    }
  }
  return text.slice(start).trim() === '' ? parts : whole
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text)
    return true
  } catch {
    return false
  }
}
