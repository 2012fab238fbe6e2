import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { SharedWork } from './shared-work.ts'

beforeEach(() => void vi.useFakeTimers({ now: 1000 }))
afterEach(() => void vi.useRealTimers())

function controlled() {
  const attempts: { resolve(value: string): void; reject(error: Error): void }[] = []
  const work = new SharedWork(
    () => new Promise<string>((resolve, reject) => attempts.push({ resolve, reject })),
  )
  return { work, attempts }
}

test('those for whom the running attempt is too old share one behind it, even if it fails', async () => {
  const { work, attempts } = controlled()
  const early = [work.since(900), work.since(1000)]
  vi.setSystemTime(1100)
  const late = [work.since(1001), work.since(1100)]
  expect(attempts).toHaveLength(1)

  attempts[0]!.reject(new Error('down'))
  for (const outcome of early) await expect(outcome).rejects.toThrow('down')
  attempts[1]!.resolve('second')
  expect(await Promise.all(late)).toEqual(['second', 'second'])
  expect(attempts).toHaveLength(2)
})

test('a finished attempt that is new enough is given without waiting for a running one', async () => {
  const { work, attempts } = controlled()
  const first = work.since(0)
  attempts[0]!.resolve('first')
  await first
  vi.setSystemTime(2000)
  void work.since(2000)
  expect([await work.since(1000), attempts.length]).toEqual(['first', 2])
})

test('a clock that is set back does not make an old attempt look new', async () => {
  const { work, attempts } = controlled()
  const first = work.since(0)
  attempts[0]!.resolve('first')
  await first
  vi.setSystemTime(500)
  void work.since(500)
  expect(attempts).toHaveLength(2)
})
