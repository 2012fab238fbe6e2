import { type Command, InvalidArgumentError } from 'commander'
import { duration } from '../flags.ts'
import { under } from '../help.ts'

export const DEFAULT_LEASE_MS = 12_000

export function replicaOptions(command: Command): Command {
  return under('Replicas:', command, () =>
    command
      .option(
        '--replica <name>',
        "share the work with the other replicas in this namespace, under a name that outlasts a restart, such as its pod's",
        replicaName,
      )
      .option(
        '--lease-duration <duration>',
        `how long a replica may be silent before the others take its work (default: ${DEFAULT_LEASE_MS / 1000}s)`,
        leaseDuration,
      ),
  )
}

/** It becomes part of the names of a Lease and a Secret. */
function replicaName(text: string): string {
  if (text.length > 63 || !/^[a-z\d](?:[-a-z\d]*[a-z\d])?$/.test(text))
    throw new InvalidArgumentError('Give up to 63 lower-case letters, digits and hyphens, such as lading-0.')
  return text
}

function leaseDuration(text: string): number {
  const milliseconds = duration(text)
  if (milliseconds < 2000 || milliseconds > 600_000)
    throw new InvalidArgumentError('Give a duration from 2s to 10m.')
  return milliseconds
}
