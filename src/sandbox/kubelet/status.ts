// A pod's state as the kubelet reports it.
import { fullName, parseImageName } from '../../manifest/image-name.ts'
import { digestOf, type JsonMap } from '../../manifest/json.ts'
import { timestamp } from '../../manifest/object.ts'
import type { Run } from './container-state.ts'
import { imageId } from './images.ts'
import { hasMadeWay, type PodState } from './lifecycle.ts'
import { type Condition, type Member, membersOf, type Pod } from './pod.ts'

type Verdict = Pick<Condition, 'status' | 'reason' | 'message'>

const TRUE = { status: 'True' }

export function podStatus(pod: Pod, state: PodState, now: number): JsonMap {
  const members = membersOf(pod)
  const statuses = (wanted: (member: Member) => boolean): JsonMap[] =>
    members.filter(wanted).map((member) => containerStatus(pod, member, state))
  const hasRun = pod.spec.containers.every(({ name }) => state.containers.get(name)?.run)

  return {
    ...(pod.status as JsonMap),
    observedGeneration: pod.metadata.generation,
    phase: state.outcome ?? (hasRun ? 'Running' : 'Pending'),
    conditions: conditionsOf(pod, state, now),
    startTime: timestamp(state.startedAt),
    hostIP: state.hostIP,
    hostIPs: [{ ip: state.hostIP }],
    ...(state.mounts === 'mounted' && { podIP: state.podIP, podIPs: [{ ip: state.podIP }] }),
    initContainerStatuses: pod.spec.initContainers && statuses(({ role }) => role !== 'app'),
    containerStatuses: statuses(({ role }) => role === 'app'),
  }
}

/** Why a container that has had no trouble is not running yet. */
export function idleReason(pod: Pod): string {
  return pod.spec.initContainers ? 'PodInitializing' : 'ContainerCreating'
}

function containerStatus(pod: Pod, member: Member, state: PodState): JsonMap {
  const { container } = member
  const { run, previous, waiting } = state.containers.get(container.name) ?? {}
  const idOf = ({ attempt }: Run): string =>
    `containerd://${digestOf([pod.metadata.uid, container.name, attempt])}`
  const stateOf = (which: Run | undefined): JsonMap => {
    if (!which) return {}
    const startedAt = timestamp(which.startedAt)
    if (!which.end) return { running: { startedAt } }
    const { exitCode, reason, at } = which.end
    return {
      terminated: { containerID: idOf(which), exitCode, reason, startedAt, finishedAt: timestamp(at) },
    }
  }
  const image = run && parseImageName(run.image)

  return {
    name: container.name,
    ...(typeof image === 'object'
      ? { image: fullName(image), imageID: imageId(image) }
      : { image: container.image, imageID: '' }),
    containerID: run && idOf(run),
    ready: isReady(member, state),
    started: run !== undefined && !run.end,
    restartCount: run?.attempt ?? 0,
    ...(run && !waiting
      ? { state: stateOf(run), lastState: stateOf(previous) }
      : {
          state: { waiting: { reason: waiting?.reason ?? idleReason(pod), message: waiting?.message } },
          lastState: stateOf(run),
        }),
  }
}

function isReady(member: Member, state: PodState): boolean {
  if (member.role === 'init') return hasMadeWay(member, state)
  return state.containers.get(member.container.name)?.run?.ready ?? false
}

/** The kubelet's own conditions, followed by those that others have set. */
function conditionsOf(pod: Pod, state: PodState, now: number): Condition[] {
  const existing = pod.status.conditions ?? []
  const containersReady = containersReadiness(pod, state)
  const own: Record<string, Verdict> = {
    PodReadyToStartContainers: { status: state.mounts === 'mounted' && !state.outcome ? 'True' : 'False' },
    Initialized: initialization(pod, state),
    Ready: containersReady.status === 'True' ? gateReadiness(pod) : containersReady,
    ContainersReady: containersReady,
    PodScheduled: TRUE,
  }
  return [
    ...Object.entries(own).map(([type, verdict]) => {
      const unchanged = existing.find(
        (condition) => condition.type === type && condition.status === verdict.status,
      )
      return {
        type,
        ...verdict,
        lastProbeTime: null,
        lastTransitionTime: unchanged?.lastTransitionTime ?? timestamp(now),
        observedGeneration: pod.metadata.generation,
      }
    }),
    ...existing.filter(({ type }) => !Object.hasOwn(own, type)),
  ]
}

function initialization(pod: Pod, state: PodState): Verdict {
  if (state.outcome === 'Succeeded') return { ...TRUE, reason: 'PodCompleted' }
  if (pod.spec.containers.some(({ name }) => state.containers.has(name))) return TRUE
  const incomplete = membersOf(pod).filter((member) => member.role !== 'app' && !hasMadeWay(member, state))
  return unlessAny(incomplete, 'ContainersNotInitialized', 'incomplete')
}

function containersReadiness(pod: Pod, state: PodState): Verdict {
  if (state.outcome)
    return { status: 'False', reason: state.outcome === 'Failed' ? 'PodFailed' : 'PodCompleted' }
  const unready = membersOf(pod).filter((member) => member.role !== 'init' && !isReady(member, state))
  return unlessAny(unready, 'ContainersNotReady', 'unready')
}

function unlessAny(members: Member[], reason: string, adjective: string): Verdict {
  if (members.length === 0) return TRUE
  const names = members.map(({ container }) => container.name).join(' ')
  return { status: 'False', reason, message: `containers with ${adjective} status: [${names}]` }
}

function gateReadiness({ spec, status }: Pod): Verdict {
  const closed = (spec.readinessGates ?? []).flatMap(({ conditionType: gate }) => {
    const condition = status.conditions?.find(({ type }) => type === gate)
    if (!condition) return [`corresponding condition of pod readiness gate "${gate}" does not exist.`]
    return condition.status === 'True'
      ? []
      : [`the status of pod readiness gate "${gate}" is not "True", but ${condition.status}`]
  })
  return closed.length === 0
    ? TRUE
    : { status: 'False', reason: 'ReadinessGatesNotReady', message: closed.join(', ') }
}
