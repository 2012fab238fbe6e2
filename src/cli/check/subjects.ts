// Turns what is named on the command line into what each Delivery would do to its cluster.
import type { Intent } from '../../check/check.ts'
import { cause, unchecked } from '../../check/findings.ts'
import type { Diagnosis } from '../../delivery/cause.ts'
import type { Compared, Desired } from '../../delivery/comparison.ts'
import { LOCAL_CLUSTER } from '../../delivery/delivery.ts'
import { Failure } from '../../delivery/failure.ts'
import { statusOf } from '../../dialects/argocd/app-status.ts'
import { isApplication } from '../../dialects/argocd/kinds.ts'
import { isUnsupportedKind } from '../../dialects/argocd/offline.ts'
import { translate } from '../../dialects/argocd/translate.ts'
import { textAt } from '../../manifest/json.ts'
import { idOf, type KubeObject, withMetadata } from '../../manifest/object.ts'
import { planSync } from '../../plan/waves.ts'
import type { SyncContext } from '../../sync/context.ts'
import { intentOf } from '../../sync/intent.ts'
import { type Inspect, type InspectFlags, withInspector } from '../app/inspect.ts'
import { getApp, type Session } from '../app/session.ts'
import { readManifests, shownPath } from '../files.ts'
import { comparePlain, type PlainFlags } from './plain.ts'
import { isSetting, readSettings, type Settings } from './settings.ts'

export type SubjectFlags = InspectFlags & PlainFlags

/** The causes are of Applications that got no further. */
export interface Subjects extends Diagnosis {
  byCluster: Map<string, [Intent, ...Intent[]]>
}

/** An app of apps whose chart names its child after itself would never end. */
const MOST_APPLICATIONS = 1000

export async function withSubjects(
  { names, paths }: { names: string[]; paths: string[] },
  flags: SubjectFlags,
  session: Session,
  use: (subjects: Subjects) => Promise<void>,
): Promise<void> {
  const given = await readManifests(paths)
  if (paths.length > 0 && given.length === 0)
    throw new Failure(`${paths.map(shownPath).join(', ')} holds no manifests`)
  const live = await Promise.all(
    names.map((name) => getApp(name, session).catch((error: unknown) => orNoFile(name, error))),
  )
  const objects = given.map(({ object }) => object)
  const written = objects.filter(isApplication)
  const subjects: Subjects = { byCluster: new Map(), causes: [], unchecked: [] }

  const plain = given.filter(
    ({ object }) => !isApplication(object) && !(written.length > 0 && isSetting(object)),
  )
  if (plain.length > 0) await add(await comparePlain(plain, flags, session.client), LOCAL_CLUSTER, subjects)
  const [first] = [...live, ...written]
  if (!first) return use(subjects)

  const home =
    statusOf(first).controllerNamespace ??
    (live.length > 0 ? undefined : (flags.namespace ?? first.metadata.namespace)) ??
    session.namespace
  const settings = await readSettings(
    session.client,
    home,
    written.length > 0 ? objects : [],
    flags.credentialCommand,
  )
  return withInspector(settings.configuration, flags, session.client, async (inspect) => {
    await Promise.all(live.map((app) => addApplication(app, settings, inspect, flags, subjects)))
    const seen = new Set(live.map(idOf))
    for (let level = written; level.length > 0;) {
      const fresh = level
        .map((app) => withMetadata(app, { namespace: app.metadata.namespace ?? home }))
        .filter((app) => !seen.has(idOf(app)) && seen.add(idOf(app)))
      if (seen.size > MOST_APPLICATIONS)
        throw new Failure(
          `these files lead to more than ${MOST_APPLICATIONS} Applications, which is the limit`,
        )
      const delivered = await Promise.all(
        fresh.map((app) => addApplication(app, settings, inspect, flags, subjects)),
      )
      level = delivered.flat().filter(isApplication)
    }
    await use(subjects)
  })
}

/** Gives the objects that it delivers. */
async function addApplication(
  app: KubeObject,
  settings: Settings,
  inspect: Inspect,
  { revision }: SubjectFlags,
  subjects: Subjects,
): Promise<KubeObject[]> {
  const doubt = (check: string, reason: string): never[] => {
    subjects.unchecked.push(unchecked(check, app, reason))
    return []
  }
  const project = textAt(app, 'spec', 'project') ?? ''
  const lack = settings.assume(project)
  if (lack) doubt('the project', lack)
  const { delivery } = translate(app, settings.configuration)
  if (delivery.invalid) return doubt('the objects', delivery.invalid)
  if (revision && delivery.inputs.length > 1)
    return doubt('the objects', 'it has several sources, so --revision cannot say which is meant')

  const { observation, context } = await inspect(delivery)
  const { failure, rendered, objects } = observation
  if (failure?.code === 'RenderError')
    subjects.causes.push(
      cause('RenderError', app, {
        message: failure.message,
        fix: 'Correct the source. "lading render" shows the result without a cluster.',
      }),
    )
  // The controller may reach a source that cannot be reached from here.
  else if (failure) doubt('the objects', failure.message)
  if (failure || !rendered) return []
  await add({ objects, hooks: rendered.wanted.hooks, context }, delivery.destination.server, subjects)
  return rendered.wanted.objects.map(({ object }) => object)
}

export interface Comparison {
  objects: Compared[]
  hooks: Desired[]
  context: SyncContext
}

async function add(
  { objects, hooks, context }: Comparison,
  server: string,
  subjects: Subjects,
): Promise<void> {
  const { delivery, record } = context
  const { options, hooksByOccasion, automatic, inherited, rules } = delivery
  const request = { options, hooks: true, hooksByOccasion, prune: automatic?.request.prune ?? false }
  const isFirst = !record.installed && !inherited.installed
  const intent = await intentOf(
    planSync(objects, hooks, { request, isFirst, revisions: [], startedAt: 0 }, rules),
    request,
    context,
  )
  subjects.byCluster.set(server, [intent, ...(subjects.byCluster.get(server) ?? [])])
  for (const { object } of intent.planned.filter((planned) => isUnsupportedKind(planned.object)))
    subjects.unchecked.push(unchecked('the objects', object, 'Lading does not support its kind yet'))
}

function orNoFile(name: string, error: unknown): never {
  if (!(error instanceof Failure)) throw error
  throw new Failure(`${name} is not a file, so it is taken for an Application. ${error.message}`, {
    cause: error,
  })
}
