// What the kubelet remembers of one container, and the pace at which it comes back to one that waits.
import type { Image } from '../../manifest/image-name.ts'
import type { KeysOf } from './config-needs.ts'
import type { Member, Pod, PodEvent } from './pod.ts'
import type { Script } from './script.ts'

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

/** One question to a registry. */
export interface Pull {
  image: Image
  since: number
}

export interface PullResult {
  /** In containerd's words. None if the image is there. */
  error?: string
  /** Pull secrets that the pod names and its namespace lacks. */
  missingSecrets: string[]
}

export interface ContainerState {
  /** When its turn to start came. */
  since: number
  /** The latest run and the one before. */
  run?: Run
  previous?: Run
  /** Why there is no new run yet, and when the kubelet will say so again. */
  waiting?: { reason: string; message?: string; repeatAt: number }
  /** Failed pulls. The count starts again when what they are `of` changes. */
  pulls?: { of: string; error: string; failures: number; retryAt: number }
  pulling?: Pull
  /** The image that a registry has been found to have. */
  pulled?: string
}

export interface Registries {
  mayAsk: (image: Image) => boolean
  /** Undefined until the registry has answered. */
  resultOf: (pull: Pull) => PullResult | undefined
}

/** What a pod finds around it. */
export interface Surroundings {
  keysOf: KeysOf
  registries?: Registries
}

export interface Situation extends Member, Surroundings {
  pod: Pod
  podIP: string
  script: Script
  now: number
}

export interface ContainerStep {
  state: ContainerState
  events: PodEvent[]
  /** Infinity if only a change to the pod or its configuration, or a registry's answer, can move it on. */
  wakeAt: number
}

/** How long the kubelet takes to notice that something ended. */
export const RELIST_MS = 1000
/** How often it comes back to a pod that has an error. */
export const RESYNC_MS = 12_000

export function backOffMs(failures: number): number {
  return Math.min(10_000 * 2 ** failures, 300_000)
}

/** The events go out when the reason is new, and again at each resync. */
export function wait(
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
