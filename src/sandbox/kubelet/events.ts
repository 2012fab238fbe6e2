// Turns what happens to one pod into Event objects: a repeat raises a count, and a flood is thinned.
import { digestOf } from '../../manifest/json.ts'
import { type KubeObject, timestamp } from '../../manifest/object.ts'
import type { Pod, PodEvent } from './pod.ts'

// The kubelet's limits, for each type of event on each object.
const BURST = 25
const REFILL_MS = 300_000

export class EventHistory {
  readonly #series = new Map<string, { name: string; count: number; firstAt: number }>()
  readonly #sent = { Normal: 0, Warning: 0 }
  readonly #since: number

  constructor(now: number) {
    this.#since = now
  }

  /** The object to write, unless the pod has had its share of events for now. */
  record(pod: Pod, event: PodEvent, now: number): KubeObject | undefined {
    const { name, namespace, uid } = pod.metadata
    const key = digestOf([uid, event])
    // Names sort in the order of first occurrence, which whole-second timestamps cannot show.
    const suffix = `${now.toString(16)}${this.#series.size.toString(16).padStart(3, '0')}${key.slice(0, 2)}`
    const series = this.#series.get(key) ?? {
      name: `${name.slice(0, 230)}.${suffix}`,
      count: 0,
      firstAt: now,
    }
    series.count++
    this.#series.set(key, series)

    if (this.#sent[event.type] >= BURST + Math.floor((now - this.#since) / REFILL_MS)) return undefined
    this.#sent[event.type]++
    return {
      apiVersion: 'v1',
      kind: 'Event',
      metadata: { name: series.name, namespace },
      involvedObject: { apiVersion: 'v1', kind: 'Pod', name, namespace, uid, fieldPath: event.fieldPath },
      type: event.type,
      reason: event.reason,
      message: event.message,
      count: series.count,
      firstTimestamp: timestamp(series.firstAt),
      lastTimestamp: timestamp(now),
      source: { component: 'kubelet', host: pod.spec.nodeName },
      reportingComponent: 'kubelet',
      reportingInstance: pod.spec.nodeName,
    }
  }
}
