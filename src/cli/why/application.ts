// Why an Application is not as it should be: what its status says, and then what its cluster shows.
import { Failure } from '../../delivery/failure.ts'
import { isUnderWay, statusOf } from '../../dialects/argocd/app-status.ts'
import { causesInStatus, idIn } from '../../dialects/argocd/causes.ts'
import { APPLICATIONS } from '../../dialects/argocd/kinds.ts'
import { investigate } from '../../evidence/investigate.ts'
import { readAll, survey } from '../../evidence/survey.ts'
import {
  apiVersionOf,
  groupKindOf,
  idOf,
  type KubeObject,
  type ObjectId,
  type ObjectRef,
} from '../../manifest/object.ts'
import { withDestination } from '../app/destination.ts'
import type { Session } from '../app/session.ts'
import type { SourceFlags } from '../flags.ts'
import { type Answer, type Unexplained, unexplainedBy, unhealthyAmong } from './answer.ts'

/** Nothing can be wrong with these, and a large Application has thousands. */
const INERT = new Set(['/ConfigMap', '/Secret', '/ServiceAccount'])

/** Goes on into the Applications that it delivers. */
export async function diagnoseApplication(
  session: Session,
  app: KubeObject,
  flags: SourceFlags = {},
  seen = new Set<ObjectId>(),
): Promise<Answer> {
  seen.add(idOf(app))
  const { children, ...live } = await lookAtCluster(session, app, flags)
  const below = await Promise.all(
    children
      .filter((child) => !seen.has(idOf(child)) && seen.add(idOf(child)))
      .map((child) => diagnoseApplication(session, child, flags, seen)),
  )
  const told = causesInStatus(app)
  const isAdvice = ({ code }: { code: string }): boolean => code === 'IneffectiveOverride'
  const causes = [
    ...told.filter((cause) => !isAdvice(cause)),
    ...live.causes,
    ...below.flatMap((answer) => answer.causes),
    ...told.filter(isAdvice),
  ]
  const unhealthy = [...(causes.every(isAdvice) ? complaintsOf(app) : []), ...live.unexplained]
  return {
    causes,
    unchecked: [live, ...below].flatMap(({ unchecked }) => unchecked),
    unexplained: [
      ...unexplainedBy(
        causes.filter((cause) => !isAdvice(cause)),
        unhealthy,
      ),
      ...below.flatMap(({ unexplained }) => unexplained),
    ],
  }
}

async function lookAtCluster(
  session: Session,
  app: KubeObject,
  flags: SourceFlags,
): Promise<Answer & { children: KubeObject[] }> {
  const { resources = [] } = statusOf(app)
  const reported = new Map(resources.map((resource) => [idIn(resource), resource]))
  const hooks = unfinishedHooks(app)
  if (resources.length + hooks.length === 0)
    return { causes: [], unchecked: [], unexplained: [], children: [] }
  try {
    return await withDestination(app, flags, session, async (cluster, listed) => {
      const refs = listed.filter((ref) => {
        const { hook, requiresPruning } = reported.get(idOf(ref)) ?? {}
        return !hook && (!INERT.has(groupKindOf(ref)) || requiresPruning || app.metadata.deletionTimestamp)
      })
      const namespaces = new Set([...refs, ...hooks].flatMap(({ namespace }) => namespace || []))
      const surveyed = await survey(cluster, [...namespaces])
      const known = [...refs, ...hooks].flatMap((ref) => surveyed.scene.get(idOf(ref)) ?? [])
      const others = [...refs, ...hooks].filter((ref) => !surveyed.scene.get(idOf(ref)))
      const objects = [...known, ...(await readAll(others, cluster, surveyed.unchecked))]
      const isChild = (object: KubeObject): boolean => groupKindOf(object) === groupKindOf(APPLICATIONS)

      // The controller's verdict takes the users' own health scripts into account.
      const unhealthy = unhealthyAmong(objects.filter((object) => !isChild(object))).filter(
        ({ object }) => reported.get(object)?.health?.status !== 'Healthy',
      )
      return {
        ...(await investigate(surveyed, objects, cluster, { logs: true })),
        unexplained: unhealthy,
        children: objects.filter(isChild),
      }
    })
  } catch (error) {
    if (!(error instanceof Failure)) throw error
    const unchecked = [{ object: idOf(app), check: 'the objects', reason: error.message }]
    return { causes: [], unchecked, unexplained: [], children: [] }
  }
}

function unfinishedHooks(app: KubeObject): ObjectRef[] {
  return (statusOf(app).operationState?.syncResult?.resources ?? []).flatMap(
    ({ hookType, hookPhase, group = '', version, kind, namespace = '', name }) =>
      hookType && hookPhase !== 'Succeeded' && version && kind && name
        ? { apiVersion: apiVersionOf(group, version), kind, namespace, name }
        : [],
  )
}

/** What the Application says of itself that has no cause code, such as a project that refuses it. */
function complaintsOf(app: KubeObject): Unexplained[] {
  const { conditions = [], operationState: last, sync, health } = statusOf(app)
  const object = idOf(app)
  const error = conditions.find(({ type }) => type.endsWith('Error'))
  const waiting = conditions.find(
    ({ type }) => type === 'SyncWaitingWarning' || type === 'DeletionHeldWarning',
  )
  if (error) return [{ object, status: 'Degraded', message: error.message }]
  if (!sync)
    return [
      { object, status: 'Unknown', message: 'it has no status. Is a controller running for its namespace?' },
    ]
  if (waiting) return [{ object, status: 'Progressing', message: waiting.message }]
  if (isUnderWay(last)) return [{ object, status: 'Progressing', message: `it is syncing: ${last.message}` }]
  if (sync.status === 'Synced') return []
  if (last && last.phase !== 'Succeeded')
    return [{ object, status: 'Degraded', message: `its last sync failed: ${last.message}` }]
  return [
    {
      object,
      status: health?.status === 'Missing' ? 'Missing' : 'Progressing',
      message: `it is ${sync.status}, and waits for a sync`,
    },
  ]
}
