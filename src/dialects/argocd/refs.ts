import { refIn } from './recipe.ts'
import type { AppSource } from './schema.ts'

/** What is wrong with the names by which sources lend each other files. */
export function refProblem(sources: AppSource[]): string | undefined {
  const names = sources.flatMap(({ ref }) => ref || [])
  const invalid = names.find((name) => !/^[\w-]+$/.test(name))
  if (invalid) return `the ref "${invalid}" may hold only letters, digits, "-" and "_"`
  const twice = names.find((name, index) => names.indexOf(name) !== index)
  if (twice) return `two sources have the ref "${twice}"`

  const files = sources.flatMap(({ helm }) => [
    ...(helm?.valueFiles ?? []),
    ...(helm?.fileParameters ?? []).map(({ path = '' }) => path),
  ])
  const dangling = files.find((file) => refIn(file) && !names.includes(refIn(file) ?? ''))
  return dangling && `the values file "${dangling}" needs a source with ref: ${refIn(dangling)}`
}
