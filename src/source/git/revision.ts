import { sourceError } from '../../delivery/failure.ts'
import { nearest } from '../../delivery/nearest.ts'
import type { GitSource } from '../../delivery/source.ts'
import {
  compareVersions,
  highestMatch,
  isRange,
  isWholeVersion,
  parseVersion,
} from '../../manifest/semver.ts'
import { checkRange } from '../range.ts'
import type { Refs, Want } from './refs.ts'

type Revision = Pick<GitSource, 'revision' | 'tagPrefix'>

const LONGEST_REVISION = 1024
const SUGGESTIONS = 3
const USUAL_BRANCHES = new Set(['main', 'master', 'trunk'])
/** Where a name is looked for, in order. */
const NAMESPACES = ['', 'refs/heads/', 'refs/tags/', 'refs/', 'refs/remotes/']

export function isFullId(text: string): boolean {
  return /^[\da-f]{40}$/i.test(text)
}

/** Refuses what could be no revision, before anything is asked of the remote. */
export function checkRevision({ revision, tagPrefix = '' }: Revision): void {
  for (const [what, text] of Object.entries({ revision, 'tag prefix': tagPrefix })) {
    if (text.length > LONGEST_REVISION) {
      throw sourceError(`The ${what} is longer than ${LONGEST_REVISION} characters, which is the limit.`)
    }
    if (/^-|\p{Cc}/u.test(text)) {
      throw sourceError(
        `The ${what} ${JSON.stringify(text)} starts with a dash or holds a control character.`,
      )
    }
  }
}

/** Decides which commit a revision means, in Argo CD's order. `url` is for the message. */
export function resolveRevision({ revision, tagPrefix = '' }: Revision, refs: Refs, url: string): Want {
  const byId = (): Want => refs.findById(revision.toLowerCase()) ?? { commit: revision.toLowerCase() }
  if (isFullId(revision)) return byId()

  // A range that no tag matches may yet be the name of a branch, such as `1.x`.
  const version = isRange(revision) && highestMatch(revision, refs.namesUnder(`refs/tags/${tagPrefix}`))
  const name = parseVersion(revision) ? tagPrefix + revision : revision || 'HEAD'
  const candidates = version ? [`refs/tags/${tagPrefix}${version}`] : NAMESPACES.map((space) => space + name)
  for (const candidate of candidates) {
    const want = refs.find(candidate)
    if (want) return want
  }
  if (/^[\da-f]{7,39}$/i.test(revision)) return byId()

  if (refs.isEmpty) throw sourceError(`${url} is empty, so it has no ${JSON.stringify(name)}. Push a commit.`)
  throw sourceError(isRange(revision) ? noMatch(revision, tagPrefix, refs, url) : noSuchName(name, refs, url))
}

/** The highest tag in a range, of those that are whole versions. */
export function tagInRange(range: string, refs: Refs, url: string): string {
  checkRange(range)
  const tag = highestMatch(range, refs.namesUnder('refs/tags/').filter(isWholeVersion))
  if (!tag) throw sourceError(noMatch(range, '', refs, url))
  return tag
}

function noMatch(range: string, tagPrefix: string, refs: Refs, url: string): string {
  const highest = refs
    .namesUnder(`refs/tags/${tagPrefix}`)
    .flatMap((tag) => {
      const version = parseVersion(tag)
      return version ? [{ name: tagPrefix + tag, version }] : []
    })
    .sort((a, b) => compareVersions(b.version, a.version))
    .slice(0, SUGGESTIONS)
  const which = tagPrefix ? ` that starts with ${JSON.stringify(tagPrefix)}` : ''
  const hints = [
    highest.length > 0 ? `The highest are ${quoted(highest.map(({ name }) => name))}.` : 'None is a version.',
    ...(highest.some(({ version }) => version.prerelease.length > 0)
      ? ['A pre-release matches only a range that names one, such as ">=1.0.0-0".']
      : []),
  ]
  return `No tag of ${url}${which} is in the range ${JSON.stringify(range)}. ${hints.join(' ')}`
}

function noSuchName(name: string, refs: Refs, url: string): string {
  const branches = refs.namesUnder('refs/heads/')
  const near = nearest(name.replace(/^(refs\/(heads|tags)|origin)\//, ''), [
    ...branches,
    ...refs.namesUnder('refs/tags/'),
  ]).slice(0, SUGGESTIONS)
  const problem =
    name === 'HEAD'
      ? `${url} has no default branch for HEAD to follow. Name a branch instead.`
      : `${url} has no branch or tag named ${JSON.stringify(name)}.`
  if (near.length > 0) return `${problem} Did you mean ${quoted(near, ' or ')}?`

  // With nothing alike, a main branch is the likeliest: `master` was written for `main`.
  const usual = branches.filter((branch) => USUAL_BRANCHES.has(branch))
  const some = [...new Set([...usual, ...branches])].slice(0, SUGGESTIONS)
  return some.length > 0 ? `${problem} Its branches include ${quoted(some)}.` : problem
}

function quoted(names: string[], separator = ', '): string {
  return names.map((name) => JSON.stringify(name)).join(separator)
}
