// A thread that runs Lua, each script in a state of its own.
import { createRequire } from 'node:module'
import { LimitedWorker } from '../limited-worker.ts'
import { LIBRARY } from './library.ts'

export interface Job {
  source: string
  /** A JSON object. */
  globals: string
  openLibraries: boolean
  limitMs: number
  limitBytes: number
}

/** What the library returned, or why it did not. */
export type Answer = { texts: string[] } | { stopped: 'time' | 'crash' }

// Inline, so that it needs no file of its own beside the bundle. Lua's own hooks cannot stop a slow pattern or
// a loop around pcall, but V8 can. What it stops is left in no known state, so the interpreter is then replaced.
const WORKER = `
const { parentPort, workerData } = require('node:worker_threads')
const vm = require('node:vm')
const { LuaEngine, LuaFactory } = require(workerData.wasmoon)
const timed = new vm.Script('work()')
let lua

function pushText(state, text) {
  const bytes = Buffer.from(text)
  const address = lua.module._malloc(bytes.length + 1)
  lua.module.HEAPU8.set(bytes, address)
  lua.module._lua_pushlstring(state, address, bytes.length)
  lua.module._free(address)
}

function push(state, value) {
  const c = lua.module
  c._lua_checkstack(state, 4)
  if (typeof value === 'string') return pushText(state, value)
  if (typeof value === 'boolean') return c._lua_pushboolean(state, Number(value))
  if (Number.isSafeInteger(value)) return c._lua_pushinteger(state, BigInt(value))
  if (typeof value === 'number') return c._lua_pushnumber(state, value)
  c._lua_createtable(state, 0, 0)
  // A null is no field at all, and leaves no gap in a list.
  const entries = Array.isArray(value)
    ? value.filter((item) => item !== null).map((item, index) => [index + 1, item])
    : Object.entries(value).filter(([, item]) => item !== null)
  for (const [key, item] of entries) {
    push(state, key)
    push(state, item)
    c._lua_rawset(state, -3)
  }
}

function run({ source, globals, openLibraries, limitMs, limitBytes }) {
  const { global } = new LuaEngine(lua, { openStandardLibs: false, traceAllocations: true })
  for (const name of ['_G', 'table', 'string', 'math', 'os', 'coroutine']) global.loadLibrary(name)
  global.loadString(workerData.library, '=library')
  const first = global.getTop()
  for (const value of [source, JSON.parse(globals), openLibraries]) push(global.address, value)
  global.setMemoryMax(global.getMemoryUsed() + limitBytes)

  globalThis.work = () => {
    const failed = lua.lua_pcallk(global.address, 3, -1, 0, 0, null)
    const texts = failed ? ['false', 'error'] : []
    for (let at = first; at <= global.getTop(); at++) texts.push(lua.lua_tolstring(global.address, at, null))
    // Closing runs the script's finalizers, so it is timed too.
    global.close()
    return texts
  }
  return timed.runInThisContext({ timeout: limitMs })
}

parentPort.on('message', async (job) => {
  lua ??= await new LuaFactory().getLuaModule()
  try {
    parentPort.postMessage({ texts: run(job) })
  } catch (error) {
    lua = undefined
    parentPort.postMessage({ stopped: error?.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT' ? 'time' : 'crash' })
  }
})
parentPort.postMessage('ready')`

export function luaThread(): LimitedWorker<Job, Answer> {
  return new LimitedWorker(WORKER, () => ({
    workerData: { wasmoon: createRequire(import.meta.url).resolve('wasmoon'), library: LIBRARY },
  }))
}
