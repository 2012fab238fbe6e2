/** From best to worst. */
export const HEALTH_STATUSES = [
  'Healthy',
  'Suspended',
  'Progressing',
  'Missing',
  'Degraded',
  'Unknown',
] as const
export type HealthStatus = (typeof HEALTH_STATUSES)[number]

export interface Health {
  status: HealthStatus
  message?: string
}
