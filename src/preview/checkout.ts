// A user's Git checkout. It is only ever read.
import { existsSync, realpathSync } from 'node:fs'
import { basename, dirname, join, relative, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { Failure } from '../delivery/failure.ts'
import type { Snapshot, Tree } from '../delivery/source.ts'
import type { Workshop } from '../engine/prepare.ts'
import { folderSnapshot } from '../source/folder.ts'
import { runGit } from '../source/git/command.ts'
import { graft } from '../source/git/submodules.ts'

export interface Place {
  /** The top of the checkout. */
  root: string
  /** From there. It need not exist. */
  path: string
}

const LONGEST_LISTING = 2 ** 28

/** Undefined outside any checkout. */
export function placeOf(given: string): Place | undefined {
  const path = withoutLinks(resolve(given))
  for (let root = path; ; root = dirname(root)) {
    if (existsSync(join(root, '.git'))) return { root, path: relative(root, path) }
    if (root === dirname(root)) return undefined
  }
}

function withoutLinks(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(withoutLinks(dirname(path)), basename(path))
}

export class Checkout {
  readonly root: string
  readonly url: string
  readonly #sources: Workshop['sources']
  readonly #commits = new Map<string, Promise<Snapshot>>()
  #onDisk: Promise<Snapshot> | undefined
  #toBeCommitted: Promise<Snapshot> | undefined

  /** The sources must allow local repositories. */
  constructor(root: string, sources: Workshop['sources']) {
    this.root = root
    this.url = pathToFileURL(root).href
    this.#sources = sources
  }

  onDisk(): Promise<Snapshot> {
    return (this.#onDisk ??= folderSnapshot(this.root))
  }

  /** Without what Git ignores, such as the archives that `helm dependency build` leaves. */
  toBeCommitted(): Promise<Snapshot> {
    return (this.#toBeCommitted ??= this.#ask(
      '-C',
      this.root,
      'ls-files',
      '-z',
      '--others',
      '--ignored',
      '--exclude-standard',
      '--directory',
    ).then((ignored = '') => folderSnapshot(this.root, ignored.split(/\/?\0/))))
  }

  at(commit: string): Promise<Snapshot> {
    const snapshot = this.#commits.get(commit) ?? this.#load(commit)
    this.#commits.set(commit, snapshot)
    return snapshot
  }

  /** Undefined if this checkout lacks it, as a shallow one may. */
  commitOf(revision: string): Promise<string | undefined> {
    return this.#ask('rev-parse', '--verify', '--quiet', '--end-of-options', `${revision}^{commit}`)
  }

  /** The branch that a revision names, without its remote. */
  async branchOf(revision: string): Promise<string | undefined> {
    const name = await this.#ask(
      'rev-parse',
      '--verify',
      '--symbolic-full-name',
      '--end-of-options',
      revision,
    )
    return /^refs\/(?:heads|remotes\/[^/]+)\/(.+)$/.exec(name ?? '')?.[1]
  }

  async refs(): Promise<string[]> {
    return (await this.#ask('for-each-ref', '--format=%(refname)'))?.split('\n') ?? []
  }

  async remotes(): Promise<{ name: string; url: string }[]> {
    const listing = await this.#ask('config', '--null', '--get-regexp', String.raw`^remote\..*url$`)
    const settings = [...(listing ?? '').matchAll(/remote\.([^\n]+)\.(?:push)?url\n([^\0]+)/g)]
    return settings.map(([, name = '', url = '']) => ({ name, url }))
  }

  async #load(commit: string): Promise<Snapshot> {
    const source = { type: 'git' as const, url: this.url, revision: commit, submodules: false }
    const snapshot = await this.#sources.snapshot(source, () => ({}), { since: 0 })
    if (!snapshot.tree.entry('.gitmodules')) return snapshot
    return { ...snapshot, tree: graft(snapshot.tree, await this.#submodulesAt(commit)) }
  }

  /** From their own checkouts. One that is not checked out is as empty here as it is on disk. */
  async #submodulesAt(commit: string): Promise<Map<string, Tree>> {
    const listing = (await this.#ask('ls-tree', '-r', '-z', commit)) ?? ''
    const trees = new Map<string, Tree>()
    for (const [, id = '', path = ''] of listing.matchAll(/(?:^|\0)160000 commit (\w+)\t([^\0]+)/g)) {
      if (!existsSync(join(this.root, path, '.git'))) continue
      const submodule = new Checkout(join(this.root, path), this.#sources)
      if (!(await submodule.commitOf(id)))
        throw new Failure(`the submodule ${path} lacks the commit ${id}. Run git fetch in it`)
      trees.set(path, (await submodule.at(id)).tree)
    }
    return trees
  }

  async #ask(...args: string[]): Promise<string | undefined> {
    const env = { GIT_DIR: join(this.root, '.git') }
    const { exitCode, stdout } = await runGit(args, { env, maxOutputBytes: LONGEST_LISTING })
    return exitCode === 0 ? stdout.toString().trim() : undefined
  }
}
