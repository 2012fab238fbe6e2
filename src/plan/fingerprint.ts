import { createHmac } from 'node:crypto'
import type { Desired } from '../delivery/comparison.ts'
import { withoutBookkeeping } from '../manifest/content.ts'
import { canonicalJson } from '../manifest/json.ts'
import type { KubeObject, Labels } from '../manifest/object.ts'

/** Keyed, so that a Secret's value cannot be guessed from it. */
export type Fingerprinter = (value: unknown) => string

export function fingerprinter(key: Uint8Array): Fingerprinter {
  return (value) => createHmac('sha256', key).update(canonicalJson(value)).digest('base64url').slice(0, 22)
}

/**
 * All of a live object that applying `desired` could change. While this holds still, so does the answer to
 * "does it differ?". Labels and annotations that others add, as every Deployment's controller does, are left out,
 * unless additions are undone.
 */
export function appliedPart(live: KubeObject, { object, hints }: Pick<Desired, 'object' | 'hints'>): unknown {
  const { status: _status, metadata, ...content } = live
  const { labels, annotations, finalizers, ownerReferences } = object.metadata
  if (hints.undoesAdditions) {
    const { 'deployment.kubernetes.io/revision': _revision, ...notes } =
      withoutBookkeeping(live).metadata.annotations ?? {}
    return [
      metadata.uid,
      content,
      metadata.labels,
      notes,
      finalizers && metadata.finalizers,
      ownerReferences && metadata.ownerReferences,
    ]
  }
  const pick = (from: Labels | undefined, keys: Labels | undefined): unknown =>
    Object.keys(keys ?? {}).map((key) => from?.[key])
  return [
    metadata.uid,
    content,
    pick(metadata.labels, labels),
    pick(metadata.annotations, annotations),
    finalizers && metadata.finalizers,
    ownerReferences && metadata.ownerReferences,
  ]
}
