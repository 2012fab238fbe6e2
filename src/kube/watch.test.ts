import { Readable } from 'node:stream'
import { afterEach, expect, test, vi } from 'vitest'
import { pause } from '../system/async.ts'
import { ApiError } from './errors.ts'
import { SECRETS } from './resources.ts'
import { follow } from './watch.ts'

afterEach(() => void vi.useRealTimers())

/** Gives the failures of a minute in which each list takes two seconds. */
async function failuresWith(stream) {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] })
  const client: any = {
    requests: { stream },
    async *pages() {
      await pause(2000)
      yield { items: [], resourceVersion: '1' }
    },
  }
  const failures = []
  const watcher: any = { listing() {}, listed() {}, reached() {}, failed: (error) => failures.push(error) }
  const stop = new AbortController()
  void follow(client, SECRETS, {}, watcher, stop.signal)
  await vi.advanceTimersByTimeAsync(60_000)
  stop.abort()
  return failures
}

test('a kind that may be listed but not watched is listed less and less often, however long a list takes', async () => {
  const { length } = await failuresWith(() => Promise.reject(new ApiError(403, 'forbidden')))
  expect([length > 5, length < 15]).toEqual([true, true])
})

test('a line that is not JSON is not quoted', async () => {
  const [failure] = await failuresWith(async () => Readable.from([Buffer.from('{"data": hunter2}\n')]))
  expect(failure.message).toMatch(/^the answer was cut short/)
})
