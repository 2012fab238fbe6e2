// The two sides of a diff: the user's checkouts at the base, and as they are on disk.
import { posix } from 'node:path'
import { Failure } from '../delivery/failure.ts'
import type { Snapshot, Source, Tree } from '../delivery/source.ts'
import type { Workshop } from '../engine/prepare.ts'
import { folderSnapshot } from '../source/folder.ts'
import { redactUrl } from '../source/git/url.ts'
import { Checkout, placeOf } from './checkout.ts'
import { type History, pinOf, repositoryKey } from './reach.ts'

export type Side = 'base' | 'head'

interface Opened extends History {
  checkout: Checkout
  baseCommit: string
}

/** Undefined if the source is to be fetched as usual. */
type Mapping = (source: Source, side: Side) => Promise<Snapshot | undefined>

export class Sides {
  /** What the change was taken not to reach. */
  readonly notes = new Set<string>()
  readonly #base: string
  readonly #local: Workshop['sources']
  readonly #opened = new Map<string, Opened>()
  readonly #mappings = new Map<string, Mapping>()
  #wasUsed = false

  /** `local` must allow local repositories. */
  constructor(base: string, local: Workshop['sources']) {
    this.#base = base
    this.#local = local
  }

  get isEmpty(): boolean {
    return this.#opened.size === 0
  }

  /** Lets a checkout stand for its remotes and, if asked, for its own `file://` URL. */
  async addCheckout(root: string, withOwnUrl: boolean): Promise<Record<Side, Tree>> {
    const opened = await this.#open(root)
    const { checkout, baseCommit } = opened
    if (withOwnUrl) this.#map(checkout.url, opened, '')
    for (const { name, url } of await checkout.remotes()) this.#map(url, { ...opened, remote: name }, '')
    return { base: (await checkout.at(baseCommit)).tree, head: (await checkout.onDisk()).tree }
  }

  /** Lets a folder stand for a URL, in place of any checkout that did. */
  async addFolder(url: string, folder: string): Promise<void> {
    const onDisk = await folderSnapshot(folder)
    const place = placeOf(folder)
    if (place) return this.#map(url, await this.#open(place.root), place.path)
    this.notes.add(`${folder} is not in a Git checkout, so it is the same on both sides`)
    this.#mappings.set(repositoryKey(url), () => Promise.resolve(onDisk))
  }

  workshop(side: Side, usual: Workshop): Workshop {
    const snapshot: Workshop['sources']['snapshot'] = async (source, ...rest) =>
      (await this.#mappings.get(repositoryKey(source.url))?.(source, side)) ??
      usual.sources.snapshot(source, ...rest)
    return { ...usual, sources: { snapshot } }
  }

  /** Whether any source was read from a checkout. If none was, only the given files can have differed. */
  get wasUsed(): boolean {
    return this.#wasUsed
  }

  #map(url: string, opened: Opened, path: string): void {
    const { checkout, baseCommit } = opened
    const pinned = new Map<string, Promise<string | undefined>>()
    this.#mappings.set(repositoryKey(url), async (source, side) => {
      this.#wasUsed = true
      const names = source.type === 'git' ? pinOf(source, opened) : undefined
      if (!names)
        return below(await (side === 'base' ? checkout.at(baseCommit) : checkout.toBeCommitted()), path)

      this.notes.add(
        `sources that follow ${source.revision} of ${redactUrl(source.url)} do not see the working tree`,
      )
      const finding = pinned.get(names.join()) ?? firstCommit(checkout, names)
      pinned.set(names.join(), finding)
      const commit = await finding
      return commit === undefined ? undefined : below(await checkout.at(commit), path)
    })
  }

  async #open(root: string): Promise<Opened> {
    const known = this.#opened.get(root)
    if (known) return known
    const checkout = new Checkout(root, this.#local)
    const [baseCommit, baseBranch, ownBranch, refs] = await Promise.all([
      checkout.commitOf(this.#base),
      checkout.branchOf(this.#base),
      checkout.branchOf('HEAD'),
      checkout.refs(),
    ])
    if (!baseCommit) {
      throw new Failure(
        `the checkout at ${root} has no commit "${this.#base}". If it is a shallow clone, fetch the base first, ` +
          'as with: git fetch --depth=1 origin main:refs/remotes/origin/main',
      )
    }
    // HEAD is where the work began, and does not say which branch it is meant for.
    const target = ['HEAD', '@'].includes(this.#base) ? undefined : baseBranch
    const opened = { checkout, baseCommit, baseBranch: target, ownBranch, refs }
    this.#opened.set(root, opened)
    return opened
  }
}

async function firstCommit(checkout: Checkout, names: string[]): Promise<string | undefined> {
  return (await Promise.all(names.map((name) => checkout.commitOf(name)))).find(Boolean)
}

function below(snapshot: Snapshot, folder: string): Snapshot {
  if (!folder) return snapshot
  const { tree } = snapshot
  const within = (path: string): string => (path ? posix.join(folder, path) : folder)
  return {
    ...snapshot,
    tree: {
      entry: (path) => tree.entry(within(path)),
      list: (path) => tree.list(within(path)),
      read: (path) => tree.read(within(path)),
    },
  }
}
