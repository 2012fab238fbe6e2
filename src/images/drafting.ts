// Asks the Proposals for one branch what they would commit, each on top of those before it.
import { formatPatch, structuredPatch } from 'diff'
import { type Failure, toFailure } from '../delivery/failure.ts'
import type { Tree } from '../delivery/source.ts'
import type { Files, NewCommit } from '../source/git/write/change.ts'
import { changesOf, type Head } from '../source/git/write/commit.ts'
import { withFiles } from '../source/overlay.ts'
import type { Draft, Proposal } from './proposal.ts'

export interface Drafted<D extends Draft> {
  draft?: D
  /** If it changes anything. */
  commit?: NewCommit
  diff: string
  failure?: Failure
}

export async function draftAll<D extends Draft>(
  proposals: Proposal<D>[],
  head: Head,
): Promise<Map<Proposal<D>, Drafted<D>>> {
  const drafted = new Map<Proposal<D>, Drafted<D>>()
  const written = new Map<string, Buffer | null>()
  let current = head
  for (const proposal of proposals) {
    let draft: D | undefined
    try {
      draft = await proposal.draft(current)
      const { author, signOff } = proposal.branch
      const wanted = { message: draft.message, files: draft.files, author, signOff }
      const files = changesOf(wanted, current)
      const diff = await diffOf(current.tree, files)
      drafted.set(proposal, { draft, diff, commit: files.size > 0 ? { ...wanted, files } : undefined })
      for (const [path, content] of files) written.set(path, content)
      if (files.size > 0) current = { ...head, ...withFiles(head, new Map(written)) }
    } catch (error) {
      drafted.set(proposal, { draft, diff: '', failure: toFailure(error) })
    }
  }
  return drafted
}

/** As `git apply` reads it. */
async function diffOf(tree: Tree, files: Files): Promise<string> {
  let diff = ''
  for (const [path, content] of files) {
    const old = tree.entry(path) && (await tree.read(path))
    const [from, to] = [old ? `a/${path}` : '/dev/null', content ? `b/${path}` : '/dev/null']
    const patch = structuredPatch(
      from,
      to,
      old?.toString() ?? '',
      content?.toString() ?? '',
      undefined,
      undefined,
      { context: 3 },
    )
    diff += formatPatch(patch).replace(/^=+\n/, '')
  }
  return diff
}
