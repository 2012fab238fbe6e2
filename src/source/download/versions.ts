import { abridged, clipped } from '../../delivery/words.ts'
import { compareVersions, parseVersion } from '../../manifest/semver.ts'

const MOST_LISTED = 10

/** Says what exists, for a message about what does not: the highest versions first, then other names. */
export function whatExists(names: string[]): string {
  if (names.length === 0) return 'It has none.'
  const listed = names
    .map((name) => ({ name, version: parseVersion(name) }))
    .sort(({ version: a }, { version: b }) => (a && b ? compareVersions(b, a) : Number(!a) - Number(!b)))
    .map(({ name }) => clipped(name, 128))
  return `It has ${abridged(listed, MOST_LISTED)}.`
}

/** Argo CD's way to leave the choice to the source. */
export function isUnset(revision: string): boolean {
  return revision === '' || revision === 'HEAD'
}
