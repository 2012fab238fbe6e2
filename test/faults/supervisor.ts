// Keeps a real `lading serve` running, as a kubelet would.
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { start } from '../../src/system/process.ts'

export class Supervisor {
  /** Every line logged, across restarts. */
  readonly log: string[] = []
  isReady = false
  /** Exits that nobody asked for. One while starting is allowed: the API server may be refusing it. */
  crashes = 0
  readonly #args: string[]
  #child
  #stopped = false

  constructor(args: string[]) {
    this.#args = args
    this.#start()
  }

  /** Resolves once it is dead. The next is then on its way. */
  async kill(): Promise<void> {
    this.isReady = false
    const exited = once(this.#child, 'exit')
    this.#child.kill('SIGKILL')
    await exited
  }

  async stop(): Promise<void> {
    this.#stopped = true
    await this.kill()
  }

  #start(): void {
    const child = (this.#child = start(process.execPath, this.#args, { env: process.env }).process)
    createInterface({ input: child.stderr }).on('line', (line) => {
      this.log.push(line)
      if (line.includes('"msg":"ready"') && child === this.#child && !child.killed) this.isReady = true
    })
    child.once('exit', (code, signal) => {
      this.log.push(`exited with ${signal ?? code}`)
      if (this.isReady) this.crashes++
      this.isReady = false
      if (!this.#stopped) this.#start()
    })
  }
}
