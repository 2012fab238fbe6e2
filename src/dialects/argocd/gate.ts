// The annotations by which an Application asks to be checked before each sync.
import type { Delivery } from '../../delivery/delivery.ts'
import type { Labels } from '../../manifest/object.ts'

const CHECK = 'lading.dev/check'
const CHECK_IMAGES = 'lading.dev/check-images'
const CHOICES = { [CHECK]: ['true', 'strict', 'false'], [CHECK_IMAGES]: ['true', 'false'] }

export function toGate({ [CHECK]: mode = 'false', [CHECK_IMAGES]: images }: Labels): Delivery['gate'] {
  return mode === 'false' ? undefined : { strict: mode === 'strict', images: images !== 'false' }
}

/** A misspelt value must not leave syncs less guarded than someone meant. */
export function gateProblem(annotations: Labels): string | undefined {
  const [name, choices] =
    Object.entries(CHOICES).find(([key, valid]) => !valid.includes(annotations[key] ?? 'false')) ?? []
  return name && `the annotation ${name} is "${annotations[name]}". Write one of: ${choices?.join(', ')}`
}
