// The Secrets and ConfigMaps that a pod cannot start without, and what the kubelet says when one is missing.
import { type ConfigSource, type Container, membersOf, type Pod, type Volume } from './pod.ts'

export type ConfigKind = 'Secret' | 'ConfigMap'

export interface Need {
  kind: ConfigKind
  name: string
  keys: string[]
}

/** The keys of an object in the pod's namespace, or undefined if it does not exist. */
export type KeysOf = (kind: ConfigKind, name: string) => string[] | undefined

export function unmetNeeds(pod: Pod, keysOf: KeysOf): Need[] {
  const needs = [
    ...mountedVolumes(pod).flatMap(volumeNeeds),
    ...membersOf(pod).flatMap(({ container }) => environmentNeeds(container)),
  ]
  return needs.filter((need) => problemWith(need, keysOf, (key) => key) !== undefined)
}

/** One message for each volume that cannot be mounted. */
export function mountProblems(pod: Pod, keysOf: KeysOf): string[] {
  return mountedVolumes(pod).flatMap((volume) => {
    const problem = firstProblem(volumeNeeds(volume), keysOf, (key, { kind }) =>
      kind === 'Secret'
        ? `references non-existent secret key: ${key}`
        : `configmap references non-existent config key: ${key}`,
    )
    return problem ? [`MountVolume.SetUp failed for volume "${volume.name}" : ${problem}`] : []
  })
}

export function environmentProblem(pod: Pod, container: Container, keysOf: KeysOf): string | undefined {
  return firstProblem(
    environmentNeeds(container),
    keysOf,
    (key, { kind, name }) => `couldn't find key ${key} in ${kind} ${pod.metadata.namespace}/${name}`,
  )
}

type LacksKey = (key: string, need: Need) => string

function firstProblem(needs: Need[], keysOf: KeysOf, lacksKey: LacksKey): string | undefined {
  return needs.map((need) => problemWith(need, keysOf, lacksKey)).find((problem) => problem !== undefined)
}

function problemWith(need: Need, keysOf: KeysOf, lacksKey: LacksKey): string | undefined {
  const present = keysOf(need.kind, need.name)
  if (!present) return `${need.kind.toLowerCase()} "${need.name}" not found`
  const lacking = need.keys.find((key) => !present.includes(key))
  return lacking && lacksKey(lacking, need)
}

function mountedVolumes(pod: Pod): Volume[] {
  const mounted = membersOf(pod).flatMap(({ container }) => container.volumeMounts ?? [])
  return (pod.spec.volumes ?? []).filter(
    // The control plane adds this volume and, a moment into a namespace's life, the ConfigMap for it.
    ({ name }) => !name.startsWith('kube-api-access-') && mounted.some((mount) => mount.name === name),
  )
}

function volumeNeeds({ secret, configMap, projected }: Volume): Need[] {
  const sources = [
    { secret: secret && { ...secret, name: secret.secretName }, configMap },
    ...(projected?.sources ?? []),
  ]
  return sources.flatMap((source) => [
    ...needOf('Secret', source.secret),
    ...needOf('ConfigMap', source.configMap),
  ])
}

function environmentNeeds({ envFrom = [], env = [] }: Container): Need[] {
  return [
    ...envFrom.flatMap((from) => [
      ...needOf('ConfigMap', from.configMapRef),
      ...needOf('Secret', from.secretRef),
    ]),
    ...env.flatMap(({ valueFrom: from }) => [
      ...needOf('ConfigMap', from?.configMapKeyRef),
      ...needOf('Secret', from?.secretKeyRef),
    ]),
  ]
}

function needOf(kind: ConfigKind, source: (ConfigSource & { key?: string }) | undefined): Need[] {
  if (!source?.name || source.optional) return []
  const keys = source.key ? [source.key] : (source.items ?? []).map((item) => item.key)
  return [{ kind, name: source.name, keys }]
}
