import { type Failure, sourceError } from '../delivery/failure.ts'
import { inMiB } from '../oci/bytes.ts'

const MiB = 2 ** 20

/** Set above what real repositories hold, so that one source cannot exhaust what all of them share. */
export const LIMITS = {
  /** What one fetch may write to disk. */
  downloadBytes: 1024 * MiB,
  /** What one archive may unpack to. */
  expandedBytes: 1024 * MiB,
  /** A Helm repository's index.yaml. */
  indexBytes: 100 * MiB,
  /** Files and directories in one snapshot, submodules included. */
  files: 200_000,
  /** A larger file may be in a repository, but cannot be read. */
  fileBytes: 64 * MiB,
  /** The list of a repository's refs, at about 65 bytes each, or of its tags in a registry. */
  listingBytes: 32 * MiB,
  listingMs: 60_000,
  fetchMs: 300_000,
  submodules: 200,
  submoduleDepth: 8,
  /** After this many downloads the copy on disk is started afresh, which drops the old commits. */
  packsKept: 100,
  /** Besides room for the largest archive, there is room to keep this many small ones. */
  archivesKept: 1000,
}

export type Limits = typeof LIMITS

export function fileTooLarge(path: string, size: number, limits: Limits): Failure {
  return sourceError(
    `${path} is ${inMiB(size)}, and the limit for one file is ${inMiB(limits.fileBytes)}. ` +
      'Split it, or move it out of what is rendered.',
  )
}

export function tooManyFiles(subject: string, limits: Limits): Failure {
  return sourceError(
    `${subject} holds more than ${limits.files} files and directories, which is the limit. ` +
      'Move the manifests to a smaller repository or branch.',
  )
}
