// An Application as a Delivery.
import { type Cascade, type Delivery, type Inheritance, LOCAL_CLUSTER } from '../../delivery/delivery.ts'
import { Failure } from '../../delivery/failure.ts'
import type { Rules } from '../../delivery/rules.ts'
import { parseDuration } from '../../manifest/duration.ts'
import { digestOf } from '../../manifest/json.ts'
import { apiVersionOf, idOf, type KubeObject } from '../../manifest/object.ts'
import { redactUrl } from '../../source/git/url.ts'
import { type AppStatus, isUnderWay, revisionsIn, statusOf } from './app-status.ts'
import { type Configuration, listsNamespace } from './configuration.ts'
import { fieldsFor, keyringFor } from './credentials.ts'
import { decode, showProblems } from './decode.ts'
import { hintsOf } from './hints.ts'
import { ignoredFields } from './ignore-rules.ts'
import { isCascadeFinalizer, REFRESH, REGENERATE } from './kinds.ts'
import { type NamedCluster, permitsDestination, permitsSource, type Project, refusalOf } from './project.ts'
import { toRecipe } from './recipe.ts'
import { refProblem } from './refs.ts'
import { toAutomatic, toInput, toRequest } from './requests.ts'
import {
  type AppOperation,
  type AppSource,
  type AppSpec,
  operationSchema,
  sourceSchema,
  sourcesOf,
  specSchema,
} from './schema.ts'
import { isExcluded } from './settings.ts'
import {
  describeGap,
  type Gap,
  gapsInOperation,
  gapsInProject,
  gapsInRepository,
  gapsInSettings,
  gapsInSpec,
} from './support.ts'
import { DEFAULT_OPTIONS, toOptions } from './sync-options.ts'
import { claimOn, instanceName, mark } from './tracking.ts'

export interface Translation {
  delivery: Delivery
  spec: AppSpec
  gaps: Gap[]
}

const WAIT_LIMIT = 'lading.dev/wait-limit'
const LOOKUP = 'lading.dev/lookup'
const IN_CLUSTER: NamedCluster = { server: LOCAL_CLUSTER, name: 'in-cluster' }
const BLANK_SPEC: AppSpec = { project: '', destination: {} }

/** Never throws: what is wrong with an Application is part of its Delivery, and harms no other. */
export function translate(app: KubeObject, configuration: Configuration): Translation {
  const { metadata } = app
  const { settings } = configuration
  const annotations = metadata.annotations ?? {}
  const decoded = decode(specSchema, app.spec ?? {}, ['spec'])
  const spec = decoded.value ?? BLANK_SPEC
  const asked = app.operation ? decode(operationSchema, app.operation, ['operation']) : undefined
  const operation = asked && (asked.value ?? {})
  const status = statusOf(app)

  const project = configuration.projects.get(spec.project) ?? missingProject(spec.project)
  const cluster = clusterOf(spec)
  const sources = [...sourcesOf(spec), ...sourcesOf(operation?.sync ?? {})]
  const gaps = [
    ...gapsInSpec(spec, annotations),
    ...gapsInOperation(operation ?? {}),
    ...gapsInProject(project),
    ...gapsInSettings(settings, sources),
    ...sources.flatMap(({ repoURL }) =>
      gapsInRepository(fieldsFor(repoURL, spec.project, configuration.repositories)),
    ),
  ]
  const gapThat = (...effects: Gap['effect'][]): string | undefined =>
    gaps.filter(({ effect }) => effects.includes(effect)).map(describeGap)[0]

  // Without these nobody can say what the Application may touch, so not even deleting is safe.
  const unplaced =
    (decoded.value ? undefined : showProblems(decoded.errors)) ??
    project.problem ??
    (typeof cluster === 'string' ? cluster : undefined) ??
    namespaceRefusal(app, project, configuration)
  const placed = typeof cluster === 'string' ? IN_CLUSTER : cluster
  const syncs = syncsOf(spec, operation, annotations[WAIT_LIMIT], settings.waitLimitMs)
  const rules = toRules(app, spec, project, placed, configuration)

  const delivery: Delivery = {
    id: idOf(app),
    uid: metadata.uid ?? '',
    createdAt: Date.parse(metadata.creationTimestamp ?? '') || 0,
    inputs: sourcesOf(spec).map((source) => toInput(source)),
    destination: { server: placed.server, namespace: spec.destination.namespace ?? '' },
    schedule: settings.schedule,
    options: { ...DEFAULT_OPTIONS, ...toOptions(spec.syncPolicy?.syncOptions) },
    rules: unplaced ? { ...rules, refusal: () => unplaced } : rules,
    inherited: toInheritance(status),
    lookup: {
      allowed: annotations[LOOKUP] !== 'false',
      howToTurnOff: `To render it with lookup finding nothing, annotate the Application with ${LOOKUP}: "false"`,
    },
    release: annotations[REGENERATE]
      ? { token: annotations[REGENERATE], rotate: annotations[REGENERATE].startsWith('rotate') }
      : undefined,
    invalid:
      unplaced ?? syncs.problem ?? gapThat('cannot render') ?? specRefusal(spec, sources, project, placed),
    hold:
      (asked && !asked.value ? showProblems(asked.errors) : undefined) ??
      settings.problems[0] ??
      gapThat('holds'),
    automatic: gapThat('holds automatic') ? undefined : syncs.automatic,
    requested: syncs.requested,
    refresh:
      annotations[REFRESH] === undefined ? undefined : annotations[REFRESH] === 'hard' ? 'hard' : 'normal',
    shownRunning: isUnderWay(status.operationState) ? Date.parse(status.operationState.startedAt) : undefined,
    terminate: status.operationState?.phase === 'Terminating',
    cascade: toCascade(app, unplaced ?? settings.problems[0]),
  }
  return { delivery, spec, gaps }
}

function missingProject(name: string): Project {
  return { name, spec: {}, problem: `Application referencing project ${name} which does not exist` }
}

/** A text says what is wrong. */
function clusterOf({ destination: { server, name } }: AppSpec): NamedCluster | string {
  if (server && name) return 'spec.destination has both server and name. Give only one'
  if (!server && !name) return `spec.destination needs a server or a name, such as server: ${LOCAL_CLUSTER}`
  if (name === IN_CLUSTER.name || server?.replace(/\/+$/, '') === IN_CLUSTER.server) return IN_CLUSTER
  return `delivering to another cluster (${server || name}) is not supported. Use server: ${LOCAL_CLUSTER}`
}

function namespaceRefusal(
  { metadata: { name, namespace } }: KubeObject,
  project: Project,
  configuration: Configuration,
): string | undefined {
  if (
    !namespace ||
    namespace === configuration.namespace ||
    listsNamespace(project.spec.sourceNamespaces, namespace)
  )
    return undefined
  return `application '${name}' in namespace '${namespace}' is not permitted in project '${project.name}'. Add the namespace to its sourceNamespaces`
}

function specRefusal(
  spec: AppSpec,
  sources: AppSource[],
  project: Project,
  cluster: NamedCluster,
): string | undefined {
  if (sourcesOf(spec).length === 0) return 'spec.source or spec.sources is required'
  const pathless = sources.find(({ path, chart, ref }) => !path && !chart && !ref)
  if (pathless)
    return `the source ${redactUrl(pathless.repoURL)} needs a path or a chart. For the root of a repository, write path: "."`
  const refs = refProblem(sourcesOf(spec))
  if (refs) return refs
  const forbidden = sources.find(({ repoURL }) => !permitsSource(project, repoURL))
  if (forbidden)
    return `application repo ${redactUrl(forbidden.repoURL)} is not permitted in project '${project.name}'`
  const { namespace = '' } = spec.destination
  if (permitsDestination(project, cluster, namespace)) return undefined
  return `application destination server '${cluster.server}' and namespace '${namespace}' is not permitted in project '${project.name}'`
}

function syncsOf(
  spec: AppSpec,
  operation: AppOperation | undefined,
  ownLimit: string | undefined,
  defaultLimitMs: number,
): Pick<Delivery, 'automatic' | 'requested'> & { problem?: string } {
  try {
    const limit = ownLimit === undefined ? defaultLimitMs : parseDuration(ownLimit)
    if (!limit)
      throw new Failure(`the annotation ${WAIT_LIMIT} is "${ownLimit}". Write a duration such as 30m or 6h`)
    return { automatic: toAutomatic(spec, limit), requested: operation && toRequest(operation, spec, limit) }
  } catch (error) {
    if (!(error instanceof Failure)) throw error
    // The request must still be seen, so that it can be answered with the problem.
    const requested = operation && toRequest({ ...operation, retry: { limit: 0 } }, spec, defaultLimitMs)
    return {
      problem: error.message,
      requested: requested && { ...requested, echo: { ...requested.echo, operation } },
    }
  }
}

function toRules(
  app: KubeObject,
  spec: AppSpec,
  project: Project,
  cluster: NamedCluster,
  configuration: Configuration,
): Rules {
  const { settings, repositories, trust } = configuration
  const instance = instanceName(app.metadata, configuration.namespace)
  const builder = {
    name: app.metadata.name,
    instance,
    project: spec.project,
    namespace: spec.destination.namespace ?? '',
  }
  return {
    version: digestOf([builder, cluster, project, spec.ignoreDifferences, configuration.settingsDigest]),
    // A submodule, a remote base or a dependency must not be a way to use a login that the project may not.
    keyring: (url) =>
      keyringFor(
        spec.project,
        [url, url.replace(/^oci:\/\//, '')].some((spelling) => permitsSource(project, spelling))
          ? repositories
          : [],
        trust,
      )(url),
    recipeOf: (input, snapshot) => toRecipe(input.spec as AppSource, snapshot, builder, configuration),
    mark: (object) => mark(object, instance, builder.namespace, settings.tracking),
    claimOn: (live) => claimOn(live, instance, settings.tracking),
    hintsOf,
    ignoredFields: (object) =>
      ignoredFields(object, [...(spec.ignoreDifferences ?? []), ...settings.ignoreRules]),
    refusal: (ref) => refusalOf(project, cluster, ref),
    excludes: (kind) => isExcluded(settings, kind, cluster.server),
    formerManagers: ({ metadata }) =>
      [
        'argocd-controller',
        'argocd-application-controller',
        metadata.annotations?.['argocd.argoproj.io/client-side-apply-migration-manager'] ?? [],
      ].flat(),
    hookFinalizer: 'argocd.argoproj.io/hook-finalizer',
  }
}

function toCascade({ metadata }: KubeObject, hold: string | undefined): Cascade | undefined {
  const finalizer = metadata.deletionTimestamp ? metadata.finalizers?.find(isCascadeFinalizer) : undefined
  return finalizer
    ? { propagation: finalizer.endsWith('/background') ? 'Background' : 'Foreground', hold }
    : undefined
}

function toInheritance({ resources = [], operationState: last }: AppStatus): Inheritance {
  const objects = resources.flatMap(({ group = '', version, kind, namespace = '', name }) =>
    version && kind && name && !/^\.\.?$/.test(name)
      ? { apiVersion: apiVersionOf(group, version), kind, namespace, name }
      : [],
  )
  const { source, sources = source ? [source] : [] } = last?.syncResult ?? {}
  const wasTried =
    (last?.phase === 'Succeeded' || last?.phase === 'Failed') &&
    !decode(operationSchema, last.operation).value?.sync?.dryRun
  if (!wasTried) return { objects }

  const inputs = sources
    .flatMap((written) => decode(sourceSchema, written).value ?? [])
    .map((decoded) => toInput(decoded))
  const failure = last.phase === 'Failed' ? (last.message ?? '') : undefined
  return { objects, lastSync: { inputs, revisions: revisionsIn(last.syncResult), failure } }
}
