// The life of one simulated container, with the kubelet's words and waits.
import { environmentProblem, type KeysOf } from './config-needs.ts'
import { type Image, parseImage, pullError } from './images.ts'
import { type Member, normal, type Pod, type PodEvent, restartPolicyOf, warning } from './pod.ts'
import { failingProbe } from './probes.ts'
import { type FailureMode, PULL_FAILURES, type PullFailure, type Script } from './script.ts'

export interface LogLine {
  at: number
  text: string
}

/** One start of a container. */
export interface Run {
  /** Counted from 0, so it is also the number of restarts. */
  attempt: number
  image: string
  startedAt: number
  ready: boolean
  log: LogLine[]
  /** The log annotation as last printed. */
  printed?: string
  probeFailures: number
  end?: { at: number; exitCode: number; reason: string }
}

export interface ContainerState {
  /** When its turn to start came. */
  since: number
  /** The latest run and the one before. */
  run?: Run
  previous?: Run
  /** Why there is no new run yet, and when the kubelet will say so again. */
  waiting?: { reason: string; message?: string; repeatAt: number }
  pulls?: { error: string; failures: number; retryAt: number }
}

export interface Situation extends Member {
  pod: Pod
  podIP: string
  script: Script
  keysOf: KeysOf
  now: number
}

export interface ContainerStep {
  state: ContainerState
  events: PodEvent[]
  /** Infinity if only a change to the pod or its configuration can move it on. */
  wakeAt: number
}

/** How long the kubelet takes to notice that something ended. */
const RELIST_MS = 1000
/** How often it comes back to a pod that has an error. */
const RESYNC_MS = 12_000
const KILLED = 137
const TERMINATED = 143
const EXIT_CODES: Partial<Record<FailureMode, number>> = {
  crash: 1,
  'init-crash': 1,
  exit: 1,
  'out-of-memory': KILLED,
}

export function stepContainer(state: ContainerState, situation: Situation): ContainerStep {
  const { run } = state
  if (run && !run.end) return keepRunning(state, run, situation)
  if (isFinished(state, situation.pod, situation)) return { state, events: [], wakeAt: Infinity }
  return backOff(state, situation) ?? start(state, situation)
}

/** It has ended and will not be started again. */
export function isFinished({ run }: ContainerState, pod: Pod, member: Member): boolean {
  const policy = restartPolicyOf(pod, member)
  return run?.end !== undefined && (policy === 'Never' || (policy === 'OnFailure' && run.end.exitCode === 0))
}

/** A server shuts down cleanly; work that is cut short has failed. */
export function stopContainer(state: ContainerState, pod: Pod, member: Member, now: number): ContainerStep {
  if (!state.run || state.run.end) {
    return { state: state.run ? { ...state, waiting: undefined } : state, events: [], wakeAt: Infinity }
  }
  const run = ended(state.run, now, restartPolicyOf(pod, member) === 'Always' ? 0 : TERMINATED)
  return {
    state: { ...state, run },
    events: [normal('Killing', `Stopping container ${member.container.name}`)],
    wakeAt: Infinity,
  }
}

function backOff(state: ContainerState, { pod, container, now }: Situation): ContainerStep | undefined {
  const { run } = state
  // A new image is a new container, with a clean record.
  if (!run?.end || run.image !== container.image) return undefined
  const noticedAt = run.end.at + RELIST_MS
  if (now < noticedAt) return { state, events: [], wakeAt: noticedAt }

  const delayMs = run.attempt === 0 ? 0 : backOffMs(run.attempt - 1)
  if (now >= run.end.at + delayMs) return undefined
  const { name, namespace, uid } = pod.metadata
  const podName = `${name}_${namespace}(${uid})`
  const message = `back-off ${goDuration(delayMs)} restarting failed container=${container.name} pod=${podName}`
  const event = warning('BackOff', `Back-off restarting failed container ${container.name} in pod ${podName}`)
  return wait(state, now, { reason: 'CrashLoopBackOff', message }, [event], run.end.at + delayMs)
}

function start(state: ContainerState, situation: Situation): ContainerStep {
  const { pod, container, script, keysOf, now } = situation
  const dueAt = state.since + (script.startDelayMs ?? 0)
  if (now < dueAt) return { state: { ...state, waiting: undefined }, events: [], wakeAt: dueAt }

  const image = parseImage(container.image)
  if (typeof image === 'string') {
    const events = [warning('InspectFailed', image), warning('Failed', 'Error: InvalidImageName')]
    return wait(state, now, { reason: 'InvalidImageName', message: image }, events)
  }
  const pullFailure = PULL_FAILURES.find((failure) => failure === script.fail)
  if (pullFailure) return failToPull(state, image, pullFailure, situation)

  const pulled = normal('Pulled', `Container image "${container.image}" already present on machine`)
  const message = environmentProblem(pod, container, keysOf)
  if (message) {
    const events = [pulled, warning('Failed', `Error: ${message}`)]
    return wait(state, now, { reason: 'CreateContainerConfigError', message }, events)
  }

  const run: Run = {
    attempt: state.run ? state.run.attempt + 1 : 0,
    image: container.image,
    startedAt: now,
    ready: false,
    log: script.log
      ? []
      : [{ at: now, text: `lading sandbox: ${container.image} is simulated; nothing is running` }],
    probeFailures: 0,
  }
  const step = keepRunning({ since: state.since, previous: state.run }, run, situation)
  const started = [
    pulled,
    normal('Created', `Created container: ${container.name}`),
    normal('Started', `Started container ${container.name}`),
  ]
  return { ...step, events: [...started, ...step.events] }
}

function failToPull(
  state: ContainerState,
  image: Image,
  failure: PullFailure,
  situation: Situation,
): ContainerStep {
  const { container, now } = situation
  const error = pullError(image, failure)
  const before = state.pulls?.error === error ? state.pulls : { failures: 0, retryAt: now }

  if (now >= before.retryAt) {
    const pulls = { error, failures: before.failures + 1, retryAt: now + backOffMs(before.failures) }
    // The first failure is followed up at once, because the pod's network has just come up.
    const repeatAt = now + (before.failures === 0 ? RELIST_MS : RESYNC_MS)
    const waiting = { reason: 'ErrImagePull', message: error, repeatAt }
    const events = [
      normal('Pulling', `Pulling image "${container.image}"`),
      warning('Failed', `Failed to pull image "${container.image}": ${error}`),
      warning('Failed', 'Error: ErrImagePull'),
    ]
    return { state: { ...state, pulls, waiting }, events, wakeAt: repeatAt }
  }
  if (state.waiting?.reason === 'ErrImagePull' && now < state.waiting.repeatAt) {
    return { state, events: [], wakeAt: state.waiting.repeatAt }
  }
  const backingOff = `Back-off pulling image "${container.image}"`
  const events = [normal('BackOff', backingOff), warning('Failed', 'Error: ImagePullBackOff')]
  const message = `${backingOff}: ErrImagePull: ${error}`
  return wait(state, now, { reason: 'ImagePullBackOff', message }, events, before.retryAt)
}

/** The events go out when the reason is new, and again at each resync. */
function wait(
  state: ContainerState,
  now: number,
  why: { reason: string; message: string },
  events: PodEvent[],
  until = Infinity,
): ContainerStep {
  const known =
    state.waiting?.message === why.message && now < state.waiting.repeatAt ? state.waiting : undefined
  const waiting = known ?? { ...why, repeatAt: now + RESYNC_MS }
  return {
    state: { ...state, waiting },
    events: known ? [] : events,
    wakeAt: Math.min(waiting.repeatAt, until),
  }
}

function keepRunning(state: ContainerState, current: Run, situation: Situation): ContainerStep {
  const { pod, podIP, container, script, now } = situation
  const run = withLog(current, script.log, now)
  const end = (last: Run, ...events: PodEvent[]): ContainerStep => {
    const next = { ...state, run: last }
    return { state: next, events, wakeAt: isFinished(next, pod, situation) ? Infinity : now + RELIST_MS }
  }

  if (run.image !== container.image) {
    const killing = normal('Killing', `Container ${container.name} definition changed, will be restarted`)
    return end(ended(run, now, 0), killing)
  }

  const probeKind =
    script.fail === 'liveness-probe' ? 'Liveness' : script.fail === 'readiness-probe' && 'Readiness'
  if (probeKind) {
    const { message, periodMs, fatalAfter } = failingProbe(probeKind, container, podIP)
    const probeFailures = Math.floor((now - run.startedAt) / periodMs) + 1
    const events = probeFailures > run.probeFailures ? [warning('Unhealthy', message)] : []
    if (probeFailures >= fatalAfter) {
      const killing = normal(
        'Killing',
        `Container ${container.name} failed liveness probe, will be restarted`,
      )
      return end(ended(run, now, script.exitCode ?? KILLED), ...events, killing)
    }
    const unready = { ...run, ready: false, probeFailures }
    return { state: { ...state, run: unready }, events, wakeAt: run.startedAt + probeFailures * periodMs }
  }

  const exitCode = script.exitCode ?? (script.fail && EXIT_CODES[script.fail])
  const servesForEver = exitCode === undefined && restartPolicyOf(pod, situation) === 'Always'
  const endsAt = run.startedAt + (script.runTimeMs ?? (servesForEver ? Infinity : 0))
  if (now >= endsAt) {
    return end(ended(run, now, exitCode ?? 0, script.fail === 'out-of-memory' ? 'OOMKilled' : undefined))
  }
  const readyAt = run.startedAt + (script.readyDelayMs ?? 0)
  const ready = now >= readyAt
  return {
    state: { ...state, run: { ...run, ready } },
    events: [],
    wakeAt: ready ? endsAt : Math.min(readyAt, endsAt),
  }
}

function withLog(run: Run, text: string | undefined, now: number): Run {
  if (!text || text === run.printed) return run
  const lines = text.replace(/\n$/, '').split('\n')
  return { ...run, printed: text, log: [...run.log, ...lines.map((line) => ({ at: now, text: line }))] }
}

function ended(run: Run, at: number, exitCode: number, reason = exitCode === 0 ? 'Completed' : 'Error'): Run {
  return { ...run, ready: false, end: { at, exitCode, reason } }
}

function backOffMs(failures: number): number {
  return Math.min(10_000 * 2 ** failures, 300_000)
}

function goDuration(milliseconds: number): string {
  const seconds = milliseconds / 1000
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m${seconds % 60}s`
}
