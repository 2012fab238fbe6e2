// What one Flux resource may learn of the others. The controller answers from its watches, and a command from files.
import { Failure } from '../../delivery/failure.ts'
import type { ArtifactSource, Tree } from '../../delivery/source.ts'
import type { KubeClient } from '../../kube/client.ts'
import { CONFIG_MAPS, type Resource, SECRETS, SERVICE_ACCOUNTS } from '../../kube/resources.ts'
import { describe, type KubeObject, type Labels, type ObjectRef } from '../../manifest/object.ts'
import type { FluxOptions } from './options.ts'

/** A source's content, as its consumers get it. */
export interface Artifact {
  /** For a Delivery's input. Its `revision` is in Flux's form, such as `main@sha1:…`. */
  source: ArtifactSource
  tree: Tree
  /** An OCI manifest's annotations. */
  metadata?: Labels
}

export interface Lookup {
  options: FluxOptions
  /** It answers from files, so what it lacks may well be in the cluster. A build then warns, and masks what it cannot decrypt. */
  isPartial?: boolean
  /** Another of Flux's resources. */
  find: (ref: ObjectRef) => KubeObject | undefined
  /** All of one of Flux's kinds. Without it, a chart's dependencies are fetched with no credentials. */
  all?: (resource: Resource) => KubeObject[]
  /** A Secret, a ConfigMap or a ServiceAccount. Undefined only if it is known to be absent. */
  read: (ref: ObjectRef) => Promise<KubeObject | undefined>
  /** The last good one of a source. Throws a Failure with code SourceError, saying why it has none. */
  artifactOf: (source: KubeObject) => Promise<Artifact>
}

export class AccessDenied extends Failure {}

/** Every reference from one resource to another object goes through here. */
export function refFrom(
  from: KubeObject,
  { apiVersion, kind }: Pick<Resource, 'apiVersion' | 'kind'>,
  named: { name: string; namespace?: string | undefined },
  { noCrossNamespaceRefs }: FluxOptions,
): ObjectRef {
  const own = from.metadata.namespace ?? ''
  const ref = { apiVersion, kind, name: named.name, namespace: named.namespace || own }
  const isLocalOnly = noCrossNamespaceRefs || apiVersion === 'v1'
  if (ref.namespace !== own && isLocalOnly)
    throw new AccessDenied(`cannot access ${describe(ref)}: references to other namespaces are not allowed`)
  return ref
}

/** What `Lookup.read` answers for. */
export const READABLE_KINDS = [SECRETS, CONFIG_MAPS, SERVICE_ACCOUNTS]

/** Asks the cluster each time. */
export function readerOf(client: KubeClient): Lookup['read'] {
  return async (ref) => {
    const resource = READABLE_KINDS.find(({ kind }) => kind === ref.kind)
    if (!resource) throw new Failure(`cannot read ${describe(ref)}: refer to a Secret or a ConfigMap`)
    return client.get(resource, ref)
  }
}
