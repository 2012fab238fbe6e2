import { sourceError } from '../../delivery/failure.ts'
import type { HelmSource, Keyring, OciSource, Snapshot, Tree, UrlSource } from '../../delivery/source.ts'
import type { Target } from '../../oci/credentials.ts'
import { Http } from '../../oci/http.ts'
import { accessKey, recall, whileUsed } from '../remembered.ts'
import { chartTarget, folderOf, parseTarget, REGISTRY, splitReference, WEB } from './address.ts'
import type { DownloadContext } from './context.ts'
import type { ChartVersion } from './helm-index.ts'
import { HelmRepository } from './helm-repository.ts'
import { OciRepository } from './oci-repository.ts'
import { Shelf, type ShelfOptions } from './shelf.ts'
import { WebFile } from './web-file.ts'

/** The sources that come over HTTP. Nothing is shared between two URLs or two sets of credentials. */
export class Downloads {
  readonly #context: DownloadContext
  readonly #registries = whileUsed<OciRepository>()
  readonly #indexes = whileUsed<HelmRepository>()
  readonly #files = whileUsed<WebFile>()

  constructor(options: ShelfOptions) {
    const { limits, closing } = options
    const http = new Http({ listingMs: limits.listingMs, fetchMs: limits.fetchMs, closing })
    this.#context = { http, shelf: new Shelf(options), limits }
  }

  async snapshot(
    source: HelmSource | OciSource | UrlSource,
    keyring: Keyring,
    since: number,
  ): Promise<Snapshot> {
    switch (source.type) {
      case 'helm':
        return this.#chart(source, keyring, since)
      case 'oci':
        return this.#registry(parseTarget(source.url, REGISTRY, keyring)).artifact(source.revision, since)
      case 'url':
        return this.#file(parseTarget(source.url, WEB, keyring), 'file').latest(since)
    }
  }

  async #chart(source: HelmSource, keyring: Keyring, since: number): Promise<Snapshot> {
    const { chart, revision, passCredentials = false } = source
    const repository = parseTarget(source.url, [...WEB, ...REGISTRY], keyring)
    if (repository.url.protocol === 'oci:') {
      // With `..` in it, the name would reach a repository that the URL was not checked for.
      if (!/^\w[\w.-]*(?:\/\w[\w.-]*)*$/.test(chart))
        throw sourceError(`${JSON.stringify(chart)} is not a chart's name.`)
      const url = folderOf(repository.url)
      url.pathname += chart
      return this.#registry({ ...repository, url }).chart(revision, since)
    }

    const index = recall(
      this.#indexes,
      keyOf(repository),
      () => new HelmRepository(this.#context, repository),
    )
    const found = await index.find(chart, revision, since)
    const target = chartTarget(repository, found, passCredentials, keyring)
    return { revision: found.version, tree: await this.#listedChart(target, found, since) }
  }

  async #listedChart(target: Target, { version, digest }: ChartVersion, since: number): Promise<Tree> {
    if (target.url.protocol === 'oci:') {
      const { url, reference = version } = splitReference(target.url)
      return (await this.#registry({ ...target, url }).chart(reference, since, digest)).tree
    }
    const file = this.#file(target, 'chart')
    return (await (digest ? file.pinned(digest, since) : file.latest(since))).tree
  }

  #registry(target: Target): OciRepository {
    return recall(this.#registries, keyOf(target), () => new OciRepository(this.#context, target))
  }

  #file(target: Target, form: 'file' | 'chart'): WebFile {
    return recall(this.#files, `${form}/${keyOf(target)}`, () => new WebFile(this.#context, target, form))
  }
}

function keyOf({ url, credentials }: Target): string {
  return accessKey(url.href, credentials)
}
