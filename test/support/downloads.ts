// Charts, artifacts and files that are fetched in one test.
import { createHash } from 'node:crypto'
import { inspect } from 'node:util'
import { Header, type HeaderData } from 'tar'
import { expect, onTestFinished } from 'vitest'
import { Failure } from '../../src/delivery/failure.ts'
import type { Credentials, HelmSource, OciSource, Source, UrlSource } from '../../src/delivery/source.ts'
import type { SourcesOptions } from '../../src/source/sources.ts'
import { openSources } from './sources.ts'

export const LOGIN = { username: 'deploy', password: 'c0rrect/horse+battery' }

export function openDownloads(options?: Partial<SourcesOptions>) {
  const { sources, cacheDir, logged } = openSources(options)

  /** Asks the remote afresh, unless `since` says otherwise. */
  function get(source: Source, credentials: Credentials = {}, since = Date.now() + 1) {
    return sources.snapshot(source, () => credentials, { since })
  }

  /** The message of the SourceError that must come. Neither it, its causes nor the log may hold the password. */
  async function refusal(...asking: Parameters<typeof get>): Promise<string> {
    const error = await get(...asking).catch((thrown) => thrown)
    expect(error).toBeInstanceOf(Failure)
    expect(error.code).toBe('SourceError')
    expect(error.message).not.toContain(cacheDir)
    expect(inspect([error, logged], { depth: 10 })).not.toContain(LOGIN.password)
    return error.message
  }

  return { sources, cacheDir, get, refusal }
}

export async function forThisTest<T extends { close(): Promise<void> }>(starting: Promise<T>): Promise<T> {
  const server = await starting
  onTestFinished(() => server.close())
  return server
}

export function oci({ host }: { host: string }, repository: string, revision: string): OciSource {
  return { type: 'oci', url: `oci://${host}/${repository}`, revision }
}

export function helm(url: string, chart: string, revision: string): HelmSource {
  return { type: 'helm', url, chart, revision }
}

export function file(url: string): UrlSource {
  return { type: 'url', url, revision: '' }
}

export function chartFiles(name: string, version: string): Record<string, string> {
  return {
    'Chart.yaml': `apiVersion: v2\nname: ${name}\nversion: "${version}"\n`,
    'templates/version.txt': version,
  }
}

export function sha256(content: string | Buffer): string {
  return `sha256:${createHash('sha256').update(content).digest('hex')}`
}

export type TarEntry = HeaderData & { content?: string | Buffer }

/** Writes the headers as given, which no packing tool would do for some of them. */
export function tarOf(entries: TarEntry[]): Buffer {
  const blocks = entries.flatMap(({ content = '', ...fields }) => {
    const body = Buffer.from(content)
    const header = Buffer.alloc(512)
    new Header({ type: 'File', mode: 0o644, size: body.length, ...fields }).encode(header)
    return [header, body, Buffer.alloc(-body.length & 511)]
  })
  return Buffer.concat([...blocks, Buffer.alloc(1024)])
}
