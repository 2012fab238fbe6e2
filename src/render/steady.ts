// Makes a render that may vary give the same objects for as long as its input key holds.
import { Failure } from '../delivery/failure.ts'
import { foldStringData } from '../manifest/content.ts'
import type { Manifest } from '../manifest/manifests.ts'
import { scrub } from '../manifest/mask.ts'
import { groupKindOf, type KubeObject } from '../manifest/object.ts'
import { pause } from '../system/async.ts'
import { type Lookup, type Read, recorded, sameReads } from './lookup.ts'
import type { PreparedRender } from './render.ts'
import type { RunOptions } from './renderer.ts'
import { Addresses, distinctFields, type Field, valueAt, varyingFields, withFields } from './varying.ts'

/** One input's objects, and what is needed to hold them steady. Plain data: it is stored once applied. */
export interface Generation {
  inputKey: string
  cacheKey: string
  manifests: Manifest[]
  generated: Field[]
  reads: Read[]
}

export interface Circumstances {
  /** The stored generation with this input key. */
  applied?: Generation
  /** Stored generations with other input keys. */
  earlier: Generation[]
  /** Given when nothing is stored, since whatever is live was then applied by another tool. */
  liveOf?: (rendered: KubeObject) => Promise<KubeObject | undefined>
  lookup?: Lookup
  signal?: AbortSignal
}

type Run = (options: RunOptions) => Promise<Manifest[]>

/** `inTurn` limits how many tools run at once. */
export async function renderSteadily(
  prepared: PreparedRender,
  circumstances: Circumstances,
  inTurn: <T>(run: () => Promise<T>) => Promise<T>,
): Promise<Generation> {
  const { inputKey, cacheKey, mayVary, volatile } = prepared
  const { applied, earlier, liveOf, signal } = circumstances
  const run: Run = (options) => inTurn(() => prepared.run({ ...options, signal }))
  if (!mayVary) return { inputKey, cacheKey, manifests: await run({}), generated: [], reads: [] }

  const { lookup, reads, found } = recorded(circumstances.lookup)
  const folded: Run = (options) =>
    run(options).then(
      (manifests) => manifests.map((manifest) => ({ ...manifest, object: foldStringData(manifest.object) })),
      (error: unknown) =>
        Promise.reject(error instanceof Failure ? new Failure(scrub(error.message, found), error) : error),
    )
  const [first, second] = await Promise.all([folded({ lookup }), folded({ lookup, skewClock: true })])
  const generated = varyingFields(first, second)

  if (applied && !volatile && applied.cacheKey === cacheKey && sameReads(applied.reads, reads())) {
    // Nothing that it can see has changed, so whatever differs was made up.
    return {
      ...applied,
      generated: distinctFields([
        ...applied.generated,
        ...generated,
        ...varyingFields(applied.manifests, first),
      ]),
    }
  }

  // With `lookup`, a chart that another tool installed looks steady. Only without it does it show what it makes up.
  const blind = liveOf && found.length > 0 ? await renderBlind(folded) : undefined
  const before =
    applied?.manifests ?? earlier.flatMap((other) => other.manifests).concat(blind?.manifests ?? [])
  const manifests = [
    ...first,
    ...(await withheld(
      first,
      found,
      before,
      async () => blind?.manifests ?? (await unlessFailed(folded({}))),
    )),
  ]
  generated.push(...(applied?.generated ?? []), ...(blind?.generated ?? []))

  // Two runs in the same second agree on the time in UTC. That matters only where there is an earlier value to keep.
  const hasEarlierValues =
    applied !== undefined || (liveOf !== undefined && (await anyIsLive(manifests, liveOf)))
  if (hasEarlierValues && ((await prepared.readsClock?.()) ?? true)) {
    await pause(1000, signal)
    generated.push(...varyingFields(first, await folded({ lookup })))
  }

  const fields = distinctFields(generated)
  const held = applied
    ? withValuesOf(applied.manifests, manifests, fields)
    : hasEarlierValues && liveOf
      ? await withLiveValues(manifests, fields, liveOf)
      : manifests
  return { inputKey, cacheKey, manifests: held, generated: fields, reads: reads() }
}

async function renderBlind(run: Run): Promise<Pick<Generation, 'manifests' | 'generated'> | undefined> {
  // A chart that cannot do without what it looks up was not installed without it.
  const both = await unlessFailed(Promise.all([run({}), run({ skewClock: true })]))
  return both && { manifests: both[0], generated: varyingFields(...both) }
}

function unlessFailed<T>(work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: unknown) => (error instanceof Failure ? undefined : Promise.reject(error)))
}

/**
 * Some charts render an object only if `lookup` does not find it. Pruning it would make them render it again, with
 * new values. One that the chart would not render even then has really left it.
 */
async function withheld(
  rendered: Manifest[],
  found: KubeObject[],
  before: Manifest[],
  whenNothingIsFound: () => Promise<Manifest[] | undefined>,
): Promise<Manifest[]> {
  const have = rendered.map(({ object }) => object)
  const missing = before.filter(
    ({ object }) => isAmong(found, object) && !isAmong(have, object) && have.push(object),
  )
  const blind = missing.length > 0 ? (await whenNothingIsFound())?.map(({ object }) => object) : undefined
  return blind ? missing.filter(({ object }) => isAmong(blind, object)) : missing
}

function isAmong(objects: KubeObject[], { metadata, ...object }: KubeObject): boolean {
  return objects.some(
    (other) =>
      other.metadata.name === metadata.name &&
      groupKindOf(other) === groupKindOf(object) &&
      (other.metadata.namespace ?? metadata.namespace) === (metadata.namespace ?? other.metadata.namespace),
  )
}

function withValuesOf(applied: Manifest[], manifests: Manifest[], fields: Field[]): Manifest[] {
  const before = new Addresses(applied)
  return withFields(manifests, fields, ({ object, path }) => valueAt(before.get(object), path))
}

async function withLiveValues(
  manifests: Manifest[],
  fields: Field[],
  liveOf: NonNullable<Circumstances['liveOf']>,
): Promise<Manifest[]> {
  const addresses = new Addresses(manifests)
  const objects = new Set(fields.flatMap(({ object }) => addresses.get(object) ?? []))
  const live = new Map(
    await Promise.all([...objects].map(async (object) => [object, await liveOf(object)] as const)),
  )
  return withFields(manifests, fields, ({ path }, rendered) => valueAt(live.get(rendered), path))
}

async function anyIsLive(
  manifests: Manifest[],
  liveOf: NonNullable<Circumstances['liveOf']>,
): Promise<boolean> {
  return (await Promise.all(manifests.map(({ object }) => liveOf(object)))).some(Boolean)
}
