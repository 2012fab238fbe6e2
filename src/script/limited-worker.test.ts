import { setImmediate } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { celProblem } from './cel.ts'
import { LimitedWorker } from './limited-worker.ts'

const ECHO = `
const { parentPort } = require('node:worker_threads')
parentPort.on('message', (answers) => {
  parentPort.postMessage('answered')
  Atomics.add(answers, 0, 1)
})
parentPort.postMessage('ready')`

test('an answer that came in time counts, though the main loop was held up past the limit', async () => {
  const worker = new LimitedWorker(ECHO, () => ({}))
  const answers = new Int32Array(new SharedArrayBuffer(4))
  await worker.ask(answers, 20_000)
  await setImmediate()
  const asked = worker.ask(answers, 20)
  // The question goes out with no turn of the loop, in which the limit could pass first.
  await new Promise((resolve) => process.nextTick(resolve))
  const limitPassedAt = Date.now() + 50
  while (Atomics.load(answers, 0) < 2 || Date.now() < limitPassedAt);
  expect(await asked).toBe('answered')
})

test('CEL with a string that is never closed is refused, however long it is', async () => {
  expect(await celProblem(`"${'\\"'.repeat(200_000)}`)).toBeTruthy()
})
