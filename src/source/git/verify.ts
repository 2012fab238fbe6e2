import type { GitSigners } from '../../delivery/source.ts'
import { signerOf } from '../signatures/git.ts'
import { Unverified } from '../signatures/unverified.ts'
import type { Fetcher } from './fetcher.ts'
import type { Want } from './refs.ts'

/** Says who signed, or throws Unverified. `tag` is the name under which the commit was found. */
export async function verifySigners(
  fetcher: Fetcher,
  want: Want,
  tag: string | undefined,
  signers: GitSigners,
): Promise<string> {
  const lines: string[] = []
  if (signers.ofTag) {
    const refuse = (problem: string): Unverified =>
      new Unverified('tag', `The tag ${tag ?? `of ${want.commit}`} ${problem}, so it is not used.`)
    if (!tag || !want.advertised || want.advertised === want.commit) throw refuse('is not signed')
    const content = await fetcher.tagObject(want, want.advertised)
    // Else a signed tag could be served for another commit, or an old release under a higher version.
    if (!content.toString().startsWith(`object ${want.commit}\ntype commit\ntag ${tag}\n`))
      throw refuse('was made under another name or for something else')
    lines.push(`tag '${tag}' with key '${await signerOf({ type: 'tag', name: tag, content }, signers)}'`)
  }
  if (signers.ofCommit) {
    const [name, content] = await fetcher.withCommit(
      want,
      async (store, id) => [id, await store.object('commit', id)] as const,
    )
    lines.push(`commit '${name}' with key '${await signerOf({ type: 'commit', name, content }, signers)}'`)
  }
  return `verified signature of ${lines.join(' and of ')}`
}
