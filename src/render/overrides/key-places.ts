// Where the keys of a values file are written.
import { loadAll, type State } from 'js-yaml'
import { isMap } from '../../manifest/json.ts'
import { READ_SCHEMA } from '../../manifest/yaml-schema.ts'
import { type Key, showKey } from './keys.ts'

export interface Place {
  line: number
  /** An alias copies its value elsewhere, so it may act although the chart never reads this key. */
  aliased: boolean
}

interface Node {
  value?: unknown
  line: number
  anchor?: string
  children: Node[]
}

/** By `showKey`, for text that is known to parse. Keys that come through an alias have no place of their own. */
export function placesOfKeys(text: string): Map<string, Place> {
  const root: Node = { line: 0, children: [] }
  const open = [root]
  loadAll(text, null, {
    schema: READ_SCHEMA,
    json: true,
    listener(event, { result, line, anchor }: State & { anchor?: string | null }) {
      if (event === 'open') return void open.push({ line, children: [] })
      const children = open.pop()?.children ?? []
      open.at(-1)?.children.push({ value: result, line: line + 1, anchor: anchor ?? undefined, children })
    },
  })

  const aliases = new Set(text.match(/(?<=\*)[^\s,[\]{}]+/g))
  const isAliased = ({ anchor, children }: Node): boolean =>
    (anchor !== undefined && aliases.has(anchor)) || children.some(isAliased)
  const places = new Map<string, Place>()

  function visit(node: Node, above: Key, inAnchor: boolean): void {
    const { value, children } = node
    if (!isMap(value)) return
    const within = inAnchor || (node.anchor !== undefined && aliases.has(node.anchor))
    // The parser first tries a map in braces as the key of another.
    if (children[0]?.value === value) return visit(children[0], above, within)
    for (let index = 0; index + 1 < children.length; index += 2) {
      const [name, child] = [children[index], children[index + 1]] as [Node, Node]
      const key = [...above, String(name.value)]
      places.set(showKey(key), {
        line: name.line,
        aliased: within || (!isMap(child.value) && isAliased(child)),
      })
      visit(child, key, within)
    }
  }
  for (const document of root.children) visit(document, [], false)
  return places
}
