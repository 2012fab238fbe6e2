// Whose an object is. Marks get copied and left behind, so each is set beside what the Application says that it holds.
import { LOCAL_CLUSTER } from '../../../delivery/delivery.ts'
import { dig } from '../../../manifest/json.ts'
import { describe, groupOf, isNamespace, type KubeObject } from '../../../manifest/object.ts'
import { redactUrl } from '../../../source/git/url.ts'
import { type ResourceStatus, revisionsIn, statusOf } from '../app-status.ts'
import { specOf } from '../readiness.ts'
import { type AppSource, sourcesOf } from '../schema.ts'
import type { Tracking } from '../settings.ts'
import { INSTALLATION_ID, instanceName, TRACKING_ID, trackedBy } from '../tracking.ts'
import { sourcesWritten } from './sources.ts'

const USUAL_LABELS = ['app.kubernetes.io/instance', 'argocd.argoproj.io/instance']

export interface Candidate {
  app: KubeObject
  /** Undefined if its settings may not be read. */
  tracking?: Tracking
}

export interface Finding {
  owner?: { app: KubeObject; evidence: string; leftover: boolean }
  notes: string[]
  inDoubt?: boolean
}

/** Applications that the object's marks name, or that list it. */
export function concernedWith(live: KubeObject, apps: KubeObject[]): KubeObject[] {
  const named = [trackedBy(live), ...USUAL_LABELS.map((key) => live.metadata.labels?.[key])]
  return apps.filter((app) => entryFor(live, app) || named.some((instance) => isCalled(app, instance)))
}

/** `CreateNamespace` makes a namespace that its Application never owns. */
export function remarksOnNamespace(live: KubeObject, apps: KubeObject[], server: string): string[] {
  const user = isNamespace(live)
    ? apps.find((app) => isHere(app, server) && specOf(app).destination.namespace === live.metadata.name)
    : undefined
  return user ? [`${describe(user)} delivers into it, and does not own it.`] : []
}

/** `server` is this cluster's address, and `seesAll` whether every Application could be read. */
export function findOwner(
  live: KubeObject,
  candidates: Candidate[],
  { server, seesAll }: { server: string; seesAll: boolean },
): Finding {
  const tracked = trackedBy(live)
  const findings = candidates.map((candidate) => weigh(live, candidate, server))
  const owners = findings.flatMap(({ owner }) => owner ?? [])
  const owner =
    owners.find(({ app }) => isCalled(app, tracked) && entryFor(live, app)) ??
    owners.find(({ app }) => entryFor(live, app)) ??
    owners[0]
  if (owner) {
    const others = candidates.filter(
      ({ app }) => app !== owner.app && entryFor(live, app) && isHere(app, server),
    )
    const own = findings.find((finding) => finding.owner === owner)?.notes ?? []
    return { owner, notes: [...own, ...others.map(({ app }) => `${describe(app)} lists it too.`)] }
  }

  const notes = findings.flatMap((finding) => finding.notes)
  const id = live.metadata.annotations?.[TRACKING_ID]
  if (id && !tracked) notes.push(`Its tracking annotation, "${id}", describes another object: it was copied.`)
  if (tracked && !candidates.some(({ app }) => isCalled(app, tracked))) {
    const fate = seesAll
      ? 'which is not in this cluster: it was deleted, or it runs in another cluster that delivers to this one'
      : 'which is not among those that you may read'
    notes.push(`Its tracking annotation names the Application ${tracked.replace('_', '/')}, ${fate}.`)
  }
  return { notes, inDoubt: findings.some(({ inDoubt }) => inDoubt) }
}

function weigh(live: KubeObject, { app, tracking }: Candidate, server: string): Finding {
  const name = describe(app)
  const entry = entryFor(live, app)
  const annotated = isCalled(app, trackedBy(live))
  const label = (tracking ? [tracking.labelKey] : USUAL_LABELS).find((key) =>
    isCalled(app, live.metadata.labels?.[key]),
  )
  const by = (evidence: string, ...notes: string[]): Finding => ({
    owner: { app, evidence, leftover: Boolean(entry?.requiresPruning && !entry.hook) },
    notes,
  })

  if (!isHere(app, server)) {
    if (!entry || !(annotated || label))
      return {
        notes: annotated ? [`Its tracking annotation names ${name}, which delivers to another cluster.`] : [],
      }
    const { destination } = specOf(app)
    const where = redactUrl(destination.server ?? destination.name ?? '')
    return {
      notes: [
        `${name} delivers an object of this name to the cluster ${where}. If that is this cluster, it is this object.`,
      ],
      inDoubt: true,
    }
  }

  if (annotated && tracking?.method !== 'label') {
    const installation = live.metadata.annotations?.[INSTALLATION_ID] || undefined
    if (tracking && installation !== tracking.installationId)
      return {
        notes: [
          `Its tracking annotation is from another installation (${installation ?? 'one with no id'}), and does not mean ${name}.`,
        ],
        inDoubt: true,
      }
    return entry || resultFor(live, app)
      ? by('its tracking annotation')
      : by(
          'its tracking annotation',
          `${name} does not list it: it is new, or was restored here with its annotation.`,
        )
  }

  if (!entry) {
    const mark = label ? `label ${label}` : annotated ? 'tracking annotation' : undefined
    return {
      notes: mark
        ? [`Its ${mark} names ${name}, which does not list it: the mark is stale, or was copied.`]
        : [],
    }
  }
  if (label && (tracking?.method ?? 'label') === 'label')
    return by(`its label ${label}, and the list in the Application's status`)
  // A CRD is never marked, and any object can lose its mark.
  const wasApplied = entry.status === 'Synced' || entry.requiresPruning || entry.hook || resultFor(live, app)
  return wasApplied
    ? by("the list in the Application's status")
    : { notes: [`${name} has it in its source, but has not applied it.`] }
}

function isCalled(app: KubeObject, instance: string | undefined): boolean {
  const { name, namespace } = app.metadata
  const home = statusOf(app).controllerNamespace
  return (home ? [instanceName(app.metadata, home)] : [name, `${namespace}_${name}`]).some(
    (own) => own === instance,
  )
}

function isHere(app: KubeObject, ownServer: string): boolean {
  const { server, name } = specOf(app).destination
  const bare = (url: string): string => url.replace(/(?::443)?\/*$/, '')
  return server ? [LOCAL_CLUSTER, ownServer].map(bare).includes(bare(server)) : name === 'in-cluster'
}

function fits(
  live: KubeObject,
  { group = '', kind, namespace, name }: Omit<ResourceStatus, 'health'>,
): boolean {
  // The result of a sync gives a cluster-scoped object the destination's namespace.
  const isPlaced = !live.metadata.namespace || namespace === live.metadata.namespace
  return name === live.metadata.name && kind === live.kind && group === groupOf(live) && isPlaced
}

function entryFor(live: KubeObject, app: KubeObject): ResourceStatus | undefined {
  const hook = (): ResourceStatus | undefined => (resultFor(live, app)?.hookType ? { hook: true } : undefined)
  return statusOf(app).resources?.find((entry) => fits(live, entry)) ?? hook()
}

/** What the last sync did with it, if it applied it. */
function resultFor(live: KubeObject, app: KubeObject): { hookType?: string } | undefined {
  const last = statusOf(app).operationState
  if (dig(last?.operation, 'sync', 'dryRun')) return undefined
  return last?.syncResult?.resources?.find(
    (result) => fits(live, result) && (result.status === 'Synced' || result.hookType),
  )
}

/** The sources that the live object came from: those last compared if it equals them, and else those last applied. */
export function originOf(live: KubeObject, app: KubeObject): { sources: AppSource[]; revisions: string[] } {
  const { sync, operationState, history = [] } = statusOf(app)
  const entry = entryFor(live, app)
  const compared =
    sync?.status === 'Unknown'
      ? undefined
      : { ...sync?.comparedTo, revision: sync?.revision, revisions: sync?.revisions }
  const origin = [
    entry?.status === 'Synced' && !entry.hook ? compared : undefined,
    resultFor(live, app) && operationState?.syncResult,
    history.at(-1),
    compared,
  ].find((part) => revisionsIn(part).length > 0)
  const sources = sourcesWritten(origin)
  return { sources: sources.length > 0 ? sources : sourcesOf(specOf(app)), revisions: revisionsIn(origin) }
}
