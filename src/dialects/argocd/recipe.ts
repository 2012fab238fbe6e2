// An Application's source, as the renderers take it.
import { renderError } from '../../delivery/failure.ts'
import type { HelmOptions, KustomizeOptions, Recipe, Tool } from '../../delivery/recipe.ts'
import type { Snapshot } from '../../delivery/source.ts'
import type { JsonMap } from '../../manifest/json.ts'
import type { Labels } from '../../manifest/object.ts'
import { type Builder, buildEnvironment, expand } from './build-environment.ts'
import { withOverrides } from './overrides.ts'
import type { AppSource } from './schema.ts'
import type { Settings } from './settings.ts'

type Expand = (text: string) => string

export async function toRecipe(
  written: AppSource,
  snapshot: Snapshot,
  builder: Builder,
  settings: Settings,
): Promise<Recipe | undefined> {
  if (written.ref && !written.path && !written.chart) return undefined
  const source = await withOverrides(written, builder.instance, snapshot.tree)
  const environment = buildEnvironment(builder, source, snapshot.revision)
  const fill: Expand = (text) => expand(text, environment)
  const { recurse, include, exclude, disableExtensionFilter } = source.directory ?? {}

  return {
    path: source.path ?? '',
    tool: namedTool(source),
    disabledTools: settings.disabledTools,
    directory: {
      recurse,
      include,
      exclude,
      anyExtension: disableExtensionFilter,
      skipMarker: '+argocd:skip-file-rendering',
    },
    helm: toHelm(source.helm ?? {}, builder, fill),
    kustomize: toKustomize(source.kustomize ?? {}, settings, fill),
  }
}

/** A block with nothing set in it forces nothing. */
export function namedTools(source: AppSource): Tool[] {
  return (['helm', 'kustomize', 'directory'] as const).filter((tool) => isSet(source[tool]))
}

function namedTool(source: AppSource): Tool | undefined {
  const [tool, ...others] = namedTools(source)
  if (others.length > 0)
    throw renderError(
      `the source sets options for ${[tool, ...others].join(' and ')}, and only one tool can render it`,
    )
  return tool
}

export function isSet(value: unknown): boolean {
  return typeof value === 'object' && value !== null
    ? Object.values(value).some((child) => Array.isArray(value) || isSet(child))
    : Boolean(value)
}

function toHelm(helm: NonNullable<AppSource['helm']>, builder: Builder, fill: Expand): HelmOptions {
  const { ignoreMissingValueFiles, skipCrds, skipTests, skipSchemaValidation, kubeVersion, apiVersions } =
    helm
  return {
    releaseName: helm.releaseName || builder.name,
    namespace: helm.namespace || builder.namespace,
    valueFiles: helm.valueFiles?.map(fill),
    // The two are never merged.
    values: helm.valuesObject ?? helm.values,
    parameters: helm.parameters?.map(({ name = '', value = '', forceString }) => ({
      name,
      value: fill(value),
      forceString,
    })),
    fileParameters: helm.fileParameters?.map(({ name = '', path = '' }) => ({ name, path: fill(path) })),
    ignoreMissingValueFiles,
    skipCrds,
    skipTests,
    skipSchemaValidation,
    kubeVersion,
    apiVersions,
  }
}

function toKustomize(
  kustomize: NonNullable<AppSource['kustomize']>,
  settings: Settings,
  fill: Expand,
): KustomizeOptions {
  const {
    commonAnnotationsEnvsubst,
    version: _version,
    kubeVersion: _kubeVersion,
    apiVersions: _apiVersions,
    ...options
  } = kustomize
  const filled = (labels: Labels | undefined): Labels | undefined =>
    labels && Object.fromEntries(Object.entries(labels).map(([key, value]) => [key, fill(value)]))
  return {
    ...options,
    images: options.images?.map(fill),
    replicas: options.replicas?.map(({ name, count }) => ({ name, count: Number(count) })),
    commonLabels: filled(options.commonLabels),
    commonAnnotations: commonAnnotationsEnvsubst
      ? filled(options.commonAnnotations)
      : options.commonAnnotations,
    patches: options.patches as JsonMap[] | undefined,
    loadFromAnywhere: settings.kustomizeBuildOptions.includes('LoadRestrictionsNone'),
  }
}
