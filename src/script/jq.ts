// Users' jq, run away from the main event loop and under limits. jq itself cannot be interrupted, so the thread is.
import { once } from 'node:events'
import { createRequire } from 'node:module'
import { Worker } from 'node:worker_threads'
import pLimit from 'p-limit'
import { Failure } from '../delivery/failure.ts'
import type { Json } from '../manifest/json.ts'
import type { Path } from '../manifest/paths.ts'

export const JQ_LIMIT_MS = 1000
const IDLE_MS = 30_000
const COMPILE_ERROR = 3

// Inline, so that it needs no file of its own beside the bundle.
const WORKER = `
const { parentPort, workerData } = require('node:worker_threads')
require(workerData).loadJq().then((jq) => {
  parentPort.on('message', ([input, program]) => parentPort.postMessage(jq.raw(input, program, ['-c'])))
  parentPort.postMessage('ready')
})`

const oneAtATime = pLimit(1)
let running: { worker: Worker; idle?: NodeJS.Timeout } | undefined

/** The places in a value that an expression selects. One that fails on this value, as `.a[]` does on null, selects none. */
export async function jqPaths(expression: string, value: Json): Promise<Path[]> {
  // Most are plain, and those need no thread.
  if (/^(?:\.[A-Za-z_]\w*)+$/.test(expression)) return [expression.slice(1).split('.')]

  const { stdout, stderr, exitCode } = await oneAtATime(() =>
    evaluate(`[path(${expression}\n)]`, value, expression),
  )
  if (exitCode === COMPILE_ERROR)
    throw new Failure(`the jq expression "${expression}" is not valid: ${stderr.split('\n', 1)[0]}`)
  const found: unknown = exitCode === 0 && /^\[[^\n]*\]$/.test(stdout.trim()) ? JSON.parse(stdout) : []
  const isPath = (path: unknown): path is Path =>
    Array.isArray(path) && path.every((key) => typeof key === 'string' || typeof key === 'number')
  return Array.isArray(found) ? found.filter(isPath) : []
}

async function evaluate(
  program: string,
  value: Json,
  expression: string,
): Promise<{ stdout: string; stderr: string; exitCode: number }> {
  const current = (running ??= await start())
  const { worker } = current
  clearTimeout(current.idle)
  const stop = (): void => {
    running = undefined
    void worker.terminate()
  }

  worker.ref()
  worker.postMessage([value, program])
  try {
    const [answer] = await once(worker, 'message', { signal: AbortSignal.timeout(JQ_LIMIT_MS) })
    current.idle = setTimeout(stop, IDLE_MS).unref()
    worker.unref()
    return answer
  } catch (cause) {
    stop()
    throw new Failure(
      `the jq expression "${expression}" passed its limit of ${JQ_LIMIT_MS / 1000} s, or ran out of memory`,
      { cause },
    )
  }
}

async function start(): Promise<NonNullable<typeof running>> {
  const worker = new Worker(WORKER, {
    eval: true,
    env: {},
    execArgv: [],
    workerData: createRequire(import.meta.url).resolve('jq-wasm'),
  })
  await once(worker, 'message')
  return { worker }
}
