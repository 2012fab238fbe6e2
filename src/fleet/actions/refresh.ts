// Has a Delivery's sources asked again.
import { Refusal } from '../../access/refusal.ts'
import { APPLICATIONS, isApplication } from '../../dialects/argocd/kinds.ts'
import { askingRefresh, depthOf } from '../../dialects/argocd/refresh.ts'
import { isSuspended } from '../../dialects/flux/conditions.ts'
import { REQUESTED_AT, SOURCE_KINDS } from '../../dialects/flux/kinds.ts'
import { recordedChartOf } from '../../dialects/flux/references.ts'
import { textAt } from '../../manifest/json.ts'
import { conditionOf, describe, groupKindOf, idOf, type KubeObject } from '../../manifest/object.ts'
import type { Fleet } from '../fleet.ts'
import { type Acting, admit, isAtLeast, until } from './acting.ts'
import { kindOf } from './amend.ts'

const TURN_MS = 5000
const LONGEST_WAIT_MS = 60_000

/** The token is shared by the Deliveries of one request, so that a source that they share is fetched once. */
export async function refresh(
  acting: Acting,
  resource: KubeObject,
  { hard = false, token = new Date().toISOString() }: { hard?: boolean; token?: string },
): Promise<string> {
  const { fleet } = acting
  admit(acting, resource, 'refresh')
  if (isApplication(resource)) {
    await askForRefresh(fleet, resource, hard)
    return `Asked for a ${hard ? 'hard ' : ''}refresh.`
  }

  const sources = sourcesBehind(resource, fleet).filter((source) => !isSuspended(source))
  if (sources.length === 0)
    throw new Refusal(
      'precondition',
      'It has no source to ask: its source is absent, suspended or not its to use.',
    )
  for (const source of sources)
    await fleet.client.patch(kindOf(source), source.metadata, {
      metadata: { annotations: { [REQUESTED_AT]: token } },
    })
  return `Asked for a fetch of ${sources.map(describe).join(' and ')}.`
}

/** Gives the Application once the controller has looked. */
export async function refreshed(fleet: Fleet, app: KubeObject, hard: boolean): Promise<KubeObject> {
  const asked = await askForRefresh(fleet, app, hard)
  const isOver = (current?: KubeObject): boolean =>
    !current || (isAtLeast(current, asked) && !depthOf(current))
  await until(fleet, idOf(app), (current) => isAtLeast(current, asked), TURN_MS)
  if (!(await until(fleet, idOf(app), isOver, LONGEST_WAIT_MS)))
    throw new Refusal('unavailable', 'application refresh deadline exceeded')
  const latest = fleet.resources.get(idOf(app))
  if (!latest) throw new Refusal('conflict', `${app.metadata.name} was deleted meanwhile.`)
  return latest
}

async function askForRefresh(fleet: Fleet, app: KubeObject, hard: boolean): Promise<KubeObject> {
  // Requests that each took the place of the last would keep it from ever being seen as refreshed.
  await until(fleet, idOf(app), (current) => !depthOf(current), TURN_MS)
  const annotations = askingRefresh(fleet.resources.get(idOf(app)), hard ? 'hard' : 'normal')
  return fleet.client.patch(APPLICATIONS, app.metadata, { metadata: { uid: app.metadata.uid, annotations } })
}

/** In the order in which they feed each other: a HelmChart comes after its repository. */
function sourcesBehind(resource: KubeObject, { resources }: Fleet): KubeObject[] {
  const follow = (from: KubeObject, field: string): KubeObject | undefined => {
    const [kind, name, namespace] = ['kind', 'name', 'namespace'].map((key) =>
      textAt(from, 'spec', field, key),
    )
    const known = SOURCE_KINDS.find((source) => source.kind === kind)
    return known && resources.get(`${groupKindOf(known)}/${namespace || from.metadata.namespace}/${name}`)
  }
  if (conditionOf(resource, 'Ready')?.reason === 'AccessDenied') return []
  const chart = recordedChartOf(resource)
  const nearest =
    follow(resource, 'sourceRef') ?? follow(resource, 'chartRef') ?? (chart && resources.get(idOf(chart)))
  const behind = nearest?.kind === 'HelmChart' ? follow(nearest, 'sourceRef') : undefined
  return [behind, nearest].filter((source) => source !== undefined)
}
