import type { Container, Probe } from './pod.ts'

export interface FailingProbe {
  message: string
  periodMs: number
  /** How many failures in a row get the container killed. */
  fatalAfter: number
}

/** How the container's own probe fails when nothing listens. One without a probe is given a quick TCP one. */
export function failingProbe(
  kind: 'Readiness' | 'Liveness',
  container: Container,
  podIP: string,
): FailingProbe {
  const probe = (kind === 'Readiness' ? container.readinessProbe : container.livenessProbe) ?? {}
  return {
    message: `${kind} probe failed: ${outputOf(probe, container, podIP)}`,
    periodMs: (probe.periodSeconds ?? 1) * 1000,
    fatalAfter: kind === 'Liveness' ? (probe.failureThreshold ?? 3) : Infinity,
  }
}

function outputOf(
  { exec, grpc, httpGet, tcpSocket }: Probe,
  { ports = [] }: Container,
  podIP: string,
): string {
  if (exec) return ''
  if (grpc)
    return `timeout: failed to connect service "${podIP}:${grpc.port}" within 1s: context deadline exceeded`

  const { host = podIP, port } = httpGet ?? tcpSocket ?? { port: ports[0]?.containerPort ?? 8080 }
  const address = `${host}:${ports.find(({ name }) => name === port)?.containerPort ?? port}`
  const refused = `dial tcp ${address}: connect: connection refused`
  if (!httpGet) return refused
  return `Get "${(httpGet.scheme ?? 'http').toLowerCase()}://${address}${httpGet.path ?? '/'}": ${refused}`
}
