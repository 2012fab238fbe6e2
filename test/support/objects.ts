// Small Kubernetes objects for tests to commit.
import { toYaml } from '../../src/manifest/yaml.ts'

export function yaml(...objects) {
  return objects.map((object) => `---\n${toYaml(object)}`).join('')
}

export function configMap(name, data = { key: 'value' }, metadata = {}) {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, ...metadata }, data }
}

export function secret(name, stringData, metadata = {}) {
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name, ...metadata }, stringData }
}

export function service(name, spec = {}) {
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name },
    spec: { selector: { app: name }, ports: [{ port: 80 }], ...spec },
  }
}

export function deployment(
  name,
  { image = 'registry.test/web:1', replicas = 1, metadata = {}, pod = {}, container = {} }: any = {},
) {
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name, ...metadata },
    spec: {
      replicas: replicas ?? undefined,
      selector: { matchLabels: { app: name } },
      template: {
        metadata: { labels: { app: name }, ...pod },
        spec: { containers: [{ name: 'main', image, ...container }] },
      },
    },
  }
}

/** `sandbox` holds the simulated node's annotations, without their prefix. */
export function job(metadata, sandbox = {}) {
  const annotations = Object.fromEntries(
    Object.entries(sandbox).map(([key, value]) => [`sandbox.lading.dev/${key}`, value]),
  )
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata,
    spec: {
      backoffLimit: 0,
      template: {
        metadata: { annotations },
        spec: { restartPolicy: 'Never', containers: [{ name: 'main', image: 'registry.test/task:1' }] },
      },
    },
  }
}

export function crd(
  group,
  kind,
  { scope = 'Namespaced', spec = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } }: any = {},
) {
  const plural = `${kind.toLowerCase()}s`
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope,
      names: { kind, plural },
      versions: [
        {
          name: 'v1',
          served: true,
          storage: true,
          schema: { openAPIV3Schema: { type: 'object', properties: { spec } } },
        },
      ],
    },
  }
}

/** Argo CD's annotations, without their prefix. */
export function argo(annotations) {
  return {
    annotations: Object.fromEntries(
      Object.entries(annotations).map(([key, value]) => [`argocd.argoproj.io/${key}`, String(value)]),
    ),
  }
}

export function chart(name, files = {}) {
  return { 'Chart.yaml': `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`, ...files }
}

export function within(folder, files) {
  return Object.fromEntries(Object.entries(files).map(([path, content]) => [`${folder}/${path}`, content]))
}

export function namespace(name, metadata = {}) {
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name, ...metadata } }
}

export function claim(name, metadata = {}) {
  const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } }
  return { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name, ...metadata }, spec }
}
