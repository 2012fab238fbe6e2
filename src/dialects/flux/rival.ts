// Flux's own controllers. Two controllers on one resource would each prune, upgrade and write its status.
import { mapsAt, textAt } from '../../manifest/json.ts'
import { groupKindOf, type KubeObject } from '../../manifest/object.ts'

/** The notification and image controllers are not among them: they can go on running. */
const REPLACED = ['source-controller', 'kustomize-controller', 'helm-controller', 'source-watcher']
/** Such as ghcr.io/fluxcd/helm-controller:v1 and bitnami/fluxcd-helm-controller. k3s has a helm-controller of its own. */
const IMAGE = new RegExp(`fluxcd.*[/-](${REPLACED.join('|')})([:@]|$)`)

/** One of the controllers that Lading replaces, a pod of one, or the FluxInstance that would start them again. */
export function isFluxController(object: KubeObject): boolean {
  const kind = groupKindOf(object)
  if (kind === 'fluxcd.controlplane.io/FluxInstance') return true
  if (kind !== 'apps/Deployment' && kind !== '/Pod') return false

  const { labels = {} } = object.metadata
  const component = labels['app.kubernetes.io/component'] ?? labels.app ?? ''
  if (labels['app.kubernetes.io/part-of'] === 'flux' && REPLACED.includes(component)) return true
  const pod = kind === '/Pod' ? ['spec'] : ['spec', 'template', 'spec']
  return mapsAt(object, ...pod, 'containers').some((container) =>
    IMAGE.test(textAt(container, 'image') ?? ''),
  )
}
