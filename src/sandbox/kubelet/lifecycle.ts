// Moves a whole pod on: volumes first, then init containers in order, then the rest.
import { type KeysOf, mountProblems } from './config-needs.ts'
import type { ContainerState, Surroundings } from './container-state.ts'
import { isFinished, stepContainer, stopContainer } from './container.ts'
import { fieldPathOf, type Member, membersOf, type Pod, type PodEvent, warning } from './pod.ts'
import { scriptOf } from './script.ts'

/** What the kubelet remembers of a pod. */
export interface PodState {
  hostIP: string
  podIP: string
  startedAt: number
  mounts: 'mounted' | { failures: number; retryAt: number }
  /** Those whose turn has come, by name. */
  containers: ReadonlyMap<string, ContainerState>
  /** Mistakes in its annotations that have been reported. */
  mistakes: string[]
  outcome?: 'Succeeded' | 'Failed'
}

export interface PodStep {
  state: PodState
  events: PodEvent[]
  wakeAt: number
}

export function admit(addresses: Pick<PodState, 'hostIP' | 'podIP'>, now: number): PodState {
  return {
    ...addresses,
    startedAt: now,
    mounts: { failures: 0, retryAt: now },
    containers: new Map(),
    mistakes: [],
  }
}

export function stepPod(pod: Pod, before: PodState, around: Surroundings, now: number): PodStep {
  if (before.outcome) return { state: before, events: [], wakeAt: Infinity }
  const { mistakes } = scriptOf(pod)
  const state = { ...before, mistakes }
  const step = pod.metadata.deletionTimestamp
    ? stop(pod, state, now)
    : (mount(pod, state, around.keysOf, now) ?? run(pod, state, around, now))
  const complaints = mistakes
    .filter((mistake) => !before.mistakes.includes(mistake))
    .map((mistake) => warning('InvalidSandboxAnnotation', mistake))
  return { ...step, events: [...complaints, ...step.events] }
}

/** Whether the containers after this init container or sidecar may start. */
export function hasMadeWay({ container, role }: Member, { containers }: PodState): boolean {
  const latest = containers.get(container.name)?.run
  return role === 'sidecar' ? latest !== undefined && !latest.end : latest?.end?.exitCode === 0
}

function mount(pod: Pod, state: PodState, keysOf: KeysOf, now: number): PodStep | undefined {
  if (state.mounts === 'mounted') return undefined
  const problems = mountProblems(pod, keysOf)
  if (problems.length === 0) return undefined
  if (now < state.mounts.retryAt) return { state, events: [], wakeAt: state.mounts.retryAt }

  const { failures } = state.mounts
  const mounts = { failures: failures + 1, retryAt: now + Math.min(500 * 2 ** failures, 122_000) }
  const events = problems.map((problem) => warning('FailedMount', problem))
  return { state: { ...state, mounts }, events, wakeAt: mounts.retryAt }
}

function run(pod: Pod, before: PodState, around: Surroundings, now: number): PodStep {
  const { container: scripted, script } = scriptOf(pod)
  const containers = new Map(before.containers)
  const state: PodState = { ...before, mounts: 'mounted', containers }
  const events: PodEvent[] = []
  let wakeAt = Infinity
  let held = false

  for (const member of membersOf(pod)) {
    const { name } = member.container
    // A sidecar that fails later holds up nothing that has already had its turn.
    if (held && !containers.has(name)) break
    const situation = {
      ...member,
      pod,
      podIP: state.podIP,
      script: name === scripted ? script : {},
      ...around,
      now,
    }
    const step = stepContainer(containers.get(name) ?? { since: now }, situation)
    containers.set(name, step.state)
    events.push(...about(member, step.events))
    wakeAt = Math.min(wakeAt, step.wakeAt)
    held ||= member.role !== 'app' && !hasMadeWay(member, state)
  }

  if (!isOver(pod, state)) return { state, events, wakeAt }
  const last = stop(pod, state, now)
  return { ...last, events: [...events, ...last.events] }
}

function isOver(pod: Pod, state: PodState): boolean {
  const finished = (member: Member): boolean => {
    const container = state.containers.get(member.container.name)
    return container !== undefined && isFinished(container, pod, member)
  }
  const members = membersOf(pod)
  return (
    members.some((member) => member.role === 'init' && finished(member) && !hasMadeWay(member, state)) ||
    members.every((member) => member.role !== 'app' || finished(member))
  )
}

function stop(pod: Pod, state: PodState, now: number): PodStep {
  const containers = new Map(state.containers)
  const events = membersOf(pod).flatMap((member) => {
    const container = containers.get(member.container.name)
    if (!container) return []
    const step = stopContainer(container, pod, member, now)
    containers.set(member.container.name, step.state)
    return about(member, step.events)
  })
  const succeeded = pod.spec.containers.every(({ name }) => containers.get(name)?.run?.end?.exitCode === 0)
  return {
    state: { ...state, containers, outcome: succeeded ? 'Succeeded' : 'Failed' },
    events,
    wakeAt: Infinity,
  }
}

function about(member: Member, events: PodEvent[]): PodEvent[] {
  return events.map((event) => ({ ...event, fieldPath: fieldPathOf(member) }))
}
