import { sourceError } from '../../delivery/failure.ts'
import type { Descriptor, Manifest } from '../../oci/manifest.ts'

const MOST_LAYERS = 10
const CHART_CONFIG = 'application/vnd.cncf.helm.config.v1+json'
const CHART = 'application/vnd.cncf.helm.chart.content.v1.tar+gzip'
/** What Helm pushed before 3.7, and still reads. */
const OLD_CHART = 'application/tar+gzip'
const ARCHIVES = [
  'application/vnd.oci.image.layer.v1.tar+gzip',
  'application/vnd.oci.image.layer.v1.tar',
  'application/vnd.cncf.flux.content.v1.tar+gzip',
  CHART,
]

/** The first layer, or the first of this type. */
export function firstLayer(
  { layers, manifests }: Manifest,
  mediaType: string | undefined,
  subject: string,
): Descriptor {
  if (manifests) throw isAnIndex(subject)
  const layer = layers?.find((each) => !mediaType || each.mediaType === mediaType)
  if (layer) return layer
  const types = [...new Set(layers?.map((each) => each.mediaType))].join(', ') || 'none'
  throw sourceError(
    `${subject} has no layer${mediaType ? ` of type ${mediaType}` : ''} (its layers: ${types}).`,
  )
}

function isAnIndex(subject: string): Error {
  return sourceError(`${subject} is an index of several manifests. Name one of them by its digest.`)
}

/** The one layer that holds an artifact's files. Signatures, provenance and the like are passed over. */
export function contentLayer(
  { config, layers, manifests }: Manifest,
  subject: string,
): { layer: Descriptor; form: 'archive' | 'chart' } {
  if (manifests) throw isAnIndex(subject)
  const all = layers ?? []
  if (all.length > MOST_LAYERS) {
    throw sourceError(
      `${subject} has ${all.length} layers, and the limit is ${MOST_LAYERS}. Is it a container image?`,
    )
  }

  const isChart = config?.mediaType === CHART_CONFIG
  const archives = all.filter(({ mediaType }) =>
    isChart ? mediaType === CHART || mediaType === OLD_CHART : /tar(?:[+.](?:gzip|zstd))?$/.test(mediaType),
  )
  const [layer] = archives
  if (!layer || archives.length > 1) {
    const types = [...new Set(all.map(({ mediaType }) => mediaType))].join(', ') || 'none'
    throw sourceError(
      `${subject} must have exactly one layer that is an archive, and has ${archives.length} (its layers: ${types}). ` +
        'Push the files as one tar.gz.',
    )
  }
  if (!isChart && !ARCHIVES.includes(layer.mediaType)) {
    throw sourceError(
      `${subject} has a layer of type ${layer.mediaType}. Push it as one of ${ARCHIVES.join(', ')}.`,
    )
  }
  return { layer, form: isChart || layer.mediaType === CHART ? 'chart' : 'archive' }
}
