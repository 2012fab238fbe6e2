// Objects and events as a cluster would hold them, for a diagnosis with no cluster.
import { diagnose, everythingIn } from '../../src/diagnose/diagnose.ts'
import { Scene } from '../../src/diagnose/scene.ts'
import { mergePatch } from '../../src/manifest/json.ts'
import { timestamp } from '../../src/manifest/object.ts'

const NOW = Date.parse('2026-03-01T12:00:00Z')

export const ago = (seconds) => timestamp(NOW - seconds * 1000)

export function object(apiVersion, kind, name, patch = {}): any {
  const metadata = { name, namespace: 'shop', uid: `${kind}-${name}`, creationTimestamp: ago(600) }
  return mergePatch({ apiVersion, kind, metadata }, patch)
}

export function ownedBy({ apiVersion, kind, metadata: { name, uid } }) {
  return { ownerReferences: [{ apiVersion, kind, name, uid, controller: true }] }
}

export const READY = {
  ready: true,
  started: true,
  restartCount: 0,
  state: { running: { startedAt: ago(500) } },
}

export const running = (seconds, more = {}) => ({
  ready: false,
  started: true,
  restartCount: 0,
  state: { running: { startedAt: ago(seconds) } },
  ...more,
})

export const waiting = (reason, message?) => ({
  ready: false,
  restartCount: 0,
  state: { waiting: { reason, message } },
})

export const crashing = (restartCount = 5, run = {}) => ({
  ...waiting('CrashLoopBackOff'),
  restartCount,
  lastState: {
    terminated: { exitCode: 1, reason: 'Error', startedAt: ago(31), finishedAt: ago(30), ...run },
  },
})

export const pullFailure = (said = 'registry.test/web:1: not found') => waiting('ErrImagePull', said)

/** `state` is its container's status, or the scheduler's message for a pod with no node. */
export function pod(name, state, { container = {}, spec = {}, metadata = {}, status = {} }: any = {}) {
  const isPlaced = typeof state !== 'string'
  return object('v1', 'Pod', name, {
    metadata,
    spec: {
      containers: [{ name: 'main', image: 'registry.test/web:1', ...container }],
      ...(isPlaced && { nodeName: 'node-1' }),
      ...spec,
    },
    status: {
      ...(isPlaced
        ? {
            phase: 'Running',
            startTime: ago(600),
            conditions: [{ type: 'Ready', status: state.ready ? 'True' : 'False' }],
            containerStatuses: [{ name: 'main', ...state }],
          }
        : {
            phase: 'Pending',
            conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: state }],
          }),
      ...status,
    },
  })
}

/** A workload with a pod for each state, and a Service of the same name. */
export function workload(kind, name, states, { patch = {}, ...options }: any = {}): any[] {
  const labels = { app: name }
  const template = { metadata: { labels }, spec: pod('', '', options).spec }
  const top = mergePatch(
    object(kind === 'Job' ? 'batch/v1' : 'apps/v1', kind, name, {
      spec: { replicas: states.length, template },
      status: { replicas: states.length },
    }),
    patch,
  ) as any
  const set =
    kind === 'Deployment'
      ? object('apps/v1', 'ReplicaSet', `${name}-a`, { metadata: ownedBy(top), spec: { template } })
      : undefined
  const pods = states.map((state, index) =>
    pod(`${name}-${index}`, state, {
      ...options,
      metadata: { ...ownedBy(set ?? top), labels: { ...labels, ...options.labels } },
    }),
  )
  return [top, ...(set ? [set] : []), ...pods, object('v1', 'Service', name, { spec: { selector: labels } })]
}

export function event({ apiVersion, kind, metadata }, reason, message, seconds = 5, patch = {}) {
  return object('v1', 'Event', `${metadata.name}.${reason}.${seconds}`, {
    involvedObject: {
      apiVersion,
      kind,
      name: metadata.name,
      namespace: metadata.namespace,
      uid: metadata.uid,
    },
    type: 'Warning',
    reason,
    message,
    lastTimestamp: ago(seconds),
    ...patch,
  })
}

export function causesIn(objects, { about, logs }: any = {}) {
  const scene = new Scene({ objects, now: NOW, logs: logs && new Map(Object.entries(logs)) })
  return diagnose(scene, about ? [about] : everythingIn(scene)).causes
}
