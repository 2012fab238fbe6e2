import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { Turns } from './turns.ts'

beforeEach(() => void vi.useFakeTimers())
afterEach(() => void vi.useRealTimers())

/** Turns whose jobs last until the test ends them. */
function heldTurns() {
  const turns = new Turns({ places: 1, slowMs: 1000, spares: 1 })
  const begun = new Map()
  const ask = (name, owner?) =>
    turns.run(() => new Promise((end, fail) => begun.set(name, { end, fail })), owner)
  const after = async (milliseconds) => {
    await vi.advanceTimersByTimeAsync(milliseconds)
    return [...begun.keys()]
  }
  return { turns, begun, ask, after }
}

test('work that has become urgent goes first, and the rest in the order it came', async () => {
  const { turns, begun, ask, after } = heldTurns()
  const owner = { isUrgent: false }
  for (const name of ['a', 'b', 'c', 'd']) void ask(name, name === 'd' ? owner : undefined)
  expect(await after(1)).toEqual(['a'])
  owner.isUrgent = true
  turns.hurry()
  for (const name of ['a', 'd', 'b']) {
    begun.get(name).end()
    await after(1)
  }
  expect(await after(1)).toEqual(['a', 'd', 'b', 'c'])
})

test('a slow job leaves its place to the next, for as long as there are spare places', async () => {
  const { begun, ask, after } = heldTurns()
  for (const name of ['slow', 'slower', 'quick', 'last']) void ask(name)
  expect(await after(990)).toEqual(['slow'])
  expect(await after(60_000)).toEqual(['slow', 'slower'])
  begun.get('slow').end()
  expect(await after(1)).toEqual(['slow', 'slower', 'quick'])
  begun.get('slower').end()
  expect(await after(1)).toHaveLength(3)
})

test('while slow jobs have every place, one more opens for work that is urgent or was quick before', async () => {
  const { begun, ask, after } = heldTurns()
  for (const name of ['slow', 'slower', 'first']) void ask(name, { isUrgent: false })
  void ask('slow again', { isUrgent: true, lastRunMs: 5000 })
  expect(await after(60_000)).toEqual(['slow', 'slow again'])

  for (const name of ['quick', 'quick too']) void ask(name, { isUrgent: false, lastRunMs: 10 })
  void ask('asked', { isUrgent: true })
  expect((await after(60_000)).slice(2)).toEqual(['quick'])
  for (const name of ['quick', 'asked', 'quick too']) {
    begun.get(name).end()
    await after(1)
  }
  expect((await after(60_000)).slice(2)).toEqual(['quick', 'asked', 'quick too'])
})

test('work whose result would have to wait is let in slowly, and keeps no place from urgent work', async () => {
  const { turns, begun, ask, after } = heldTurns()
  const crowd = { isUrgent: false, isBackedUp: true }
  const end = (name) => begun.get(name).end()
  for (const name of ['a', 'b', 'c']) void ask(name, crowd)
  await after(1)
  end('a')
  expect([await after(400), turns.isIdle]).toEqual([['a'], false])
  void ask('asked', { ...crowd, isUrgent: true })
  expect(await after(1)).toEqual(['a', 'asked'])
  end('asked')
  expect(await after(510)).toEqual(['a', 'asked', 'b'])
  end('b')
  crowd.isBackedUp = false
  expect(await after(10)).toEqual(['a', 'asked', 'b', 'c'])
})

test('a crowd is not looked through for each job that begins', async () => {
  const { turns } = heldTurns()
  let looks = 0
  const owner = {
    get isUrgent() {
      return looks++ < 0
    },
  }
  await Promise.all(Array.from({ length: 1000 }, () => turns.run(async () => {}, owner)))
  expect(looks).toBeLessThan(5000)
})

test('a job that fails gives its place back', async () => {
  const { turns, begun, ask, after } = heldTurns()
  const failing = ask('a')
  await after(1)
  expect(turns.isIdle).toBe(false)
  begun.get('a').fail(new Error('no'))
  await expect(failing).rejects.toThrow('no')
  expect(turns.isIdle).toBe(true)
  expect(vi.getTimerCount()).toBe(0)
})
