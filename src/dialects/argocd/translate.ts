// An Application as a Delivery.
import type { Delivery } from '../../delivery/delivery.ts'
import { Failure } from '../../delivery/failure.ts'
import { DEFAULT_OPTIONS } from '../../delivery/operation.ts'
import { parseDuration } from '../../manifest/duration.ts'
import type { KubeObject, Labels } from '../../manifest/object.ts'
import { decode, showProblems } from '../decode.ts'
import { GRACE, graceIn, graceProblem, identityOf } from '../resource.ts'
import { isUnderWay, statusOf } from './app-status.ts'
import type { Configuration } from './configuration.ts'
import { fieldsFor } from './credentials.ts'
import { toAnswer, toDeletion } from './deletion.ts'
import { gateProblem, toGate } from './gate.ts'
import { toInheritance } from './inheritance.ts'
import { HELM_HOOKS, REGENERATE } from './kinds.ts'
import { place, specRefusal } from './placement.ts'
import { cycleThrough, DEPENDS_ON, type FindApplication, toDependencies } from './readiness.ts'
import { depthOf } from './refresh.ts'
import { type Manner, toAutomatic, toInput, toRequest } from './requests.ts'
import { toRules } from './rules.ts'
import {
  type AppOperation,
  type AppSpec,
  BLANK_SPEC,
  operationSchema,
  sourcesOf,
  specSchema,
} from './schema.ts'
import {
  describeGap,
  type Gap,
  gapsInOperation,
  gapsInProject,
  gapsInRepository,
  gapsInSettings,
  gapsInSpec,
} from './support.ts'
import { toOptions } from './sync-options.ts'
import { toSyncWindow } from './sync-windows.ts'

export interface Translation {
  delivery: Delivery
  spec: AppSpec
  gaps: Gap[]
  /** Its cluster has no Secret, so there is nothing that deleting it could reach. */
  unregistered: boolean
}

const WAIT_LIMIT = 'lading.dev/wait-limit'
const LOOKUP = 'lading.dev/lookup'

/** Never throws: what is wrong with an Application is part of its Delivery, and harms no other. */
export function translate(
  app: KubeObject,
  configuration: Configuration,
  find: FindApplication = () => undefined,
): Translation {
  const { metadata } = app
  const { settings } = configuration
  const annotations = metadata.annotations ?? {}
  const decoded = decode(specSchema, app.spec ?? {}, ['spec'])
  const spec = decoded.value ?? BLANK_SPEC
  const asked = app.operation ? decode(operationSchema, app.operation, ['operation']) : undefined
  const operation = asked && (asked.value ?? {})
  const status = statusOf(app)

  const placed = place(app, spec, configuration)
  const placement = decoded.value ? placed : { ...placed, problem: showProblems(decoded.errors) }
  const { project, cluster, destination, problem } = placement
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
  const gapThat = (effect: Gap['effect']): string | undefined =>
    gaps.filter((gap) => gap.effect === effect).map(describeGap)[0]
  const syncs = syncsOf(spec, operation, annotations, settings.waitLimitMs)
  const cycle = cycleThrough(app, find)

  const delivery: Delivery = {
    ...identityOf(app),
    project: spec.project || 'default',
    inputs: sourcesOf(spec).map((source) => toInput(source)),
    destination,
    namespaceMetadata: spec.syncPolicy?.managedNamespaceMetadata,
    schedule: settings.schedule,
    options: { ...DEFAULT_OPTIONS, ...toOptions(spec.syncPolicy?.syncOptions) },
    ...syncs.manner,
    gate: toGate(annotations),
    rules: toRules(app, spec, placement, configuration),
    inherited: toInheritance(status),
    lookup: {
      allowed: annotations[LOOKUP] !== 'false',
      howToTurnOff: `To render it with lookup finding nothing, annotate the Application with ${LOOKUP}: "false"`,
    },
    invalid:
      problem ??
      syncs.problem ??
      gateProblem(annotations) ??
      gapThat('cannot render') ??
      specRefusal(spec, sources, placement),
    hold:
      (asked && !asked.value ? showProblems(asked.errors) : undefined) ??
      settings.problems[0] ??
      gapThat('holds') ??
      (cycle && !operation && !metadata.deletionTimestamp
        ? `${DEPENDS_ON} makes a cycle: ${cycle.join(' → ')}. Take one of these dependencies out`
        : undefined),
    window: toSyncWindow(
      project,
      { name: metadata.name, namespace: destination.namespace, cluster },
      Date.now(),
    ),
    dependencies: toDependencies(app, find),
    automatic: syncs.automatic,

    refresh: depthOf(app),
    release: annotations[REGENERATE]
      ? { token: annotations[REGENERATE], rotate: annotations[REGENERATE].startsWith('rotate') }
      : undefined,
    requested: syncs.requested,
    shownRunning: isUnderWay(status.operationState) ? Date.parse(status.operationState.startedAt) : undefined,
    terminate: status.operationState?.phase === 'Terminating',
    answer: toAnswer(app),
    deletion: toDeletion(app, problem ?? settings.problems[0]),
  }
  return { delivery, spec, gaps, unregistered: placement.unregistered }
}

function syncsOf(
  spec: AppSpec,
  operation: AppOperation | undefined,
  annotations: Labels,
  defaultLimitMs: number,
): Pick<Delivery, 'automatic' | 'requested'> & { manner: Manner; problem?: string } {
  const ownLimit = annotations[WAIT_LIMIT]
  const waitLimitMs = (ownLimit !== undefined && parseDuration(ownLimit)) || defaultLimitMs
  const manner: Manner = {
    waitLimitMs,
    graceMs: graceIn(annotations),
    hooksByOccasion: annotations[HELM_HOOKS] === undefined ? undefined : annotations[HELM_HOOKS] === 'helm',
  }
  try {
    if (ownLimit !== undefined && !parseDuration(ownLimit))
      throw new Failure(`the annotation ${WAIT_LIMIT} is "${ownLimit}". Write a duration such as 30m or 6h`)
    const problem = graceProblem(annotations)
    if (problem) throw new Failure(problem)
    const asked = operation?.info?.find(({ name }) => name === GRACE)?.value
    return {
      manner,
      automatic: toAutomatic(spec, manner),
      requested:
        operation &&
        toRequest(operation, spec, { ...manner, graceMs: parseDuration(asked ?? '') ?? manner.graceMs }),
    }
  } catch (error) {
    if (!(error instanceof Failure)) throw error
    // The request must still be seen, so that it can be answered with the problem.
    const requested = operation && toRequest({ ...operation, retry: { limit: 0 } }, spec, manner)
    return {
      manner,
      problem: error.message,
      requested: requested && { ...requested, echo: { ...requested.echo, operation } },
    }
  }
}
