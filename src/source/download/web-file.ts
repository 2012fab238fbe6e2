import type { Snapshot } from '../../delivery/source.ts'
import type { Answer } from '../../oci/answer.ts'
import { verified } from '../../oci/bytes.ts'
import { authorizationOf, shown, type Target } from '../../oci/credentials.ts'
import { accessKey } from '../remembered.ts'
import { SharedWork } from '../shared-work.ts'
import type { DownloadContext } from './context.ts'
import type { Origin } from './shelf.ts'
import type { Form } from './unpack.ts'

/** One file or archive at one URL, under one set of credentials. */
export class WebFile {
  readonly #context: DownloadContext
  readonly #target: Target
  readonly #origin: Origin
  readonly #mostBytes: number
  readonly #latest = new SharedWork(() => this.#findLatest())
  readonly #permission = new SharedWork(() => this.#askPermission())
  #last: { digest: string; etag: string | undefined } | undefined
  /** When the last download by digest began. It proves as much as asking would. */
  #downloadedAt = -Infinity

  constructor(context: DownloadContext, target: Target, form: Form) {
    this.#context = context
    this.#target = target
    this.#mostBytes = form === 'file' ? context.limits.fileBytes : context.limits.downloadBytes
    const subject = shown(target.url)
    this.#origin = {
      access: accessKey(target.url.href, target.credentials),
      form,
      subject,
      fetch: (digest, use) => {
        const startedAt = Date.now()
        return this.#get(undefined, async (answer) => {
          const result = await use(verified(answer.body(this.#mostBytes), digest, subject))
          this.#downloadedAt = startedAt
          this.#last = { digest, etag: answer.header('etag') }
          return result
        })
      },
    }
  }

  /** Whatever is there now. */
  async latest(since: number): Promise<Snapshot> {
    const digest = await this.#latest.since(since)
    return { revision: digest, tree: await this.#context.shelf.tree(this.#origin, digest, since) }
  }

  /** The content with this digest, for a caller who has just read the digest in an index. */
  async pinned(digest: string, since: number): Promise<Snapshot> {
    const { shelf } = this.#context
    const { url, credentials } = this.#target
    // An index may be open to all while its charts are not, so reading it says nothing of these credentials.
    const guarded = authorizationOf(credentials) || credentials.clientCert || url.search
    const proven = this.#downloadedAt >= since && this.#downloadedAt <= Date.now()
    if (guarded && !proven && shelf.has(this.#origin, digest)) await this.#permission.since(since)
    return { revision: digest, tree: await shelf.tree(this.#origin, digest, since) }
  }

  #findLatest(): Promise<string> {
    const last = this.#last
    // Not by date: that has only whole seconds, and would miss a quick second change.
    return this.#get(last?.etag, async (answer) => {
      if (last?.etag && answer.status === 304) return last.digest
      const digest = await this.#context.shelf.add(this.#origin, answer.body(this.#mostBytes))
      this.#last = { digest, etag: answer.header('etag') }
      return digest
    })
  }

  /** A GET whose content is left unread, since signed URLs and some chart servers refuse HEAD. */
  #askPermission(): Promise<void> {
    return this.#get(this.#last?.etag, async (answer) => {
      if (answer.status !== 200 && answer.status !== 304) throw await answer.refusal()
    })
  }

  #get<T>(etag: string | undefined, use: (answer: Answer) => Promise<T>): Promise<T> {
    return this.#context.http.fetch(
      {
        ...this.#target,
        subject: this.#origin.subject,
        authorization: authorizationOf(this.#target.credentials),
        headers: { 'if-none-match': etag },
        download: true,
        gzip: this.#origin.form === 'file',
      },
      use,
    )
  }
}
