// What Argo CD leaves in a cluster, written by hand, and users with few rights to look at it.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { loadContext } from '../../src/kube/kubeconfig.ts'
import { mergePatch } from '../../src/manifest/json.ts'
import { scratchFolder } from '../../src/system/folders.ts'
import { kubeconfigPath, kubectl, uniqueName } from './cluster.ts'
import { sharedCluster } from './live.ts'

export const COMMIT = 'a1b2c3d'.padEnd(40, '0')

const groupOf = ({ apiVersion }) => (apiVersion.includes('/') ? apiVersion.split('/')[0] : '')

/** As Argo CD 3 lists an object: with no health. */
export function listed(object, fields = {}) {
  const { apiVersion, kind, metadata } = object
  const { name, namespace } = metadata
  return {
    group: groupOf(object) || undefined,
    version: apiVersion.split('/').at(-1),
    kind,
    namespace,
    name,
    status: 'Synced',
    ...fields,
  }
}

export function tracked(object, instance: string, namespace: string): any {
  const id = `${instance}:${groupOf(object)}/${object.kind}:${namespace}/${object.metadata.name}`
  return mergePatch(object, {
    metadata: { namespace, annotations: { 'argocd.argoproj.io/tracking-id': id } },
  })
}

/** Synced and Healthy, but for what `patch` says. */
export function argoApplication(name: string, namespace: string, patch = {}): any {
  const base = {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Application',
    metadata: { name, namespace },
    spec: {
      project: 'default',
      source: { repoURL: 'https://git.example.test/shop.git', path: name, targetRevision: 'main' },
      destination: { server: 'https://kubernetes.default.svc', namespace },
    },
    status: {
      sync: { status: 'Synced', revision: COMMIT },
      health: { status: 'Healthy' },
      controllerNamespace: namespace,
    },
  }
  return mergePatch(base, patch)
}

/** The kubeconfig of a new service account that may only get and list these resources, in one namespace or in all. */
export async function readerOf(resources: string[], namespace: string, { everywhere = false } = {}) {
  const name = uniqueName('reader')
  const cluster = sharedCluster()
  const [scope, where] = everywhere ? ['Cluster', undefined] : ['', namespace]
  const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name } }
  await cluster.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name } }, namespace)
  await cluster.create(
    { ...rbac, kind: `${scope}Role`, rules: [{ apiGroups: ['*'], resources, verbs: ['get', 'list'] }] },
    where,
  )
  const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: `${scope}Role`, name }
  await cluster.create(
    {
      ...rbac,
      kind: `${scope}RoleBinding`,
      roleRef,
      subjects: [{ kind: 'ServiceAccount', name, namespace }],
    },
    where,
  )

  const token = (await kubectl(['create', 'token', name, '-n', namespace])).trim()
  const { server, ca } = loadContext({ kubeconfig: kubeconfigPath() }).cluster
  const file = join(scratchFolder(), `${name}.json`)
  const config = {
    'current-context': name,
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
    clusters: [{ name, cluster: { server, 'certificate-authority-data': btoa(ca) } }],
    users: [{ name, user: { token } }],
  }
  writeFileSync(file, JSON.stringify(config))
  return file
}
