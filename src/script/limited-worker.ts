// A thread for code that cannot be interrupted. It starts on first use, and ends when idle or past its limits.
import { once } from 'node:events'
import { Worker, type WorkerOptions } from 'node:worker_threads'
import pLimit from 'p-limit'

const IDLE_MS = 30_000

interface Running {
  worker: Worker
  idle?: NodeJS.Timeout
}

export class LimitedWorker<Question, Answer> {
  readonly #source: string
  readonly #options: () => WorkerOptions
  readonly #oneAtATime = pLimit(1)
  #running: Running | undefined

  /** The source is text, so that it needs no file beside the bundle. It posts once when ready, then once for each question. */
  constructor(source: string, options: () => WorkerOptions) {
    this.#source = source
    this.#options = options
  }

  /** Undefined if the thread ran out of time or memory. */
  ask(question: Question, limitMs: number): Promise<Answer | undefined> {
    return this.#oneAtATime(async () => {
      const current = (this.#running ??= await this.#start())
      const { worker } = current
      clearTimeout(current.idle)
      const stop = (): void => {
        this.#running = undefined
        void worker.terminate()
      }

      worker.ref()
      worker.postMessage(question)
      // If the main loop was held up, an answer that is already waiting comes first.
      const late = new AbortController()
      const timer = setTimeout(() => setImmediate(() => late.abort()), limitMs)
      try {
        const [answer] = await once(worker, 'message', { signal: late.signal })
        current.idle = setTimeout(stop, IDLE_MS).unref()
        worker.unref()
        return answer as Answer
      } catch {
        stop()
        return undefined
      } finally {
        clearTimeout(timer)
      }
    })
  }

  async #start(): Promise<Running> {
    const worker = new Worker(this.#source, { eval: true, env: {}, execArgv: [], ...this.#options() })
    await once(worker, 'message')
    // One that was given up on may yet run out of memory, with nobody waiting to hear it.
    worker.on('error', () => {})
    return { worker }
  }
}
