// Reads the logs of many pods as one stream, within limits for each stream and for all together.
import { setMaxListeners } from 'node:events'
import { Refusal } from '../../access/refusal.ts'
import { Failure, messageOf } from '../../delivery/failure.ts'
import { clipped } from '../../delivery/words.ts'
import type { KubeClient } from '../../kube/client.ts'
import type { KubeObject } from '../../manifest/object.ts'
import type { LogLine } from '../../shapes/delivery.ts'
import { asTheyCome, inOrder } from './merge.ts'
import { containerOf, linesOf, type LogOptions, openLog } from './pod-log.ts'
import type { Sight } from './sight.ts'

/** Pods whose logs are to be read, and what hides the secrets that they may know. */
export interface Batch {
  pods: KubeObject[]
  show: (text: string) => string
}

const MOST_PODS = 20
/** Each may have a megabyte on its way. */
const MOST_OPEN = 100
const LONGEST_LINE = 16_384
const TIMED = /^(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)) ?(.*)$/s

const open = new Set<KubeObject>()

export function refuseTooMany(inStream: number, added: number): void {
  if (inStream > MOST_PODS)
    throw new Refusal(
      'invalid',
      `That is ${inStream} pods, and the limit is ${MOST_PODS}. Choose a workload or a pod.`,
    )
  if (open.size + added > MOST_OPEN)
    throw new Refusal(
      'too many',
      `The logs of ${open.size} pods are being read, and the limit is ${MOST_OPEN}. Try again later.`,
    )
}

export async function* linesFrom(
  batches: (signal: AbortSignal) => AsyncGenerator<Batch>,
  options: LogOptions,
  lend: () => Promise<Sight>,
  given: AbortSignal,
): AsyncGenerator<LogLine> {
  const ended = new AbortController()
  const end = (): void => ended.abort()
  const { signal } = ended
  setMaxListeners(0, signal)
  given.addEventListener('abort', end)
  const reading = new Set<KubeObject>()
  const close = (pod: KubeObject): void => {
    reading.delete(pod)
    open.delete(pod)
  }

  async function* linesOfPod(
    pod: KubeObject,
    show: Batch['show'],
    client: KubeClient,
  ): AsyncGenerator<LogLine> {
    const from = { pod: pod.metadata.name, container: containerOf(pod, options) }
    try {
      const input = await openLog(pod, { ...options, timestamps: true }, client, signal)
      // It is cut only after the secrets are out, or half of one could be left.
      for await (const line of linesOf(input, 2 * LONGEST_LINE)) {
        const [, at, said = line] = TIMED.exec(line) ?? []
        const text = show(said)
        yield { ...from, at, text: clipped(text, LONGEST_LINE) }
      }
    } catch (error) {
      const problem = error instanceof Failure ? error.message : `the log broke off: ${messageOf(error)}`
      if (!signal.aborted) yield { ...from, text: show(problem), isError: true }
    } finally {
      close(pod)
    }
  }

  async function* arrivals(client: KubeClient): AsyncGenerator<AsyncGenerator<LogLine>[]> {
    for await (const { pods, show } of batches(signal)) {
      if (signal.aborted) return
      refuseTooMany(reading.size + pods.length, pods.length)
      // A copy, since two streams may have been given the same object.
      yield pods.map(({ ...pod }) => {
        reading.add(pod)
        open.add(pod)
        return linesOfPod(pod, show, client)
      })
    }
  }

  let sight: Sight | undefined
  let sources: ReturnType<typeof arrivals> | undefined
  try {
    sight = await lend()
    if (given.aborted) return
    sources = arrivals(sight.context.cluster.client)
    if (options.follow) yield* asTheyCome(sources)
    else for await (const all of sources) yield* inOrder(all, (a, b) => (a.at ?? '') < (b.at ?? ''))
  } finally {
    given.removeEventListener('abort', end)
    end()
    sources?.return(undefined).catch(() => {})
    sight?.close()
    reading.forEach(close)
  }
}
