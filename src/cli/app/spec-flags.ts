// Flags as changes to an Application's spec.
import { Failure } from '../../delivery/failure.ts'
import type { AppSource, AppSpec } from '../../dialects/argocd/schema.ts'
import { isMap, type Json, type JsonMap, mergePatch } from '../../manifest/json.ts'

type Pairs = [string, string][]

export interface SpecFlags {
  project?: string
  repo?: string
  path?: string
  helmChart?: string
  revision?: string
  destServer?: string
  destName?: string
  destNamespace?: string
  syncPolicy?: string
  autoPrune?: boolean
  selfHeal?: boolean
  allowEmpty?: boolean
  syncOption?: string[]
  syncRetryLimit?: number
  revisionHistoryLimit?: number
  directoryRecurse?: boolean
  directoryInclude?: string
  directoryExclude?: string
  releaseName?: string
  values?: string[]
  /** The content of `--values-literal-file`. */
  inlineValues?: string
  helmSet?: Pairs
  parameter?: Pairs
  helmSetString?: Pairs
  helmSkipCrds?: boolean
  kustomizeImage?: string[]
  nameprefix?: string
  namesuffix?: string
  configManagementPlugin?: string
  /** From 1. */
  sourcePosition?: number
}

/** Changes only what the flags name. */
export function withSpecFlags(spec: Partial<AppSpec>, flags: SpecFlags): JsonMap {
  const { destServer, destName } = flags
  return patched(spec as JsonMap, {
    project: flags.project,
    revisionHistoryLimit: flags.revisionHistoryLimit,
    destination: {
      server: destServer ?? (destName && null),
      name: destName ?? (destServer && null),
      namespace: flags.destNamespace,
    },
    syncPolicy: policyPatch(spec.syncPolicy ?? {}, flags),
    ...sourcesPatch(spec, flags),
  })
}

function sourcesPatch({ source, sources }: Partial<AppSpec>, flags: SpecFlags): JsonMap {
  if (!sources?.length) {
    if ((flags.sourcePosition ?? 1) > 1)
      throw new Failure('It has one source, so --source-position can only be 1.')
    return { source: sourcePatch(source, flags) }
  }
  if (withoutEmpty(sourcePatch(undefined, flags)) === undefined) return {}
  const position = flags.sourcePosition ?? (sources.length === 1 ? 1 : 0)
  if (!sources[position - 1])
    throw new Failure(`It has ${sources.length} sources. Say which to change with --source-position, from 1.`)
  return {
    sources: sources.map((each, index) =>
      index === position - 1 ? patched(each as JsonMap, sourcePatch(each, flags)) : (each as JsonMap),
    ),
  }
}

function sourcePatch(source: AppSource | undefined, flags: SpecFlags): JsonMap {
  const parameters = [
    ...[...(flags.helmSet ?? []), ...(flags.parameter ?? [])].map(([name, value]) => ({ name, value })),
    ...(flags.helmSetString ?? []).map(([name, value]) => ({ name, value, forceString: true })),
  ]
  const imageName = (image: string): string => image.replace(/=.*|@.*|:[^/]*$/, '')
  return {
    repoURL: flags.repo,
    path: flags.path,
    chart: flags.helmChart,
    targetRevision: flags.revision,
    directory: {
      recurse: flags.directoryRecurse,
      include: flags.directoryInclude,
      exclude: flags.directoryExclude,
    },
    helm: {
      releaseName: flags.releaseName,
      valueFiles: flags.values,
      ...(flags.inlineValues !== undefined && { values: flags.inlineValues, valuesObject: null }),
      parameters: upsert<{ name?: string }>(source?.helm?.parameters, parameters, ({ name }) => name),
      skipCrds: flags.helmSkipCrds,
    },
    kustomize: {
      namePrefix: flags.nameprefix,
      nameSuffix: flags.namesuffix,
      images: upsert(source?.kustomize?.images, flags.kustomizeImage ?? [], imageName),
    },
    plugin: { name: flags.configManagementPlugin },
  }
}

function policyPatch(policy: NonNullable<AppSpec['syncPolicy']>, flags: SpecFlags): JsonMap {
  const { autoPrune: prune, selfHeal, allowEmpty, syncOption = [] } = flags
  const automatic = flags.syncPolicy ? flags.syncPolicy.startsWith('auto') : Boolean(policy.automated)
  if (!automatic && (prune || selfHeal || allowEmpty)) {
    throw new Failure('--auto-prune, --self-heal and --allow-empty need --sync-policy automated.')
  }
  const optionName = (option: string): string => option.replace(/^!|=.*/g, '')
  return {
    automated: automatic
      ? { enabled: flags.syncPolicy && true, prune, selfHeal, allowEmpty }
      : policy.automated && null,
    syncOptions: upsert(policy.syncOptions, syncOption, optionName)?.filter(
      (option) => !option.startsWith('!'),
    ),
    retry: { limit: flags.syncRetryLimit },
  }
}

/** Undefined if there is nothing to add, so that the list is left as it is. */
function upsert<T>(existing: T[] | undefined, added: T[], keyOf: (item: T) => unknown): T[] | undefined {
  return added.length > 0
    ? [...new Map([...(existing ?? []), ...added].map((item) => [keyOf(item), item])).values()]
    : undefined
}

function patched(target: JsonMap, patch: JsonMap): JsonMap {
  return mergePatch(target, withoutEmpty(patch) ?? {}) as JsonMap
}

function withoutEmpty(value: Json | undefined): Json | undefined {
  if (!isMap(value)) return value
  const entries = Object.entries(value).map(([key, child]) => [key, withoutEmpty(child)] as const)
  return entries.some(([, child]) => child !== undefined) ? Object.fromEntries(entries) : undefined
}
