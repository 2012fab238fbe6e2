import type { Release } from '../delivery/release.ts'
import { type Json, longDigits } from '../manifest/json.ts'
import { scrub } from '../manifest/mask.ts'
import type { KubeObject } from '../manifest/object.ts'

const LONGEST_MESSAGE = 4000

/** Takes out the values that came from Secrets, and the content of any Secret among `objects`. */
export function fitToShow(text: string, { content }: Release, objects: KubeObject[] = []): string {
  // A template may indent a value, or take one line of it.
  const stringData = scalarsIn(content?.secrets).flatMap((value) => [value, ...value.split('\n')])
  const shown = scrub(text, [
    ...objects,
    { apiVersion: 'v1', kind: 'Secret', metadata: { name: '' }, stringData },
  ])
  return shown.length > LONGEST_MESSAGE ? `${shown.slice(0, LONGEST_MESSAGE)}…` : shown
}

function scalarsIn(value: Json | undefined): string[] {
  if (value == null || typeof value === 'boolean') return []
  return typeof value === 'object'
    ? Object.values(value).flatMap(scalarsIn)
    : [longDigits(value) ?? String(value)]
}
