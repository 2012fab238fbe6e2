// Puts fixed text in place of generated values, so that two renders can be compared.
import { posix } from 'node:path'
import type { Manifest } from '../manifest/manifests.ts'
import type { Generation } from '../render/steady.ts'
import { showPath, valueAt, withFields, withGeneratedPaths } from '../render/varying.ts'

export const GENERATED = '(generated)'
/** For a value that the change lets go of. It differs from the other, and so shows as a rotation. */
export const RELEASED = '(generated earlier)'

export function withPlaceholders({ manifests, generated }: Generation, placeholder: string): Manifest[] {
  const seen = new Map<string, number>()
  // The same on both sides, so that the objects are paired, and unique, so that none hides another.
  const nameFor = (object: Manifest['object']): string => {
    const file = posix.basename(manifests.find((manifest) => manifest.object === object)?.file ?? '')
    const count = (seen.get(`${file}:${object.kind}`) ?? 0) + 1
    seen.set(`${file}:${object.kind}`, count)
    return `(generated in ${file}${count > 1 ? ` ${count}` : ''})`
  }
  return withFields(withGeneratedPaths(manifests, generated), generated, ({ path }, object) => {
    if (showPath(object, path) === 'metadata.name') return nameFor(object)
    // A list or a map keeps its shape, which marking and masking rely on.
    return typeof valueAt(object, path) === 'object' ? undefined : placeholder
  })
}
