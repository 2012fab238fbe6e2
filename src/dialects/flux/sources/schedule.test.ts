import { expect, test } from 'vitest'
import { Schedule } from './schedule.ts'

const source = (interval: string, metadata = {}): any => ({
  kind: 'GitRepository',
  metadata: { generation: 1, ...metadata },
  spec: { interval },
})
const START = 1_000_000

test('asks again at the interval, for a new spec and on request, and for no other wake-up', () => {
  const schedule = new Schedule()
  const object = source('10m')
  expect(schedule.since(object, START)).toBe(START)
  const due = schedule.next(object, false, START)
  expect(due - START).toBeGreaterThan(565_000)
  expect(due - START).toBeLessThanOrEqual(600_000)

  expect(schedule.since(object, START + 5000)).toBe(START)
  expect(schedule.next(object, false, START + 5000)).toBe(due)
  for (const [changed, now] of [
    [object, due],
    [source('10m', { generation: 2 }), due + 100],
    [source('10m', { generation: 2, annotations: { 'reconcile.fluxcd.io/requestedAt': 'now' } }), due + 200],
  ]) {
    expect(schedule.since(changed, now)).toBe(now)
    schedule.next(changed, false, now)
  }
})

test('a failure is tried again soon, then less often, and never less often than the interval', () => {
  const schedule = new Schedule()
  let now = START
  const waits = Array.from({ length: 10 }, () => {
    schedule.since(source('30s'), now)
    const wait = schedule.next(source('30s'), true, now) - now
    now += wait
    return wait
  })
  expect(waits[0]).toBeLessThanOrEqual(1000)
  expect(waits.at(-1)).toBeGreaterThan(20_000)
  expect(Math.max(...waits)).toBeLessThan(30_001)
})

test.each(['1ms', '0s', 'soon'])('the interval %s does not make it spin', (interval) => {
  const schedule = new Schedule()
  schedule.since(source(interval), START)
  expect(schedule.next(source(interval), false, START) - START).toBeGreaterThan(900)
})
