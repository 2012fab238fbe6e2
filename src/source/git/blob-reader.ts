import { Socket } from 'node:net'
import type { Child } from '../../system/process.ts'
import { blobId } from '../files.ts'
import { LOCAL_TIMEOUT_MS, startGit } from './command.ts'

export interface Blob {
  digest: string
  size: number
}

interface Request {
  blob: Blob
  /** The answer as far as it has come, once it has begun. */
  answer?: Buffer
  received: number
  resolve(content: Buffer | undefined): void
}

const IDLE_MS = 2000

/** Reads files through one `git cat-file --batch`, which runs only while there is something to read. */
export class BlobReader {
  readonly #gitDir: string
  readonly #signal: AbortSignal
  readonly #requests: Request[] = []
  #child: Child | undefined
  #timer: NodeJS.Timeout | undefined

  constructor(gitDir: string, signal: AbortSignal) {
    this.#gitDir = gitDir
    this.#signal = signal
  }

  /** The content, checked against its id. Undefined if it is missing or damaged. */
  read(blob: Blob): Promise<Buffer | undefined> {
    return new Promise((resolve) => {
      if (this.#signal.aborted) return resolve(undefined)
      // Sent without waiting for earlier answers, which come in order.
      this.#child ??= this.#start()
      this.#requests.push({ blob, received: 0, resolve })
      this.#child.process.stdin?.write(`${blob.digest}\n`)
      this.#setTimer()
    })
  }

  #start(): Child {
    const child = startGit(['cat-file', '--batch'], this.#gitDir)
    const { process: git } = child
    const ended = (): void => {
      if (this.#child === child) this.#stop()
    }
    git.on('error', ended).on('close', ended)
    git.stdout?.on('data', (chunk: Buffer) => {
      if (this.#child === child) this.#receive(chunk)
    })
    // Only the timer of a read under way keeps Lading running.
    git.unref()
    for (const pipe of git.stdio ?? []) if (pipe instanceof Socket) pipe.unref()
    this.#signal.addEventListener('abort', this.#stop)
    return child
  }

  #receive(chunk: Buffer): void {
    for (let offset = 0; offset < chunk.length;) {
      const [request] = this.#requests
      if (!request) return this.#stop()
      // The size is known, so there is one right answer: this header, the content and a newline.
      const header = `${request.blob.digest} blob ${request.blob.size}\n`
      const answer = (request.answer ??= Buffer.allocUnsafeSlow(header.length + request.blob.size + 1))
      const copied = chunk.copy(answer, request.received, offset)
      offset += copied
      request.received += copied
      const begun = answer.toString('latin1', 0, Math.min(request.received, header.length))
      if (!header.startsWith(begun)) return this.#stop()
      if (request.received < answer.length) break

      const content = answer.subarray(header.length, -1)
      if (blobId(content) !== request.blob.digest) return this.#stop()
      this.#requests.shift()
      request.resolve(content)
    }
    this.#setTimer()
  }

  #setTimer(): void {
    clearTimeout(this.#timer)
    this.#timer =
      this.#requests.length > 0
        ? setTimeout(this.#stop, LOCAL_TIMEOUT_MS)
        : setTimeout(this.#stop, IDLE_MS).unref()
  }

  readonly #stop = (): void => {
    clearTimeout(this.#timer)
    this.#signal.removeEventListener('abort', this.#stop)
    this.#child?.kill()
    this.#child = undefined
    for (const request of this.#requests.splice(0)) request.resolve(undefined)
  }
}
