import type { Release } from '../delivery/release.ts'
import { clipped } from '../delivery/words.ts'
import { type Json, type JsonMap, longDigits } from '../manifest/json.ts'
import { scrub } from '../manifest/mask.ts'
import type { KubeObject } from '../manifest/object.ts'

const LONGEST_MESSAGE = 4000

/** Takes out the values that came from Secrets, and the content of any Secret among `objects`. */
export function fitToShow(text: string, release: Release, objects: KubeObject[] = []): string {
  // A template may indent a value, or take one line of it.
  const stringData = secretValuesOf(release).flatMap((value) => [value, ...value.split('\n')])
  const shown = scrub(text, [
    ...objects,
    { apiVersion: 'v1', kind: 'Secret', metadata: { name: '' }, stringData },
  ])
  return clipped(shown, LONGEST_MESSAGE)
}

/** A value that only an earlier revision has may have come from a Secret that the spec no longer names. */
export function hidingPreserved(release: Release, stored: JsonMap): Release {
  return hiding(release, valuesBeyond(release, stored))
}

export function valuesBeyond({ content }: Release, stored: JsonMap): string[] {
  const current = new Set(scalarsIn(content?.values))
  return scalarsIn(stored).filter((value) => !current.has(value))
}

export function secretValuesOf({ content }: Release): string[] {
  return scalarsIn(content?.secrets)
}

export function hiding(release: Release, values: string[]): Release {
  const { content } = release
  if (!content || values.length === 0) return release
  return { ...release, content: { ...content, secrets: [...content.secrets, { values }] } }
}

function scalarsIn(value: Json | undefined): string[] {
  if (value == null || typeof value === 'boolean') return []
  return typeof value === 'object'
    ? Object.values(value).flatMap(scalarsIn)
    : [longDigits(value) ?? String(value)]
}
