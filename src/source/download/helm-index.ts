// A Helm repository's index.yaml, cut down to what finds a chart.
import { setImmediate as yieldTurn } from 'node:timers/promises'
import { deflateRawSync, inflateRawSync } from 'node:zlib'
import { FAILSAFE_SCHEMA, load, Type, YAMLException } from 'js-yaml'
import { sourceError } from '../../delivery/failure.ts'
import { checkSize, DIGEST } from '../../oci/bytes.ts'

export interface ChartVersion {
  version: string
  url: string
  digest?: string
}

type Chart = [name: string, versions: unknown]

/** Every scalar stays text, so that the version `1.10` is not the number 1.1. */
const SCHEMA = FAILSAFE_SCHEMA.extend({
  implicit: [new Type('tag:yaml.org,2002:merge', { kind: 'scalar', resolve: (text) => text === '<<' })],
})

/** Each chart's versions are kept compressed: a few percent of the text, and no part of it held by a slice. */
export class HelmIndex {
  readonly #charts: Map<string, string>

  private constructor(charts: Map<string, string>) {
    this.#charts = charts
  }

  static async parse(text: string, subject: string, mostBytes: number): Promise<HelmIndex> {
    const charts = new Map<string, string>()
    let size = 0
    for await (const [name, listed] of chartsIn(text, subject)) {
      const items: unknown[] = Array.isArray(listed) ? listed : []
      const versions = items.flatMap((item) => versionIn(item) ?? [])
      // Aliases can make far more of an index than its text.
      size += versions.reduce((sum, { version, url }) => sum + version.length + url.length, items.length)
      checkSize(subject, size, mostBytes)
      charts.set(Buffer.from(name).toString(), deflateRawSync(JSON.stringify(versions)).toString('latin1'))
    }
    return new HelmIndex(charts)
  }

  charts(): string[] {
    return [...this.#charts.keys()]
  }

  versions(chart: string): ChartVersion[] | undefined {
    const packed = this.#charts.get(chart)
    return packed ? JSON.parse(inflateRawSync(Buffer.from(packed, 'latin1')).toString()) : undefined
  }
}

/**
 * A chart at a time where the layout allows. All at once, a large index takes ten times its size in memory
 * and stops all other work for seconds. A chart may come twice, and the later counts.
 */
async function* chartsIn(text: string, subject: string): AsyncIterable<Chart> {
  const pieces = piecesOf(text)
  try {
    for (const piece of pieces) {
      yield* Object.entries(asMap(read(piece)) ?? {})
      await yieldTurn()
    }
    if (pieces.length > 0) return
  } catch (error) {
    // A piece does not stand alone if it has an alias to another.
    if (!(error instanceof YAMLException)) throw error
  }
  yield* Object.entries(entriesOf(text, subject))
}

/** Cuts the block under `entries:` before each line that starts a chart. None if there is no such block. */
function piecesOf(text: string): string[] {
  const head = /^entries:[ \t]*\r?\n(?=( +)[\w"'])/m.exec(text)
  if (!head) return []
  const rest = text.slice(head.index + head[0].length)
  const end = rest.search(/\n[^\s#]/)
  return rest.slice(0, end < 0 ? undefined : end).split(new RegExp(`\\n(?=${head[1]}[\\w"'])`))
}

function entriesOf(text: string, subject: string): Record<string, unknown> {
  const problem = `${subject} is not the index of a Helm repository`
  try {
    const index = asMap(read(text))
    if (index && 'apiVersion' in index) return asMap(index.entries) ?? {}
  } catch (error) {
    // Its own message quotes the text, which is the server's to choose.
    const line = error instanceof YAMLException && error.mark ? ` at line ${error.mark.line + 1}` : ''
    throw sourceError(`${problem}: it is not valid YAML${line}. Check the URL.`)
  }
  throw sourceError(`${problem}. Check the URL; a registry's starts with oci://.`)
}

function read(text: string): unknown {
  return load(text, { schema: SCHEMA, json: true })
}

/** Like Helm, passes over an entry that cannot be used, so that it does not spoil the others. */
function versionIn(item: unknown): ChartVersion | undefined {
  const { version, urls, digest } = asMap(item) ?? {}
  const url: unknown = Array.isArray(urls) ? urls[0] : undefined
  if (typeof version !== 'string' || typeof url !== 'string' || !version || !url) return undefined
  const written = typeof digest === 'string' && digest.length < 256 ? digest.toLowerCase() : ''
  return { version, url, digest: [written, `sha256:${written}`].find((text) => DIGEST.test(text)) }
}

function asMap(value: unknown): Record<string, unknown> | undefined {
  return value && typeof value === 'object' && !Array.isArray(value)
    ? (value as Record<string, unknown>)
    : undefined
}
