import { Failure } from '../../delivery/failure.ts'
import { statusOf } from '../../dialects/argocd/app-status.ts'
import { APPROVED, toAnswer } from '../../dialects/argocd/deletion.ts'
import { APPLICATIONS } from '../../dialects/argocd/kinds.ts'
import { specOf } from '../../dialects/argocd/readiness.ts'
import { answering } from '../../dialects/deletion.ts'
import { print, printable } from '../output.ts'
import { requestOperation } from './operation.ts'
import { type AppFlags, getApp, withSession } from './session.ts'

export function confirmDeletion(name: string, flags: AppFlags & { keep?: boolean }): Promise<void> {
  return withSession(flags, async (session) => {
    const app = await getApp(name, session)
    const { conditions = [], resources = [] } = statusOf(app)
    const holds = conditions.filter(({ type }) => type === 'DeletionHeldWarning')
    if (holds.length === 0) throw new Failure(`${app.metadata.name} is holding no deletion.`)

    const shown = Math.max(
      ...holds.map(({ lastTransitionTime = '' }) => Date.parse(lastTransitionTime) || Date.now()),
    )
    const annotations = answering(flags.keep ? 'keep' : 'delete', shown, toAnswer(app), APPROVED)
    const answered = await session.client.patch(APPLICATIONS, app.metadata, { metadata: { annotations } })
    for (const { message } of holds)
      print(
        `${flags.keep ? 'Kept' : 'Confirmed'}: ${printable(message.replace(/\. To go ahead, run: .*/s, ''))}`,
      )

    // Unless the controller prunes by itself, or is in the middle of it, a held prune needs a sync to carry it out.
    const { automated } = specOf(app).syncPolicy ?? {}
    const held = resources
      .filter((resource) => resource.requiresDeletionConfirmation)
      .map(({ group, kind = '', namespace, name: own = '' }) => ({ group, kind, namespace, name: own }))
    if (
      held.length === 0 ||
      app.operation ||
      app.metadata.deletionTimestamp ||
      (automated?.prune && automated.enabled !== false)
    )
      return
    await requestOperation(answered, { sync: { prune: true, resources: held } }, session)
  })
}
