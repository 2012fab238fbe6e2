import { sourceError } from '../../delivery/failure.ts'
import type { Tree } from '../../delivery/source.ts'
import { splitPath } from '../files.ts'
import { runGit } from './command.ts'
import type { Commit } from './repository.ts'

export interface Submodule {
  path: string
  /** As written, so perhaps relative. */
  url: string
  commit: string
}

const declared = new WeakMap<Commit, Promise<Submodule[]>>()

/** The submodules that `git submodule update --init` would fetch. Read once for each commit. */
export function submodulesOf(commit: Commit): Promise<Submodule[]> {
  const submodules = declared.get(commit) ?? readSubmodules(commit)
  declared.set(commit, submodules)
  submodules.catch(() => declared.delete(commit))
  return submodules
}

/** Shows each of the trees at its path in the base. */
export function graft(base: Tree, branches: Map<string, Tree>): Tree {
  function locate(path: string): [Tree, string] {
    for (let at = path; at !== ''; [at] = splitPath(at)) {
      const branch = branches.get(at)
      if (branch) return [branch, path.slice(at.length + 1)]
    }
    return [base, path]
  }
  const within =
    <T>(use: (tree: Tree, path: string) => T) =>
    (path: string): T =>
      use(...locate(path))
  return {
    entry: within((tree, path) => tree.entry(path)),
    list: within((tree, path) => tree.list(path)),
    read: within((tree, path) => tree.read(path)),
  }
}

async function readSubmodules({ tree, submodules }: Commit): Promise<Submodule[]> {
  // Without that file they are nested checkouts committed by accident, which Argo CD leaves empty too.
  if (submodules.size === 0 || tree.entry('.gitmodules')?.type !== 'file') return []
  const sections = await parseGitmodules(await tree.read('.gitmodules'))
  const byPath = new Map(sections.map((section) => [section.get('path')?.replace(/\/$/, ''), section]))

  return [...submodules].flatMap(([path, commit]) => {
    const section = byPath.get(path)
    if (section?.get('update') === 'none') return []
    const url = section?.get('url')
    if (!url)
      throw sourceError(
        `The submodule at ${path} has no URL in .gitmodules. Add it, or remove the submodule.`,
      )
    return [{ path, url, commit }]
  })
}

async function parseGitmodules(input: Buffer): Promise<Map<string, string>[]> {
  const parsed = await runGit(['config', '--file', '-', '--no-includes', '--null', '--list'], {
    input,
  }).catch((error: Error) => {
    throw sourceError(`.gitmodules cannot be read: ${error.message}.`, error)
  })
  if (parsed.exitCode !== 0) {
    const line = /line \d+/.exec(parsed.stderr)?.[0] ?? 'an unknown line'
    throw sourceError(`.gitmodules has a syntax error at ${line}. Correct it.`)
  }
  const sections = new Map<string, Map<string, string>>()
  for (const setting of parsed.stdout.toString().split('\0')) {
    const [, name, key = '', value = ''] = /^submodule\.([^\n]+)\.(\w+)\n(.*)$/s.exec(setting) ?? []
    if (name) sections.set(name, (sections.get(name) ?? new Map<string, string>()).set(key, value))
  }
  return [...sections.values()]
}
