// The parts of a Pod that a kubelet reads.
import type { JsonMap } from '../../manifest/json.ts'
import type { KubeObject, Metadata } from '../../manifest/object.ts'

export type Pod = KubeObject & {
  metadata: Metadata & { namespace: string; uid: string }
  spec: {
    nodeName?: string
    hostNetwork?: boolean
    restartPolicy: RestartPolicy
    initContainers?: Container[]
    containers: Container[]
    volumes?: Volume[]
    imagePullSecrets?: { name?: string }[]
    readinessGates?: { conditionType: string }[]
  }
  status: { phase?: string; conditions?: Condition[] }
}

export type RestartPolicy = 'Always' | 'OnFailure' | 'Never'

export type Container = {
  name: string
  image: string
  imagePullPolicy?: string
  restartPolicy?: RestartPolicy
  ports?: { name?: string; containerPort: number }[]
  env?: { valueFrom?: { secretKeyRef?: KeyRef; configMapKeyRef?: KeyRef } }[]
  envFrom?: { secretRef?: ConfigSource; configMapRef?: ConfigSource }[]
  volumeMounts?: { name: string }[]
  resources?: JsonMap
  readinessProbe?: Probe
  livenessProbe?: Probe
}

export type Probe = {
  periodSeconds?: number
  failureThreshold?: number
  exec?: JsonMap
  grpc?: { port: number }
  tcpSocket?: { host?: string; port: number | string }
  httpGet?: { host?: string; port: number | string; path?: string; scheme?: string }
}

export type ConfigSource = { name?: string; optional?: boolean; items?: { key: string }[] }
type KeyRef = ConfigSource & { key: string }

export type Volume = {
  name: string
  secret?: ConfigSource & { secretName?: string }
  configMap?: ConfigSource
  projected?: { sources?: { secret?: ConfigSource; configMap?: ConfigSource }[] }
}

export type Condition = {
  type: string
  status: string
  reason?: string
  message?: string
  lastProbeTime?: null
  lastTransitionTime?: string
  observedGeneration?: number
}

/** A sidecar is an init container that keeps running. */
export type Role = 'init' | 'sidecar' | 'app'

export interface Member {
  container: Container
  role: Role
}

export interface PodEvent {
  type: 'Normal' | 'Warning'
  reason: string
  message: string
  fieldPath?: string
}

/** Every container, in the order in which they start. */
export function membersOf({ spec }: Pod): Member[] {
  return [
    ...(spec.initContainers ?? []).map((container): Member => ({
      container,
      role: container.restartPolicy === 'Always' ? 'sidecar' : 'init',
    })),
    ...spec.containers.map((container): Member => ({ container, role: 'app' })),
  ]
}

export function fieldPathOf({ container, role }: Member): string {
  return `spec.${role === 'app' ? 'containers' : 'initContainers'}{${container.name}}`
}

export function restartPolicyOf({ spec }: Pod, { role }: Member): RestartPolicy {
  if (role === 'sidecar') return 'Always'
  return role === 'init' && spec.restartPolicy === 'Always' ? 'OnFailure' : spec.restartPolicy
}

export function normal(reason: string, message: string): PodEvent {
  return { type: 'Normal', reason, message }
}

export function warning(reason: string, message: string): PodEvent {
  return { type: 'Warning', reason, message }
}
