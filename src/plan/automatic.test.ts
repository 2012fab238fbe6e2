import { expect, test } from 'vitest'
import { decideAutomatic } from './automatic.ts'

const TARGET = { inputs: 'i', rendered: 'r' }
const NOW = 1_000_000
const object = (state, name = 'a') => ({
  ref: { apiVersion: 'v1', kind: 'Secret', namespace: 'ns', name },
  state,
  hints: {},
  desired: state === 'leftover' ? undefined : {},
})
const attempt = (rest = {}) => ({ target: TARGET, finishedAt: NOW, heals: 0, ...rest })

function decide(
  objects,
  { prune = true, selfHeal = true, allowEmpty = false, wouldPrune = true, ...facts }: any = {},
): any {
  return decideAutomatic({
    automatic: { request: { prune }, selfHeal, allowEmpty },
    objects,
    wouldPrune: () => wouldPrune,
    target: TARGET,
    now: NOW,
    ...facts,
  })
}

test('it acts only on work that it could do', () => {
  expect(decide([object('same'), object('unknown')]).action).toBe('none')
  expect(decide([object('same'), object('leftover')], { prune: false }).action).toBe('none')
  expect(decide([object('same'), object('leftover')], { wouldPrune: false }).action).toBe('none')
  expect(decide([object('same'), object('leftover')]).action).toBe('sync')
})

test('it prunes everything only if allowed', () => {
  expect(decide([object('leftover')])).toMatchObject({
    action: 'none',
    problem: expect.stringContaining('every object'),
  })
  expect(decide([object('leftover')], { allowEmpty: true }).action).toBe('sync')
})

test('a failed attempt is repeated only for a new revision or a new render', () => {
  const failed = (target) => decide([object('differs')], { attempt: attempt({ failure: 'refused', target }) })
  expect(failed(TARGET)).toMatchObject({ action: 'none', problem: expect.stringContaining('refused') })
  expect(failed({ inputs: 'i' }).action).toBe('none')
  expect(failed({ ...TARGET, inputs: 'old' }).action).toBe('sync')
  expect(failed({ ...TARGET, rendered: 'old' }).action).toBe('sync')
})

test('self-heal covers only what drifted, backs off in a fight, and starts afresh after a quiet spell', () => {
  const heal = (heals, ago = 0) =>
    decide([object('differs', 'edited'), object('same')], {
      attempt: attempt({ heals, finishedAt: NOW - ago }),
    })
  expect(heal(0)).toMatchObject({
    action: 'sync',
    heals: 1,
    request: { trigger: 'self-heal', only: [{ name: 'edited' }] },
  })
  expect([5, 6, 7, 50].map((heals) => heal(heals).until - NOW)).toEqual([2000, 6000, 18_000, 300_000])
  expect([heal(6, 6000).heals, heal(6, 60_000).heals]).toEqual([7, 1])
  expect(decide([object('differs')], { attempt: attempt(), selfHeal: false }).action).toBe('none')
})
