import { groupOf, type KindRef } from './object.ts'

/** Kubernetes' own cluster-scoped kinds, by group. */
const CLUSTER_SCOPED: Record<string, string> = {
  '': 'Namespace Node PersistentVolume ComponentStatus',
  'admissionregistration.k8s.io':
    'MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration',
  'apiextensions.k8s.io': 'CustomResourceDefinition',
  'apiregistration.k8s.io': 'APIService',
  'certificates.k8s.io': 'CertificateSigningRequest ClusterTrustBundle',
  'flowcontrol.apiserver.k8s.io': 'FlowSchema PriorityLevelConfiguration',
  'networking.k8s.io': 'IngressClass IPAddress ServiceCIDR',
  'node.k8s.io': 'RuntimeClass',
  policy: 'PodSecurityPolicy',
  'rbac.authorization.k8s.io': 'ClusterRole ClusterRoleBinding',
  'resource.k8s.io': 'DeviceClass ResourceSlice',
  'scheduling.k8s.io': 'PriorityClass',
  'storage.k8s.io': 'CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass',
}

/** For when there is no cluster to ask. Undefined for a custom kind. */
export function isBuiltInNamespaced(kind: KindRef): boolean | undefined {
  const group = groupOf(kind)
  if (Object.hasOwn(CLUSTER_SCOPED, group)) return !CLUSTER_SCOPED[group]?.split(' ').includes(kind.kind)
  return ['apps', 'batch', 'autoscaling'].includes(group) ? true : undefined
}
