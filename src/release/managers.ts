// The Helm command always applies as `helm`. A release that another name has applied must go on under that name,
// or a field that leaves the chart would stay on the object, held by its old manager.
import { dig, isMap, type Json, type JsonMap, mapsAt } from '../manifest/json.ts'

export const HELMS_NAME = 'helm'

/** Lets Helm find its own entries in an object's `managedFields`, and write them back in a JSON patch. */
export function withManagersSwapped(value: Json, fieldManager: string | undefined): Json {
  if (!fieldManager) return value
  const swapped = (entries: JsonMap[]): JsonMap[] =>
    entries.map((entry) => {
      const manager =
        entry.manager === HELMS_NAME
          ? fieldManager
          : entry.manager === fieldManager
            ? HELMS_NAME
            : entry.manager
      return { ...entry, manager }
    })

  if (Array.isArray(value))
    return value.map((step) =>
      isMap(step) && step.path === '/metadata/managedFields'
        ? { ...step, value: swapped(mapsAt(step, 'value')) }
        : step,
    )
  if (!isMap(value) || !isMap(value.metadata) || !dig(value.metadata, 'managedFields')) return value
  return {
    ...value,
    metadata: { ...value.metadata, managedFields: swapped(mapsAt(value.metadata, 'managedFields')) },
  }
}
