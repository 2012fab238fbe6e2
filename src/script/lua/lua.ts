// Users' Lua, run away from the main event loop and under limits, so that a bad script delays only its own results.
import { LRUCache } from 'lru-cache'
import pLimit, { type LimitFunction } from 'p-limit'
import { type JsonMap, toJson } from '../../manifest/json.ts'
import { forLua54 } from './source.ts'
import { luaThread } from './thread.ts'

const LIMIT_MS = 1000
/** Once a script has used up its time, a hundred more objects must not cost a hundred more seconds. */
const SUSPECT_LIMIT_MS = 100
const SUSPECT_FOR_MS = 10 * 60_000
const LIMIT_MIB = 32

export interface LuaScript {
  source: string
  /** It also gets `string`, `math` and `coroutine`. */
  openLibraries: boolean
}

export type LuaResult = {
  /** The same run might end otherwise at another time. */
  variesWith?: 'clock' | 'load'
} & ({ error: string } | { type: string; fields: Map<string, string> })

interface Track {
  /** One run at a time joins a thread's queue, so that scripts take turns. */
  turns: LimitFunction
  prepared: string
  suspectUntil: number
}

/** The thread keeps a script to its limit. This is in case the thread itself is stuck. */
const THREAD_LIMIT_MS = 30_000

const threads = { usual: luaThread(), suspects: luaThread() }
const tracks = new LRUCache<string, Track>({ max: 1000 })

/** Gives the Lua type of the last value that the script returns and, of a table, its named fields as text. */
export function runLua({ source, openLibraries }: LuaScript, globals: JsonMap): Promise<LuaResult> {
  const track = tracks.get(source) ?? { turns: pLimit(1), prepared: forLua54(source), suspectUntil: 0 }
  tracks.set(source, track)
  return track.turns(async (): Promise<LuaResult> => {
    const isSuspect = Date.now() < track.suspectUntil
    const job = {
      source: track.prepared,
      globals: toJson(globals),
      openLibraries,
      limitMs: isSuspect ? SUSPECT_LIMIT_MS : LIMIT_MS,
      limitBytes: LIMIT_MIB * 2 ** 20,
    }
    const answer = (await threads[isSuspect ? 'suspects' : 'usual'].ask(job, THREAD_LIMIT_MS)) ?? {
      stopped: 'crash',
    }
    const result: LuaResult = 'texts' in answer ? toResult(answer.texts) : STOPPED[answer.stopped]
    const isCostly = result.variesWith === 'load'
    if (isCostly && !isSuspect) track.suspectUntil = Date.now() + SUSPECT_FOR_MS
    return result
  })
}

const STOPPED: Record<'time' | 'memory' | 'crash', LuaResult> = {
  time: { error: 'it passed its limit on time. Look for a loop that never ends', variesWith: 'load' },
  memory: { error: `it passed its limit of ${LIMIT_MIB} MiB of memory`, variesWith: 'load' },
  crash: {
    error: 'it crashed the interpreter. Look for calls or tables that nest without end',
    variesWith: 'load',
  },
}

function toResult([readClock, type = 'nil', ...rest]: string[]): LuaResult {
  const variesWith = readClock === 'true' ? 'clock' : undefined
  if (type !== 'error') {
    const pairs = rest.flatMap((key, at): [string, string][] => (at % 2 ? [] : [[key, rest[at + 1] ?? '']]))
    return { type, fields: new Map(pairs), variesWith }
  }
  const message = rest[0] ?? ''
  if (message === 'not enough memory') return STOPPED.memory
  return { error: message.replace(/^script:(\d+):/, 'line $1:').replace(/^library:\d+: /, ''), variesWith }
}

/** Why a script cannot be compiled, if it cannot. Nothing in it is run. */
export async function luaSyntaxError(source: string): Promise<string | undefined> {
  const result = await runLua(
    { source: 'local _, problem = loadstring(source) return { problem = problem }', openLibraries: false },
    { source: forLua54(source) },
  )
  return 'error' in result ? result.error : result.fields.get('problem')?.replace(/^text:(\d+):/, 'line $1:')
}
