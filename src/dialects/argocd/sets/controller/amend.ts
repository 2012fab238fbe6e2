// What a live Application must become to match the one that its set generates.
import type { IgnoredFields } from '../../../../delivery/rules.ts'
import { dig, isMap, type Json, mapAt, sameJson } from '../../../../manifest/json.ts'
import { type KubeObject, type Labels, withMetadata } from '../../../../manifest/object.ts'
import { withoutPaths } from '../../../../manifest/paths.ts'
import { withLiveValues, withoutIgnored } from '../../../../sync/ignored.ts'
import { DECLINED } from '../../../deletion.ts'
import { APPROVED, stageOf } from '../../deletion.ts'
import { LAST_UPDATES } from '../../images/kinds.ts'
import { REFRESH, REFRESH_TIMESTAMP, REGENERATE } from '../../kinds.ts'
import type { SetSpec } from '../schema.ts'
import type { SetSettings } from './settings.ts'

export interface Amendment {
  /** The whole Application, ready to be written. */
  application: KubeObject
  changesSpec: boolean
}

export interface AmendRules extends Pick<SetSpec, 'preservedFields' | 'ignoreApplicationDifferences'> {
  preserved: SetSettings['preserved']
  /** A rollout starts its syncs. */
  isRolling: boolean
}

/** Controllers and commands write these on an Application, to ask for something or to remember it. */
const REQUESTS = [REFRESH, REFRESH_TIMESTAMP, 'argocd.argoproj.io/hydrate']
const MEMOS = ['notified.notifications.argoproj.io', APPROVED, DECLINED, REGENERATE, LAST_UPDATES]

/** The fields whose empty value says something, and those that hold users' own keys. */
const TELLING = new Set([
  'automated',
  'enabled',
  'plugin',
  'retry',
  'revisionHistoryLimit',
  'factor',
  'string',
])
const FREE_FORM = new Set('valuesObject labels annotations commonLabels commonAnnotations map'.split(' '))

/** As it is first created. */
export function asCreated(wanted: KubeObject, isRolling: boolean): KubeObject {
  // `enabled: false` would do as well, but an older CRD drops that field and leaves automatic sync on.
  return isRolling ? (withoutPaths(wanted, [['spec', 'syncPolicy', 'automated']]) as KubeObject) : wanted
}

/** Undefined if it matches already. Throws a Failure for a jq expression that cannot be run. */
export async function amend(
  live: KubeObject,
  wanted: KubeObject,
  rules: AmendRules,
): Promise<Amendment | undefined> {
  const isOffAlready = dig(live, 'spec', 'syncPolicy', 'automated', 'enabled') === false
  const had = managedPart(asCreated(live, rules.isRolling && isOffAlready))
  const needed = managedPart(withPreserved(asCreated(wanted, rules.isRolling), live, rules))
  if (sameJson(comparable(had), comparable(needed))) return undefined

  const ignored = ignoredIn(live, rules)
  const counted = async (app: KubeObject): Promise<KubeObject> =>
    comparable(await withoutIgnored(app, ignored))
  const [before, after] = await Promise.all([counted(had), counted(needed)])
  if (sameJson(before, after)) return undefined

  const { spec, metadata } = await withLiveValues(needed, had, ignored)
  const { labels, annotations, finalizers } = metadata
  return {
    application: withMetadata({ ...live, spec }, { labels, annotations, finalizers }),
    changesSpec: !sameJson(before.spec, after.spec),
  }
}

/** All of an Application that is its set's to say. */
export function managedPart({ apiVersion, kind, metadata, spec }: KubeObject): KubeObject {
  const { name, namespace, labels, annotations, finalizers } = metadata
  return { apiVersion, kind, metadata: { name, namespace, labels, annotations, finalizers }, spec }
}

function withPreserved(wanted: KubeObject, live: KubeObject, rules: AmendRules): KubeObject {
  const kept = (field: 'labels' | 'annotations', always: string[] = []): Labels => {
    const keys = [...always, ...rules.preserved[field], ...(rules.preservedFields?.[field] ?? [])]
    return Object.fromEntries(
      Object.entries(live.metadata[field] ?? {}).filter(([key]) => keys.includes(key)),
    )
  }
  // A request in the template would be made again each time that it was answered.
  const annotations = Object.entries(wanted.metadata.annotations ?? {}).filter(
    ([key]) => !REQUESTS.includes(key),
  )
  const isForHooks = (finalizer: string): boolean => ![undefined, 'objects'].includes(stageOf(finalizer))
  return withMetadata(wanted, {
    labels: { ...wanted.metadata.labels, ...kept('labels') },
    annotations: { ...Object.fromEntries(annotations), ...kept('annotations', [...REQUESTS, ...MEMOS]) },
    finalizers: [
      ...(wanted.metadata.finalizers ?? []).filter((finalizer) => !isForHooks(finalizer)),
      ...(live.metadata.finalizers ?? []).filter(isForHooks),
    ],
  })
}

function ignoredIn({ metadata }: KubeObject, rules: AmendRules): IgnoredFields {
  const fitting =
    rules.ignoreApplicationDifferences?.filter(({ name }) => !name || name === metadata.name) ?? []
  return {
    pointers: fitting.flatMap((rule) => rule.jsonPointers ?? []),
    expressions: fitting.flatMap((rule) => rule.jqPathExpressions ?? []),
    managers: [],
  }
}

/** Argo CD's controller leaves out what is empty, and writes some empty blocks of its own. */
function comparable(app: KubeObject): KubeObject {
  const finalizers = dig(app, 'metadata', 'finalizers')
  return withoutBlanks({
    metadata: {
      ...mapAt(app, 'metadata'),
      finalizers: Array.isArray(finalizers) && finalizers.map(String).sort(),
    },
    spec: { ...mapAt(app, 'spec'), project: dig(app, 'spec', 'project') || 'default' },
  }) as KubeObject
}

function withoutBlanks(value: Json): Json {
  if (Array.isArray(value)) return value.map(withoutBlanks)
  if (!isMap(value)) return value
  const isBlank = (child: Json): boolean =>
    !child || (typeof child === 'object' && Object.keys(child).length === 0)
  return Object.fromEntries(
    Object.entries(value)
      .map(([key, child = null]) => [key, FREE_FORM.has(key) ? child : withoutBlanks(child)] as const)
      .filter(([key, child]) => child !== null && (TELLING.has(key) || !isBlank(child))),
  )
}
