import { expect, test } from 'vitest'
import { afterHealing, decideAutomatic, isRejected, unmetDependency } from './automatic.ts'

const TARGET = { inputs: 'i', rendered: 'r' }
const NOW = 1_000_000
const object = (state, name = 'a') => ({
  ref: { apiVersion: 'v1', kind: 'Secret', namespace: 'ns', name },
  state,
  hints: {},
  desired: state === 'leftover' ? undefined : {},
})

function decide(
  objects,
  { prune = true, selfHeal = true, allowEmpty = false, fate = 'go', ...facts }: any = {},
): any {
  return decideAutomatic({
    automatic: { request: { prune }, selfHeal, allowEmpty },
    objects,
    fateOf: () => fate,
    target: TARGET,
    healing: {},
    now: NOW,
    ...facts,
  })
}

test('it acts only on work that it could do', () => {
  expect(decide([object('same'), object('unknown')]).action).toBe('none')
  expect(decide([object('same'), object('leftover')], { prune: false }).action).toBe('none')
  expect(decide([object('same'), object('leftover')], { fate: 'stay' }).action).toBe('none')
  expect(decide([object('same'), object('leftover')]).action).toBe('sync')
})

test('D1: it prunes everything only if allowed', () => {
  expect(decide([object('leftover')])).toMatchObject({
    action: 'none',
    problem: expect.stringContaining('every object'),
  })
  expect(decide([object('leftover')], { allowEmpty: true }).action).toBe('sync')
})

test('a failed attempt is repeated only for a new revision or a new render', () => {
  const failed = (target) => decide([object('differs')], { attempt: { failure: 'refused', target } })
  expect(failed(TARGET)).toMatchObject({ action: 'none', problem: expect.stringContaining('refused') })
  expect(failed({ inputs: 'i' }).action).toBe('none')
  expect(failed({ ...TARGET, inputs: 'old' }).action).toBe('sync')
  expect(failed({ ...TARGET, rendered: 'old' }).action).toBe('sync')
})

test('self-heal covers what drifted, and backs off from each object by itself', () => {
  const attempt = { target: TARGET }
  const heal = (count, ...others) =>
    decide([object('differs', 'fought'), ...others], {
      attempt,
      healing: { '/Secret/ns/fought': { count, at: NOW } },
    })
  expect(heal(4, object('same'))).toMatchObject({
    request: { trigger: 'self-heal', only: [{ name: 'fought' }] },
  })
  expect([5, 6, 7, 50].map((count) => heal(count).until - NOW)).toEqual([2000, 6000, 18_000, 300_000])
  expect(heal(9, object('missing', 'other')).request.only).toMatchObject([{ name: 'other' }])
  expect(decide([object('differs')], { attempt, selfHeal: false }).action).toBe('none')
  expect(
    decide([object('same'), object('leftover')], { attempt, selfHeal: false, fate: 'resume' }).action,
  ).toBe('sync')
})

test('the count of heals starts afresh after a quiet spell, and a failure is backed off at once', () => {
  const counts = (ago, failure?) =>
    afterHealing({ a: { count: 6, at: NOW - ago } }, [{ id: 'a' }, { id: 'b', failure }], NOW)
  expect(counts(6000)).toMatchObject({ a: { count: 7 }, b: { count: 1 } })
  expect(counts(60_000, 'refused')).toMatchObject({ a: { count: 1 }, b: { count: 5 } })
})

test('a rollback outlasts commits that render the same objects', () => {
  const later = [
    { inputs: 'j', rendered: 'r' },
    { inputs: 'i', rendered: 's' },
    { inputs: 'j', rendered: 's' },
  ]
  expect(later.map((target) => isRejected(TARGET, target))).toEqual([true, true, false])
})

test('a dependency on the same source must have reached the same revision', () => {
  const source: any = { type: 'git', url: 'u', revision: 'main' }
  const unmet = (revision, url = 'u') =>
    unmetDependency(
      [{ name: 'db', delivered: [{ source: { ...source, url }, revision }] }],
      [{ source, spec: {} }],
      ['new'],
    )
  expect([unmet('new'), unmet('old', 'other'), unmet('old')]).toEqual([
    undefined,
    undefined,
    expect.stringContaining('db'),
  ])
})
