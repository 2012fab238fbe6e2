// Which changes to a resource matter to the updater.
import { parseDuration } from '../../../manifest/duration.ts'
import { sameJson } from '../../../manifest/json.ts'
import type { KubeObject, Labels } from '../../../manifest/object.ts'
import { revisionsIn, statusOf } from '../app-status.ts'
import { refreshIn } from '../refresh.ts'
import { ANNOTATION_PREFIX } from './kinds.ts'

export type News = 'configuration' | 'refresh' | 'source' | 'status'

const DEFAULT_INTERVAL_MS = 120_000

export function intervalOf(settings: Labels): number {
  return parseDuration(settings.interval?.trim() ?? '') ?? DEFAULT_INTERVAL_MS
}

/** All that says which of an Application's images are updated, and how. */
export function configurationOf({ metadata }: KubeObject): unknown {
  const { uid, labels, annotations = {}, deletionTimestamp } = metadata
  const own = Object.entries(annotations).filter(([key]) => key.startsWith(ANNOTATION_PREFIX))
  return [uid, labels, Object.fromEntries(own), deletionTimestamp]
}

export function newsIn(before: KubeObject | undefined, after: KubeObject | undefined): Set<News> {
  if (!before || !after) return new Set(['configuration'])
  const differs = (part: (app: KubeObject) => unknown): boolean => !sameJson(part(before), part(after))
  const refresh = (app: KubeObject): string | undefined => refreshIn(app.metadata.annotations)
  const news: (News | false)[] = [
    differs(configurationOf) && 'configuration',
    refresh(after) !== undefined && differs(refresh) && 'refresh',
    differs((app) => [app.spec, revisionsIn(statusOf(app).sync)]) && 'source',
    differs((app) => app.status) && 'status',
  ]
  return new Set(news.filter((item) => item !== false))
}

/** Any change to an ImageUpdater's annotations asks for a check. */
export function isAskedAgain(before: KubeObject | undefined, after: KubeObject | undefined): boolean {
  const asked = (object: KubeObject | undefined): unknown => [
    object?.metadata.uid,
    object?.spec,
    object?.metadata.annotations,
  ]
  return !sameJson(asked(before), asked(after))
}
