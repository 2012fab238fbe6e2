// All that the scheduler's filters read of a pod.
import { z } from 'zod'
import { dig, type Json, mapsAt, numberAt, textAt } from '../../manifest/json.ts'
import type { KubeObject, Labels } from '../../manifest/object.ts'
import { containersOf } from '../../manifest/pods.ts'
import { type Amounts, ONE } from '../../manifest/quantity.ts'
import { labelSelectorSchema } from '../../manifest/selector.ts'
import { amountsOf } from '../pod.ts'

const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution'

const list = <T extends z.ZodType>(item: T): z.ZodType<z.output<T>[]> =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? [])
const text = z.string().nullish()
const requirement = z.object({ key: z.string(), operator: z.string(), values: list(z.string()) })
const selecting = {
  topologyKey: z.string(),
  labelSelector: labelSelectorSchema.nullish(),
  matchLabelKeys: list(z.string()),
  mismatchLabelKeys: list(z.string()),
}
const term = z.object({
  ...selecting,
  namespaces: list(z.string()),
  namespaceSelector: labelSelectorSchema.nullish(),
})
const spread = z.object({
  ...selecting,
  maxSkew: z.number(),
  minDomains: z.number().nullish(),
  nodeAffinityPolicy: text,
  nodeTaintsPolicy: text,
})
const rules = z.object({
  nodeSelector: z.record(z.string(), z.string()).nullish(),
  nodeTerms: z
    .array(z.object({ matchExpressions: list(requirement), matchFields: list(requirement) }))
    .nullish(),
  tolerations: list(z.object({ key: text, operator: text, value: text, effect: text })),
  affinity: list(term),
  antiAffinity: list(term),
  spreads: list(spread),
})

export type Requirement = z.output<typeof requirement>
export type Term = z.output<typeof term>
export type Spread = z.output<typeof spread>

export interface HostPort {
  port: number
  protocol: string
  address: string
}

export interface Shape extends z.output<typeof rules> {
  namespace: string
  labels: Labels
  /** With the one place among a node's pods that it takes. */
  requests: Amounts
  ports: HostPort[]
  priority: number
  nodeName?: string
}

/** Undefined if its rules are malformed, which the API server would refuse. */
export function toShape({ metadata, spec }: KubeObject): Shape | undefined {
  const { data } = rules.safeParse({
    nodeSelector: dig(spec, 'nodeSelector'),
    nodeTerms: dig(spec, 'affinity', 'nodeAffinity', REQUIRED, 'nodeSelectorTerms'),
    tolerations: dig(spec, 'tolerations'),
    affinity: dig(spec, 'affinity', 'podAffinity', REQUIRED),
    antiAffinity: dig(spec, 'affinity', 'podAntiAffinity', REQUIRED),
    spreads: mapsAt(spec, 'topologySpreadConstraints').filter(
      ({ whenUnsatisfiable }) => whenUnsatisfiable !== 'ScheduleAnyway',
    ),
  })
  const { namespace = '', labels = {} } = metadata
  return (
    data && {
      ...data,
      affinity: data.affinity.map((each) => withOwnLabels(each, labels)),
      antiAffinity: data.antiAffinity.map((each) => withOwnLabels(each, labels)),
      spreads: data.spreads.map((each) => withOwnLabels(each, labels)),
      namespace,
      labels,
      requests: { ...amountsOf(spec, 'requests'), pods: ONE },
      ports: hostPortsOf(spec),
      priority: numberAt(spec, 'priority') ?? 0,
      nodeName: textAt(spec, 'nodeName') || undefined,
    }
  )
}

/** Folds `matchLabelKeys` and its opposite into the selector. */
function withOwnLabels<T extends Term | Spread>(rule: T, labels: Labels): T {
  const { labelSelector, matchLabelKeys, mismatchLabelKeys } = rule
  const expressions = (keys: string[], operator: 'In' | 'NotIn'): Requirement[] =>
    keys.flatMap((key) => (labels[key] === undefined ? [] : { key, operator, values: [labels[key]] }))
  const matchExpressions = [
    ...(labelSelector?.matchExpressions ?? []),
    ...expressions(matchLabelKeys, 'In'),
    ...expressions(mismatchLabelKeys, 'NotIn'),
  ]
  return labelSelector ? { ...rule, labelSelector: { ...labelSelector, matchExpressions } } : rule
}

function hostPortsOf(spec: Json | undefined): HostPort[] {
  return containersOf(spec)
    .filter(({ role }) => role !== 'init')
    .flatMap(({ container }) => mapsAt(container, 'ports'))
    .flatMap((entry) => {
      const port = numberAt(entry, dig(spec, 'hostNetwork') ? 'containerPort' : 'hostPort')
      return port
        ? {
            port,
            protocol: textAt(entry, 'protocol') || 'TCP',
            address: textAt(entry, 'hostIP') || '0.0.0.0',
          }
        : []
    })
}
