// The one way from any renderer's output to the cluster: every object is placed and marked here.
import type { Desired } from '../delivery/comparison.ts'
import { messageOf } from '../delivery/failure.ts'
import type { Rules } from '../delivery/rules.ts'
import { contentOf, foldStringData } from '../manifest/content.ts'
import { textAt } from '../manifest/json.ts'
import type { Manifest } from '../manifest/manifests.ts'
import { withSecrets } from '../manifest/mask.ts'
import {
  describe,
  groupKindOf,
  idOf,
  isCrd,
  type KindRef,
  type KubeObject,
  type ObjectRef,
  refOf,
} from '../manifest/object.ts'
import type { Fingerprinter } from './fingerprint.ts'

export interface Wanted {
  objects: Desired[]
  hooks: Desired[]
  /** Rendered more than once. The last is kept. */
  repeated: ObjectRef[]
  excluded: ObjectRef[]
  /** In the source, and marked to be left alone. */
  skipped: (ObjectRef & { why?: string })[]
  /** Changes with any object or hook. */
  digest: string
}

export interface Placement {
  namespace: string
  /** Undefined for a kind that the cluster lacks. Throws if it cannot say. */
  isNamespaced: (kind: KindRef) => boolean | undefined
  rules: Pick<Rules, 'mark' | 'hintsOf' | 'refusal' | 'excludes'>
  fingerprint: Fingerprinter
}

type Rendered = Manifest & Pick<Desired, 'generated'>

export function toWanted(manifests: Rendered[], placement: Placement): Wanted {
  const { rules, fingerprint } = placement
  const ownScopes = new Map(
    manifests
      .filter(({ object }) => isCrd(object))
      .map(({ object }) => [kindDefinedBy(object), textAt(object, 'spec', 'scope') !== 'Cluster']),
  )

  const byId = new Map<string, Desired>()
  const repeated = new Map<string, ObjectRef>()
  const excluded: ObjectRef[] = []
  const skipped: Wanted['skipped'] = []
  for (const [index, manifest] of manifests.entries()) {
    const desired = toDesired(manifest, ownScopes, placement)
    // Hooks that have only generateName cannot collide.
    const key = desired.ref.name ? desired.id : String(index)
    if (byId.has(key)) repeated.set(key, desired.ref)
    if (desired.hints.skip) skipped.push({ ...desired.ref, why: desired.hints.whySkipped })
    else if (rules.excludes(desired.ref)) excluded.push(desired.ref)
    else byId.set(key, desired)
  }

  const all = [...byId.values()]
  return {
    objects: all.filter(({ hints }) => !hints.hook),
    hooks: all.filter(({ hints }) => hints.hook),
    repeated: [...repeated.values()],
    excluded,
    skipped,
    digest: fingerprint(all.map((desired) => desired.fingerprint).sort()),
  }
}

/** The `group/Kind` that a CRD adds. */
export function kindDefinedBy(crd: KubeObject): string {
  return `${textAt(crd, 'spec', 'group')}/${textAt(crd, 'spec', 'names', 'kind')}`
}

function toDesired(manifest: Rendered, ownScopes: Map<string, boolean>, placement: Placement): Desired {
  const { rules, fingerprint } = placement
  const content = foldStringData(contentOf(manifest.object))
  const { namespace: ownNamespace, ...metadata } = content.metadata

  let fault: string | undefined
  let namespaced = true
  try {
    namespaced = placement.isNamespaced(content) ?? ownScopes.get(groupKindOf(content)) ?? true
  } catch (error) {
    // The guess is only for display: an object with a fault is never recorded or applied.
    fault = messageOf(error)
  }
  const namespace = namespaced ? ownNamespace || placement.namespace : ''
  const placed = { ...content, metadata: namespace ? { ...metadata, namespace } : metadata }
  const object = withSecrets(rules.mark(placed), manifest.secrets)
  const ref = refOf(object)
  const hints = rules.hintsOf(object)

  if (namespaced && !namespace) {
    fault ??= `${describe(ref)} in ${manifest.file} has no namespace. Give it one, or set the destination's.`
  }
  if (!ref.name && !hints.hook) {
    fault ??= `a ${ref.kind} in ${manifest.file} has generateName and no name, which only a hook may`
  }
  fault ??= rules.refusal(ref)
  const { file, generated } = manifest
  return { id: idOf(ref), ref, object, hints, fingerprint: fingerprint(object), file, generated, fault }
}
