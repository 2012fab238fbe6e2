// Fetches what a kustomization names elsewhere, once each. Nothing here touches the render's inputs,
// so the order in which answers arrive cannot reach the key.
import { Failure, renderError } from '../../delivery/failure.ts'
import { DOWNLOAD, type Source, type Tree } from '../../delivery/source.ts'
import { canonicalJson } from '../../manifest/json.ts'
import { parseManifests } from '../../manifest/manifests.ts'
import { decodeText, ManifestError } from '../../manifest/yaml.ts'
import { type InputFile, Inputs } from '../inputs.ts'
import { MAX_INPUT_BYTES, MAX_REMOTES, pastLimit } from '../limits.ts'
import { rememberByDigest } from '../remember.ts'
import type { Job } from '../renderer.ts'
import { type GitAddress, parseGitAddress, type Way } from './address.ts'

export interface Download {
  from: Inputs
  file: InputFile
}

export type Fetched = Download | (GitAddress & { tree: Tree })

const FETCHED_AT_ONCE = 6
const objectCounts = rememberByDigest<{ count: number }>(MAX_INPUT_BYTES)

export class Remotes {
  readonly #fetch: Job['fetch']
  readonly #trees = new Map<string, Promise<Tree>>()

  constructor(fetch: Job['fetch']) {
    this.#fetch = fetch
  }

  async tree(source: Source): Promise<Tree> {
    const key = canonicalJson(source)
    let tree = this.#trees.get(key)
    if (!tree) {
      if (this.#trees.size === MAX_REMOTES) {
        throw pastLimit(`the render fetches more than ${MAX_REMOTES} repositories, charts and files`)
      }
      tree = this.#fetch(source).then((snapshot) => snapshot.tree)
      this.#trees.set(key, tree)
    }
    return tree
  }

  async download(url: string): Promise<Download> {
    const from = new Inputs(await this.tree({ type: 'url', url, revision: '' }))
    const file = await from.find('', DOWNLOAD, 'the download')
    if (file?.type !== 'file') throw new Error('a download holds no file')
    from.add(file)
    return { from, file }
  }

  /** The first of these ways that works. */
  async resolve(address: string, ways: Way[]): Promise<Fetched> {
    const failures: Failure[] = []
    for (const way of ways) {
      try {
        if (way === 'git') return await this.#clone(address)
        const download = await this.download(address)
        // A repository's web page, or an empty answer, must not pass for a base with nothing in it.
        if (ways.length === 1 || (await holdsObjects(download))) return download
        failures.push(renderError('what it gives is not Kubernetes objects'))
      } catch (error) {
        if (!(error instanceof Failure)) throw error
        failures.push(error)
      }
    }
    const told = failures.map(({ message }, index) =>
      ways.length === 1
        ? message
        : `As a ${ways[index] === 'git' ? 'repository' : 'file'}: ${message.replace(/\.?$/, '.')}`,
    )
    throw new Failure(told.join(' '), { code: failures[ways.indexOf('git')]?.code ?? failures[0]?.code })
  }

  async #clone(text: string): Promise<Fetched> {
    const address = parseGitAddress(text)
    if (!address) {
      throw renderError(
        'this names no Git repository. Write it as https://host/owner/name//folder?ref=revision',
      )
    }
    return { ...address, tree: await this.tree(address.source) }
  }
}

/** Gets fetches done side by side. A failure ends that, and is reported when the walk asks for the same thing. */
export async function fetchAhead(fetches: (() => Promise<unknown>)[]): Promise<void> {
  const waiting = fetches.toReversed()
  async function work(): Promise<void> {
    for (let next = waiting.pop(); next; next = waiting.pop()) await next().catch(() => waiting.splice(0))
  }
  if (fetches.length > 1) await Promise.all(Array.from({ length: FETCHED_AT_ONCE }, work))
}

/** Says in a failure which reference it is about. */
export function about<T>(subject: string, work: Promise<T>): Promise<T> {
  return work.catch((cause: unknown) => {
    if (cause instanceof ManifestError) throw renderError(`${subject}: ${cause.message}`, cause)
    throw cause instanceof Failure
      ? new Failure(`${subject}: ${cause.message}`, { code: cause.code, cause })
      : cause
  })
}

async function holdsObjects({ from, file }: Download): Promise<boolean> {
  const { count } = await objectCounts(file, async () => {
    try {
      return { count: parseManifests(decodeText(await from.read(file)), file.path).length }
    } catch (error) {
      if (error instanceof ManifestError) return { count: 0 }
      throw error
    }
  })
  return count > 0
}
