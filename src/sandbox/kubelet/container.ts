// The life of one simulated container, with the kubelet's words and waits.
import { parseImageName } from '../../manifest/image-name.ts'
import { environmentProblem } from './config-needs.ts'
import {
  backOffMs,
  type ContainerState,
  type ContainerStep,
  RELIST_MS,
  type Run,
  type Situation,
  wait,
} from './container-state.ts'
import { type Member, normal, type Pod, type PodEvent, restartPolicyOf, warning } from './pod.ts'
import { failingProbe } from './probes.ts'
import { pull } from './pull.ts'
import type { FailureMode } from './script.ts'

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

function start(before: ContainerState, situation: Situation): ContainerStep {
  const { pod, container, script, keysOf, now } = situation
  const dueAt = before.since + (script.startDelayMs ?? 0)
  if (now < dueAt) return { state: { ...before, waiting: undefined }, events: [], wakeAt: dueAt }

  const image = parseImageName(container.image)
  if (typeof image === 'string') {
    const events = [warning('InspectFailed', image), warning('Failed', 'Error: InvalidImageName')]
    return wait(before, now, { reason: 'InvalidImageName', message: image }, events)
  }
  const { hasImage, ...pulled } = pull(before, image, situation)
  if (!hasImage) return pulled

  const { state } = pulled
  const message = environmentProblem(pod, container, keysOf)
  if (message) {
    const events = [...pulled.events, warning('Failed', `Error: ${message}`)]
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
  const step = keepRunning({ since: state.since, pulled: state.pulled, previous: state.run }, run, situation)
  const started = [
    ...pulled.events,
    normal('Created', `Created container: ${container.name}`),
    normal('Started', `Started container ${container.name}`),
  ]
  return { ...step, events: [...started, ...step.events] }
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

function goDuration(milliseconds: number): string {
  const seconds = milliseconds / 1000
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m${seconds % 60}s`
}
