// Trees into plain files, byte for byte as SOPS writes them: a generated Secret is named after its content.
import { goScalar } from '../manifest/go-yaml.ts'
import type { Format } from './format.ts'
import { type Branch, isBranch, type Item, type Leaf, type Node, SopsError, withoutComments } from './tree.ts'

const STEP = 4

export function writeDocuments(documents: Branch[], format: Format): Buffer {
  const [first = { type: 'map', items: [] }] = documents
  switch (format) {
    case 'yaml':
      return Buffer.from(documents.map((document) => `${yaml(document, 0)}\n`).join('---\n'))
    case 'json':
      return Buffer.from(`${json(first, '')}\n`)
    case 'dotenv':
      return Buffer.from(first.items.map(dotenvLine).join(''))
    case 'ini':
      return Buffer.from(withoutComments(first).map(iniSection).filter(Boolean).join('\n'))
    case 'binary': {
      const data = first.items.find(({ key }) => key === 'data')?.value
      if (data && !isBranch(data)) return data.bytes
      throw new SopsError('it was not encrypted as a binary file. End its name in .yaml, .json, .env or .ini')
    }
  }
}

/** Its first line is not indented. Each deeper level starts at the next multiple of the step, except after a dash. */
function yaml(branch: Branch, margin: number): string {
  if (withoutComments(branch).length === 0) return branch.type === 'map' ? '{}' : '[]'
  const deeper = STEP * Math.floor(margin / STEP + 1)
  const line = ({ key, value }: Item): string => {
    if (value.type === 'comment') return `#${value.bytes.toString()}`
    if (key === undefined)
      return `- ${isBranch(value) ? yaml(value, margin + 2) : yamlScalar(value, margin + 2)}`
    const name = goScalar(key, 3, deeper, STEP)
    if (!isBranch(value)) return `${name}: ${yamlScalar(value, deeper)}`
    return `${name}:${withoutComments(value).length > 0 ? `\n${' '.repeat(deeper)}` : ' '}${yaml(value, deeper)}`
  }
  return branch.items.map(line).join(`\n${' '.repeat(margin)}`)
}

function yamlScalar(value: Leaf, margin: number): string {
  return value.type === 'str' ? goScalar(value.bytes.toString(), 3, margin, STEP) : plain(value)
}

function json(node: Node, margin: string): string {
  if (!isBranch(node))
    return ['str', 'time', 'bytes'].includes(node.type) ? goJson(node.bytes.toString()) : plain(node)
  const lines = withoutComments(node).map(
    ({ key, value }) =>
      `\n${margin}\t${key === undefined ? '' : `${goJson(key)}: `}${json(value, `${margin}\t`)}`,
  )
  const inside = lines.length > 0 ? `${lines.join(',')}\n${margin}` : ''
  return node.type === 'map' ? `{${inside}}` : `[${inside}]`
}

function goJson(text: string): string {
  return JSON.stringify(text).replace(
    /[<>&\u2028\u2029]/g,
    (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
}

function dotenvLine({ key, value }: Item): string {
  const text = flat(value, '.env')
  return key === undefined ? `#${text}\n` : `${key}=${text.replaceAll('\n', '\\n')}\n`
}

/** A comment is kept after its setting, and written before it. */
function iniSection({ key: name, value: section }: Item): string {
  if (!isBranch(section)) throw new SopsError('it has values outside any section, which an .ini file cannot')
  const width = Math.max(0, ...section.items.map(({ key = '' }) => key.length))
  const lines = [name === 'DEFAULT' ? '' : `[${name}]\n`]
  for (const { key, value } of section.items) {
    const text = flat(value, '.ini')
    if (key === undefined) lines.splice(-1, 0, `; ${text}\n`)
    else lines.push(`${key.padEnd(width)} = ${iniValue(text)}\n`)
  }
  return lines.join('')
}

function iniValue(text: string): string {
  if (/[\n`]/.test(text)) return `"""${text}"""`
  if (/[#;]/.test(text)) return `\`${text}\``
  return text === text.trim() ? text : `"${text}"`
}

function flat(node: Node, extension: string): string {
  if (isBranch(node)) throw new SopsError(`it has nested values, which a ${extension} file cannot`)
  return plain(node)
}

function plain({ type, bytes }: Leaf): string {
  if (type === 'null') return 'null'
  return type === 'bool' ? bytes.toString().toLowerCase() : bytes.toString()
}
