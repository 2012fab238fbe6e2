// Keeps Flux's image resources moving, and leaves to each of Flux's own image controllers the kinds that it runs for.
import { messageOf } from '../../../delivery/failure.ts'
import { LEAD, WHOLE } from '../../../engine/shards/share.ts'
import type { ImageContext } from '../../../images/updater.ts'
import { discover } from '../../../kube/discovery.ts'
import { sameJson } from '../../../manifest/json.ts'
import { idOf, type KubeObject, type ObjectId, refFromId } from '../../../manifest/object.ts'
import { pause } from '../../../system/async.ts'
import { WorkQueue } from '../../../system/queue.ts'
import { findRivals, RivalWatch } from '../../rivals.ts'
import { isSuspended } from '../conditions.ts'
import { requireListable } from '../install.ts'
import { FLUX_KINDS, IMAGE_AUTOMATIONS, IMAGE_KINDS, IMAGE_POLICIES } from '../kinds.ts'
import { FluxObjects } from '../objects.ts'
import type { FluxOptions } from '../options.ts'
import { componentRivals, IMAGE_CONTROLLERS } from '../rival.ts'
import { Schedule } from '../sources/schedule.ts'
import type { SourceFailure } from '../trouble.ts'
import { FluxWriter } from '../writer.ts'
import type { Desk, Turn } from './desk.ts'
import { isInDoubt, latestOf } from './edits.ts'
import { gathering } from './gathering.ts'
import { policyPass } from './policy.ts'
import { isOvertaken, repositoryPass } from './repository.ts'
import { Runner } from './runner.ts'

/** A policy that is stuck on its registry holds up an automation for no longer. */
const CHOOSING_MS = 10_000

export interface RunningImages {
  objects: FluxObjects
  stop(): Promise<void>
}

export async function startImages(context: ImageContext, options: FluxOptions): Promise<RunningImages> {
  const { client, log, share = WHOLE } = context
  const [discovery, tools] = await Promise.all([discover(client.requests), context.tools()])
  const kinds = [...FLUX_KINDS, ...IMAGE_KINDS].filter((kind) => discovery.find(kind))
  const components = IMAGE_CONTROLLERS.map(({ name, kinds: own }) => ({
    own,
    rivals: componentRivals(name, options.namespaces),
  }))
  // A watch that is forbidden would go on trying, and say so each time.
  await Promise.all([
    requireListable(client, kinds),
    ...components.map(({ rivals }) => findRivals(client, rivals)),
  ])

  const objects = new FluxObjects(client, options.namespaces, log, kinds)
  const writer = new FluxWriter(client, objects, log)
  const desk: Desk = { client, options, objects, writer, tools, log, scans: new Map() }
  const deliver = gathering(tools.courier)
  const schedules = new Map<ObjectId, Schedule>()
  const runners = new Map<ObjectId, Runner>()
  /** Of policies, as automations last heard. The cache can be ahead of that, from the answer to a write. */
  const gists = new Map<ObjectId, unknown>()
  /** The passes of policies that are under way, each with its namespace. */
  const choosing = new Map<Promise<unknown>, string>()
  const queue = new WorkQueue(share.only(inOrder), (id, error) =>
    log.warn({ resource: id, error: messageOf(error) }, 'an image resource will be tried again'),
  )
  const watches = components.map(({ own, rivals }) => {
    const names = own.map(({ kind }) => kind)
    const watch = new RivalWatch(client, rivals, log, (reason) => {
      if (reason) log.warn({ kinds: names, reason }, "not acting on Flux's image resources")
      else log.info({ kinds: names }, "acting on Flux's image resources")
      for (const object of own.flatMap((kind) => objects.all(kind))) changed(idOf(object), undefined, object)
    })
    return { names, watch }
  })

  /** A new tag reaches many policies one by one, and an automation that ran among them would push for each few. */
  async function inOrder(id: ObjectId, signal: AbortSignal): Promise<number | undefined> {
    const { kind, namespace } = refFromId(id)
    if (kind === IMAGE_AUTOMATIONS.kind) {
      const awaited = [...choosing].flatMap(([other, home]) => (home === namespace ? [other] : []))
      const chosen = new AbortController()
      void Promise.allSettled(awaited).then(() => chosen.abort())
      await pause(CHOOSING_MS, chosen.signal)
      signal.throwIfAborted()
    }
    const passing = pass(id, signal)
    if (kind === IMAGE_POLICIES.kind) choosing.set(passing, namespace)
    return passing.finally(() => choosing.delete(passing))
  }

  async function pass(id: ObjectId, signal: AbortSignal): Promise<number | undefined> {
    await objects.ready()
    const seen = objects.get(id)
    if (!seen || (await watches.find(({ names }) => names.includes(seen.kind))?.watch.current()))
      return undefined
    if (seen.metadata.deletionTimestamp) await writer.release(seen)
    const object = seen.metadata.deletionTimestamp ? undefined : await writer.hold(seen)
    if (!object || isSuspended(object)) return undefined

    if (object.kind === IMAGE_AUTOMATIONS.kind) {
      const runner = runners.get(id) ?? new Runner(desk, deliver)
      runners.set(id, runner)
      return runner.pass(object)
    }
    const schedule = schedules.get(id) ?? new Schedule()
    schedules.set(id, schedule)
    const turn = { since: schedule.since(object, Date.now()), isPoll: true, signal }
    const failure =
      object.kind === IMAGE_POLICIES.kind
        ? (await policyPass(object, desk, turn)).failure
        : await scan(object, turn)
    return failure?.trouble.isStalled ? undefined : schedule.next(object, failure !== undefined, Date.now())
  }

  async function scan(object: KubeObject, turn: Turn): Promise<SourceFailure | undefined> {
    const isFirst = !desk.scans.get(idOf(object))?.found
    const isBehind = isOvertaken(object, desk)
    const failure = await repositoryPass(
      object,
      desk,
      isBehind ? { since: Date.now(), signal: turn.signal } : turn,
    )
    // After a restart, or another's scan, the tags come with no change to the status.
    if (isFirst || isBehind) objects.tellUsersOf(idOf(object))
    return failure
  }

  function changed(id: ObjectId, before: KubeObject | undefined, after: KubeObject | undefined): void {
    if (before?.metadata.uid !== after?.metadata.uid)
      for (const held of [schedules, runners, desk.scans]) held.delete(id)
    if (!after) writer.forget(id)
    if (before?.metadata.generation !== after?.metadata.generation) queue.interrupt(id)
    else if (after && (before === after || !writer.isEcho(after))) queue.add(id)
  }

  for (const kind of IMAGE_KINDS) objects.listen(kind, changed)
  objects.listen(IMAGE_POLICIES, (id, before, after) => {
    const gist = after && gistOf(after)
    if (sameJson(gists.get(id), gist)) return
    if (after) gists.set(id, gist)
    else gists.delete(id)
    for (const automation of objects.all(IMAGE_AUTOMATIONS))
      if (automation.metadata.namespace === (after ?? before)?.metadata.namespace) queue.add(idOf(automation))
  })
  const withdraw = share.enlist({
    begin(isMeant) {
      if (!isMeant(LEAD)) return
      for (const object of IMAGE_KINDS.flatMap((kind) => objects.all(kind)))
        changed(idOf(object), undefined, object)
    },
  })
  async function stop(): Promise<void> {
    withdraw()
    objects.stop()
    for (const { watch } of watches) watch.stop()
    await queue.stop()
    await writer.events.flush()
  }
  return { objects, stop }
}

/** What an automation sees of a policy. */
function gistOf(policy: KubeObject): unknown {
  return [policy.metadata.labels, latestOf(policy), isInDoubt(policy)]
}
