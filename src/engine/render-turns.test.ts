import { setImmediate } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { inTurn, walkInTurn } from './render-turns.ts'

test('a crowd is walked only a little ahead of its renders, and an urgent walk at once', async () => {
  let release
  const slow = new Promise((resolve) => (release = resolve))
  const walked = []
  const render = (name, isUrgent) =>
    walkInTurn(async () => walked.push(name), { isUrgent }).then(() => inTurn(() => slow))
  const all = Array.from({ length: 200 }, (_, index) => render(index, false))
  await setImmediate()
  all.push(render('asked', true))
  await setImmediate()
  expect([walked.length < 50, walked.includes('asked')]).toEqual([true, true])
  release()
  await Promise.all(all)
  expect(walked).toHaveLength(201)
})
