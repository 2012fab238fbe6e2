// Reads the annotations that tell a simulated pod how to behave.
import { parseDuration } from '../../manifest/duration.ts'
import { membersOf, type Pod } from './pod.ts'

const PREFIX = 'sandbox.lading.dev/'
const SETTINGS = ['fail', 'container', 'exit-code', 'log', 'start-delay', 'ready-delay', 'run-time'] as const

export const PULL_FAILURES = ['image-not-found', 'image-pull-denied', 'registry-unreachable'] as const
export const FAILURES = [
  ...PULL_FAILURES,
  'crash',
  'init-crash',
  'out-of-memory',
  'readiness-probe',
  'liveness-probe',
  'exit',
] as const

export type PullFailure = (typeof PULL_FAILURES)[number]
export type FailureMode = (typeof FAILURES)[number]

/** What one container does. An empty script is a container that works. */
export interface Script {
  fail?: FailureMode
  exitCode?: number
  log?: string
  startDelayMs?: number
  readyDelayMs?: number
  runTimeMs?: number
}

export interface PodScript {
  /** The container that the script is for. */
  container: string | undefined
  script: Script
  /** Annotations that were ignored, and why. */
  mistakes: string[]
}

export function scriptOf(pod: Pod): PodScript {
  const annotations = pod.metadata.annotations ?? {}
  const mistakes = Object.keys(annotations)
    .filter((key) => key.startsWith(PREFIX) && !SETTINGS.some((name) => key === PREFIX + name))
    .map((key) => `${key} is not known. The sandbox reads: ${SETTINGS.join(', ')}`)

  function read<T>(
    name: (typeof SETTINGS)[number],
    parse: (text: string) => T | undefined,
    valid: string,
  ): T | undefined {
    const text = annotations[PREFIX + name]
    if (!text) return undefined
    const value = parse(text)
    if (value === undefined) mistakes.push(`${PREFIX}${name}: "${text}" is not valid. Use ${valid}`)
    return value
  }
  const oneOf = <T extends string>(name: 'fail' | 'container', values: readonly T[]): T | undefined =>
    read(name, (text) => values.find((value) => value === text), `one of: ${values.join(', ')}`)
  const duration = (name: 'start-delay' | 'ready-delay' | 'run-time'): number | undefined =>
    read(
      name,
      (text) => (text === 'forever' ? Infinity : parseDuration(text)),
      'a duration such as 30s, or forever',
    )

  const script = {
    fail: oneOf('fail', FAILURES),
    exitCode: read('exit-code', parseExitCode, 'a whole number from 0 to 255'),
    log: annotations[`${PREFIX}log`],
    startDelayMs: duration('start-delay'),
    readyDelayMs: duration('ready-delay'),
    runTimeMs: duration('run-time'),
  }
  const members = membersOf(pod)
  const chosen = oneOf(
    'container',
    members.map(({ container }) => container.name),
  )
  const usual = members.find(({ role }) => role === (script.fail === 'init-crash' ? 'init' : 'app'))
  const container = chosen ?? usual?.container.name
  if (!container) mistakes.push(`${PREFIX}fail: init-crash needs a pod with an init container`)
  return { container, script, mistakes }
}

function parseExitCode(text: string): number | undefined {
  return /^\d+$/.test(text) && Number(text) <= 255 ? Number(text) : undefined
}
