// Whether an output differs from another by more than its generated values.
import { type Json, sameJson } from '../../manifest/json.ts'
import type { Manifest } from '../../manifest/manifests.ts'
import { Addresses, type Field, valueAt, varyingFields } from '../varying.ts'
import { readable } from './marks.ts'

/** Parts of these agree by chance between two renders, and then not in a third. */
const UNSTEADY = /-----BEGIN [^-]+-----[^-]*-----END|\d\d:\d\d(?::\d\d)?/g

/** `repeats` are more renders of the baseline's recipe. What differs among them is generated. */
export function differs(baseline: Manifest[], repeats: Manifest[][], output: Manifest[]): boolean {
  const [first, tried] = [new Addresses(baseline), new Addresses(output)]
  if (!sameJson(places(first), places(tried))) return true

  const generated = repeats.flatMap((repeat) => varyingFields(baseline, repeat))
  const unchanged = [first, ...repeats.map((repeat) => new Addresses(repeat))]
  return varyingFields(baseline, output).some((field) => {
    const around = generated.find((other) => holds(other, field))
    if (!around) return true
    const valueIn = (render: Addresses): Json | undefined => valueAt(render.get(around.object), around.path)
    return steadyPartDiffers(unchanged.map(valueIn), valueIn(tried))
  })
}

function places({ keys }: Addresses): string[] {
  return keys.map(([, place]) => place).sort()
}

function holds(outer: Field, inner: Field): boolean {
  return outer.object === inner.object && sameJson(outer.path, inner.path.slice(0, outer.path.length))
}

/** A configuration file with a password in it is generated, yet its other words are not. */
function steadyPartDiffers(samples: (Json | undefined)[], tried: Json | undefined): boolean {
  const [first = [], ...others] = samples.map(wordsOf)
  const steady = others.reduce(common, first)
  if (steady.length === 0) return false
  const words = wordsOf(tried)
  if (common(steady, words).length < steady.length) return true
  return others.every(({ length }) => length === first.length) && words.length !== first.length
}

function wordsOf(value: Json | undefined): string[] {
  return (
    readable(value)
      .replace(UNSTEADY, '')
      .match(/[^\s:@?&,;"']+/g) ?? []
  )
}

/** The words that both have, as many times as both have them. */
function common(ours: string[], theirs: string[]): string[] {
  const left = new Map<string, number>()
  for (const word of theirs) left.set(word, (left.get(word) ?? 0) + 1)
  return ours.filter((word) => {
    const count = left.get(word) ?? 0
    left.set(word, count - 1)
    return count > 0
  })
}
