// Encrypted files into trees, in each format that SOPS writes.
import { isAlias, isMap as isYamlMap, isNode, isScalar, isSeq, parseAllDocuments } from 'yaml'
import { isMap, type Json, type JsonMap } from '../manifest/json.ts'
import type { Format } from './format.ts'
import {
  type Branch,
  fromJson,
  isBranch,
  type Item,
  leaf,
  type Node,
  SopsError,
  toJsonValue,
} from './tree.ts'

export interface Document {
  content: Branch
  /** What was under `sops`. */
  metadata?: JsonMap
}

const TIME = /^\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[-+][\d:]+)$/

export function readDocuments(text: string, format: Format): Document[] {
  if (format === 'dotenv') return [readDotenv(text)]
  if (format === 'ini') return [readIni(text)]
  // JSON is read as YAML too, since JSON.parse would move keys that are numbers, and the MAC depends on their order.
  return parseAllDocuments(text, { intAsBigInt: true, uniqueKeys: false, logLevel: 'silent' }).flatMap(
    (document) => {
      const [error] = document.errors
      if (error)
        throw new SopsError(
          `line ${error.linePos?.[0].line ?? 1} is not valid ${format === 'yaml' ? 'YAML' : 'JSON'}`,
        )
      const root = toNode(document.contents)
      if (root.type === 'null') return []
      if (root.type !== 'map') throw new SopsError('it is not a map of fields')
      const before = commentsIn(document.commentBefore, document.contents?.commentBefore)
      return toDocument({ ...root, items: [...before, ...root.items, ...commentsIn(document.comment)] })
    },
  )
}

export function toDocument(root: Branch): Document {
  const found = root.items.find(({ key }) => key === 'sops')
  const metadata = found && toJsonValue(found.value)
  return isMap(metadata)
    ? { content: { ...root, items: root.items.filter((item) => item !== found) }, metadata }
    : { content: root }
}

function toNode(node: unknown): Node {
  if (isAlias(node)) throw new SopsError('it holds a YAML alias, which SOPS never writes')
  if (isYamlMap(node)) {
    const items = node.items.flatMap(({ key, value }) => [
      ...commentsIn(isNode(key) ? key.commentBefore : undefined),
      ...entry(value, String(isScalar(key) ? key.value : key)),
    ])
    return { type: 'map', items: [...items, ...commentsIn(node.comment)] }
  }
  if (isSeq(node))
    return {
      type: 'list',
      items: [...node.items.flatMap((item) => entry(item)), ...commentsIn(node.comment)],
    }
  if (!isScalar(node)) return fromJson(null)
  const value = node.value as Json | bigint
  return node.type === 'PLAIN' && typeof value === 'string' && TIME.test(value)
    ? leaf('time', value)
    : fromJson(value)
}

/** A value, after the comments that belong to it. */
function entry(written: unknown, key?: string): Item[] {
  const value = toNode(written)
  const before = commentsIn(isNode(written) ? written.commentBefore : undefined)
  if (isBranch(value) && key !== undefined)
    return [{ key, value: { ...value, items: [...before, ...value.items] } }]
  return [...before, ...commentsIn(isScalar(written) ? written.comment : undefined), { key, value }]
}

function commentsIn(...texts: (string | null | undefined)[]): Item[] {
  return texts
    .flatMap((text) => text?.split('\n').filter(Boolean) ?? [])
    .map((line) => ({ value: leaf('comment', line) }))
}

function readDotenv(text: string): Document {
  const items: Item[] = []
  const flat: [string, string][] = []
  for (const [index, line] of text.split(/\r?\n/).entries()) {
    const [, key, written = ''] = /^([^=]*)=(.*)$/s.exec(line) ?? []
    const value = written.replaceAll('\\n', '\n')
    if (line.startsWith('#')) items.push({ value: leaf('comment', line.slice(1)) })
    else if (key?.startsWith('sops_')) flat.push([key.slice('sops_'.length), value])
    else if (key !== undefined) items.push({ key, value: leaf('str', value) })
    else if (line) throw new SopsError(`line ${index + 1} is not written as key=value`)
  }
  return { content: { type: 'map', items }, metadata: unflatten(flat) }
}

function readIni(text: string): Document {
  let section: Branch = { type: 'map', items: [] }
  const sections = new Map([['DEFAULT', section]])
  let comments: Item[] = []
  // One setting, which triple quotes can stretch over lines.
  for (const [written] of text.matchAll(/^[^\n=]*=\s*"""[^]*?"""|^.+/gm)) {
    const line = written.trim()
    const [, name] = /^\[(.*)\]$/.exec(line) ?? []
    const [, key, value = ''] = /^(.*?)\s*=\s*(.*)$/s.exec(line) ?? []
    if (/^[#;]/.test(line)) comments.push({ value: leaf('comment', line.replace(/^[#;] ?/, '')) })
    else if (name !== undefined) {
      sections.set(name, (section = { type: 'map', items: comments }))
      comments = []
    } else if (key !== undefined) {
      const unquoted = value.replace(/^("""|[`"])(.*)\1$/s, '$2')
      section.items.push({ key, value: leaf('str', unquoted) }, ...comments.splice(0))
    } else if (line) throw new SopsError('a line is not written as key = value')
  }

  const flat = Object.entries(toJsonValue(sections.get('sops') ?? fromJson({})) as Record<string, string>)
  sections.delete('sops')
  return {
    content: { type: 'map', items: [...sections].map(([key, value]) => ({ key, value })) },
    metadata: unflatten(flat.map(([key, value]) => [key, value.replaceAll('\\n', '\n')])),
  }
}

/** The flat formats write `age[0].enc` as `age__list_0__map_enc`. */
function unflatten(entries: [string, string][]): JsonMap {
  const groups = new Map<string, [string, string][]>()
  for (const [path, value] of entries) {
    const [, key = '', rest = ''] = /^(?:__map_|__list_)?(.*?)((?:__map_|__list_).*)?$/s.exec(path) ?? []
    groups.set(key, [...(groups.get(key) ?? []), [rest, value]])
  }
  const valueOf = (key: string, below: [string, string][]): Json => {
    const [rest = '', text = ''] = below[0] ?? []
    if (rest.startsWith('__list_')) return Object.values(unflatten(below)) as Json[]
    if (rest) return unflatten(below)
    return key === 'shamir_threshold' ? Number(text) : key === 'mac_only_encrypted' ? text === 'true' : text
  }
  return Object.fromEntries([...groups].map(([key, below]) => [key, valueOf(key, below)]))
}
