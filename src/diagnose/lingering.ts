// Waits that nothing in Kubernetes ever ends: for an address, and for a finalizer.
import { mapsAt, textAt } from '../manifest/json.ts'
import type { KubeObject } from '../manifest/object.ts'
import { showEvent, timeAt } from './events.ts'
import { type Scene, shorten } from './scene.ts'
import type { Symptom } from './symptom.ts'

/** A controller that means to act shows some sign of it by then. */
const NOTICED_MS = 60_000
/** Clouds take minutes to make a load balancer. */
const ADDRESSED_MS = 300_000
const FINALIZED_MS = 30_000

export function addressSymptoms(object: KubeObject, scene: Scene): Symptom[] {
  const isService = object.kind === 'Service'
  if (isService && textAt(object, 'spec', 'type') !== 'LoadBalancer') return []
  if (mapsAt(object, 'status', 'loadBalancer', 'ingress').length > 0) return []

  const events = scene.eventsOf(object)
  const failure = events.find(({ warning }) => warning)
  const age = scene.now - (timeAt(object.metadata, 'creationTimestamp') ?? scene.now)
  const isIgnored = events.length === 0 && !object.metadata.finalizers?.length
  if (!failure && age < (isIgnored ? NOTICED_MS : ADDRESSED_MS)) return []

  const className = textAt(object, 'spec', 'ingressClassName')
  const install = isService
    ? 'Install a load balancer controller, such as MetalLB, or use the type ClusterIP or NodePort.'
    : `Install an ingress controller for ${className ? `the class ${className}` : 'it and set ingressClassName'}, and have it publish its address.`
  return [
    {
      code: 'NoAddress',
      message: isIgnored
        ? 'it has no address, and no controller shows any sign of giving it one'
        : 'its controller has not given it an address',
      fix: isIgnored
        ? install
        : "Put right what its controller reports, in its events or in the controller's log.",
      terminal: isIgnored && age >= ADDRESSED_MS,
      evidence: [failure ? shorten(showEvent(failure)) : 'status.loadBalancer is empty'],
    },
  ]
}

export function finalizerSymptoms(object: KubeObject, scene: Scene): Symptom[] {
  const isNamespace = object.kind === 'Namespace'
  const finalizers = [object.metadata.finalizers].flat().filter((name) => typeof name === 'string')
  const since = timeAt(object.metadata, 'deletionTimestamp') ?? scene.now
  const remaining = mapsAt(object, 'status', 'conditions')
    .filter(({ status }) => isNamespace && status === 'True')
    .flatMap((condition) => textAt(condition, 'message') ?? [])
  if (scene.now - since < FINALIZED_MS || finalizers.length + remaining.length === 0) return []

  // The garbage collector holds it for the sake of what it owns, and the trouble is there.
  const isForChildren = finalizers.join() === 'foregroundDeletion'
  if (isForChildren && scene.childrenOf(object).length > 0) return []
  return [
    {
      code: 'StuckFinalizer',
      message: `its deletion waits on ${finalizers.length > 0 ? `the finalizer ${finalizers.join(', ')}` : 'what is still in it'}`,
      fix: finalizers.includes('kubernetes.io/pvc-protection')
        ? 'Delete the pods that still use the claim.'
        : 'Check that the controller behind the finalizer is running, and read its log. Removing the finalizer by hand skips its clean-up.',
      terminal: false,
      evidence: [
        `it has been being deleted since ${textAt(object, 'metadata', 'deletionTimestamp')}`,
        ...remaining.map(shorten),
      ],
    },
  ]
}
