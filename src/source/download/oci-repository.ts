import { RE2JS } from 're2js'
import { sourceError } from '../../delivery/failure.ts'
import type { HelmSource, OciSource, Snapshot, Tree } from '../../delivery/source.ts'
import { highestMatch, isRange, isWholeVersion } from '../../manifest/semver.ts'
import { HttpError } from '../../oci/answer.ts'
import type { Target } from '../../oci/credentials.ts'
import type { Manifest } from '../../oci/manifest.ts'
import { RegistryClient } from '../../oci/registry.ts'
import { checkRange } from '../range.ts'
import { accessKey, recall, whileUsed } from '../remembered.ts'
import { SharedWork } from '../shared-work.ts'
import { checkCosign } from '../signatures/cosign.ts'
import { Proofs } from '../signatures/proofs.ts'
import type { DownloadContext } from './context.ts'
import { contentLayer, firstLayer } from './layers.ts'
import type { Origin } from './shelf.ts'
import { isUnset, whatExists } from './versions.ts'

interface Resolved {
  /** The tag, with `+` for `_`, or the digest. */
  name: string
  manifest: Manifest
}

/** One repository of a registry, under one set of credentials. */
export class OciRepository {
  readonly #context: DownloadContext
  readonly #access: string
  readonly #client: RegistryClient
  readonly #tags: SharedWork<string[]>
  readonly #manifests = whileUsed<SharedWork<Manifest | undefined>>()
  readonly #proofs = new Proofs()

  constructor(context: DownloadContext, target: Target) {
    this.#context = context
    this.#access = accessKey(target.url.href, target.credentials)
    this.#client = new RegistryClient(context.http, target)
    this.#tags = new SharedWork(() => this.#client.tags(context.limits.listingBytes))
  }

  async artifact(source: OciSource, since: number): Promise<Snapshot> {
    const { revision, layer, cosignKeys } = source
    const tag = source.isRange ? await this.#tagInRange(source, since) : undefined
    const resolved = await this.#resolve(tag ?? (isUnset(revision) ? 'latest' : revision), 'tag', since)
    const { digest, annotations } = resolved.manifest
    const verified = await this.#verify(digest, cosignKeys)
    return { revision: digest, tree: await this.#tree(resolved, since, layer), tag, annotations, verified }
  }

  /** `digest` is what an index says of the chart, which may mean its archive or its manifest. */
  async chart(
    revision: string,
    since: number,
    {
      digest,
      cosignKeys,
      isRange: mayChoose,
    }: Pick<HelmSource, 'cosignKeys' | 'isRange'> & { digest?: string },
  ): Promise<Snapshot> {
    const resolved = await this.#resolve(isUnset(revision) ? '*' : revision, 'version', since, mayChoose)
    const subject = this.#client.describe(resolved.name)
    const { layer, form } = contentLayer(resolved.manifest, subject)
    if (form !== 'chart')
      throw sourceError(`${subject} is not a Helm chart. Use it as an OCI artifact, without a chart name.`)
    if (digest && digest !== layer.digest && digest !== resolved.manifest.digest) {
      throw sourceError(`${subject} does not match its digest in the index, ${digest}, and is not used.`)
    }
    const verified = await this.#verify(resolved.manifest.digest, cosignKeys)
    return {
      revision: resolved.name,
      digest: resolved.manifest.digest,
      tree: await this.#tree(resolved, since),
      verified,
    }
  }

  async #verify(digest: string, keys: string[] | undefined): Promise<string | undefined> {
    if (!keys) return undefined
    return this.#proofs.of([digest, keys], async () => {
      await checkCosign(this.#client, digest, keys)
      return `verified signature of ${digest}`
    })
  }

  async #tagInRange({ revision: range, tagFilter }: OciSource, since: number): Promise<string> {
    checkRange(range)
    const filter = tagFilter ? compiled(tagFilter) : undefined
    const tags = (await this.#tags.since(since)).filter((tag) => filter?.matcher(tag).find() ?? true)
    const version = highestMatch(range, tags.map(asVersion).filter(isWholeVersion))
    if (version) return version.replaceAll('+', '_')
    const which = filter ? ` that fits ${JSON.stringify(tagFilter)}` : ''
    throw sourceError(
      `${this.#client.describe()} has no tag${which} in the range ${JSON.stringify(range)}. ${whatExists(tags)}`,
    )
  }

  async #resolve(
    revision: string,
    kind: 'tag' | 'version',
    since: number,
    mayChoose = false,
  ): Promise<Resolved> {
    const literal = await this.#manifest(revision, since)
    if (literal) return { name: kind === 'version' ? asVersion(revision) : revision, manifest: literal }

    const missing = `${this.#client.describe()} has no ${kind} ${isRange(revision) ? 'in the range ' : ''}${JSON.stringify(revision)}.`
    const tags = await this.#tags.since(since).catch((error: unknown) => {
      if (error instanceof HttpError && error.reason === 404) {
        throw sourceError(
          `${this.#client.describe()} does not exist, or is hidden from these credentials. Check the name.`,
        )
      }
      // Without a range, the list only serves to improve the message.
      throw isRange(revision) ? error : sourceError(missing, error)
    })
    const versions = tags.map(asVersion).filter((version) => kind === 'tag' || isWholeVersion(version))
    const name = isRange(revision) || mayChoose ? highestMatch(revision, versions) : undefined
    if (!name) throw sourceError(`${missing} ${whatExists(kind === 'tag' ? tags : versions)}`)
    const manifest = await this.#manifest(name, since)
    if (!manifest)
      throw sourceError(`${this.#client.describe(name)} is listed, but the registry does not have it.`)
    return { name, manifest }
  }

  /** Also the proof that the registry still accepts the credentials, even for a pinned digest. */
  #manifest(name: string, since: number): Promise<Manifest | undefined> {
    const reference = name.replaceAll('+', '_')
    return recall(this.#manifests, reference, () => {
      let known: Manifest | undefined
      return new SharedWork(async () => (known = await this.#client.manifest(reference, known)))
    }).since(since)
  }

  #tree({ name, manifest }: Resolved, since: number, chosen?: OciSource['layer']): Promise<Tree> {
    const { shelf, limits } = this.#context
    const subject = this.#client.describe(name)
    const { layer, form } = chosen
      ? { layer: firstLayer(manifest, chosen.mediaType, subject), form: 'archive' as const }
      : contentLayer(manifest, subject)
    const fetch: Origin['fetch'] = (_, use) => this.#client.blob(layer, limits.downloadBytes, use)
    return shelf.tree({ access: this.#access, form, subject, fetch }, layer.digest, since)
  }
}

function compiled(pattern: string): RE2JS {
  try {
    return RE2JS.compile(pattern)
  } catch {
    throw sourceError(`The filter for tags, ${JSON.stringify(pattern)}, is not a regular expression.`)
  }
}

/** A tag cannot hold `+`, so Helm writes `_`. */
function asVersion(tag: string): string {
  return tag.replaceAll('_', '+')
}
