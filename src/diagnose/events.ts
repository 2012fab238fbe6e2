// Events of either API, in one shape.
import { dig, type Json, textAt } from '../manifest/json.ts'
import { idOf, type KubeObject, type ObjectId } from '../manifest/object.ts'

export interface Happening {
  about: ObjectId
  /** Tells an object from an earlier one of the same name. */
  uid?: string
  container?: string
  reason: string
  message: string
  warning: boolean
  /** When it was last seen. */
  at: number
}

export function isEvent({ apiVersion, kind }: KubeObject): boolean {
  return kind === 'Event' && (apiVersion === 'v1' || apiVersion.startsWith('events.k8s.io/'))
}

export function toHappening(event: KubeObject): Happening {
  const subject = event.involvedObject ?? event.regarding
  const of = (field: string): string => textAt(subject, field) ?? ''
  const times = [
    event.lastTimestamp,
    event.deprecatedLastTimestamp,
    event.eventTime,
    dig(event, 'series', 'lastObservedTime'),
    event.metadata.creationTimestamp,
  ]
  return {
    about: idOf({
      apiVersion: of('apiVersion'),
      kind: of('kind'),
      namespace: of('namespace'),
      name: of('name'),
    }),
    uid: of('uid') || undefined,
    container: /\{(.+)\}$/.exec(of('fieldPath'))?.[1],
    reason: textAt(event, 'reason') ?? '',
    message: (textAt(event, 'message') ?? textAt(event, 'note') ?? '')
      .replace(/^\(combined from similar events\): /, '')
      .trim(),
    warning: event.type === 'Warning',
    at: Math.max(0, ...times.map((time) => timeAt(time) ?? 0)),
  }
}

export function showEvent({ reason, message }: Pick<Happening, 'reason' | 'message'>): string {
  return `event ${reason}: ${message}`
}

export function timeAt(value: Json | undefined, ...path: string[]): number | undefined {
  return Date.parse(textAt(value, ...path) ?? '') || undefined
}
