// What a fleet is made of: Kustomize applications of four objects each.
import { APPLICATIONS } from '../../src/dialects/argocd/kinds.ts'
import {
  CONFIG_MAPS,
  DEPLOYMENTS,
  type Resource,
  SERVICE_ACCOUNTS,
  SERVICES,
} from '../../src/kube/resources.ts'
import type { JsonMap } from '../../src/manifest/json.ts'
import { toYaml } from '../../src/manifest/yaml.ts'
import type { Files } from '../../test/support/git.ts'
import type { Item } from '../rig/cluster.ts'

export const GREETING = 'hello'
export const IMAGE = 'registry.example.com/web:1.0.0'

export function namesOf(size: number): string[] {
  return Array.from({ length: size }, (_, index) => `app-${String(index).padStart(String(size).length, '0')}`)
}

export function objectsOf(name: string, greeting: string = GREETING): Item[] {
  const container = {
    name: 'web',
    image: IMAGE,
    ports: [{ containerPort: 8080 }],
    envFrom: [{ configMapRef: { name } }],
  }
  return [
    item(SERVICE_ACCOUNTS, name, {}),
    item(CONFIG_MAPS, name, { data: { greeting } }),
    serviceOf(name),
    item(DEPLOYMENTS, name, {
      spec: {
        replicas: 0,
        selector: { matchLabels: { app: name } },
        template: {
          metadata: { labels: { app: name } },
          spec: { serviceAccountName: name, containers: [container] },
        },
      },
    }),
  ]
}

function serviceOf(name: string, spec: JsonMap = {}): Item {
  return item(SERVICES, name, {
    spec: { selector: { app: name }, ports: [{ port: 80, targetPort: 8080 }], ...spec },
  })
}

export function filesOf(name: string, greeting: string = GREETING): Files {
  const files = Object.fromEntries(
    objectsOf(name, greeting).map(([{ kind }, object]) => [`${kind.toLowerCase()}.yaml`, toYaml(object)]),
  )
  const kustomization = toYaml({
    apiVersion: 'kustomize.config.k8s.io/v1beta1',
    kind: 'Kustomization',
    resources: Object.keys(files),
  })
  return Object.fromEntries(
    Object.entries({ ...files, 'kustomization.yaml': kustomization }).map(([file, text]) => [
      `apps/${name}/${file}`,
      text,
    ]),
  )
}

export function filesOfAll(names: string[]): Files {
  return Object.fromEntries(names.flatMap((name) => Object.entries(filesOf(name))))
}

/** In place of the usual Services, ones for which the API server finds no address. */
export function headlessFilesOf(names: string[]): Files {
  const headless = (name: string): string => toYaml(serviceOf(name, { clusterIP: 'None' })[1])
  return Object.fromEntries(names.map((name) => [`apps/${name}/service.yaml`, headless(name)]))
}

export function applicationOf(
  name: string,
  repoURL: string,
  namespace: string,
  {
    path = `apps/${name}`,
    automated = true,
    revision = 'main',
    server = 'https://kubernetes.default.svc',
  }: { path?: string; automated?: boolean; revision?: string; server?: string } = {},
): Item {
  return item(APPLICATIONS, name, {
    spec: {
      project: 'default',
      source: { repoURL, targetRevision: revision, path },
      destination: { server, namespace },
      syncPolicy: automated ? { automated: { prune: true, selfHeal: true } } : {},
    },
  })
}

export function item(resource: Resource, name: string, body: JsonMap): Item {
  return [resource, { apiVersion: resource.apiVersion, kind: resource.kind, metadata: { name }, ...body }]
}
