// The figures of a diff, for each way of showing it.
import { counted } from '../delivery/words.ts'
import type { ObjectChange } from '../manifest/changes.ts'
import type { ApplicationChange, Comparison } from '../preview/compare.ts'

export function tally(changes: ObjectChange[]): Record<ObjectChange['action'] | 'rotate', number> {
  const count = (wanted: ObjectChange['action']): number =>
    changes.filter(({ action }) => action === wanted).length
  const rotate = changes.flatMap(({ fields }) => fields).filter(({ rotates }) => rotates).length
  return { create: count('create'), update: count('update'), delete: count('delete'), rotate }
}

export function headline({ applications, unchanged }: Comparison): string {
  const all = counted(applications.length + unchanged, 'application')
  if (applications.length === 0) return `No change to what is delivered, in ${all}.`
  const failed = applications.filter(({ error }) => error).length
  const total = tally(applications.flatMap(({ changes }) => changes))
  return [
    `${applications.length - failed} of ${all} changed: ${total.create} to create, ${total.update} to update, ${total.delete} to delete.`,
    total.rotate > 0 && `${counted(total.rotate, 'generated value')} would rotate.`,
    failed > 0 && `${failed} could not be compared.`,
  ]
    .filter(Boolean)
    .join(' ')
}

/** Adds the namespace only where the name is not enough. */
export function namer(all: ApplicationChange[]): (application: ApplicationChange) => string {
  return ({ name, namespace }) =>
    namespace && all.some((other) => other.name === name && other.namespace !== namespace)
      ? `${namespace}/${name}`
      : name
}
