import { z } from 'zod'
import { sourceError } from '../delivery/failure.ts'
import { DIGEST, jsonIn } from './bytes.ts'

/** Indexes are asked for too, or a registry would say that a tag for several platforms does not exist. */
export const MANIFEST_TYPES = [
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.docker.distribution.manifest.v2+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
]

const Annotations = z.record(z.string(), z.string()).optional().catch(undefined)

const Descriptor = z.object({
  mediaType: z.string().max(255),
  digest: z.string().regex(DIGEST),
  size: z.number().nonnegative(),
  annotations: Annotations,
})

const ManifestBody = z.object({
  schemaVersion: z.literal(2),
  config: Descriptor.optional(),
  layers: z.array(Descriptor).nullish(),
  /** Only in an index. */
  manifests: z.array(Descriptor).optional(),
  annotations: Annotations,
})

export type Descriptor = z.infer<typeof Descriptor>
export type Manifest = z.infer<typeof ManifestBody> & { digest: string }

export function parseManifest(content: Buffer, digest: string, subject: string): Manifest {
  const { data } = ManifestBody.safeParse(jsonIn(content))
  if (!data) throw sourceError(`${subject} is not an OCI manifest. Check that the URL names a registry.`)
  return { ...data, digest }
}
