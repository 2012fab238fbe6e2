// Fetched sources in, a comparison with the cluster out. It changes nothing in the cluster.
import type { Compared } from '../delivery/comparison.ts'
import type { Delivery, Input } from '../delivery/delivery.ts'
import { asFailure, Failure } from '../delivery/failure.ts'
import type { Target } from '../delivery/operation.ts'
import type { Snapshot } from '../delivery/source.ts'
import { readFresh } from '../kube/view.ts'
import { digestOf } from '../manifest/json.ts'
import { type KubeObject, refOf } from '../manifest/object.ts'
import type { Sources } from '../source/sources.ts'
import { compare } from '../sync/compare.ts'
import type { SyncContext } from '../sync/context.ts'
import { lookupFor } from './lookup.ts'
import type { Fetched } from './polling.ts'
import type { Rendering, Renders, RenderTarget } from './renders.ts'

export interface Observation {
  /** Empty unless every source could be fetched. */
  revisions: string[]
  objects: Compared[]
  /** Absent if the inputs could not be rendered. */
  rendered?: Rendering & { target: Target; inputs: Input[]; snapshots: Snapshot[] }
  /** May stand beside `rendered`, while the last good revision stands in. */
  failure?: Failure
}

export async function observe(
  inputs: Input[],
  fetched: Fetched[],
  renders: Renders,
  context: SyncContext,
  signal?: AbortSignal,
): Promise<Observation> {
  const { delivery } = context
  const snapshots = fetched.flatMap(({ snapshot }) => snapshot ?? [])
  const failure = fetched.find((source) => source.failure)?.failure
  if (snapshots.length < inputs.length) return { ...(await observeLive(context)), failure }

  const revisions = snapshots.map(({ revision }) => revision)
  const rendering = await renders
    .render(delivery, inputs, snapshots, renderTarget(context), signal)
    .catch(asFailure)
  if (rendering instanceof Failure) return { ...(await observeLive(context)), revisions, failure: rendering }

  const target = { inputs: inputsDigest(inputs, revisions, delivery), rendered: rendering.wanted.digest }
  return {
    revisions,
    objects: await compare(rendering.wanted, context),
    rendered: { ...rendering, target, inputs, snapshots },
    failure,
  }
}

/** What is ours in the cluster, with no source to set beside it. */
export async function observeLive(context: SyncContext): Promise<Observation> {
  return { revisions: [], objects: await compare(undefined, context) }
}

/** The same render beside the cluster as it is now. */
export async function observeAgain(observation: Observation, context: SyncContext): Promise<Observation> {
  return { ...observation, objects: await compare(observation.rendered?.wanted, context) }
}

/** Fetches inputs once, without following them. */
export function fetchOnce(
  inputs: Input[],
  { rules }: Delivery,
  sources: Pick<Sources, 'snapshot'>,
  options: { since: number; signal?: AbortSignal },
): Promise<Fetched[]> {
  return Promise.all(
    inputs.map(async ({ source }) => {
      const snapshot = await sources.snapshot(source, rules.keyring, options).catch(asFailure)
      return snapshot instanceof Failure ? { failure: snapshot } : { snapshot }
    }),
  )
}

/** How a revision was asked for does not matter, only what it came to. */
export function inputsDigest(
  inputs: Input[],
  revisions: string[],
  { destination, namespaceMetadata }: Delivery,
): string {
  return digestOf([
    inputs.map(({ spec }) => spec),
    revisions,
    destination.server,
    destination.namespace,
    namespaceMetadata,
  ])
}

export function renderTarget(context: SyncContext): RenderTarget {
  const { cluster, delivery, fingerprint } = context
  const { discovery } = cluster
  const isNamespaced: RenderTarget['isNamespaced'] = (kind) => discovery.locate(kind)?.namespaced
  const read = new Map<KubeObject, Promise<KubeObject | undefined>>()
  const readLive = async (rendered: KubeObject): Promise<KubeObject | undefined> => {
    const namespaced = discovery.versionsOf(rendered)[0]?.namespaced
    const ref = {
      ...refOf(rendered),
      namespace: namespaced ? rendered.metadata.namespace || delivery.destination.namespace : '',
    }
    return namespaced !== undefined && ref.name && !delivery.rules.refusal(ref)
      ? readFresh(cluster, ref)
      : undefined
  }
  return {
    capabilities: discovery.capabilities,
    isNamespaced,
    fingerprint,
    lookup: lookupFor(context),
    liveOf(rendered) {
      const reading = read.get(rendered) ?? readLive(rendered)
      read.set(rendered, reading)
      return reading
    },
  }
}
