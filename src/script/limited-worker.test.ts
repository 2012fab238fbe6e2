import { setImmediate } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { celProblem } from './cel.ts'
import { LimitedWorker } from './limited-worker.ts'

const ECHO = `
const { parentPort } = require('node:worker_threads')
parentPort.on('message', (flag) => {
  Atomics.wait(flag, 0, 0)
  parentPort.postMessage('answered')
  Atomics.store(flag, 0, 2)
})
parentPort.postMessage('ready')`

test('an answer that came in time counts, though the main loop was held up past the limit', async () => {
  const worker = new LimitedWorker(ECHO, () => ({}))
  const flag = new Int32Array(new SharedArrayBuffer(4)).fill(1)
  await worker.ask(flag, 20_000)
  flag[0] = 0
  const asked = worker.ask(flag, 200)
  await setImmediate()
  const limitPassedAt = Date.now() + 250
  Atomics.store(flag, 0, 1)
  Atomics.notify(flag, 0)
  while (Atomics.load(flag, 0) !== 2 || Date.now() < limitPassedAt);
  expect(await asked).toBe('answered')
})

test('CEL with a string that is never closed is refused, however long it is', async () => {
  expect(await celProblem(`"${'\\"'.repeat(200_000)}`)).toBeTruthy()
})
