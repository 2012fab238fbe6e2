// A bootstrapped Flux repository in the usual layout: clusters, infrastructure and apps, with charts on local servers.
import { fluxObject } from './flux.ts'
import { startHelmRepository } from './helm-repository.ts'
import { chart, crd, deployment, namespace, within, yaml } from './objects.ts'
import { startRegistry } from './registry.ts'

const HOME = { namespace: 'flux-system' }

export function kustomization(name, spec, metadata: object = HOME) {
  const sourceRef = { kind: 'GitRepository', name: 'flux-system' }
  return fluxObject('Kustomization', name, { sourceRef, prune: true, ...spec }, metadata)
}

export function kustomizeFile(fields) {
  return {
    'kustomization.yaml': yaml({
      apiVersion: 'kustomize.config.k8s.io/v1beta1',
      kind: 'Kustomization',
      ...fields,
    }),
  }
}

export async function startChartServers() {
  const [registry, repository] = await Promise.all([startRegistry(), startHelmRepository()])
  await Promise.all([
    registry.pushChart(
      'charts',
      chart('issuers', {
        'templates/all.yaml': yaml(crd('fleet.test', 'Issuer', { scope: 'Cluster' }), deployment('issuers')),
      }),
    ),
    repository.addChart(
      chart('shop', {
        'values.yaml': 'tag: "1"\n',
        'templates/deployment.yaml': yaml(
          deployment('shop', { image: 'registry.test/shop:{{ .Values.tag }}' }),
        ),
      }),
    ),
  ])
  return { registry, repository, close: () => Promise.all([registry.close(), repository.close()]) }
}

export function shopValues(tag: string) {
  const { apiVersion, kind } = fluxObject('HelmRelease', 'shop', {})
  return {
    'apps/staging/values.yaml': yaml({
      apiVersion,
      kind,
      metadata: { name: 'shop' },
      spec: { values: { tag } },
    }),
  }
}

/** `source` is the spec of its GitRepository, and `components` what `flux install --export` gives. */
export function fleetFiles({ registry, repository }, source: object, components = '') {
  const from = (name) => ({ sourceRef: { kind: 'ExternalArtifact', name } })
  const copy = (folder) => ({ name: folder, copy: [{ from: `@repo/${folder}/**`, to: '@artifact/' }] })
  const generator = {
    ...fluxObject('ArtifactGenerator', 'fleet', {}, HOME),
    spec: {
      sources: [{ alias: 'repo', kind: 'GitRepository', name: 'flux-system' }],
      artifacts: [copy('infrastructure'), copy('apps')],
    },
  }
  const toStaging = {
    target: { kind: 'Issuer' },
    patch: '[{"op": "replace", "path": "/spec/server", "value": "staging"}]',
  }
  const layerSelector = {
    mediaType: 'application/vnd.cncf.helm.chart.content.v1.tar+gzip',
    operation: 'copy',
  }
  const issuers = {
    url: `oci://${registry.host}/charts/issuers`,
    insecure: true,
    layerSelector,
    ref: { semver: '1.x' },
  }

  return {
    ...within('clusters/staging', {
      ...within('flux-system', kustomizeFile({ resources: ['gotk-components.yaml', 'gotk-sync.yaml'] })),
      'flux-system/gotk-components.yaml': components,
      'flux-system/gotk-sync.yaml': yaml(
        fluxObject('GitRepository', 'flux-system', { ref: { branch: 'main' }, ...source }, HOME),
        kustomization('flux-system', { path: './clusters/staging' }),
      ),
      'artifacts.yaml': yaml(generator),
      'infrastructure.yaml': yaml(
        kustomization('controllers', { ...from('infrastructure'), path: './controllers', wait: true }),
        kustomization('configs', {
          ...from('infrastructure'),
          path: './configs',
          dependsOn: [{ name: 'controllers' }],
          patches: [toStaging],
        }),
      ),
      'apps.yaml': yaml(
        kustomization('apps', {
          ...from('apps'),
          path: './staging',
          dependsOn: [{ name: 'configs' }],
          wait: true,
        }),
      ),
    }),
    'infrastructure/controllers/issuers.yaml': yaml(
      namespace('issuers'),
      fluxObject('OCIRepository', 'issuers', issuers, { namespace: 'issuers' }),
      fluxObject(
        'HelmRelease',
        'issuers',
        { chartRef: { kind: 'OCIRepository', name: 'issuers' } },
        { namespace: 'issuers' },
      ),
    ),
    'infrastructure/configs/issuer.yaml': yaml({
      apiVersion: 'fleet.test/v1',
      kind: 'Issuer',
      metadata: { name: 'public' },
      spec: { server: 'production' },
    }),
    ...within('apps/base', {
      ...kustomizeFile({ namespace: 'shop', resources: ['shop.yaml'] }),
      'shop.yaml': yaml(
        namespace('shop'),
        fluxObject('HelmRepository', 'charts', { url: repository.url }),
        fluxObject('HelmRelease', 'shop', {
          chart: { spec: { chart: 'shop', sourceRef: { kind: 'HelmRepository', name: 'charts' } } },
        }),
      ),
    }),
    ...within(
      'apps/staging',
      kustomizeFile({
        resources: ['../base'],
        patches: [{ path: 'values.yaml', target: { kind: 'HelmRelease' } }],
      }),
    ),
    ...shopValues('2'),
  }
}
