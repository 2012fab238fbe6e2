import type { Resource } from '../../kube/resources.ts'
import type { JsonMap } from '../../manifest/json.ts'
import { groupOf, type KubeObject, versionOf } from '../../manifest/object.ts'

const SHORT_NAMES: Record<string, string[]> = {
  GitRepository: ['gitrepo'],
  OCIRepository: ['ocirepo'],
  HelmRepository: ['helmrepo'],
  HelmChart: ['hc'],
  Kustomization: ['ks'],
  HelmRelease: ['hr'],
}
const OPEN = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true }

/** Installed only where the cluster has none. They take any spec, and a mistake in one becomes its condition. */
export function crdOf(resource: Resource): KubeObject {
  const { kind, plural } = resource
  const group = groupOf(resource)
  const ready = (name: string, field: string): JsonMap => ({
    name,
    type: 'string',
    jsonPath: `.status.conditions[?(@.type=="Ready")].${field}`,
  })
  const status = { ...OPEN, default: { observedGeneration: -1 } }
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}`, labels: { 'app.kubernetes.io/managed-by': 'lading' } },
    spec: {
      group,
      scope: 'Namespaced',
      names: {
        kind,
        plural,
        shortNames: SHORT_NAMES[kind],
        singular: kind.toLowerCase(),
        listKind: `${kind}List`,
      },
      versions: [
        {
          name: versionOf(resource),
          served: true,
          storage: true,
          subresources: { status: {} },
          additionalPrinterColumns: [
            { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
            ready('Ready', 'status'),
            ready('Status', 'message'),
          ],
          schema: { openAPIV3Schema: { type: 'object', properties: { spec: OPEN, status } } },
        },
      ],
    },
  }
}
