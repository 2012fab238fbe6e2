// Chooses and formats log lines as the kubelet's `containerLogs` endpoint does.
import type { LogLine, Run } from './container-state.ts'
import type { PodState } from './lifecycle.ts'
import type { Pod } from './pod.ts'
import { idleReason } from './status.ts'

const PULL_EXCUSES: Record<string, string> = {
  ErrImagePull: "image can't be pulled",
  ImagePullBackOff: 'trying and failing to pull image',
}

/** The run whose log is asked for, or the kubelet's reason for having none. */
export function runToShow(
  pod: Pod,
  state: PodState,
  container: string,
  wantsPrevious: boolean,
): Run | string {
  const { run, previous, waiting } = state.containers.get(container) ?? {}
  const subject = `container "${container}" in pod "${pod.metadata.name}"`
  // While a restart is awaited, the latest run is also the previous one.
  if (wantsPrevious) return (waiting ? run : previous) ?? `previous terminated ${subject} not found`
  const reason = waiting?.reason ?? idleReason(pod)
  return run ?? `${subject} is waiting to start: ${PULL_EXCUSES[reason] ?? reason}`
}

export function selectLines(log: LogLine[], query: URLSearchParams, now: number): LogLine[] {
  const sinceSeconds = Number(query.get('sinceSeconds') ?? Infinity)
  const since = Date.parse(query.get('sinceTime') ?? '') || now - sinceSeconds * 1000
  const tail = Number(query.get('tailLines') ?? Infinity)
  return log.slice(Math.max(0, log.length - tail)).filter(({ at }) => at >= since)
}

export function formatLines(lines: LogLine[], withTimes: boolean): string {
  const timeOf = (at: number): string => new Date(at).toISOString().replace('Z', '000000Z ')
  return lines.map(({ at, text }) => `${withTimes ? timeOf(at) : ''}${text}\n`).join('')
}
