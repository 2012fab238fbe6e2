// What taking over from Argo CD would change. It reads, and asks for dry runs, and does nothing else.
import pLimit from 'p-limit'
import { messageOf } from '../delivery/failure.ts'
import { readConfiguration } from '../dialects/argocd/configuration.ts'
import { defaultProject } from '../dialects/argocd/crds.ts'
import { toProject } from '../dialects/argocd/project.ts'
import {
  describeApplicationSets,
  listApplications,
  unsupportedIn,
  warningsFor,
} from '../dialects/argocd/takeover.ts'
import { translate, type Translation } from '../dialects/argocd/translate.ts'
import { changesIn } from '../engine/changes.ts'
import { decide } from '../engine/decide.ts'
import { keyOf } from '../kube/informer.ts'
import type { ObjectChange } from '../manifest/changes.ts'
import { describe, type KubeObject } from '../manifest/object.ts'
import { type Inspect, type InspectFlags, withInspector } from './app/inspect.ts'
import { getApp, withSession } from './app/session.ts'
import type { ClusterFlags, OutputFlags } from './flags.ts'
import { print, printable, printData } from './output.ts'
import { changeLines, coloured, counted } from './show-changes.ts'

interface Adoption {
  name: string
  namespace?: string
  changes: ObjectChange[]
  /** An automatic sync would start as soon as Lading took over. */
  syncsAtOnce: boolean
  unsupported: string[]
  warnings: string[]
  /** What could not be found out. */
  unchecked: string[]
}

interface Survey {
  applications: Adoption[]
  /** These two are about no one Application. */
  unsupported: string[]
  unchecked: string[]
}

const AT_ONCE = 8

export function adopt(names: string[], flags: ClusterFlags & OutputFlags & InspectFlags): Promise<void> {
  return withSession(flags, async (session) => {
    const { client, namespace } = session
    const configuration = await readConfiguration(client, namespace, flags.credentialCommand)
    // The controller would install it.
    if (!configuration.projects.has('default'))
      configuration.projects.set('default', toProject(defaultProject(namespace)))
    const all = await listApplications(client, configuration)
    const byKey = new Map(all.map((app) => [keyOf(app.metadata), app]))

    const unchecked: string[] = []
    const note = (error: unknown): never[] => {
      unchecked.push(messageOf(error))
      return []
    }
    const named = await Promise.all(names.map((name) => getApp(name, session).catch(note)))
    const apps = names.length > 0 ? named.flat() : all
    // An empty answer would read as all clear, when the namespace is just the wrong one.
    if (names.length === 0 && all.length === 0)
      unchecked.push(`No Applications were found in namespace ${namespace}. Give Argo CD's with -n.`)
    const unsupported =
      names.length > 0 ? [] : await describeApplicationSets(client, configuration).catch(note)
    const applications = await withInspector(configuration, flags, client, (inspect) =>
      pLimit(AT_ONCE).map(apps, (app) =>
        assess(
          app,
          translate(app, configuration, (other) => byKey.get(keyOf(other))),
          inspect,
          namespace,
        ),
      ),
    )

    const survey = { applications, unsupported, unchecked }
    if (!printData(survey, flags.output)) print(describeSurvey(survey, namespace))
    process.exitCode = exitCodeOf(survey)
  })
}

async function assess(
  app: KubeObject,
  translation: Translation,
  inspect: Inspect,
  home: string,
): Promise<Adoption> {
  const { delivery } = translation
  const unseen: Adoption = {
    name: app.metadata.name,
    namespace: app.metadata.namespace,
    changes: [],
    syncsAtOnce: false,
    unsupported: unsupportedIn(translation, []),
    warnings: warningsFor(delivery, [], home),
    unchecked: [],
  }
  if (delivery.invalid) return unseen
  try {
    const { observation, context } = await inspect(delivery)
    if (observation.failure) throw observation.failure
    const { objects = [], hooks = [] } = observation.rendered?.wanted ?? {}
    const skipped = app.metadata.annotations?.['argocd.argoproj.io/skip-reconcile'] === 'true'
    return {
      ...unseen,
      changes: changesIn(observation.objects, context),
      syncsAtOnce: !skipped && !delivery.deletion && decide(observation, context).action === 'sync',
      unsupported: unsupportedIn(
        translation,
        [...objects, ...hooks].map(({ object }) => object),
      ),
      warnings: warningsFor(delivery, objects, home),
      unchecked: observation.objects
        .filter(({ state }) => state === 'unknown')
        .map(({ ref, problem }) => `${describe(ref)}: ${problem}`),
    }
  } catch (error) {
    return { ...unseen, unchecked: [messageOf(error)] }
  }
}

function isReady({ changes, unsupported, warnings, unchecked }: Adoption): boolean {
  return [changes, unsupported, warnings, unchecked].every((list) => list.length === 0)
}

function exitCodeOf(survey: Survey): number {
  if ([survey, ...survey.applications].some(({ unchecked }) => unchecked.length > 0)) return 2
  return survey.unsupported.length === 0 && survey.applications.every(isReady) ? 0 : 1
}

function describeSurvey(survey: Survey, home: string): string {
  const { applications } = survey
  return [
    ...applications.flatMap((adoption) => describeAdoption(adoption, home)),
    ...remarksOn(survey),
    '',
    `${applications.filter(isReady).length} of ${counted(applications.length, 'Application')} can be taken over as they stand.`,
  ].join('\n')
}

function describeAdoption(adoption: Adoption, home: string): string[] {
  const { name, namespace, changes, syncsAtOnce } = adoption
  const when = syncsAtOnce ? 'an automatic sync would start at once' : 'no automatic sync would start'
  const verdict =
    changes.length > 0
      ? `${counted(changes.length, 'object')} would change at the next sync; ${when}`
      : isReady(adoption)
        ? 'nothing would change'
        : 'needs attention'
  const details = [...remarksOn(adoption), ...changes.flatMap(changeLines).map(coloured)]
  return [
    `${namespace === home ? '' : `${namespace}/`}${name}: ${verdict}`,
    ...details.map((line) => `  ${line}`),
  ]
}

function remarksOn({
  unsupported,
  warnings = [],
  unchecked,
}: Omit<Survey, 'applications'> & { warnings?: string[] }): string[] {
  return [
    ...unsupported.map((text) => `unsupported: ${text}`),
    ...warnings.map((text) => `warning: ${text}`),
    ...unchecked.map((text) => `not checked: ${text}`),
  ].map(printable)
}
