// Answers a deletion that a Kustomization or a HelmRelease is holding. An Application has `lading app confirm-deletion`.
import { Failure } from '../delivery/failure.ts'
import { answerIn, answering, APPROVED } from '../dialects/deletion.ts'
import { heldBy } from '../dialects/flux/conditions.ts'
import { fluxKindOf } from '../dialects/flux/kinds.ts'
import { findNamed } from '../dialects/flux/named.ts'
import { describe } from '../manifest/object.ts'
import { withSession } from './app/session.ts'
import type { ClusterFlags } from './flags.ts'
import { print, printable } from './output.ts'

export function confirmDeletion(name: string, flags: ClusterFlags & { keep?: boolean }): Promise<void> {
  return withSession(flags, async ({ client }) => {
    const resource = await findNamed(name, flags.namespace, client)
    const kind = resource && fluxKindOf(resource)
    if (!resource || !kind)
      throw new Failure(
        `Name it as ks/NAME or hr/NAME. For an Application, run: lading app confirm-deletion ${name}`,
      )
    const held = heldBy(resource)
    if (!held) throw new Failure(`${describe(resource)} is holding no deletion.`)

    const annotations = answering(flags.keep ? 'keep' : 'delete', held.since, answerIn(resource), APPROVED)
    await client.patch(kind, resource.metadata, { metadata: { annotations } })
    print(
      `${flags.keep ? 'Kept' : 'Confirmed'}: ${printable(held.message.replace(/\. To go ahead, .*/s, ''))}`,
    )
  })
}
