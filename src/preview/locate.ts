// The lines on which fields were written. The parser that reads manifests keeps none, so a second one is asked.
import {
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  parseAllDocuments,
  visit,
} from 'yaml'

type Path = (string | number)[]

export interface Locator {
  /** The line of the field, or of the nearest one above it that was written. */
  lineOf(path: Path): number
  /** Keys that repeat an earlier one in their map, below the field. */
  repeatedKeys(path: Path): { key: string; line: number }[]
}

/** Gives a locator for the document that starts on a line. Where the parsers disagree, it gives that line. */
export function locators(text: string): (documentLine: number) => Locator {
  const lineCounter = new LineCounter()
  const documents = parseAllDocuments(text, { lineCounter, uniqueKeys: false })
  const lineAt = (node: unknown): number | undefined =>
    isNode(node) && node.range ? lineCounter.linePos(node.range[0]).line : undefined

  return (documentLine) => {
    const document = documents.findLast(({ range }) => lineCounter.linePos(range[0]).line <= documentLine)
    const descend = (path: Path): { line: number; node: unknown } => {
      let [line, node]: [number, unknown] = [
        documentLine,
        document?.errors.length ? undefined : document?.contents,
      ]
      for (const key of path) {
        const parent = isAlias(node) && document ? node.resolve(document) : node
        // Of repeated keys the last counts.
        const pair = isMap(parent)
          ? parent.items.findLast((item) => keyOf(item.key) === String(key))
          : undefined
        node = isSeq(parent) ? parent.items[Number(key)] : pair?.value
        line = lineAt(pair?.key ?? node) ?? line
      }
      return { line, node }
    }
    return {
      lineOf: (path) => descend(path).line,
      repeatedKeys(path) {
        const { node } = descend(path)
        return (isNode(node) ? repeatedIn(node) : []).map((key) => ({
          key: keyOf(key) ?? '',
          line: lineAt(key) ?? documentLine,
        }))
      },
    }
  }
}

function keyOf(node: unknown): string | undefined {
  return isScalar(node) ? node.source : undefined
}

function repeatedIn(root: Node): unknown[] {
  const repeated: unknown[] = []
  visit(root, {
    Map(_key, { items }) {
      const seen = new Set<string>()
      for (const { key } of items) {
        const name = keyOf(key)
        if (name === undefined || name === '<<') continue
        if (seen.has(name)) repeated.push(key)
        seen.add(name)
      }
    },
  })
  return repeated
}
