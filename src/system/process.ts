import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import { basename } from 'node:path'
import { Failure } from '../delivery/failure.ts'
import { watchMemory } from './memory.ts'
import { killOnExit } from './warden.ts'

export interface StartOptions {
  cwd?: string
  /** The whole environment. Nothing is inherited. */
  env: NodeJS.ProcessEnv
}

export interface RunOptions extends StartOptions {
  /** What messages call it, if not by its file's name. */
  name?: string
  input?: string | Uint8Array
  timeoutMs: number
  maxOutputBytes: number
  /** For the program and all that it starts, together. */
  maxMemoryBytes?: number
  /** How much of the end of stderr to give. */
  stderrKept?: number
  signal?: AbortSignal
}

export interface RunResult {
  /** Null if a signal ended it. */
  exitCode: number | null
  stdout: Buffer
  /** The end of it, if there was much. */
  stderr: string
}

export interface Child {
  process: ChildProcessWithoutNullStreams
  /** Signals the program and all that it started. */
  kill: (signal?: NodeJS.Signals) => void
}

const STDERR_KEPT = 64 * 1024
const START_PROBLEMS: Record<string, string> = {
  E2BIG: 'its arguments are longer than the system allows',
  ERR_INVALID_ARG_VALUE: 'an argument holds a zero byte',
}

/** Starts a program without a shell, in a process group of its own that dies with Lading. */
export function start(program: string, args: string[], { cwd, env }: StartOptions): Child {
  const child = spawnGroup(program, args, { cwd, env })
  const { pid } = child
  let ended = pid === undefined
  const kill = (signal: NodeJS.Signals = 'SIGKILL'): void => {
    try {
      if (!ended) process.kill(-Number(pid), signal)
    } catch {
      // The group is already empty.
    }
  }

  if (pid !== undefined) {
    const release = killOnExit(pid)
    child.once('exit', () => {
      // What it left in the background would hold its output open.
      kill()
      ended = true
      release()
    })
  }
  // A program may exit without reading its input.
  child.stdin?.on('error', () => {})
  return { process: child, kill }
}

function spawnGroup(program: string, args: string[], options: StartOptions): ChildProcessWithoutNullStreams {
  try {
    return spawn(program, args, { ...options, detached: true })
  } catch (error) {
    // Node's own message quotes the argument, which may be a secret.
    const { code = 'unknown error' } = error as NodeJS.ErrnoException
    throw new Failure(`cannot start ${basename(program)}: ${START_PROBLEMS[code] ?? code}`)
  }
}

/**
 * Runs a program to its end. A non-zero exit is a result, for the caller to explain. Passing a limit
 * or failing to start is a Failure, and an abort rejects with the signal's reason.
 */
export function run(program: string, args: string[], options: RunOptions): Promise<RunResult> {
  const { signal, timeoutMs, maxOutputBytes, maxMemoryBytes } = options
  const { name = basename(program), stderrKept = STDERR_KEPT } = options

  return new Promise((resolve, reject) => {
    signal?.throwIfAborted()
    const { process: child, kill } = start(program, args, options)
    let stopped: unknown
    const stop = (reason: unknown): void => {
      stopped ??= reason
      kill()
      child.stdout?.destroy()
      child.stderr?.destroy()
    }
    const abort = (): void => stop(signal?.reason)
    const timer = setTimeout(
      () => stop(new Failure(`${name} was stopped after ${timeoutMs / 1000} s, which is the limit`)),
      timeoutMs,
    )
    const unwatch =
      maxMemoryBytes === undefined || child.pid === undefined
        ? undefined
        : watchMemory(child.pid, maxMemoryBytes, () =>
            stop(
              new Failure(
                `${name} used more than ${maxMemoryBytes / 2 ** 20} MiB of memory, which is the limit`,
              ),
            ),
          )
    signal?.addEventListener('abort', abort)

    const stdout: Buffer[] = []
    let size = 0
    let stderr = ''
    child.on('error', (cause) => stop(new Failure(`cannot start ${name}: ${cause.message}`, { cause })))
    child.on('close', (exitCode) => {
      clearTimeout(timer)
      unwatch?.()
      signal?.removeEventListener('abort', abort)
      if (stopped) reject(stopped)
      else resolve({ exitCode, stdout: Buffer.concat(stdout), stderr })
    })
    child.stdout?.on('data', (chunk: Buffer) => {
      size += chunk.length
      if (size <= maxOutputBytes) stdout.push(chunk)
      else stop(new Failure(`${name} printed more than ${maxOutputBytes / 2 ** 20} MiB, which is the limit`))
    })
    child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      stderr = (stderr + text).slice(-stderrKept)
    })
    child.stdin?.end(options.input)
  })
}
