// A sync's plan, in the terms of a check.
import { toTrial } from '../check/admission/dry-run.ts'
import type { Intent } from '../check/check.ts'
import type { Planned, Trial } from '../check/planned.ts'
import type { Desired } from '../delivery/comparison.ts'
import type { SyncRequest } from '../delivery/operation.ts'
import { NAMESPACES } from '../kube/resources.ts'
import { secretsOf, withSecrets } from '../manifest/mask.ts'
import { refOf, withMetadata } from '../manifest/object.ts'
import { withoutIdleNulls } from '../plan/fields/nulls.ts'
import type { Plan, Step } from '../plan/waves.ts'
import { applyObject } from './apply.ts'
import type { SyncContext } from './context.ts'
import { respectIgnored } from './ignored.ts'
import { ownNamespace } from './namespace.ts'
import { ImmutableError } from './refusals.ts'
import { replicasOf, scales } from './repairs/autoscaler.ts'
import { optionsFor } from './repairs/manner.ts'
import { isAlwaysRecreated, obstacleTo, wayOut } from './repairs/recreate.ts'

type Request = Pick<SyncRequest, 'options' | 'prune'>
type Write = Exclude<Step, { action: 'prune' }>

/** Hooks that run only after a failure are left out. */
export async function intentOf({ waves }: Plan, request: Request, context: SyncContext): Promise<Intent> {
  const steps = waves.flat(2)
  const sources = new Map<Planned, Desired>()
  for (const [turn, wave] of waves.entries()) {
    for (const step of wave.flat())
      if (step.action !== 'prune') sources.set(toPlanned(step, turn, request, context), step.desired)
  }
  const leaving = steps.flatMap((step) => {
    const { live, hints } = step.action === 'prune' ? step.compared : {}
    return live && request.prune && (hints?.options.onPrune ?? request.options.onPrune) !== 'keep' ? live : []
  })
  const all = [...sources.values()]
  return {
    planned: [...(await plannedNamespace(all, request, context)), ...sources.keys()],
    leaving,
    client: context.cluster.client,
    discovery: context.cluster.discovery,
    tryToUpdate: async (planned) => {
      const desired = sources.get(planned)
      return desired
        ? tryToUpdate(desired, all, request, context)
        : { is: 'accepted', object: planned.object }
    },
  }
}

function toPlanned(step: Write, turn: number, request: Request, context: SyncContext): Planned {
  const { desired, phase } = step
  const compared = step.action === 'apply' ? step.compared : undefined
  const live = compared?.live
  const options = optionsFor(desired, request.options, context)
  const claim = live && options.failOnShared ? context.delivery.rules.claimOn(live) : undefined
  const isNew =
    !live || isAlwaysRecreated(desired, live, options, context) || (options.force && isBoundToChange(step))
  const { name, generateName } = desired.object.metadata
  return {
    // The time of the sync is in such a hook's name, and must stay out of what is said of it.
    object: withMetadata(withSecrets(withoutIdleNulls(desired.object), secretsOf(desired.object)), {
      name: !compared && generateName && name.startsWith(generateName) ? '' : name,
    }),
    live,
    change: isNew ? 'create' : compared?.state === 'same' ? 'none' : 'update',
    fault: desired.fault ?? (claim && !claim.ours ? `it is part of ${claim.by} too` : undefined),
    problem: compared?.state === 'unknown' && !live ? compared.problem : undefined,
    delivery: context.delivery.id,
    phase,
    turn,
    isHook: !compared,
    isAwaited: !desired.hints.unawaited,
    validate: options.validate,
    allowMissingKind: options.allowMissingKind,
  }
}

/** With `force`, comparing reports a field that cannot change as a difference with no outcome and no problem. */
function isBoundToChange(step: Write): boolean {
  return (
    step.action === 'apply' &&
    step.compared.state === 'differs' &&
    !step.compared.predicted &&
    !step.compared.problem
  )
}

async function tryToUpdate(
  source: Desired,
  all: Desired[],
  request: Request,
  context: SyncContext,
): Promise<Trial> {
  const { live } = context.cluster.look(source.ref)
  const options = optionsFor(source, request.options, context)
  const autoscaler =
    replicasOf(live) === undefined ? undefined : all.find(({ object }) => scales(object, source.ref))?.ref
  try {
    const desired = await respectIgnored(source, options, context)
    return { is: 'accepted', object: await applyObject(desired, context, true, { options, autoscaler }) }
  } catch (error) {
    if (!(error instanceof ImmutableError) || !live) return toTrial(error, source.object, live)
    const obstacle = obstacleTo(source, live, context)
    if (options.force && !obstacle) return { is: 'accepted', object: source.object }
    return { is: 'refused', said: error.message, fix: `${wayOut(obstacle, context)}.` }
  }
}

/** The destination's namespace, where the sync makes it or sets its labels. */
async function plannedNamespace(
  inSource: Desired[],
  { options }: Request,
  context: SyncContext,
): Promise<Planned[]> {
  const { delivery, cluster } = context
  const name = ownNamespace(
    inSource.map(({ ref }) => ref),
    context,
  )?.name
  if (!options.createNamespace || !name) return []
  const bare = { apiVersion: 'v1', kind: 'Namespace', metadata: { name } }
  // One that cannot be read is tried like a new one, which passes if it exists.
  const live = await cluster.client.get(NAMESPACES, { name }).catch(() => undefined)
  if (live && !delivery.namespaceMetadata) return []
  const { labels, annotations } = delivery.namespaceMetadata ?? {}
  const object = withMetadata(bare, { labels: { ...live?.metadata.labels, ...labels }, annotations })
  return [
    {
      object,
      live,
      change: live ? 'update' : 'create',
      fault: delivery.rules.refusal(refOf(bare)),
      delivery: delivery.id,
      phase: 'PreSync',
      turn: -1,
      isHook: false,
      isAwaited: false,
      validate: true,
      allowMissingKind: false,
    },
  ]
}
