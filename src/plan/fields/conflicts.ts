// Which fields that the source does not set may be why the API server refuses those that it does.
import type { Extra } from './extras.ts'

/** For each field that a refusal names, the nearest extras. `extras` are those of the object that was refused. */
export function suspectsOf(refusedFields: string[], extras: Extra[]): Extra[] {
  return [
    ...new Set(refusedFields.flatMap((field) => nearest(field.split(/[.[\]]+/).filter(Boolean), extras))),
  ]
}

function nearest(field: string[], extras: Extra[]): Extra[] {
  const parent = field.slice(0, -1)
  const inEntry = /^\d+$/.test(parent.at(-1) ?? '')
  const circles: ((path: string[]) => boolean)[] = [
    // The field itself, or what it is part of: a defaulted `rollingUpdate` beside `type: Recreate`.
    (path) => startsWith(field, path),
    // What is in it: a second source in one `valueFrom`.
    (path) => startsWith(path, field),
    // Another entry of its list: a port whose number was changed by hand, and which still has the name.
    (path) => inEntry && path.length === parent.length && startsWith(path, parent.slice(0, -1)),
    // What is beside it: a probe's other handler.
    (path) => parent.length > 0 && startsWith(path, parent),
  ]
  const found = circles.map((isNear) => extras.filter(({ path }) => isNear(path.map(String))))
  return found.find((circle) => circle.length > 0) ?? []
}

function startsWith(path: string[], start: string[]): boolean {
  return start.length > 0 && start.every((step, index) => path[index] === step)
}
