// Follows one kind: list, then watch, for as long as it takes.
import type { Readable } from 'node:stream'
import type { Json } from '../manifest/json.ts'
import type { KubeObject } from '../manifest/object.ts'
import { backoff, pause } from '../system/async.ts'
import { type KubeClient, metadataAs, type Selection } from './client.ts'
import { ApiError, hasStatus } from './errors.ts'
import { parseAnswer } from './json.ts'
import { pathOf, type Resource } from './resources.ts'

export interface Watcher {
  /** What is known may be stale from here until `listed`. */
  listing: () => void
  /** Every object that exists has been `put` since `listing`. */
  listed: (resourceVersion: string) => void
  put: (object: KubeObject) => void
  removed: (object: KubeObject) => void
  /** The watch is open and nothing up to this version has been missed. */
  reached: (resourceVersion: string) => void
  /** Changes may be going unseen. The next attempt is on its way. */
  failed: (error: unknown) => void
}

const LIST_ONLY_INTERVAL_MS = 30_000
const LONGEST_RETRY_MS = 10_000

/** Runs until the signal aborts, and never rejects. */
export async function follow(
  client: KubeClient,
  resource: Resource,
  selection: Selection,
  watcher: Watcher,
  signal: AbortSignal,
): Promise<void> {
  let version: string | undefined
  let failures = 0
  const reached = (next: string): void => {
    version = next
    watcher.reached(next)
  }

  while (!signal.aborted) {
    let began = Infinity
    try {
      version ??= await list(client, resource, selection, watcher, signal)
      began = Date.now()
      if (resource.unwatchable) {
        reached(version)
        version = undefined
        await pause(LIST_ONLY_INTERVAL_MS, signal)
      } else {
        await watch(client, resource, selection, version, { ...watcher, reached }, signal)
      }
    } catch (error) {
      if (signal.aborted) return
      if (needsRelist(error)) version = undefined
      if (!hasStatus(error, 410)) watcher.failed(error)
    }
    // A watch that lasted is simply opened again. One that keeps ending at once must not spin.
    failures = Date.now() - began > 1000 ? 0 : failures + 1
    if (failures > 1) await pause(backoff(failures - 2, 100, LONGEST_RETRY_MS), signal)
  }
}

type Events = Pick<Watcher, 'put' | 'removed' | 'reached'>

/** Any refusal but throttling: the version is too old, or too new after a restore, or the kind is gone. */
function needsRelist(error: unknown): boolean {
  return error instanceof ApiError && error.status !== 429
}

async function list(
  client: KubeClient,
  resource: Resource,
  selection: Selection,
  watcher: Watcher,
  signal: AbortSignal,
): Promise<string> {
  watcher.listing()
  let version = ''
  for await (const page of client.pages(resource, selection, signal)) {
    signal.throwIfAborted()
    version = page.resourceVersion
    for (const item of page.items) watcher.put(item)
  }
  watcher.listed(version)
  return version
}

async function watch(
  client: KubeClient,
  resource: Resource,
  { namespace, labelSelector, fieldSelector, metadataOnly }: Selection,
  resourceVersion: string,
  events: Events,
  signal: AbortSignal,
): Promise<void> {
  const timeoutSeconds = 300 + Math.floor(Math.random() * 300)
  const stream = await client.requests.stream({
    path: pathOf(resource, { namespace }),
    query: {
      watch: true,
      allowWatchBookmarks: true,
      resourceVersion,
      timeoutSeconds,
      labelSelector,
      fieldSelector,
    },
    accept: metadataOnly ? metadataAs('PartialObjectMetadata') : undefined,
    signal,
  })

  // Something between here and the server may hold a dead watch open.
  const overdue = setTimeout(() => stream.destroy(), (timeoutSeconds + 30) * 1000)
  try {
    signal.throwIfAborted()
    events.reached(resourceVersion)
    for await (const line of linesUntilCut(stream)) {
      // Lines that had already arrived must not reach a watcher that has stopped.
      signal.throwIfAborted()
      const { type, object } = parseAnswer(line) as { type: string; object: KubeObject }
      if (type === 'ERROR') throw new ApiError(500, object as Json)
      object.apiVersion = resource.apiVersion
      object.kind = resource.kind
      if (type === 'DELETED') events.removed(object)
      else if (type !== 'BOOKMARK') events.put(object)
      events.reached(object.metadata.resourceVersion ?? resourceVersion)
    }
  } finally {
    clearTimeout(overdue)
    stream.destroy()
  }
}

/** Whole lines only. A cut connection just ends them: the next watch resumes after the last one. */
async function* linesUntilCut(stream: Readable): AsyncGenerator<string> {
  let rest = ''
  try {
    for await (const chunk of stream.setEncoding('utf8')) {
      const lines = (chunk as string).split('\n')
      lines[0] = rest + lines[0]
      rest = lines.pop() ?? ''
      yield* lines.filter((line) => line !== '')
    }
  } catch {
    return
  }
}
